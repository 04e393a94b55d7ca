"""Synthetic camera shake."""

from dataclasses import dataclass

import cv2
import numpy as np

from foanet_plugin.datasets.pairs import Sample
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS


def motion_kernel(length: float, curvature: float, rng: np.random.Generator) -> Pixels:
    """The trace of a random, smoothly turning path. It sums to 1 and is centred on its mass."""
    steps = int(8 * length) + 2
    heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, curvature / steps**0.5, steps).cumsum()
    path = np.stack([np.sin(heading), np.cos(heading)]).cumsum(1) * length / steps
    path -= path.mean(1, keepdims=True)
    reach = int(np.abs(path).max()) + 1
    down, across = (1 - np.abs(np.arange(-reach, reach + 1)[:, None] - path[:, None])).clip(0)
    return (down @ across.T / steps).astype(np.float32)


@TRANSFORMS.register_module()
@dataclass
class MotionBlur:
    """Blurs along a path of ``length`` pixels that turns by about ``curvature`` radians."""

    length: tuple[float, float] = (3.0, 15.0)
    curvature: float = 1.0

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        kernel = motion_kernel(rng.uniform(*self.length), self.curvature, rng)
        return cv2.filter2D(sample["clean"], -1, kernel)
