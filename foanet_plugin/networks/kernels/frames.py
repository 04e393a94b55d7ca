"""The two full-size steps of a network that works by maps, straight on samples of any depth.

They compute ``view.area_resize`` and ``correction.apply_correction`` with no full-size temporary.
An image is ``H x 3W`` samples, white being ``peak``. Each kernel fills rows ``first`` to ``last``
of ``out``, so that threads can share one.
"""

from typing import Any

import numpy as np
from numba import njit

from foanet_plugin.networks.correction import corrected
from foanet_plugin.networks.kernels.caching import cached_kernel

_corrected = njit(forceinline=True, fastmath=True)(corrected)


@njit(forceinline=True)
def _covered(cell: int, side: int, length: int) -> Any:
    return range(cell * length // side, -(-(cell + 1) * length // side))


@njit(forceinline=True)
def _share(cell: int, pixel: int, side: int, length: int) -> Any:
    overlap = min((cell + 1) * length, (pixel + 1) * side) - max(cell * length, pixel * side)
    return np.float32(overlap) / np.float32(length)


@njit(nogil=True, fastmath=True, error_model="numpy")
def _thumbnail_row(out: Any, rows: Any, y: int, peak: float) -> None:
    side, height, width = len(out), len(rows), rows.shape[1] // 3
    sums = np.zeros(3 * width, np.float32)
    for source in _covered(y, side, height):
        share, row = np.float32(_share(y, source, side, height) / peak), rows[source]
        for i in range(len(sums)):
            sums[i] += share * np.float32(row[i])
    for x in range(side):
        red = green = blue = np.float32(0)
        for source in _covered(x, side, width):
            share = _share(x, source, side, width)
            red += share * sums[3 * source]
            green += share * sums[3 * source + 1]
            blue += share * sums[3 * source + 2]
        out[y, x, 0], out[y, x, 1], out[y, x, 2] = red, green, blue


@cached_kernel()
def thumbnail(out: Any, first: int, last: int, image: Any, peak: float) -> None:
    """Average the image into float32 ``side x side x 3``."""
    for y in range(first, last):
        _thumbnail_row(out, image, y, peak)


@cached_kernel(fastmath=True, error_model="numpy")
def widen(out: Any, first: int, last: int, maps: Any) -> None:
    """Stretch ``h x MAPS x w`` maps linearly to ``h x MAPS x W``."""
    narrow, wide = maps.shape[2], out.shape[2]
    at = np.empty(wide, np.float32)
    starts = np.zeros(narrow + 1, np.int64)  # The first pixel at or past each cell's centre.
    for x in range(wide):
        at[x] = max((x + 0.5) * narrow / wide - 0.5, 0.0)
        starts[int(at[x]) + 1] += 1
    for cell in range(narrow):
        starts[cell + 1] += starts[cell]
    for y in range(first, last):
        for c in range(maps.shape[1]):
            line, cells = out[y, c], maps[y, c]
            for cell in range(narrow):
                left, rise = cells[cell], cells[min(cell + 1, narrow - 1)] - cells[cell]
                for x in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                    line[x] = left + (at[x] - np.float32(cell)) * rise


@njit(nogil=True, fastmath=True, error_model="numpy")
def _correct_row(out: Any, row: Any, maps: Any, depth: float, peak: Any) -> None:
    """``depth`` is how far down the image the row's centre lies, from 0 to 1."""
    at = max(depth * len(maps) - 0.5, 0.0)
    upper, lower, t = maps[int(at)], maps[min(int(at) + 1, len(maps) - 1)], np.float32(at % 1)
    half = np.float32(0.5 if peak > 1 else 0)  # Integers are rounded.
    scale, zero = np.float32(1) / peak, np.float32(0)
    width = len(row) // 3
    luma, planes = np.empty(width, np.float32), np.empty((3, width), np.float32)
    red, green, blue = planes[0], planes[1], planes[2]
    for x in range(width):
        red[x] = np.float32(row[3 * x]) * scale
        green[x] = np.float32(row[3 * x + 1]) * scale
        blue[x] = np.float32(row[3 * x + 2]) * scale
    for x in range(width):
        luma[x] = (red[x] + green[x] + blue[x]) * np.float32(1 / 3)
    for c in range(3):
        plane = planes[c]
        for x in range(width):
            gain = upper[c, x] + t * (lower[c, x] - upper[c, x])
            offset = upper[c + 3, x] + t * (lower[c + 3, x] - upper[c + 3, x])
            tilt = upper[c + 6, x] + t * (lower[c + 6, x] - upper[c + 6, x])
            slope = upper[9, x] + t * (lower[9, x] - upper[9, x])
            value = _corrected(plane[x], luma[x], gain, offset, tilt, slope)
            plane[x] = min(max(value * peak, zero), peak) + half
    for x in range(width):
        out[3 * x], out[3 * x + 1], out[3 * x + 2] = red[x], green[x], blue[x]


@cached_kernel()
def correct(out: Any, first: int, last: int, image: Any, maps: Any, peak: float) -> None:
    """Correct and clip the image, with ``h x MAPS x W`` maps that are already as wide."""
    for y in range(first, last):
        _correct_row(out[y], image[y], maps, (y + 0.5) / len(image), np.float32(peak))
