"""Too little light."""

from dataclasses import dataclass

import cv2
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
        pools: The chance that some parts stay lit, as under street lamps or at shop windows.
        black: The standard deviation of each channel's black level.
        toe: Of the camera's curve. Near 0 the values are only scaled; 0.3 crushes the shadows.
    """

    stops: Range = (2.0, 7.0)
    noise: Range = (0.001, 0.012)
    cast: float = 0.05
    uneven: float = 0.6
    lamps: float = 0.3
    pools: float = 0.0
    black: float = 0.002
    toe: Range = (0.06, 0.3)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        clean, response = sample["clean"].clip(0, 1), Response.drawn(rng, self.toe)
        light, dimming = response.light(clean), 2 ** rng.uniform(*self.stops)
        if rng.random() < self.lamps:
            light = unclipped(light, clean, dimming ** rng.uniform(0.3, 1))
        shade = fields.smooth_noise(clean.shape, 2, rng) * (self.uneven * rng.random() ** 2)
        light *= fields.spread(np.exp2(shade), np.exp(rng.normal(0, self.cast, 3)))
        if rng.random() < self.pools:
            light *= fields.spread(dimming ** (rng.uniform(0.6, 1) * _pools(clean, rng)))
        level = log_uniform(self.noise, rng) * dimming**0.5
        dark = response.values(with_noise(light, level, response, rng) / dimming)
        return (dark + fields.row_of(rng.normal(0, self.black, 3), dark)).clip(0, 1)


def _pools(clean: Pixels, rng: np.random.Generator) -> Pixels:
    """From 0 to 1 where light falls: up to a third of the picture, bright things first."""
    brightness = cv2.blur(clean.mean(2), (5, 5))
    lit = fields.smooth_noise(clean.shape, int(rng.integers(3, 7)), rng)
    lit = lit + rng.uniform(0, 6) * brightness
    edge = np.quantile(lit[::4, ::4], rng.uniform(0.67, 0.95))
    return 1 / (1 + np.exp(np.float32(rng.uniform(2, 6)) * (np.float32(edge) - lit)))
