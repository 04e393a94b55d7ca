"""Pointers and vectors of 16 floats for Numba.

Numba's own vectoriser does not keep a block of sums in registers, which is most of a kernel's
speed. LLVM lowers these vectors to whatever the processor has: AVX-512, AVX2 or NEON.
Nothing here checks bounds.
"""

from typing import Any

from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from foanet_plugin.networks.kernels import LANES

REGISTER = 16 if binding.get_host_cpu_features().get("avx512f") else 8  # Its floats.
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    pass


vector = _VectorType(f"float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """The address of an array's first element. The caller keeps the array alive."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def advance(_: Any, start: Any, count: Any) -> Any:
    """``start + count`` elements."""
    return start(start, types.intp), lambda _c, builder, _s, args: builder.gep(args[0], [args[1]])


@njit(forceinline=True)
def entry(array: Any, index: int) -> Any:
    """A pointer to ``array[index]``, which is contiguous."""
    return advance(pointer(array), index * (array.size // max(1, array.shape[0])))


def _vector_at(builder: Any, start: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(start, [index]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, start: Any, index: Any) -> Any:
    """``start[index : index + LANES]``."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return builder.load(_vector_at(builder, *args), align=4)

    return vector(start, types.intp), emit


@intrinsic
def store(_: Any, start: Any, index: Any, value: Any) -> Any:
    """``start[index : index + LANES] = value``."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> None:
        builder.store(args[2], _vector_at(builder, *args[:2]), align=4)

    return types.void(start, types.intp, vector), emit


@intrinsic
def prefetch(_: Any, start: Any, index: Any) -> Any:
    """Start to bring ``start[index]`` into the second cache. Any address is harmless."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> None:
        address, number = builder.gep(args[0], [args[1]]), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(2), number(1)])

    return types.void(start, types.intp), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return vector(types.float32), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        signature = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)

    return vector(vector, vector, vector), emit


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then if a > b else otherwise``, lane by lane."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return vector(vector, vector, vector, vector), emit
