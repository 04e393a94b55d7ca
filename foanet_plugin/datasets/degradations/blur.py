"""Synthetic camera shake and defocus."""

from dataclasses import dataclass

import cv2
import numpy as np

from foanet_plugin.datasets.degradations.light import Response, log_uniform, unclipped
from foanet_plugin.datasets.degradations.overlays import SIDES
from foanet_plugin.datasets.pairs import PairDegradation, Sample
from foanet_plugin.datasets.transforms import Range
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS


def motion_kernel(length: float, curvature: float, rng: np.random.Generator) -> Pixels:
    """The trace of a random, smoothly turning path. It sums to 1 and is centred on its mass."""
    steps = int(8 * length) + 2
    heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, curvature / steps**0.5, steps).cumsum()
    return _traced(np.stack([np.sin(heading), np.cos(heading)]).cumsum(1) * length / steps)


def shake_kernel(length: float, rng: np.random.Generator) -> Pixels:
    """The same for a hand that also speeds up, slows down and turns back. Some paths are lines."""
    steps = int(8 * length) + 2
    jolts = rng.normal(0, 2.5 * rng.random() ** 2 / steps**0.5, (2, steps))
    velocity = rng.normal(0, 1, (2, 1)) + jolts.cumsum(1)
    return _traced(velocity.cumsum(1) * length / np.hypot(*velocity).sum())


def defocus_kernel(radius: float, softness: float) -> Pixels:
    """A disc whose edge fades over ``softness`` of its radius each way, and half a pixel more."""
    edge = 0.5 + softness * radius
    places = np.arange(-int(radius + edge), int(radius + edge) + 1)
    disc = (0.5 + (radius - np.hypot(places[:, None], places)) / (2 * edge)).clip(0, 1)
    return (disc / disc.sum()).astype(np.float32)


def _traced(path: Pixels) -> Pixels:
    path = path - path.mean(1, keepdims=True)
    reach = int(np.abs(path).max()) + 1
    down, across = (1 - np.abs(np.arange(-reach, reach + 1)[:, None] - path[:, None])).clip(0)
    return (down @ across.T / path.shape[1]).astype(np.float32)


@TRANSFORMS.register_module()
@dataclass
class MotionBlur:
    """Blurs along a path of ``length`` pixels that turns by about ``curvature`` radians."""

    length: tuple[float, float] = (3.0, 15.0)
    curvature: float = 1.0

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        kernel = motion_kernel(rng.uniform(*self.length), self.curvature, rng)
        return cv2.filter2D(sample["clean"], -1, kernel)


@TRANSFORMS.register_module()
@dataclass
class CameraBlur:
    """Shake, defocus or both, in linear light, where clipped highlights leave streaks and discs.

    Args:
        length: Of the shake's path, in pixels.
        radius: Of the defocus, in pixels. With shake, it is halved.
        shares: Of shake alone, defocus alone, and both.
        lamps: The chance that clipped highlights are lamps, several times brighter than white.
    """

    length: Range = (2.0, 17.0)
    radius: Range = (0.8, 3.5)
    shares: tuple[float, float, float] = (5, 2, 2)
    lamps: float = 0.3

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        clean, response = sample["clean"].clip(0, 1), Response.drawn(rng)
        light = response.light(clean)
        if rng.random() < self.lamps:
            light = unclipped(light, clean, log_uniform((1.2, 6), rng))
        kind = rng.choice(["shake", "defocus", "both"], p=np.divide(self.shares, sum(self.shares)))
        if kind != "defocus":
            light = cv2.filter2D(light, -1, shake_kernel(rng.uniform(*self.length), rng))
        if kind != "shake":
            radius = rng.uniform(*self.radius) / (2 if kind == "both" else 1)
            light = cv2.filter2D(light, -1, defocus_kernel(radius, rng.random() ** 2))
        return response.values(light)


@TRANSFORMS.register_module()
@dataclass
class Softening(PairDegradation):
    """Blurs both sides by a Gaussian of ``sigma`` pixels.

    A camera's own pixels are softer than those of the reduced photographs that serve as clean.
    """

    sigma: Range = (0.4, 2.0)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        sigma = log_uniform(self.sigma, rng)
        return {side: cv2.GaussianBlur(sample[side], (0, 0), sigma) for side in SIDES}
