"""The tables and scratch planes of the fused stage, and the kernels' views of them."""

from functools import lru_cache
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit

from foanet_plugin.networks.filters import Window
from foanet_plugin.networks.kernels.simd import LANES, advance, entry, pointer
from foanet_plugin.networks.kernels.tiles import TILE_HEIGHT, TILE_WIDTH


class Workspace(NamedTuple):
    """Arrays for K filters with T taps in all, on C channels, in P parts. Offsets count floats."""

    filters: Any  # K x 4: first tap, number of taps, reach, and whether it takes the maximum
    taps: Any  # T offsets in a plane
    flipped: Any  # The same, negated
    by_one: Any  # 0, 1, 2, ...
    by_c: Any  # 0, C, 2C, ...
    planes: Any  # P x Planes x floats
    inside: Any  # P x pixels: room for the offsets of a tile's pixels
    around: Any  # The same, for a tile with its margin
    margin: int  # Pixels around a tile
    pitch: int  # Floats in a plane's row


class Planes(NamedTuple):
    """One part's scratch planes, as pointers to the tile's first pixel in each."""

    source: Any  # The input, with zeros beyond the image
    floored: Any  # The input, with minus infinity beyond the image
    filtered: Any  # One filter's result
    total: Any  # The output so far; going back, the input's gradient
    grad: Any  # The output's gradient
    dfiltered: Any  # The gradient of ``filtered``


class Filter(NamedTuple):
    """One filter, of ``area`` taps from number ``first`` on."""

    first: int
    area: int
    reach: int
    pools: bool
    taps: Any  # A pointer to their offsets in a plane
    flipped: Any  # A pointer to the same, negated
    weights: Any  # A pointer to area x C floats
    rows: Any  # A pointer to each tap's offset in those


def workspace_for(windows: tuple[Window, ...], channels: int, parts: int) -> Workspace:
    """The workspace that the calling thread's launches share."""
    return _workspace(windows, channels, parts, get_ident())


@lru_cache(maxsize=64)
def _workspace(windows: tuple[Window, ...], channels: int, parts: int, _thread: int) -> Workspace:
    margin = max(window.reach * (2 if window.maximum else 1) for window in windows)
    rows, columns = TILE_HEIGHT + 2 * margin, TILE_WIDTH + 2 * margin
    pitch = (columns * channels) | LANES  # An odd number of cache lines spreads rows over sets.
    filters: list[tuple[int, ...]] = []
    taps: list[int] = []
    for window in windows:
        filters.append((len(taps), window.size**2, window.reach, window.maximum))
        steps = range(-window.reach, window.reach + 1, window.dilation)
        taps += [y * pitch + x * channels for y in steps for x in steps]
    counting = np.arange(max(channels, len(taps)), dtype=np.int64)
    # PyTorch starts an array on a cache line, and NumPy does not.
    planes = torch.zeros(parts, len(Planes._fields), rows * pitch, dtype=torch.float32)
    return Workspace(
        filters=np.array(filters, np.int64),
        taps=np.array(taps, np.int64),
        flipped=-np.array(taps, np.int64),
        by_one=counting,
        by_c=counting * channels,
        planes=planes.numpy(),
        inside=np.zeros((parts, rows * columns), np.int64),
        around=np.zeros((parts, rows * columns), np.int64),
        margin=margin,
        pitch=pitch,
    )


@njit(forceinline=True)
def planes_of(work: Workspace, part: int) -> Planes:
    """One part's planes."""
    origin = work.margin * (work.pitch + work.by_c[1])
    first, size = advance(entry(work.planes, part), origin), work.planes.shape[2]
    return Planes(
        source=first,
        floored=advance(first, size),
        filtered=advance(first, 2 * size),
        total=advance(first, 3 * size),
        grad=advance(first, 4 * size),
        dfiltered=advance(first, 5 * size),
    )


@njit(forceinline=True)
def nth_filter(work: Workspace, weights: Any, index: int) -> Filter:
    """One filter, with its rows of the ``T x C`` weights."""
    first = work.filters[index, 0]
    return Filter(
        first=first,
        area=work.filters[index, 1],
        reach=work.filters[index, 2],
        pools=work.filters[index, 3] != 0,
        taps=entry(work.taps, first),
        flipped=entry(work.flipped, first),
        weights=entry(weights, first),
        rows=pointer(work.by_c),
    )
