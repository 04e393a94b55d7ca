"""The one inner loop behind every filter, matrix product and gradient of the fused stage.

    out[row] += sum over step of  a[row, step] * b[step]

Every term is a run of ``channels`` floats. ``depthwise`` reads such a run from ``a`` too;
``pointwise`` reads one float and spreads it. Tables of offsets say where each term lies, and so
decide what is computed.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from foanet_plugin.networks.kernels.simd import LANES, REGISTER, advance

ROWS = 6  # With two registers each, their sums fill twelve of AVX2's sixteen.
_STEPS = 96  # Steps taken before moving on, so that their data stays in the first cache.
_VECTOR = ir.VectorType(ir.FloatType(), REGISTER)


class Vector(NamedTuple):
    """Entry ``i`` lies at ``start + at[i]``. Both are pointers."""

    start: Any
    at: Any


class Matrix(NamedTuple):
    """Entry ``row, step`` lies at ``start + rows[row] + steps[step]``. All are pointers."""

    start: Any
    rows: Any
    steps: Any


class Sizes(NamedTuple):
    """Of a contraction: ``rows x steps`` terms of ``channels`` floats."""

    rows: int
    steps: int
    channels: int


@intrinsic(prefer_literal=True)
def _block(
    _: Any, spread: Any, width: Any, sums: Any, matrix: Any, b: Any, steps: Any, add: Any
) -> Any:
    """``width`` registers of channels in six rows, whose offsets are given as tuples."""
    lanes = range(0, width.literal_value * REGISTER, REGISTER)

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> None:
        (out, outs), (a, rows, a_steps), (b, b_steps) = (
            cgutils.unpack_tuple(builder, parts) for parts in args[2:5]
        )
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{REGISTER}f32")

        def vectors(start: Any, at: Any) -> list[Any]:
            places = (builder.gep(builder.gep(start, [at]), [at.type(lane)]) for lane in lanes)
            return [builder.bitcast(place, _VECTOR.as_pointer()) for place in places]

        def terms(start: Any, at: Any, one: bool) -> list[Any]:
            if not one:
                return [builder.load(place, align=4) for place in vectors(start, at)]
            value = builder.load(builder.gep(start, [at]))
            first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
            every = ir.VectorType(ir.IntType(32), REGISTER)(None)
            return [builder.shuffle_vector(first, first, every)] * len(lanes)

        places = [place for at in cgutils.unpack_tuple(builder, outs) for place in vectors(out, at)]
        totals = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in places]
        starts = [builder.gep(a, [at]) for at in cgutils.unpack_tuple(builder, rows)]
        with builder.if_then(args[6]):
            for total, place in zip(totals, places, strict=True):
                builder.store(builder.load(place, align=4), total)
        with cgutils.for_range(builder, args[5]) as loop:
            step, at = (builder.load(builder.gep(x, [loop.index])) for x in (a_steps, b_steps))
            factors, each = terms(b, at, one=False), iter(totals)
            for start in starts:
                values = terms(start, step, one=spread.literal_value)
                for value, factor, total in zip(values, factors, each, strict=False):
                    builder.store(builder.call(fma, [value, factor, builder.load(total)]), total)
        for total, place in zip(totals, places, strict=True):
            builder.store(builder.load(total), place, align=4)

    return types.void(spread, width, sums, matrix, b, types.intp, types.boolean), emit


def _contraction(name: str, spread: bool) -> Any:
    def contract(out: Vector, a: Matrix, b: Vector, sizes: Sizes, add: bool) -> None:
        """Without ``add``, ``out`` is overwritten."""
        rows, steps, channels = sizes
        for first in range(0, steps, _STEPS):
            count, adds = min(_STEPS, steps - first), add or first > 0
            for lane in range(0, channels, 2 * REGISTER):
                a_start = advance(a.start, 0 if spread else lane)
                factors = Vector(advance(b.start, lane), advance(b.at, first))
                for row in range(0, rows, ROWS):
                    sums = Vector(advance(out.start, lane), _six(out.at, row, rows - 1))
                    matrix = Matrix(a_start, _six(a.rows, row, rows - 1), advance(a.steps, first))
                    if REGISTER < LANES or channels - lane > REGISTER:
                        _block(spread, 2, sums, matrix, factors, count, adds)
                    else:
                        _block(spread, 1, sums, matrix, factors, count, adds)

    # Numba links cached code by name, so with one name a kernel could get the other variant.
    contract.__qualname__ = name
    return njit(forceinline=spread)(contract)


@njit(forceinline=True)
def _six(table: Any, row: int, last: int) -> tuple[int, int, int, int, int, int]:
    """Six entries. Past the end the last repeats, and its sum is stored again unchanged."""
    return (
        table[row], table[min(row + 1, last)], table[min(row + 2, last)],
        table[min(row + 3, last)], table[min(row + 4, last)], table[min(row + 5, last)],
    )  # fmt: skip


depthwise = _contraction("depthwise", spread=False)
pointwise = _contraction("pointwise", spread=True)
