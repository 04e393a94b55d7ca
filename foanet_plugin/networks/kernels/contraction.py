"""The one inner loop behind every filter, matrix product and gradient of the fused stage.

    out[out_at[j]] += sum over k of  a[a_at[j] + a_steps[k]] * b[b_steps[k]]

Every term is a run of ``channels`` floats. ``depthwise`` reads such a run from ``a`` too;
``pointwise`` reads one float and spreads it. The tables of offsets decide what is computed.
"""

from typing import Any

from numba import njit

from foanet_plugin.networks.kernels.simd import LANES, advance, load, multiply_add, splat, store

ROWS = 6  # Six vectors of sums fill twelve of AVX2's sixteen registers.
_STEPS = 96  # Steps taken before moving on, so that their data stays in the first cache.


def _contraction(name: str, spread: bool) -> Any:
    def compiled(function: Any) -> Any:
        # Numba links cached code by name, so with one name a kernel could get the other variant.
        function.__qualname__ = f"{name}_{function.__name__}"
        return njit(function)

    @compiled
    def fetch(a: Any, index: int) -> Any:
        return splat(a[index]) if spread else load(a, index)

    @compiled
    def block(
        out: Any, o: Any, a: Any, i: Any, a_steps: Any, b: Any, b_steps: Any, steps: int, add: bool
    ) -> None:
        a0, a1, a2 = advance(a, i[0]), advance(a, i[1]), advance(a, i[2])
        a3, a4, a5 = advance(a, i[3]), advance(a, i[4]), advance(a, i[5])
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
        if add:
            s0, s1, s2 = load(out, o[0]), load(out, o[1]), load(out, o[2])
            s3, s4, s5 = load(out, o[3]), load(out, o[4]), load(out, o[5])
        for k in range(steps):
            step, factor = a_steps[k], load(b, b_steps[k])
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
    def contract(
        out: Any, out_at: Any, a: Any, a_at: Any, rows: int,
        a_steps: Any, b: Any, b_steps: Any, steps: int, channels: int, add: bool,
    ) -> None:  # fmt: skip
        for first in range(0, steps, _STEPS):
            for lane in range(0, channels, LANES):
                for row in range(0, rows, ROWS):
                    block(
                        advance(out, lane), _six(out_at, row, rows - 1),
                        advance(a, 0 if spread else lane), _six(a_at, row, rows - 1),
                        advance(a_steps, first), advance(b, lane), advance(b_steps, first),
                        min(_STEPS, steps - first), add or first > 0,
                    )  # fmt: skip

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
