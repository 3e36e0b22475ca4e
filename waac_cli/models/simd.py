"""One 512-bit register as a value inside kernels: 16 single-precision lanes, or 8 double.

LLVM's own vectoriser will not keep a tile of sums in registers or track the position of a
maximum, and the hot loops need both. These operations are generic LLVM vectors, which it lowers
to whatever the processor has. Loads and stores take a flat offset and check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from waac_cli.compiled import step

LANES = 16
DOUBLE_LANES = 8
Lanes = Any  # for annotations

INT = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), DOUBLE_LANES)
INTS = ir.VectorType(INT, LANES)


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.number = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, FLOATS if lanes.number == types.float32 else _DOUBLES)


def _lanes_of(array: Any) -> Any:
    if array.layout != "C" or array.dtype not in (types.float32, types.float64):
        raise TypeError(f"lanes need contiguous floating-point numbers, not {array}")
    return LanesType(array.dtype)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), pointee.as_pointer())


def spread(builder: Any, scalar: Any) -> Any:
    vector = _DOUBLES if scalar.type == ir.DoubleType() else ir.VectorType(scalar.type, LANES)
    first = builder.insert_element(vector(ir.Undefined), scalar, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, vector.count)(None))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, arguments, vector), align=4)

    return _lanes_of(array)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, _lanes_of(array)), emit


@intrinsic
def splat_from(_: Any, array: Any, offset: Any) -> Any:
    """One element of an array in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = context.get_value_type(array.dtype)
        address = _address(context, builder, signature, arguments, number)
        return spread(builder, builder.load(address))

    return _lanes_of(array)(array, types.intp), emit


def _splat(dtype: Any) -> Any:
    typed = LanesType(dtype)(dtype), lambda _c, builder, _s, given: spread(builder, given[0])
    return intrinsic(lambda _, number: typed)


def operation(arity: int, emit: Callable[..., Any], to_number: bool = False) -> Any:
    """An intrinsic on `arity` vectors, from a function that takes a builder and those vectors."""

    def typed(lanes: Any) -> Any:
        signature = (lanes.number if to_number else lanes)(*[lanes] * arity)
        return signature, lambda _c, builder, _s, arguments: emit(builder, *arguments)

    by_arity: dict[int, Callable[..., Any]] = {
        0: lambda _: typed(LanesType(types.float32)),
        1: lambda _, a: typed(a),
        2: lambda _, a, b: typed(a),
        3: lambda _, a, b, c: typed(a),
        4: lambda _, a, b, c, d: typed(a),
    }
    return intrinsic(by_arity[arity])


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return _if_greater(builder, a, b, a, b)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    vector = vectors[0].type
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(vector, [vector] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), vectors)


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "fmuladd", a, b, c)


def _reduction(combine: Callable[..., Any]) -> Any:
    """Fold the lanes into one number by halves, in an order that is the same on any processor."""

    def emit(builder: Any, value: Any) -> Any:
        count = value.type.count
        for width in (width for width in (8, 4, 2, 1) if width < count):
            partners = ir.VectorType(INT, count)([lane ^ width for lane in range(count)])
            value = combine(builder, value, builder.shuffle_vector(value, value, partners))
        return builder.extract_element(value, INT(0))

    return operation(1, emit, to_number=True)


# 2^f on -1/2 to 1/2, highest power first: Chebyshev interpolation, good to one part in 10^7.
_EXP2_TERMS = (0.00133909, 0.00967603, 0.05550357, 0.24022107, 0.69314719, 1.00000008)


def _exp2(builder: Any, x: Any) -> Any:
    def constant(number: float) -> Any:
        return FLOATS([number] * LANES)

    # The floor keeps results, and their products, clear of slow subnormal numbers.
    x = _larger(builder, x, constant(-60.0))
    whole = _call(builder, "rint", x)
    fraction = builder.fsub(x, whole)
    power = constant(_EXP2_TERMS[0])
    for term in _EXP2_TERMS[1:]:
        power = _fma(builder, power, fraction, constant(term))
    exponent = builder.shl(builder.fptosi(whole, INTS), INTS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(power, INTS), exponent), FLOATS)


splat = _splat(types.float32)  # the same number in every lane
splat_double = _splat(types.float64)
lane_numbers = operation(0, lambda _: FLOATS([float(lane) for lane in range(LANES)]))
fma = operation(3, _fma)  # a × b + c
if_greater = operation(4, _if_greater)  # c where a > b, otherwise d
larger = operation(2, _larger)
smaller = operation(2, lambda builder, a, b: _if_greater(builder, b, a, a, b))
exp2 = operation(1, _exp2)  # for arguments up to about 0
largest = _reduction(_larger)
total = _reduction(lambda builder, a, b: builder.fadd(a, b))


def _define_operator(symbol: Any, instruction: str) -> None:
    apply = operation(2, lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(symbol)
    def _(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if isinstance(a, LanesType) and a == b else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def plain_int(_: Any, number: Any) -> Any:
    """A constant without its literal type, for which numba would compile a step once more."""
    return types.int64(types.int64), lambda _c, _b, _s, given: given[0]


@step
def padded(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple


@step
def aligned_zeros(count: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line: a load that straddles two lines costs double."""
    spare = np.zeros(count + LANES, dtype)
    skip = (64 - np.int64(spare.ctypes.data) % 64) % 64 // spare.itemsize
    return spare[skip : skip + count]


def aligned_array(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """The same for Python to call."""
    return aligned_zeros.py_func(math.prod(shape), dtype).reshape(shape)  # type: ignore[attr-defined]
