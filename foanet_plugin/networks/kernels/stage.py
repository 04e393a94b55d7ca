"""The fused stage: per-channel filters and their matrices, tile by tile, and its gradients.

Arrays are contiguous float32 with channels last, in a multiple of ``LANES``. Filter ``i`` is
row ``i`` of ``filters``: its first tap, number of taps, reach, and whether it takes the maximum.
A tap is an offset in a plane, with one weight a channel. An output has one slot that sums the
filters, or one slot for each.
"""

from typing import Any

import numpy as np
from numba import njit, prange

from foanet_plugin.networks.kernels import tiles
from foanet_plugin.networks.kernels.contraction import ROWS, depthwise, pointwise
from foanet_plugin.networks.kernels.simd import (
    LANES,
    advance,
    if_greater,
    load,
    multiply_add,
    pointer,
    prefetch,
    splat,
    store,
)
from foanet_plugin.networks.kernels.sliding import can_slide, slide

PLANES = 6


@njit(forceinline=True)
def _maximum(x: Any, at: int, taps: Any, count: int) -> Any:
    best = splat(-np.inf)
    for k in range(count):
        value = load(x, at + taps[k])
        best = if_greater(value, best, value, best)
    return best


@njit
def _pool(out: Any, x: Any, pixels: Any, area: int, taps: Any, count: int, channels: int) -> None:
    for j in range(area):
        for at in range(pixels[j], pixels[j] + channels, LANES):
            store(out, at, _maximum(x, at, taps, count))


@njit
def _unpool(
    dx: Any, grad: Any, x: Any, pixels: Any, area: int, taps: Any, count: int, channels: int
) -> None:
    """Hand each gradient to the first tap that holds the maximum, as PyTorch does."""
    for j in range(area):
        for at in range(pixels[j], pixels[j] + channels, LANES):
            best, rest = _maximum(x, at, taps, count), load(grad, at)
            for k in range(count):
                tap = at + taps[k]
                value = load(x, tap)
                share = if_greater(best, value, splat(0.0), rest)
                rest = if_greater(best, value, rest, splat(0.0))
                store(dx, tap, multiply_add(share, splat(1.0), load(dx, tap)))


@njit
def _filter(
    out: Any, x: Any, tile: Any, pixels: Any, taps: Any, count: int, reach: int,
    w: Any, by_c: Any, back: bool,
) -> None:  # fmt: skip
    """Filter a tile; or, going ``back``, add what its flipped taps give."""
    if can_slide(count, reach):
        slide(out, x, tile, count, reach, w, back, back)
    else:
        area = tile.height * tile.width
        depthwise(out, pixels, x, pixels, area, taps, w, by_c, count, tile.channels, back)


@njit(forceinline=True)
def _add(out: Any, gain: float, x: Any, count: int) -> None:
    for at in range(0, count, LANES):
        store(out, at, multiply_add(splat(gain), load(x, at), load(out, at)))


@njit(forceinline=True)
def _at(array: Any, index: int) -> Any:
    """A pointer to ``array[index]``."""
    return advance(pointer(array), index * (array.size // max(1, array.shape[0])))


@njit(nogil=True)
def _forward_part(part: int, arrays: Any, workspace: Any, residual: bool) -> None:
    out, x, matrices, weights, bias, terms, gains = arrays
    filters, offsets, counting, planes, tables, margin, pitch, origin = workspace
    images, height, width, c = x.shape
    count, slots = tiles.tile_count(height, width), out.shape[1]
    source, floored = advance(_at(planes[part], 0), origin), advance(_at(planes[part], 1), origin)
    filtered, total = advance(_at(planes[part], 2), origin), advance(_at(planes[part], 3), origin)
    pixels, by_one, by_c = _at(tables[part], 0), _at(counting, 0), _at(counting, 1)
    for job in range(part, images * count, len(planes)):
        n, tile = job // count, tiles.nth_tile(job % count, height, width, c, pitch)
        area = tiles.list_pixels(pixels, tile, 0)
        tiles.read_tile(source, _at(x, n), tile, margin, 0.0)
        for i in range(len(filters)):
            first, size, reach, pools = filters[i, 0], filters[i, 1], filters[i, 2], filters[i, 3]
            taps, slot = advance(_at(offsets, 0), first), i % slots
            if slot == i:
                tiles.paint_tile(total, _at(bias[n], slot), tile)
            if pools:
                tiles.read_tile(floored, _at(x, n), tile, reach, -np.inf)
                _pool(filtered, floored, pixels, area, taps, size, c)
            else:
                w = _at(weights, first)
                _filter(filtered, source, tile, pixels, taps, size, reach, w, by_c, False)
            has_term, matrix = i < gains.shape[1], _at(matrices[n], i)
            far = _at(terms[n], i) if has_term else _at(out[n], slot)
            # A few pixels at a time, so that the next row comes from memory during the arithmetic.
            for y in range(tile.height):
                for left in range(0, tile.width, ROWS):
                    run, at = min(ROWS, tile.width - left), y * pitch + left * c
                    row = advance(tiles.image_row(far, tile, y), left * c)
                    sums, inputs = advance(total, at), advance(filtered, at)
                    for k in range(0, run * c, LANES):
                        prefetch(row, width * c + k)
                    if has_term:
                        _add(sums, gains[n, i], row, run * c)
                    pointwise(sums, by_c, inputs, by_c, run, by_one, matrix, by_c, c, c, True)
            if i + slots >= len(filters):
                tiles.write_tile(_at(out[n], slot), total, tile, source, residual)


@njit(nogil=True)
def _backward_part(part: int, arrays: Any, workspace: Any) -> None:
    dx, dmatrices, dweights, grad, x, transposed, weights = arrays
    filters, offsets, counting, planes, tables, margin, pitch, origin = workspace
    images, height, width, c = x.shape
    count, slots = tiles.tile_count(height, width), grad.shape[1]
    source, floored = advance(_at(planes[part], 0), origin), advance(_at(planes[part], 1), origin)
    filtered, total = advance(_at(planes[part], 2), origin), advance(_at(planes[part], 3), origin)
    g, dfiltered = advance(_at(planes[part], 4), origin), advance(_at(planes[part], 5), origin)
    pixels, around = _at(tables[part], 0), _at(tables[part], 1)
    by_one, by_c = _at(counting, 0), _at(counting, 1)
    for job in range(part, images * count, len(planes)):
        n, tile = job // count, tiles.nth_tile(job % count, height, width, c, pitch)
        area = tiles.list_pixels(pixels, tile, 0)
        tiles.read_tile(source, _at(x, n), tile, margin, 0.0)
        tiles.fill_tile(total, tile, margin, 0.0)
        for i in range(len(filters)):
            first, size, reach, pools = filters[i, 0], filters[i, 1], filters[i, 2], filters[i, 3]
            taps, flipped = advance(_at(offsets, 0), first), advance(_at(offsets, 1), first)
            if i < slots:
                tiles.read_tile(g, _at(grad[n], i), tile, margin, 0.0)
            wider, matrix = tiles.list_pixels(around, tile, reach), _at(transposed[n], i)
            pointwise(dfiltered, around, g, around, wider, by_one, matrix, by_c, c, c, False)
            if pools:
                tiles.read_tile(floored, _at(x, n), tile, 2 * reach, -np.inf)
                _unpool(total, dfiltered, floored, around, wider, taps, size, c)
                _pool(filtered, floored, pixels, area, taps, size, c)
            else:
                w, dw = _at(weights, first), _at(dweights[part], first)
                _filter(total, dfiltered, tile, pixels, flipped, size, reach, w, by_c, True)
                depthwise(dw, by_c, source, taps, size, pixels, dfiltered, pixels, area, c, True)
                _filter(filtered, source, tile, pixels, taps, size, reach, w, by_c, False)
            dmatrix = _at(dmatrices[part, n], i)
            pointwise(dmatrix, by_c, filtered, by_one, c, pixels, g, pixels, area, c, True)
        tiles.write_tile(_at(dx, n), total, tile, source, False)


@njit(parallel=True, nogil=True, cache=True)
def forward(parts: int, arrays: Any, workspace: Any, residual: bool) -> None:
    """``out = bias + sum(gains[i] * terms[i] + filter_i(x) @ matrices[i])``, for each image.

    With ``residual``, ``x + relu(out)`` is written instead.
    """
    if parts == 1:
        _forward_part(np.int64(0), arrays, workspace, residual)
    else:
        for part in prange(parts):
            _forward_part(np.int64(part), arrays, workspace, residual)


@njit(parallel=True, nogil=True, cache=True)
def backward(parts: int, arrays: Any, workspace: Any) -> None:
    """The gradients of ``forward``'s sum. Each part adds to its own ``dmatrices``, ``dweights``.

    The filtered images are computed again, which is quicker than keeping them.
    """
    if parts == 1:
        _backward_part(np.int64(0), arrays, workspace)
    else:
        for part in prange(parts):
            _backward_part(np.int64(part), arrays, workspace)
