"""The fused stage: per-channel filters and their matrices, tile by tile, and its gradients.

Arrays are contiguous float32 with channels last, in a multiple of ``LANES``. In their shapes, K
counts filters, T all their taps, and P the parts that threads share. S counts an output's slots:
one that sums the filters, or one for each.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, prange

from foanet_plugin.caching import cached_kernel
from foanet_plugin.networks.kernels import tiles
from foanet_plugin.networks.kernels.products import (
    ROWS,
    Matrix,
    Sizes,
    Vector,
    depthwise,
    pointwise,
)
from foanet_plugin.networks.kernels.simd import (
    LANES,
    advance,
    entry,
    if_greater,
    load,
    multiply_add,
    pointer,
    prefetch,
    splat,
    store,
)
from foanet_plugin.networks.kernels.sliding import can_slide, slide
from foanet_plugin.networks.kernels.tiles import Region, Tile
from foanet_plugin.networks.kernels.workspace import Filter, Workspace, nth_filter, planes_of


class ForwardArrays(NamedTuple):
    """What ``forward`` writes (``out``) and reads. Without terms, their K is 0."""

    out: Any  # N x S x H x W x C
    x: Any  # N x H x W x C
    matrices: Any  # N x K x C x C, input channel first
    weights: Any  # T x C
    bias: Any  # N x S x C
    terms: Any  # N x K x H x W x C
    gains: Any  # N x K


class BackwardArrays(NamedTuple):
    """What ``backward`` writes (``dx``), adds to (``dmatrices``, ``dweights``) and reads."""

    dx: Any  # N x H x W x C
    dmatrices: Any  # P x N x K x C x C
    dweights: Any  # P x T x C
    grad: Any  # N x S x H x W x C
    x: Any  # N x H x W x C
    transposed: Any  # N x K x C x C, output channel first
    weights: Any  # T x C


@njit(forceinline=True)
def _maximum(x: Any, at: int, window: Filter) -> Any:
    best = splat(-np.inf)
    for k in range(window.area):
        value = load(x, at + window.taps[k])
        best = if_greater(value, best, value, best)
    return best


@njit
def _pool(out: Any, x: Any, region: Region, window: Filter) -> None:
    for j in range(region.area):
        for at in range(region.pixels[j], region.pixels[j] + region.channels, LANES):
            store(out, at, _maximum(x, at, window))


@njit
def _unpool(dx: Any, grad: Any, x: Any, region: Region, window: Filter) -> None:
    """Hand each gradient to the first tap that holds the maximum, as PyTorch does."""
    for j in range(region.area):
        for at in range(region.pixels[j], region.pixels[j] + region.channels, LANES):
            best, rest = _maximum(x, at, window), load(grad, at)
            for k in range(window.area):
                tap = at + window.taps[k]
                value = load(x, tap)
                share = if_greater(best, value, splat(0.0), rest)
                rest = if_greater(best, value, rest, splat(0.0))
                store(dx, tap, multiply_add(share, splat(1.0), load(dx, tap)))


@njit
def _filter(out: Any, x: Any, tile: Tile, region: Region, window: Filter, back: bool) -> None:
    """Filter a tile; or, going ``back``, add what its flipped taps give."""
    if can_slide(window):
        slide(out, x, tile, window, back)
    else:
        depthwise(
            Vector(out, region.pixels),
            Matrix(x, region.pixels, window.flipped if back else window.taps),
            Vector(window.weights, window.rows),
            Sizes(region.area, window.area, region.channels),
            back,
        )


@njit(forceinline=True)
def _add(out: Any, gain: float, x: Any, count: int) -> None:
    for at in range(0, count, LANES):
        store(out, at, multiply_add(splat(gain), load(x, at), load(out, at)))


@njit(nogil=True)
def _forward_part(part: int, arrays: ForwardArrays, work: Workspace, residual: bool) -> None:
    out, x, matrices, weights, bias, terms, gains = arrays
    images, height, width, c = x.shape
    count, slots, filters = tiles.tile_count(height, width), out.shape[1], len(work.filters)
    planes, by_one, by_c = planes_of(work, part), pointer(work.by_one), pointer(work.by_c)
    for job in range(part, images * count, len(work.planes)):
        n, tile = job // count, tiles.nth_tile(job % count, height, width, c, work.pitch)
        inside = tiles.list_pixels(entry(work.inside, part), tile, 0)
        tiles.read_tile(planes.source, entry(x, n), tile, work.margin, 0.0)
        for i in range(filters):
            window, slot = nth_filter(work, weights, i), i % slots
            if slot == i:
                tiles.paint_tile(planes.total, entry(bias[n], slot), tile)
            if window.pools:
                tiles.read_tile(planes.floored, entry(x, n), tile, window.reach, -np.inf)
                _pool(planes.filtered, planes.floored, inside, window)
            else:
                _filter(planes.filtered, planes.source, tile, inside, window, False)
            has_term, matrix = i < gains.shape[1], Vector(entry(matrices[n], i), by_c)
            far = entry(terms[n], i) if has_term else entry(out[n], slot)
            # A few pixels at a time, so that the next row comes from memory during the arithmetic.
            for y in range(tile.height):
                for left in range(0, tile.width, ROWS):
                    run, at = min(ROWS, tile.width - left), y * work.pitch + left * c
                    row = advance(tiles.image_row(far, tile, y), left * c)
                    sums = Vector(advance(planes.total, at), by_c)
                    for k in range(0, run * c, LANES):
                        prefetch(row, width * c + k)
                    if has_term:
                        _add(sums.start, gains[n, i], row, run * c)
                    inputs = Matrix(advance(planes.filtered, at), by_c, by_one)
                    pointwise(sums, inputs, matrix, Sizes(run, c, c), True)
            if i + slots >= filters:
                tiles.write_tile(entry(out[n], slot), planes.total, tile, planes.source, residual)


@njit(nogil=True)
def _backward_part(part: int, arrays: BackwardArrays, work: Workspace) -> None:
    dx, dmatrices, dweights, grad, x, transposed, weights = arrays
    images, height, width, c = x.shape
    count, slots = tiles.tile_count(height, width), grad.shape[1]
    planes, by_one, by_c = planes_of(work, part), pointer(work.by_one), pointer(work.by_c)
    for job in range(part, images * count, len(work.planes)):
        n, tile = job // count, tiles.nth_tile(job % count, height, width, c, work.pitch)
        inside = tiles.list_pixels(entry(work.inside, part), tile, 0)
        tiles.read_tile(planes.source, entry(x, n), tile, work.margin, 0.0)
        tiles.fill_tile(planes.total, tile, work.margin, 0.0)
        for i in range(len(work.filters)):
            window = nth_filter(work, weights, i)
            if i < slots:
                tiles.read_tile(planes.grad, entry(grad[n], i), tile, work.margin, 0.0)
            around = tiles.list_pixels(entry(work.around, part), tile, window.reach)
            pointwise(  # dfiltered = grad @ matrix.T
                Vector(planes.dfiltered, around.pixels),
                Matrix(planes.grad, around.pixels, by_one),
                Vector(entry(transposed[n], i), by_c),
                Sizes(around.area, c, c),
                False,
            )
            if window.pools:
                tiles.read_tile(planes.floored, entry(x, n), tile, 2 * window.reach, -np.inf)
                _unpool(planes.total, planes.dfiltered, planes.floored, around, window)
                _pool(planes.filtered, planes.floored, inside, window)
            else:
                _filter(planes.total, planes.dfiltered, tile, inside, window, True)
                depthwise(  # dweights[tap] += sum over pixels of x[pixel + tap] * dfiltered[pixel]
                    Vector(entry(dweights[part], window.first), by_c),
                    Matrix(planes.source, window.taps, inside.pixels),
                    Vector(planes.dfiltered, inside.pixels),
                    Sizes(window.area, inside.area, c),
                    True,
                )
                _filter(planes.filtered, planes.source, tile, inside, window, False)
            pointwise(  # dmatrix += filtered.T @ grad
                Vector(entry(dmatrices[part, n], i), by_c),
                Matrix(planes.filtered, by_one, inside.pixels),
                Vector(planes.grad, inside.pixels),
                Sizes(c, inside.area, c),
                True,
            )
        tiles.write_tile(entry(dx, n), planes.total, tile, planes.source, False)


@cached_kernel(parallel=True)
def forward(parts: int, arrays: ForwardArrays, workspace: Workspace, residual: bool) -> None:
    """``out = bias + sum(gains[i] * terms[i] + filter_i(x) @ matrices[i])``, for each image.

    With ``residual``, ``x + relu(out)`` is written instead.
    """
    if parts == 1:
        _forward_part(np.int64(0), arrays, workspace, residual)
    else:
        for part in prange(parts):
            _forward_part(np.int64(part), arrays, workspace, residual)


@cached_kernel(parallel=True)
def backward(parts: int, arrays: BackwardArrays, workspace: Workspace) -> None:
    """The gradients of ``forward``'s sum. Each part adds to its own ``dmatrices``, ``dweights``.

    The filtered images are computed again, which is quicker than keeping them.
    """
    if parts == 1:
        _backward_part(np.int64(0), arrays, workspace)
    else:
        for part in prange(parts):
            _backward_part(np.int64(part), arrays, workspace)
