"""A sensor's noise, as it looks after a camera's processing."""

from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np

from foanet_plugin.datasets.degradations import fields
from foanet_plugin.datasets.degradations.light import Response, log_uniform
from foanet_plugin.datasets.pairs import Sample
from foanet_plugin.datasets.transforms import Range
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS

_GREY = 0.4  # The value at which a noise level is stated.
_MOSAICS = cv2.COLOR_BayerBG2RGB, cv2.COLOR_BayerBG2RGB_EA
_MIDDLE, _UNIT = 32768, 4096  # Demosaicing takes whole numbers.


def grain(height: int, width: int, rng: np.random.Generator) -> Pixels:
    """``H x W x 3`` noise of unit variance, with the texture of a random camera.

    It may be demosaiced and enlarged. Its brightness may be smoothed or sharpened, and its colour
    is smoothed on its own, into blotches of any size.
    """
    zoom = rng.uniform(1, 2.5) if rng.random() < 0.3 else 1
    size = ceil(height / zoom) + 4, ceil(width / zoom) + 4
    noise: Pixels
    if rng.random() < 0.6:
        mosaic = (_MIDDLE + _UNIT * rng.standard_normal(size, np.float32)).astype(np.uint16)
        noise = cv2.cvtColor(mosaic, _MOSAICS[rng.integers(2)]).astype(np.float32) - _MIDDLE
    else:
        noise = rng.standard_normal((*size, 3), np.float32)
    noise = cv2.resize(noise[2:-2, 2:-2], (width, height), interpolation=cv2.INTER_CUBIC)
    noise = fields.recoloured(noise, np.exp(rng.normal([0.2, 0, 0.3], 0.2)))  # White balance.
    if rng.random() < 0.15:
        return _unit(noise)
    luma = fields.recoloured(noise, (1, 1, 1), saturation=0)
    chroma = _unit(_smoothed(noise - luma, log_uniform((0.3, 2.5), rng)))
    if rng.random() < 0.6:
        cell = log_uniform((3, 16), rng)
        cells = rng.standard_normal((int(height / cell) + 2, int(width / cell) + 2, 3), np.float32)
        coarse = fields.recoloured(cells, (1, 1, 1), saturation=3) * rng.uniform(0, 0.4)
        chroma += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    luma = _smoothed(luma, rng.uniform(0.2, 1.0))
    luma += rng.uniform(-1.0, 0.7) * _smoothed(luma, rng.uniform(1, 2))
    return _unit(_unit(luma) + log_uniform((0.15, 1.5), rng) * _unit(chroma))


def with_noise(light: Pixels, level: float, response: Response, rng: np.random.Generator) -> Pixels:
    """Add shot and read noise, which together move a mid-grey's value by about ``level``."""
    grey, brighter = response.light(np.array([_GREY, _GREY + 0.01])).tolist()
    read = log_uniform((0.01, 0.7), rng)
    variance = read + (1 - read) / grey * light.clip(0)
    noise = np.sqrt(variance) * grain(light.shape[0], light.shape[1], rng)
    return light + noise * (level * (brighter - grey) / 0.01)


@TRANSFORMS.register_module()
@dataclass
class CameraNoise:
    """Noise that grows with the light, and is correlated, coloured and clipped.

    Args:
        level: Its standard deviation on mid-grey, drawn evenly on a logarithmic scale.
        flat: The chance that it is as strong in highlights as in shadows, as after a camera's
            own denoising.
    """

    level: Range = (0.004, 0.08)
    flat: float = 0.25

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        clean, level = sample["clean"].clip(0, 1), log_uniform(self.level, rng)
        if rng.random() < self.flat:
            return (clean + level * grain(clean.shape[0], clean.shape[1], rng)).clip(0, 1)
        response = Response.drawn(rng)
        return response.values(with_noise(response.light(clean), level, response, rng))


def _smoothed(noise: Pixels, sigma: float) -> Pixels:
    return cv2.GaussianBlur(noise, (2 * int(2 * sigma + 1) + 1,) * 2, sigma)


def _unit(noise: Pixels) -> Pixels:
    return noise * (noise.size**0.5 / (cv2.norm(noise) + 1e-9))
