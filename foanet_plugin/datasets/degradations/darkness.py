"""Too little light."""

from dataclasses import dataclass

import numpy as np

from foanet_plugin.datasets.degradations import fields
from foanet_plugin.datasets.degradations.light import Response, log_uniform, unclipped
from foanet_plugin.datasets.degradations.noise import with_noise
from foanet_plugin.datasets.pairs import Sample
from foanet_plugin.datasets.transforms import Range
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS


@TRANSFORMS.register_module()
@dataclass
class Darkness:
    """Less light, with the noise and the colour cast that this brings.

    Args:
        stops: How many times the light is halved.
        noise: The camera's noise on mid-grey at full exposure. It doubles for every two stops.
        cast: The standard deviation of each channel's gain, as a logarithm.
        uneven: The most by which the light varies across the picture, in stops.
        lamps: The chance that clipped highlights are lamps, which stay bright.
    """

    stops: Range = (2.0, 7.0)
    noise: Range = (0.001, 0.012)
    cast: float = 0.1
    uneven: float = 0.6
    lamps: float = 0.3

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        clean, response = sample["clean"].clip(0, 1), Response.drawn(rng)
        light, dimming = response.light(clean), 2 ** rng.uniform(*self.stops)
        if rng.random() < self.lamps:
            light = unclipped(light, clean, dimming ** rng.uniform(0.3, 1))
        shade = fields.smooth_noise(clean.shape, 2, rng) * (self.uneven * rng.random() ** 2)
        light *= fields.spread(np.exp2(shade), np.exp(rng.normal(0, self.cast, 3)))
        level = log_uniform(self.noise, rng) * dimming**0.5
        return response.values(with_noise(light, level, response, rng) / dimming)
