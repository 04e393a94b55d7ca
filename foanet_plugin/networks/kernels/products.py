"""The one inner loop behind every filter, matrix product and gradient of the fused stage.

    out[row] += sum over step of  a[row, step] * b[step]

Every term is a run of ``channels`` floats. ``depthwise`` reads such a run from ``a`` too;
``pointwise`` reads one float and spreads it. Tables of offsets say where each term lies, and so
decide what is computed.
"""

from typing import Any, NamedTuple

from numba import njit

from foanet_plugin.networks.kernels.simd import LANES, advance, load, multiply_add, splat, store

ROWS = 6  # Six vectors of sums fill twelve of AVX2's sixteen registers.
_STEPS = 96  # Steps taken before moving on, so that their data stays in the first cache.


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


def _contraction(name: str, spread: bool) -> Any:
    def compiled(function: Any) -> Any:
        # Numba links cached code by name, so with one name a kernel could get the other variant.
        function.__qualname__ = f"{name}_{function.__name__}"
        return njit(function)

    @compiled
    def fetch(a: Any, index: int) -> Any:
        return splat(a[index]) if spread else load(a, index)

    @compiled
    def block(sums: Vector, matrix: Matrix, b: Vector, steps: int, add: bool) -> None:
        """One vector of channels in six rows, whose offsets are given as tuples."""
        (out, o), (a, i, a_steps) = sums, matrix
        a0, a1, a2 = advance(a, i[0]), advance(a, i[1]), advance(a, i[2])
        a3, a4, a5 = advance(a, i[3]), advance(a, i[4]), advance(a, i[5])
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
        if add:
            s0, s1, s2 = load(out, o[0]), load(out, o[1]), load(out, o[2])
            s3, s4, s5 = load(out, o[3]), load(out, o[4]), load(out, o[5])
        for k in range(steps):
            step, factor = a_steps[k], load(b.start, b.at[k])
            s0 = multiply_add(fetch(a0, step), factor, s0)
            s1 = multiply_add(fetch(a1, step), factor, s1)
            s2 = multiply_add(fetch(a2, step), factor, s2)
            s3 = multiply_add(fetch(a3, step), factor, s3)
            s4 = multiply_add(fetch(a4, step), factor, s4)
            s5 = multiply_add(fetch(a5, step), factor, s5)
        store(out, o[0], s0)
        store(out, o[1], s1)
        store(out, o[2], s2)
        store(out, o[3], s3)
        store(out, o[4], s4)
        store(out, o[5], s5)

    @compiled
    def contract(out: Vector, a: Matrix, b: Vector, sizes: Sizes, add: bool) -> None:
        """Without ``add``, ``out`` is overwritten."""
        rows, steps, channels = sizes
        for first in range(0, steps, _STEPS):
            a_steps, b_steps = advance(a.steps, first), advance(b.at, first)
            for lane in range(0, channels, LANES):
                a_start = advance(a.start, 0 if spread else lane)
                for row in range(0, rows, ROWS):
                    block(
                        Vector(advance(out.start, lane), _six(out.at, row, rows - 1)),
                        Matrix(a_start, _six(a.rows, row, rows - 1), a_steps),
                        Vector(advance(b.start, lane), b_steps),
                        min(_STEPS, steps - first),
                        add or first > 0,
                    )

    return contract


@njit(forceinline=True)
def _six(table: Any, row: int, last: int) -> tuple[int, int, int, int, int, int]:
    """Six entries. Past the end the last repeats, and its sum is stored again unchanged."""
    return (
        table[row], table[min(row + 1, last)], table[min(row + 2, last)],
        table[min(row + 3, last)], table[min(row + 4, last)], table[min(row + 5, last)],
    )  # fmt: skip


depthwise = _contraction("depthwise", spread=False)
pointwise = _contraction("pointwise", spread=True)
