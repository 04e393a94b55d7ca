"""How far away each pixel is, by a map or by a plausible guess."""

import cv2
import numpy as np

from foanet_plugin.datasets.degradations.fields import smooth_noise
from foanet_plugin.datasets.degradations.sky import find_sky, marked_sky
from foanet_plugin.datasets.pairs import Sample
from foanet_plugin.media.pixels import Pixels

_SIDE = 96


def depth_of(sample: Sample, rng: np.random.Generator) -> Pixels:
    """``H x W`` up to 1: the sample's own map, or a guess."""
    if "depth" not in sample:
        return guess_depth(sample["clean"], rng)[..., 0]
    depth = np.ascontiguousarray(sample["depth"][..., 0])
    return depth / max(depth.max(), 1e-6)


def sky_of(sample: Sample) -> Pixels:
    """An ``H x W`` mask: from the sample's depth map, or a guess."""
    return marked_sky(sample["depth"]) if "depth" in sample else find_sky(sample["clean"])


def guess_depth(image: Pixels, rng: np.random.Generator) -> Pixels:
    """``H x W x 1`` in (0, 1] for float32 RGB.

    The ground recedes to a horizon, the sky is farthest, and depth jumps at colour edges.
    """
    small = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    sky = find_sky(small)
    skyline = np.flatnonzero(sky.mean(1) > 0.1)
    horizon = min(0.85, skyline[-1] / _SIDE) if len(skyline) > 5 else rng.uniform(-0.3, 0.5)
    below = ((np.linspace(0, 1, _SIDE, dtype=np.float32) - horizon) / (1 - horizon)).clip(0)
    ground = -np.log1p(below * (1 / rng.uniform(0.12, 0.7) - 1))[:, None]
    colours = cv2.medianBlur(small, 5) @ rng.standard_normal(3, np.float32)
    layers = np.tanh((colours - colours.mean()) * (2 / (colours.std() + 0.05)))
    relief = rng.uniform(0, 0.25) * smooth_noise(sky.shape, 4, rng) + rng.uniform(0, 0.15) * layers
    land = (np.exp(ground + relief) * rng.uniform(0.5, 1)).clip(max=1).astype(np.float32)
    depth = cv2.resize(np.maximum(land, sky), (image.shape[1], image.shape[0]))
    return depth[..., None] / depth.max()
