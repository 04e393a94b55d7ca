"""Augmentations. Each takes a sample and a random generator, and treats both sides alike."""

from dataclasses import dataclass

import cv2
import numpy as np

from foanet_plugin.datasets.pairs import Sample
from foanet_plugin.media.pixels import convert, to_rgb
from foanet_plugin.registry import TRANSFORMS

Range = tuple[float, float]


@TRANSFORMS.register_module()
@dataclass
class RandomFlip:
    """Mirrors left to right, and unless ``upright`` also top to bottom."""

    upright: bool = False

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        across, down = (int(step) for step in rng.choice([1, -1], 2))
        return {side: x[:: 1 if self.upright else down, ::across] for side, x in sample.items()}


@TRANSFORMS.register_module()
@dataclass
class RandomView:
    """Takes most of the image, ``scale`` of each side, and resizes it to a square of ``size``.

    For networks that look at a small view of the whole image.
    """

    size: int
    scale: Range = (0.75, 1.0)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        full = np.array(sample["clean"].shape[:2])
        height, width = part = np.ceil(full * rng.uniform(*self.scale, 2)).astype(int)
        top, left = rng.integers(full - part + 1)
        views = {side: x[top : top + height, left : left + width] for side, x in sample.items()}
        size, method = (self.size, self.size), cv2.INTER_AREA
        return {
            s: np.atleast_3d(cv2.resize(x, size, interpolation=method)) for s, x in views.items()
        }


@TRANSFORMS.register_module()
@dataclass
class RandomTone:
    """Varies a photograph's exposure, gamma, black level and colour before it is degraded.

    Published photographs are often darker and more vivid than a camera's own, so the ranges lean
    the other way. Real pairs pass through unchanged.
    """

    exposure: Range = (0.8, 1.15)
    gamma: Range = (0.75, 1.15)
    black: Range = (0.0, 0.03)
    saturation: Range = (0.6, 1.05)
    tint: float = 0.03

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        if "degraded" in sample:
            return sample
        gains = rng.uniform(*self.exposure) * np.exp(rng.normal(0, self.tint, 3))
        curves = np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(*self.gamma) * gains
        curves += rng.uniform(*self.black) * (1 - curves)
        saturation = rng.uniform(*self.saturation)
        mixing = saturation * np.eye(3) + (1 - saturation) / 3
        clean = cv2.transform(to_rgb(convert(sample["clean"], np.uint8)), mixing)
        return {**sample, "clean": cv2.LUT(clean, convert(curves, np.uint8))}
