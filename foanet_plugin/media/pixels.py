"""Arrays of ``H x W x C``: their sample types and their channels."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from foanet_plugin.errors import MediaError

Pixels = NDArray[Any]

MAX_PIXELS = 250_000_000
SLACK = 0.25  # Resampling overshoots [0, 1] a little; more than this is another scale.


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


def check_range(pixels: Pixels, name: str, white: float = 1.0) -> None:
    """Refuse floats that are not finite, or that are on another scale than 0 to ``white``."""
    if pixels.dtype.kind != "f":
        return
    low, high = pixels.min(), pixels.max()
    if not np.isfinite([low, high]).all():
        raise MediaError(f"{name} holds NaN or infinity. Replace those pixels.")
    if low < -SLACK * white or high > (1 + SLACK) * white:
        raise MediaError(
            f"{name} holds floats from {low:g} to {high:g}. Scale them to [0, {white:g}]."
        )


def has_alpha(pixels: Pixels) -> bool:
    """Whether the last channel is alpha: grey and RGB have an odd number of channels."""
    return pixels.shape[2] % 2 == 0


def is_transparent(pixels: Pixels) -> bool:
    """Whether there is alpha, and any pixel is less than opaque."""
    return has_alpha(pixels) and bool(pixels[..., -1].min() < peak(pixels.dtype))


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
