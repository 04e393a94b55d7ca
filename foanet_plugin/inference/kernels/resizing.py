"""From an image to its thumbnail, and from small maps to the image's width."""

from typing import Any

import numpy as np

from foanet_plugin.caching import cached_kernel


@cached_kernel(fastmath=True, error_model="numpy")
def thumbnail(out: Any, first: int, last: int, image: Any, peak: float) -> None:
    """Average the image into float32 ``side x side x C``."""
    side, channels = len(out), out.shape[2]
    height, width = len(image), image.shape[1] // channels
    sums = np.empty(channels * width, np.float32)
    for y in range(first, last):
        for i in range(len(sums)):
            sums[i] = 0
        for source in range(y * height // side, -(-(y + 1) * height // side)):
            overlap = min((y + 1) * height, (source + 1) * side) - max(y * height, source * side)
            share, row = np.float32(overlap * side / (height * width * peak)), image[source]
            for i in range(len(sums)):
                sums[i] += share * np.float32(row[i])
        for x in range(side):
            left, right = x * width // side, ((x + 1) * width - 1) // side
            # The two pixels at a cell's ends lie partly outside it.
            before, after = x * width / side - left, right + 1 - (x + 1) * width / side
            for c in range(channels):
                total = -before * sums[channels * left + c] - after * sums[channels * right + c]
                for source in range(left, right + 1):
                    total += sums[np.uint64(channels * source + c)]
                out[y, x, c] = total


@cached_kernel(fastmath=True, error_model="numpy")
def widen(out: Any, first: int, last: int, maps: Any) -> None:
    """Stretch ``h x 10 x w`` maps linearly to ``h x 10 x W``."""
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
