"""Restores an array in blended tiles. It needs only a function from a tile to its result.

Each tile drops a margin, where it could not see enough, and then fades into its neighbour.
"""

from collections.abc import Callable, Iterable, Iterator
from math import isqrt, lcm
from typing import NamedTuple

import numpy as np

from foanet_plugin.media.pixels import Pixels

_WIDEST_OVERLAP = 256


class Layout(NamedTuple):
    """The largest tile, and its overlap: a ``margin`` on each side, and a ``fade`` between them.

    Tiles start at multiples of ``unit``, so that a network's strides fall on the same pixels.
    """

    height: int
    width: int
    margin: int
    fade: int
    unit: int


def plan_tiles(size: tuple[int, int], pixels: int, multiple: int) -> Layout:
    """Tiles of about this many pixels, or the smallest that are worth their overlap.

    >>> plan_tiles((4000, 6000), 10**6, 8)
    Layout(height=1000, width=1000, margin=62, fade=124, unit=8)
    """
    unit, side = lcm(multiple, 8), isqrt(pixels)
    overlap = max(min(side // 4, _WIDEST_OVERLAP) // unit, 1) * unit
    height = min(size[0], max(side, pixels // size[1]))  # A narrow image gets long tiles.
    width = pixels // height
    height, width = (
        whole if n >= whole else max(n // unit * unit, 2 * overlap)
        for n, whole in zip((height, width), size, strict=True)
    )
    return _layout((height, width), overlap, unit)


def fixed_tiles(tile: tuple[int, int]) -> Layout:
    """For a network that takes one size only."""
    return _layout(tile, min(min(tile) // 4, _WIDEST_OVERLAP), 1)


def _layout(tile: tuple[int, int], overlap: int, unit: int) -> Layout:
    return Layout(*tile, overlap // 4, overlap - 2 * (overlap // 4), unit)


def restored_strips(
    restore: Callable[[Pixels], Pixels], image: Pixels, layout: Layout
) -> Iterator[Pixels]:
    """The result for ``H x W x 3``, as float strips from the top down."""
    across = _spans(image.shape[1], layout.width, layout)

    def strip(rows: slice) -> Pixels:
        tiles = (restore(image[rows, columns]).swapaxes(0, 1) for columns in across)
        return np.concatenate([p.swapaxes(0, 1) for p in _joined(tiles, len(across), layout)], 1)

    down = _spans(len(image), layout.height, layout)
    return _joined(map(strip, down), len(down), layout)


def _spans(length: int, longest: int, layout: Layout) -> list[slice]:
    """Nearly equal spans, each of which overlaps the next by two margins and a fade."""
    if length <= longest:
        return [slice(0, length)]
    overlap = 2 * layout.margin + layout.fade
    count = -(-(length - overlap) // (longest - overlap))
    step = -(-(length - overlap) // (count * layout.unit)) * layout.unit
    return [slice(start, start + step + overlap) for start in range(0, length - overlap, step)]


def _joined(pieces: Iterable[Pixels], count: int, layout: Layout) -> Iterator[Pixels]:
    """Overlapping pieces, as consecutive ones along their first axis."""
    margin, fade = layout.margin, layout.fade
    ramp = (np.arange(fade, dtype=np.float32)[:, None, None] + 0.5) / max(fade, 1)
    tail = None
    for number, piece in enumerate(pieces, 1):
        start, end = 0, len(piece) - (margin + fade if number < count else 0)
        if tail is not None:
            start = margin + fade
            if fade:
                yield tail + ramp * (piece[margin:start] - tail)
        yield piece[start:end]
        tail = piece[end : end + fade]
