"""Plausible depth for a photograph that has no map."""

import cv2
import numpy as np

from foanet_plugin.media.pixels import Pixels

_SIDE = 96


def smooth_noise(shape: tuple[int, ...], cells: int, rng: np.random.Generator) -> Pixels:
    """An ``H x W`` field of about unit variance that changes ``cells`` times across the image."""
    grid = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(grid, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def find_sky(image: Pixels) -> Pixels:
    """An ``H x W`` mask of bright or blue, smooth areas that are joined to the top edge."""
    red, green, blue = cv2.split(image)
    grey = (red + green + blue) / 3
    rough = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    pale = (grey > 0.55) & (blue > red - 0.08)
    azure = (blue > red + 0.08) & (blue > green) & (blue > 0.35)
    _, labels = cv2.connectedComponents(((pale | azure) & (rough < 0.1)).view(np.uint8), None, 4)
    sky = np.isin(labels, labels[0][labels[0] > 0]).view(np.uint8)
    return (cv2.dilate(sky, np.ones((3, 3), np.uint8)) & (pale | azure)).astype(np.float32)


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
