"""Sixteen numbers held as one value in compiled loops, and a hint to fetch memory early.

Left to itself, the compiler keeps a row's running sums in memory, which makes a product with a
graph several times slower: SciPy's takes 7 times as long on 200,000 rows of 16 columns. LLVM splits
these vectors into whatever registers the processor has.
None of these functions checks its bounds: `at` counts items from a contiguous array's start.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 16
_INT32 = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        item = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    at = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.bitcast(builder.gep(array.data, [at]), pointee.as_pointer())


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant_null(signature.return_type)

    return _Lanes(array.dtype)(array), emit


@intrinsic
def add_multiple(_: Any, array: Any, at: Any, factor: Any, total: Any) -> Any:
    """Return total + factor * array.flat[at : at + LANES]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[3].type
        loaded = builder.load(_address(context, builder, signature, arguments, vector), align=4)
        scalar = context.cast(builder, arguments[2], factor, array.dtype)
        first = builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))
        product = builder.fmul(spread, loaded, flags=["contract"])
        return builder.fadd(arguments[3], product, flags=["contract"])

    return total(array, at, factor, total), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = _address(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], place, align=4)

    return types.void(array, at, lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = _address(context, builder, signature, arguments, ir.IntType(8))
        for_reading, keep_near, as_data = map(_INT32, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [place.type, *[_INT32] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(hint, [place, for_reading, keep_near, as_data])

    return types.void(array, at), emit
