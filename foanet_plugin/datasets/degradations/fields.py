"""Smooth random fields, and float32 arrays in the shapes that NumPy is quick with.

Broadcasting along an image's three channels is ten times slower than along its rows.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from foanet_plugin.media.pixels import Pixels

#: Fields that vary slowly are made at this size and then enlarged.
COARSE = (24, 24)


def smooth_noise(shape: tuple[int, ...], cells: int, rng: np.random.Generator) -> Pixels:
    """An ``H x W`` field of about unit variance that changes ``cells`` times across the image."""
    grid = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(grid, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def distance_from(y: float, x: float) -> Pixels:
    """A ``COARSE`` field of distances from a point, the image being a unit square."""
    down, across = (np.linspace(0, 1, n, dtype=np.float32) for n in COARSE)
    return np.hypot(down[:, None] - float(y), across - float(x))


def enlarged(field: Pixels, like: Pixels) -> Pixels:
    """A field at an image's height and width."""
    return cv2.resize(field.astype(np.float32), like.shape[1::-1])


def spread(plane: Pixels, colour: ArrayLike = (1, 1, 1)) -> Pixels:
    """``H x W`` times a colour, as ``H x W x 3``."""
    return cv2.merge([plane * channel for channel in np.asarray(colour, np.float32)])


def row_of(colour: ArrayLike, like: Pixels) -> Pixels:
    """A colour as ``W x 3``."""
    return np.tile(np.asarray(colour, np.float32), (like.shape[1], 1))


def recoloured(image: Pixels, gains: ArrayLike, saturation: float = 1.0) -> Pixels:
    """With its saturation scaled, and then each channel."""
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    return cv2.transform(image, np.reshape(gains, (-1, 1)) * mixing)


def blended(front: Pixels, back: Pixels, mask: Pixels) -> Pixels:
    """``front`` where the ``H x W`` mask is 1, and ``back`` where it is 0."""
    return back + spread(mask) * (front - back)
