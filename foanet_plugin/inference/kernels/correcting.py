"""Applies ``h x 10 x W`` maps, which are already as wide as the image, to RGB and to YUV."""

from typing import Any

import numpy as np
from numba import njit

from foanet_plugin.caching import cached_kernel
from foanet_plugin.maps import corrected

_corrected = njit(forceinline=True, fastmath=True)(corrected)
_FAST: dict[str, Any] = dict(fastmath=True, error_model="numpy")


@njit(forceinline=True, **_FAST)
def _clipped(value: Any, peak: Any) -> Any:
    return min(max(value, np.float32(0)), np.float32(peak))


@njit(**_FAST)
def _correct_row(out: Any, row: Any, maps: Any, depth: float) -> None:
    """Correct and clip ``3 x W`` floats, of a row that lies ``depth`` down the image, up to 1."""
    at = max(depth * len(maps) - 0.5, 0.0)
    upper, lower, t = maps[int(at)], maps[min(int(at) + 1, len(maps) - 1)], np.float32(at % 1)
    for c in range(3):
        for x in range(row.shape[1]):
            luma = (row[0, x] + row[1, x] + row[2, x]) * np.float32(1 / 3)
            gain = upper[c, x] + t * (lower[c, x] - upper[c, x])
            offset = upper[c + 3, x] + t * (lower[c + 3, x] - upper[c + 3, x])
            tilt = upper[c + 6, x] + t * (lower[c + 6, x] - upper[c + 6, x])
            slope = upper[9, x] + t * (lower[9, x] - upper[9, x])
            out[c, x] = _clipped(_corrected(row[c, x], luma, gain, offset, tilt, slope), 1)


@cached_kernel(**_FAST)
def correct_rgb(out: Any, first: int, last: int, image: Any, maps: Any, peak: float) -> None:
    """Correct and clip an RGB image."""
    width, white, scale = maps.shape[2], np.float32(peak), np.float32(1 / peak)
    half = np.float32(0.5 if peak > 1 else 0)  # Integers are rounded.
    old, new = np.empty((3, width), np.float32), np.empty((3, width), np.float32)
    for y in range(first, last):
        given, result = image[y], out[y]
        for x in range(width):
            old[0, x] = np.float32(given[3 * x]) * scale
            old[1, x] = np.float32(given[3 * x + 1]) * scale
            old[2, x] = np.float32(given[3 * x + 2]) * scale
        _correct_row(new, old, maps, (y + 0.5) / len(image))
        for x in range(width):
            result[3 * x] = new[0, x] * white + half
            result[3 * x + 1] = new[1, x] * white + half
            result[3 * x + 2] = new[2, x] * white + half


@njit(**_FAST)
def _to_rgb(out: Any, luma: Any, blue: Any, red: Any, matrix: Any) -> None:
    for c in range(3):
        a, b, r, black = matrix[c, 0], matrix[c, 1], matrix[c, 2], matrix[c, 3]
        for x in range(len(blue)):
            tint = b * np.float32(blue[x]) + r * np.float32(red[x]) + black
            out[c, 2 * x] = _clipped(a * np.float32(luma[2 * x]) + tint, 1)
            out[c, 2 * x + 1] = _clipped(a * np.float32(luma[2 * x + 1]) + tint, 1)


@cached_kernel(**_FAST)
def correct_yuv(
    out: Any, first: int, last: int, planes: Any, maps: Any, to_rgb: Any, to_yuv: Any, peak: float
) -> None:
    """Correct the three planes of 4:2:0 video. Rows are counted in chroma.

    Only the change is converted back, so colour is not resampled and no change costs nothing.
    """
    (luma, blue, red), width, half = planes, maps.shape[2], np.float32(0.5)
    old, new = np.empty((3, width), np.float32), np.empty((3, width), np.float32)
    change = np.empty((2, 3, width), np.float32)
    for row in range(first, last):
        for n in range(2):
            _to_rgb(old, luma[2 * row + n], blue[row], red[row], to_rgb)
            _correct_row(new, old, maps, (2 * row + n + 0.5) / len(luma))
            for c in range(3):
                r, g, b = to_yuv[c, 0], to_yuv[c, 1], to_yuv[c, 2]
                for x in range(width):
                    change[n, c, x] = (
                        r * (new[0, x] - old[0, x])
                        + g * (new[1, x] - old[1, x])
                        + b * (new[2, x] - old[2, x])
                    )
            given, result = luma[2 * row + n], out[0][2 * row + n]
            for x in range(width):
                result[x] = _clipped(np.float32(given[x]) + change[n, 0, x], peak) + half
        for c in range(1, 3):
            given, result, upper, lower = planes[c][row], out[c][row], change[0, c], change[1, c]
            for x in range(width // 2):
                total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                result[x] = _clipped(np.float32(given[x]) + total * half * half, peak) + half
