"""Skies. A model that has seen too few pale ones takes them for haze, and darkens them."""

from dataclasses import dataclass

import cv2
import numpy as np

from foanet_plugin.datasets.pairs import Sample
from foanet_plugin.media.pixels import Pixels, convert, to_rgb
from foanet_plugin.registry import TRANSFORMS

_LEAST_SKY = 0.04
_MOST_CHROMA = 0.3


def find_sky(image: Pixels) -> Pixels:
    """An ``H x W`` mask of bright or blue, smooth areas that are joined to the top edge."""
    red, green, blue = cv2.split(image)
    grey = (red + green + blue) / 3
    rough = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    pale = (grey > 0.55) & (blue > red - 0.08)
    azure = (blue > red + 0.08) & (blue > green) & (blue > 0.35)
    _, labels = cv2.connectedComponents(((pale | azure) & (rough < 0.1)).view(np.uint8), None, 4)
    sky = np.isin(labels, labels[0][labels[0] > 0]).view(np.uint8)
    return ((cv2.dilate(sky, np.ones((3, 3), np.uint8)) > 0) & (pale | azure)).astype(np.float32)


def marked_sky(depth: Pixels) -> Pixels:
    """The ``H x W`` sky of a depth map: the green of a colour one. A grey one has none."""
    red, green, _ = cv2.split(to_rgb(depth))
    return np.zeros_like(green) if np.array_equal(red, green) else green


def sky_airlight(image: Pixels, mask: Pixels | None = None) -> Pixels | None:
    """The colour of a float32 RGB image's lower sky, if it has one; paler if that is deep blue."""
    small = cv2.resize(image, (64, 64))
    sky = (find_sky(small) if mask is None else cv2.resize(mask, (64, 64))) > 0.5
    if sky.mean() <= _LEAST_SKY:
        return None
    colour = small[sky][sky.sum() // 2 :].mean(0)
    return colour.max() - (colour.max() - colour) / max(1, np.ptp(colour) / _MOST_CHROMA)


def tinted(level: float, blueness: float, rng: np.random.Generator) -> Pixels:
    """An RGB grey, shifted towards blue or, below zero, towards amber."""
    hue = np.array([-0.8, rng.uniform(-0.4, 0.5), 1.0])  # From violet to teal.
    tint = np.exp(blueness * hue + rng.normal(0, 0.01, 3))
    return (level * tint).clip(max=1).astype(np.float32)


@TRANSFORMS.register_module()
@dataclass
class RandomSky:
    """Gives a photograph an overcast or pale sky. Real pairs and mapped rooms pass unchanged.

    Args:
        repaint: The chance that a sky is painted over.
        add: The chance that a photograph without one gets a skyline or a misty horizon. The mist
            is part of the clean image, so a model learns to leave what nothing shows through.
    """

    repaint: float = 0.5
    add: float = 0.55

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        mapped = "depth" in sample
        if "degraded" in sample or (mapped and not marked_sky(sample["depth"]).any()):
            return sample
        image = convert(to_rgb(sample["clean"]), np.float32)
        mask = find_sky(image)
        has_sky = mask.mean() > _LEAST_SKY
        if rng.random() > (self.repaint if has_sky else self.add * (not mapped)):
            return sample
        mask = mask * rng.uniform(0.7, 1) if has_sky else _skyline(len(mask), mask.shape[1], rng)
        blueness = rng.normal(0.02, 0.03) if rng.random() < 0.5 else rng.uniform(0.04, 0.2)
        low = tinted(rng.uniform(0.58, 0.95), blueness, rng)
        high = 1.15 * low * tinted(rng.uniform(0.75, 0.95), abs(rng.normal(0, 0.08)), rng)
        height = np.linspace(1, -1, len(image), dtype=np.float32).clip(0)[:, None, None]
        sky = np.broadcast_to(low + height * (high - low), image.shape)
        painted = cv2.blendLinear(sky, image, mask, 1 - mask)
        return sample | dict(clean=convert(painted, sample["clean"].dtype))


def _skyline(height: int, width: int, rng: np.random.Generator) -> Pixels:
    """A mask above roofs or hills, or a mist into which the ground fades."""
    kind = int(rng.choice(3, p=[0.2, 0.15, 0.65]))
    steps = rng.normal(0, (0.07, 0.04, 0.015)[kind], (1, rng.integers(3, 20)))
    method = cv2.INTER_CUBIC if kind else cv2.INTER_NEAREST
    edge = height * (rng.uniform(0.06, 0.45) + cv2.resize(steps, (width, 1), interpolation=method))
    above = (edge - np.arange(height)[:, None]).astype(np.float32)
    if kind < 2:
        return (above + 0.5).clip(0, 1)
    thickness = np.exp((above / (height * rng.uniform(0.03, 0.14))).clip(max=rng.uniform(1.1, 2)))
    return 1 - np.exp(-thickness)
