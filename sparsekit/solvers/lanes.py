"""Short vectors that kernels keep in registers.

The pursuits spend their time on one pattern: sum a few rows, score the sums and find the best. Left to itself
the compiler makes a pass over memory for each row and cannot vectorise the search. With `WIDTH` numbers as
one value, all of it is a single pass. These are LLVM's portable vectors, so no instruction set is assumed.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import lower_builtin, models, register_model, type_callable

# Four AVX registers of float32: enough independent sums to hide the latency of each.
WIDTH = 32
_LINE_BYTES = 64

# An intrinsic's first parameter is numba's own, and callers leave it out.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic
trailing_zeros: Callable[..., int] = numbers.trailing_zeros


def aligned(
    shape: tuple[int, int], dtype: np.dtype, make: Callable[..., np.ndarray] = np.empty
) -> np.ndarray:
    """An array that starts on a cache line. With numpy's own, half of all loads would straddle two."""
    size = shape[0] * shape[1]
    spare = make(size + _LINE_BYTES, dtype)
    return spare[-spare.ctypes.data % _LINE_BYTES // dtype.itemsize :][:size].reshape(shape)


class Lanes(types.Type):
    """`WIDTH` floats. Arithmetic works lane by lane, and a number on the right stands for all lanes."""

    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def _widen(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, WIDTH)(None))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    pairs = zip(values, signature.args, strict=True)
    return [_widen(context, builder, value, kind, signature.args[0]) for value, kind in pairs]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, values[0]).data
    start = context.cast(builder, values[1], signature.args[1], types.intp)
    vector = context.get_value_type(Lanes(kind.dtype))
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`array.flat[start : start + WIDTH]` of a contiguous array, unchecked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return (Lanes(array.dtype)(array, start), build) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """`array.flat[start : start + WIDTH] = lanes`, unchecked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return (types.none(array, start, Lanes(array.dtype)), build) if array.layout == "C" else None


@intrinsic
def prefetch(_: Any, array: Any, start: Any) -> Any:
    """Have what `load` would read brought into the cache. A place outside the array does no harm."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, WIDTH * array.dtype.bitwidth // 8, _LINE_BYTES):
            line = builder.gep(first, [cgutils.int32_t(offset)])
            builder.call(hint, [line, *map(cgutils.int32_t, (0, 3, 1))])  # to read, into all levels, as data

    return types.none(array, start), build


@intrinsic
def filled(_: Any, array: Any, number: Any) -> Any:
    """`number` in every lane, in the precision of `array`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _widen(context, builder, values[1], number, signature.return_type)

    return Lanes(array.dtype)(array, number), build


@intrinsic
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(left > right, then, otherwise)`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, second, *choices = _operands(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", first, second), *choices)

    return left(left, right, then, otherwise), build


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, count = values[0], WIDTH
        while count := count // 2:
            picks = ir.VectorType(cgutils.int32_t, count)
            low, high = (
                builder.shuffle_vector(vector, vector, picks(list(range(start, start + count))))
                for start in (0, count)
            )
            vector = builder.select(builder.fcmp_ordered(">", low, high), low, high)
        return builder.extract_element(vector, cgutils.int32_t(0))

    return lanes.dtype(lanes), build


@intrinsic
def differing(_: Any, left: Any, right: Any) -> Any:
    """An integer with a bit set for each lane in which the two differ, the first lane lowest."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unequal = builder.fcmp_unordered("!=", *_operands(context, builder, signature, values))
        return builder.zext(builder.bitcast(unequal, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(left, right), build


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @type_callable(operation)
    def infer(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) else None

    @lower_builtin(operation, Lanes, Lanes)
    @lower_builtin(operation, Lanes, types.Number)
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_operands(context, builder, signature, values))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
