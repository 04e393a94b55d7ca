"""Tiles for a network that states its reach. With that margin, they give the whole's result."""

from itertools import product
from typing import NamedTuple


class Tile(NamedTuple):
    """The box that a tile sees, the box that it gives, and where the second lies in the first."""

    seen: tuple[slice, ...]
    kept: tuple[slice, ...]
    within: tuple[slice, ...]


def exact_tiles(size: tuple[int, int], count: int, multiple: int, reach: int) -> list[Tile]:
    """About this many equal tiles that need no blending, with the shortest seams.

    >>> [tile.seen[1] for tile in exact_tiles((50, 100), 2, 8, 5)]
    [slice(0, 64, None), slice(48, 120, None)]
    """
    grids = ((down, -(-count // down)) for down in range(1, count + 1))
    grid = min(grids, key=lambda g: (g[0] * size[1] + g[1] * size[0]) * g[0] * g[1])
    margin, axes = -(-reach // multiple) * multiple, []
    for length, parts in zip(size, grid, strict=True):
        step = -(-length // (parts * multiple)) * multiple
        spans = ((at, min(at + step, length), min(at, margin)) for at in range(0, length, step))
        axes.append(
            [
                (slice(at - lead, at + step + margin), slice(at, end), slice(lead, lead + end - at))
                for at, end, lead in spans
            ]
        )
    return [Tile(*zip(rows, columns, strict=True)) for rows, columns in product(*axes)]
