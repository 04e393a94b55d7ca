"""A quicker ``depthwise`` for the usual windows, in which neighbours share what they load.

The general loop loads an input for every product, and loads are what limit it. Here eight pixels
of a row are summed at once, so that a 7x7 window takes 21 loads for 56 products.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from foanet_plugin.networks.kernels.simd import LANES, REGISTER, advance
from foanet_plugin.networks.kernels.tiles import Tile
from foanet_plugin.networks.kernels.workspace import Filter

_PIXELS = 8  # With seven weights and one input, their sums fill AVX2's sixteen registers.
_VECTOR = ir.VectorType(ir.FloatType(), REGISTER)


class _Strides(NamedTuple):
    """Floats from one tap to the next: across and down a plane, and among the weights."""

    across: int
    down: int
    weights: int


@intrinsic(prefer_literal=True)
def _block(_: Any, size: Any, out: Any, x: Any, w: Any, strides: Any, add: Any) -> Any:
    """Filter ``_PIXELS`` pixels that are ``across`` apart; ``x`` is the first one's first tap."""
    side = size.literal_value

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> None:
        _, out, x, w, strides, add = args
        across, down, w_step = cgutils.unpack_tuple(builder, strides)
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{REGISTER}f32")

        def at(start: Any, step: Any, count: Any) -> Any:
            count = step.type(count) if isinstance(count, int) else count
            return builder.gep(start, [builder.mul(step, count)])

        def vector(start: Any, step: Any, count: int) -> Any:
            return builder.bitcast(at(start, step, count), _VECTOR.as_pointer())

        sums = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in range(_PIXELS)]
        with builder.if_then(add):
            for pixel, total in enumerate(sums):
                builder.store(builder.load(vector(out, across, pixel), align=4), total)
        with cgutils.for_range(builder, down.type(side)) as loop:
            row, taps = at(x, down, loop.index), at(w, builder.mul(w_step, loop.index), side)
            weights = [builder.load(vector(taps, w_step, tap), align=4) for tap in range(side)]
            for column in range(_PIXELS + side - 1):
                value = builder.load(vector(row, across, column), align=4)
                for pixel, total in enumerate(sums):
                    if 0 <= column - pixel < side:
                        product = [value, weights[column - pixel], builder.load(total)]
                        builder.store(builder.call(fma, product), total)
        for pixel, total in enumerate(sums):
            builder.store(builder.load(total), vector(out, across, pixel), align=4)

    return types.void(size, out, x, w, strides, types.boolean), emit


@njit(forceinline=True)
def can_slide(window: Filter) -> bool:
    """Whether a window is 3, 5 or 7 taps wide, and dilated by at most 2."""
    return window.area in (9, 25, 49) and window.reach <= int(window.area**0.5) - 1


@njit
def slide(out: Any, x: Any, tile: Tile, window: Filter, back: bool) -> None:
    """Filter a tile from plane to plane; or, going ``back``, add what the flipped taps give.

    Columns up to the next multiple of 16 are overwritten.
    """
    c, side = tile.channels, int(window.area**0.5)
    dilation, first = 2 * window.reach // (side - 1), -window.reach * (tile.pitch + c)
    strides = _Strides(dilation * c, dilation * tile.pitch, -c if back else c)
    w = advance(window.weights, (window.area - 1) * c if back else 0)
    for line in range(0, c, LANES):
        for left in range(0, tile.width, _PIXELS * dilation):
            for y in range(tile.height):
                for phase in range(dilation):
                    for lane in range(line, line + LANES, REGISTER):
                        at = y * tile.pitch + (left + phase) * c + lane
                        to, of, by = advance(out, at), advance(x, at + first), advance(w, lane)
                        if side == 7:
                            _block(7, to, of, by, strides, back)
                        elif side == 5:
                            _block(5, to, of, by, strides, back)
                        else:
                            _block(3, to, of, by, strides, back)
