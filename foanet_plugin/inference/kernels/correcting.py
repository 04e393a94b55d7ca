"""Applies ``h x 10 x W`` maps, which are already as wide as the image, to RGB and to YUV."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from foanet_plugin.caching import cached_kernel
from foanet_plugin.maps import corrected

_FAST: dict[str, Any] = dict(fastmath=True, error_model="numpy")
_inlined = njit(forceinline=True, **_FAST)
_corrected = _inlined(corrected)


class _Line(NamedTuple):
    """The maps along a row of the image, which lies a ``share`` of the way between two rows."""

    upper: Any
    lower: Any
    share: Any


@_inlined
def _line(maps: Any, depth: float) -> _Line:
    """``depth`` is how far down the image the row's centre lies, from 0 to 1."""
    at = max(depth * len(maps) - 0.5, 0.0)
    return _Line(maps[int(at)], maps[min(int(at) + 1, len(maps) - 1)], np.float32(at % 1))


@_inlined
def _map(line: _Line, n: int, x: int) -> Any:
    return line.upper[n, x] + line.share * (line.lower[n, x] - line.upper[n, x])


@_inlined
def _clipped(value: Any, peak: Any) -> Any:
    return min(max(value, np.float32(0)), np.float32(peak))


@_inlined
def _channel(c: int, value: Any, luma: Any, line: _Line, x: int) -> Any:
    gain, offset, tilt = _map(line, c, x), _map(line, c + 3, x), _map(line, c + 6, x)
    return _clipped(_corrected(value, luma, gain, offset, tilt, _map(line, 9, x)), 1)


@_inlined
def _pixel(r: Any, g: Any, b: Any, line: _Line, x: int) -> Any:
    """A colour in [0, 1], corrected and clipped."""
    luma = (r + g + b) * np.float32(1 / 3)
    return (
        _channel(0, r, luma, line, x),
        _channel(1, g, luma, line, x),
        _channel(2, b, luma, line, x),
    )


@cached_kernel(**_FAST)
def correct_rgb(out: Any, first: int, last: int, image: Any, maps: Any, peak: float) -> None:
    """Correct and clip an RGB image."""
    white, scale = np.float32(peak), np.float32(1 / peak)
    half = np.float32(0.5 if peak > 1 else 0)  # Integers are rounded.
    for y in range(first, last):
        given, result, line = image[y], out[y], _line(maps, (y + 0.5) / len(image))
        for x in range(maps.shape[2]):
            r, g, b = given[3 * x] * scale, given[3 * x + 1] * scale, given[3 * x + 2] * scale
            r, g, b = _pixel(r, g, b, line, x)
            result[3 * x] = r * white + half
            result[3 * x + 1] = g * white + half
            result[3 * x + 2] = b * white + half


@_inlined
def _times(row: Any, colour: Any) -> Any:
    return row[0] * colour[0] + row[1] * colour[1] + row[2] * colour[2]


@_inlined
def _change(yuv: Any, to_rgb: Any, line: _Line, x: int) -> Any:
    """What the correction adds to the red, green and blue of these samples."""
    r = _clipped(_times(to_rgb[0], yuv) + to_rgb[0][3], 1)
    g = _clipped(_times(to_rgb[1], yuv) + to_rgb[1][3], 1)
    b = _clipped(_times(to_rgb[2], yuv) + to_rgb[2][3], 1)
    new = _pixel(r, g, b, line, x)
    return new[0] - r, new[1] - g, new[2] - b


@cached_kernel(**_FAST)
def correct_yuv(
    out: Any, first: int, last: int, planes: Any, maps: Any, to_rgb: Any, to_yuv: Any, peak: float
) -> None:
    """Correct the three planes of 4:2:0 video. Rows and maps go by its 2x2 blocks.

    Only the change is converted back, so colour is not resampled and no change costs nothing.
    The matrices are tuples, which stay in registers.
    """
    (luma, blue, red), width, half = planes, maps.shape[2], np.float32(0.5)
    # For each block, the changes of its four Ys. Loops that write to many arrays do not vectorise.
    shades, tints = np.empty(4 * width, np.float32), np.empty(2 * width, np.float32)
    for row in range(first, last):
        upper, lower, us, vs = luma[2 * row], luma[2 * row + 1], blue[row], red[row]
        line = _line(maps, (row + 0.5) / len(blue))
        for x in range(width):
            a = _change((upper[2 * x], us[x], vs[x]), to_rgb, line, x)
            b = _change((upper[2 * x + 1], us[x], vs[x]), to_rgb, line, x)
            c = _change((lower[2 * x], us[x], vs[x]), to_rgb, line, x)
            d = _change((lower[2 * x + 1], us[x], vs[x]), to_rgb, line, x)
            total = a[0] + b[0] + c[0] + d[0], a[1] + b[1] + c[1] + d[1], a[2] + b[2] + c[2] + d[2]
            shades[4 * x], shades[4 * x + 1] = _times(to_yuv[0], a), _times(to_yuv[0], b)
            shades[4 * x + 2], shades[4 * x + 3] = _times(to_yuv[0], c), _times(to_yuv[0], d)
            tints[2 * x], tints[2 * x + 1] = _times(to_yuv[1], total), _times(to_yuv[2], total)
        for n in range(2):
            given, result, change = luma[2 * row + n], out[0][2 * row + n], shades[2 * n :]
            for x in range(width):
                result[2 * x] = _clipped(given[2 * x] + change[4 * x], peak) + half
                result[2 * x + 1] = _clipped(given[2 * x + 1] + change[4 * x + 1], peak) + half
            given, result, change = planes[n + 1][row], out[n + 1][row], tints[n:]
            for x in range(width):
                result[x] = _clipped(given[x] + change[2 * x] * np.float32(0.25), peak) + half
