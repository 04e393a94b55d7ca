"""Between a picture's values and the light that made them."""

from typing import NamedTuple

import cv2
import numpy as np

from foanet_plugin.datasets.degradations import fields
from foanet_plugin.media.pixels import Pixels

_CLIPPED = 0.94  # From this value on, a highlight may have been brighter than white.


class Response(NamedTuple):
    """A camera's curve: a power, with a ``toe`` that keeps its slope at black finite.

    >>> Response(2.4, 0.1).light(np.array([0.5, 1], np.float32)).round(2)
    array([0.23, 1.  ], dtype=float32)
    """

    gamma: float
    toe: float

    @classmethod
    def drawn(cls, rng: np.random.Generator, toe: tuple[float, float] = (0.06, 0.3)) -> Response:
        """By default, from a little gentler than sRGB to one that crushes the shadows."""
        return cls(rng.uniform(2.0, 2.8), log_uniform(toe, rng))

    def light(self, values: Pixels) -> Pixels:
        """Linear light, with black at 0 and white at 1."""
        black, white = self._ends
        return ((values + self.toe) ** self.gamma - black) / (white - black)

    def values(self, light: Pixels) -> Pixels:
        """Undo ``light``, clipping as a sensor does."""
        black, white = self._ends
        return (light.clip(0, 1) * (white - black) + black) ** (1 / self.gamma) - self.toe

    @property
    def _ends(self) -> tuple[float, float]:
        return self.toe**self.gamma, (1 + self.toe) ** self.gamma


def unclipped(light: Pixels, values: Pixels, brightest: float) -> Pixels:
    """With the highlights that the camera clipped put back, at up to ``brightest`` times white."""
    red, green, blue = cv2.split(values)
    share = (np.maximum(np.maximum(red, green), blue) - _CLIPPED).clip(0) / (1 - _CLIPPED)
    return light * fields.spread(1 + (brightest - 1) * share.clip(max=1) ** 2)


def log_uniform(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    """A number drawn evenly on a logarithmic scale."""
    return float(np.exp(rng.uniform(*np.log(bounds))))
