"""Arrays of ``H x W x C``: their sample types and their channels."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Pixels = NDArray[Any]

MAX_PIXELS = 250_000_000


def peak(dtype: DTypeLike) -> float:
    """The value of white."""
    kind: Any = np.dtype(dtype)
    return 1.0 if kind.kind == "f" else float(np.iinfo(kind).max)


def convert(pixels: Pixels, dtype: DTypeLike) -> Pixels:
    """Rescale to another sample type; integers are rounded and clipped.

    >>> convert(np.array([0, 257, 65535], np.uint16), np.uint8)
    array([  0,   1, 255], dtype=uint8)
    """
    if pixels.dtype == dtype:
        return pixels
    scaled = pixels.astype(np.float32)
    scaled *= np.float32(peak(dtype) / peak(pixels.dtype))
    if np.dtype(dtype).kind != "f":
        np.rint(scaled.clip(0, peak(dtype), out=scaled), out=scaled)
    return scaled.astype(dtype, copy=False)


def has_alpha(pixels: Pixels) -> bool:
    """Whether the last channel is alpha: grey and RGB have an odd number of channels."""
    return pixels.shape[2] % 2 == 0


def colour(pixels: Pixels) -> Pixels:
    """The grey or RGB channels."""
    return pixels[..., :-1] if has_alpha(pixels) else pixels


def to_rgb(pixels: Pixels) -> Pixels:
    """Three channels, from grey or RGB with or without alpha."""
    channels = colour(pixels)
    return channels.repeat(3, axis=2) if channels.shape[2] == 1 else channels


def from_rgb(rgb: Pixels, like: Pixels) -> Pixels:
    """Undo ``to_rgb``: grey if ``like`` is grey, and with its alpha."""
    if like.shape[2] < 3:
        grey = rgb.mean(2, np.float32, keepdims=True)
        rgb = (grey if rgb.dtype.kind == "f" else np.rint(grey, out=grey)).astype(rgb.dtype)
    return np.concatenate([rgb, like[..., -1:]], axis=2) if has_alpha(like) else rgb


def shrink(pixels: Pixels, max_side: int) -> Pixels:
    """Average down until the longer side is at most ``max_side``."""
    import cv2

    height, width = pixels.shape[:2]
    scale = max_side / max(height, width)
    if scale >= 1:
        return pixels
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.atleast_3d(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
