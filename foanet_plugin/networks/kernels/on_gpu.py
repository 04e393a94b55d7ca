"""The fused stage and its gradients for a GPU, in Triton. ``passes`` gives the shapes.

A program works on one tile of one image. It writes its own share of each sum over pixels, and
PyTorch adds the shares, so that a result never depends on the order in which programs run.
"""

from functools import cache
from itertools import accumulate
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language import constexpr, tensor

from foanet_plugin.networks.filters import Window

_ROWS, _COLUMNS = constexpr(8), constexpr(16)
_AREA = constexpr(128)
_OPTIONS = dict(num_stages=1, enable_fp_fusion=True)
_kernel = triton.jit(do_not_specialize=["height", "width", "filters", "taps"])


@triton.jit
def _tile(height: tensor, width: tensor) -> Any:
    """This program's rows and columns, its pixels' numbers, and which lie in the image."""
    across, place = tl.cdiv(width, _COLUMNS), tl.arange(0, _AREA)[:, None]
    row = tl.program_id(0) // across * _ROWS + place // _COLUMNS
    column = tl.program_id(0) % across * _COLUMNS + place % _COLUMNS
    return row, column, row.to(tl.int64) * width + column, (row < height) & (column < width)


@triton.jit
def _window(table: tensor, i: tensor) -> Any:
    entry = table + 4 * i
    return tl.load(entry), tl.load(entry + 1), tl.load(entry + 2) != 0, tl.load(entry + 3)


@triton.jit
def _beside(
    at: tensor,
    tile: tl.tuple,
    tap: tensor,
    size: tensor,
    step: tensor,
    outside: tensor,
    channels: constexpr,
) -> Any:
    """What a window's tap sees from each pixel. A negative ``step`` flips the window."""
    row, column, height, width = tile
    down, right = (tap // size - size // 2) * step, (tap % size - size // 2) * step
    seen = (row >= -down) & (row < height - down) & (column >= -right) & (column < width - right)
    return tl.load(at + (down * width + right) * channels, seen, outside)


@_kernel
def _forward(
    out: tensor, x: tensor, matrices: tensor, weights: tensor, bias: tensor, terms: tensor,
    gains: tensor, table: tensor, height: tensor, width: tensor, filters: tensor,
    channels: constexpr, chunk: constexpr, precision: constexpr, outputs: constexpr,
    apart: constexpr, has_terms: constexpr, residual: constexpr,
) -> None:  # fmt: skip
    row, column, pixel, inside = _tile(height, width)
    n, area, tile = tl.program_id(1).to(tl.int64), height * width, (row, column, height, width)
    groups: constexpr = (channels + outputs - 1) // outputs
    slot, slots = tl.program_id(2) // groups, tl.num_programs(2) // groups
    to = tl.program_id(2) % groups * outputs + tl.arange(0, outputs)[None, :]
    kept, image = inside & (to < channels), x + (n * area + pixel) * channels
    total = tl.zeros((_AREA, outputs), tl.float32)
    for i in range(slot, slot + 1 if apart else filters):
        size, step, pools, first = _window(table, i)
        for start in range(0, channels, chunk):
            part = start + tl.arange(0, chunk)
            at, filtered = image + part[None, :], tl.zeros((_AREA, chunk), tl.float32)
            if pools:
                filtered -= float("inf")
                for tap in range(size * size):
                    value = _beside(at, tile, tap, size, step, -float("inf"), channels)
                    filtered = tl.maximum(filtered, value)
                filtered = tl.where(inside, filtered, 0.0)
            else:
                for tap in range(size * size):
                    weight = tl.load(weights + (first + tap) * channels + part[None, :])
                    filtered += weight * _beside(at, tile, tap, size, step, 0.0, channels)
            rows = matrices + ((n * filters + i) * channels + part[:, None]) * channels
            total = tl.dot(filtered, tl.load(rows + to, to < channels, 0.0), total, precision)
    total += tl.load(bias + (n * slots + slot) * channels + to, to < channels)
    if has_terms:
        for i in range(filters):
            term = tl.load(terms + ((n * filters + i) * area + pixel) * channels + to, kept)
            total += tl.load(gains + n * filters + i) * term
    if residual:
        total = tl.load(image + to, kept) + tl.where(total < 0, 0.0, total)
    tl.store(out + ((n * slots + slot) * area + pixel) * channels + to, total, kept)


@_kernel
def _to_filters(
    dfiltered: tensor, winners: tensor, dmatrices: tensor, dweights: tensor, dgains: tensor,
    grad: tensor, x: tensor, transposed: tensor, terms: tensor, weights: tensor, table: tensor,
    height: tensor, width: tensor, filters: tensor, taps: tensor, channels: constexpr,
    chunk: constexpr, precision: constexpr, apart: constexpr, has_terms: constexpr,
) -> None:  # fmt: skip
    """Back through one filter's matrix, for a chunk of channels. It filters them again."""
    row, column, pixel, inside = _tile(height, width)
    n, area, tile = tl.program_id(1).to(tl.int64), height * width, (row, column, height, width)
    chunks: constexpr = channels // chunk
    i, lanes = tl.program_id(2) // chunks, tl.arange(0, chunk)
    part, share = (
        tl.program_id(2) % chunks * chunk + lanes,
        n * tl.num_programs(0) + tl.program_id(0),
    )
    own = ((n * filters + i) * area + pixel) * channels + part[None, :]
    grads = grad + ((n * filters + i if apart else n) * area + pixel) * channels
    back = tl.zeros((_AREA, chunk), tl.float32)
    for start in range(0, channels, chunk):
        rows = transposed + ((n * filters + i) * channels + start + lanes[:, None]) * channels
        given = tl.load(grads + start + lanes[None, :], inside, 0.0)
        back = tl.dot(given, tl.load(rows + part[None, :]), back, precision)
    tl.store(dfiltered + own, back, inside)
    tl.debug_barrier()
    back = tl.load(dfiltered + own, inside, 0.0)  # Now laid out in registers as the taps will be.
    size, step, pools, first = _window(table, i)
    at = x + (n * area + pixel) * channels + part[None, :]
    filtered = tl.zeros((_AREA, chunk), tl.float32)
    if pools:
        filtered -= float("inf")
        winner = tl.zeros((_AREA, chunk), tl.int32)
        for tap in range(size * size):
            value = _beside(at, tile, tap, size, step, -float("inf"), channels)
            winner = tl.where(value > filtered, tap, winner)  # The first, as in PyTorch.
            filtered = tl.maximum(filtered, value)
        filtered = tl.where(inside, filtered, 0.0)
        tl.store(winners + own, winner, inside)
    else:
        for tap in range(size * size):
            value = _beside(at, tile, tap, size, step, 0.0, channels)
            filtered += tl.load(weights + (first + tap) * channels + part[None, :]) * value
            tl.store(
                dweights + (share * taps + first + tap) * channels + part, tl.sum(value * back, 0)
            )
    for start in range(0, channels, chunk):
        given = tl.load(grads + start + lanes[None, :], inside, 0.0)
        rows = dmatrices + ((share * filters + i) * channels + part[:, None]) * channels
        tl.store(rows + start + lanes[None, :], tl.dot(filtered.T, given, None, precision))
    if has_terms:
        products = tl.load(terms + own, inside, 0.0) * tl.load(grads + part[None, :], inside, 0.0)
        tl.store(dgains + (share * filters + i) * channels + part, tl.sum(products, 0))


@_kernel
def _to_input(
    dx: tensor, dfiltered: tensor, winners: tensor, weights: tensor, table: tensor, height: tensor,
    width: tensor, filters: tensor, channels: constexpr, chunk: constexpr,
) -> None:  # fmt: skip
    """Back through all the filters, with flipped windows."""
    row, column, pixel, inside = _tile(height, width)
    n, area, tile = tl.program_id(1).to(tl.int64), height * width, (row, column, height, width)
    part = tl.program_id(2) * chunk + tl.arange(0, chunk)[None, :]
    total = tl.zeros((_AREA, chunk), tl.float32)
    for i in range(filters):
        size, step, pools, first = _window(table, i)
        own = ((n * filters + i) * area + pixel) * channels + part
        if pools:
            for tap in range(size * size):
                value = _beside(dfiltered + own, tile, tap, size, -step, 0.0, channels)
                winner = _beside(winners + own, tile, tap, size, -step, -1, channels)
                total += tl.where(winner == tap, value, 0.0)
        else:
            for tap in range(size * size):
                value = _beside(dfiltered + own, tile, tap, size, -step, 0.0, channels)
                total += tl.load(weights + (first + tap) * channels + part) * value
    tl.store(dx + (n * area + pixel) * channels + part, total, inside)


@cache
def _table(windows: tuple[Window, ...], device: torch.device) -> Tensor:
    firsts = accumulate((window.size**2 for window in windows), initial=0)
    rows = [(*window, first) for window, first in zip(windows, firsts, strict=False)]
    return torch.tensor(rows, dtype=torch.int32, device=device)


def _plan(x: Tensor) -> tuple[int, int, str | None]:
    """Tiles in an image, channels in a chunk, and the precision that convolutions are allowed."""
    _, height, width, channels = x.shape
    tiles = -(-height // _ROWS.value) * -(-width // _COLUMNS.value)
    return tiles, 16 if channels % 32 else 32, None if torch.backends.cudnn.allow_tf32 else "ieee"


def forward(
    windows: tuple[Window, ...], residual: bool, x: Tensor, matrices: Tensor, weights: Tensor,
    bias: Tensor, terms: Tensor, gains: Tensor,
) -> Tensor:  # fmt: skip
    """As on the CPU."""
    (images, height, width, channels), slots = x.shape, bias.shape[1]
    out, (tiles, chunk, precision) = x.new_empty(images, slots, *x.shape[1:]), _plan(x)
    outputs = min(triton.next_power_of_2(channels), 128)
    with torch.cuda.device_of(x):
        _forward[tiles, images, slots * -(-channels // outputs)](
            out, x, matrices, weights, bias, terms, gains, _table(windows, x.device), height, width,
            len(windows), channels, chunk, precision, outputs, slots > 1, gains.numel() > 0,
            residual, num_warps=8 if outputs > 32 else 4, **_OPTIONS,
        )  # fmt: skip
    return out


def backward(
    windows: tuple[Window, ...], grad: Tensor, x: Tensor, transposed: Tensor, weights: Tensor,
    terms: Tensor,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:  # fmt: skip
    """The gradients of ``x``, the matrices, the weights and the gains."""
    (images, height, width, channels), filters = x.shape, len(windows)
    (tiles, chunk, precision), has_terms = _plan(x), terms.numel() > 0
    dx, dfiltered = torch.empty_like(x), x.new_empty(images, filters, *x.shape[1:])
    winners = torch.empty_like(dfiltered, dtype=torch.int32)
    dmatrices = x.new_empty(images, tiles, *transposed.shape[1:])
    dweights = x.new_zeros(images * tiles, *weights.shape)
    dgains = x.new_empty(images, tiles, filters, channels)
    shared = weights, _table(windows, x.device), height, width, filters
    with torch.cuda.device_of(x):
        _to_filters[tiles, images, filters * channels // chunk](
            dfiltered, winners, dmatrices, dweights, dgains, grad, x, transposed, terms, *shared,
            len(weights), channels, chunk, precision, grad.shape[1] > 1, has_terms, **_OPTIONS,
        )  # fmt: skip
        _to_input[tiles, images, channels // chunk](
            dx, dfiltered, winners, *shared, channels, chunk, **_OPTIONS
        )
    return dx, dmatrices.sum(1), dweights.sum(0), dgains.sum((1, 3)) if has_terms else None
