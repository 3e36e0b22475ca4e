"""Sixteen single-precision lanes as one value inside kernels.

LLVM's own vectoriser will not keep a tile of sums in registers or track the position of a
maximum, and the hot loops need both. These operations are generic LLVM vectors, which it lowers
to whatever the processor has. Loads and stores take a flat offset and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


Lanes = Any  # for annotations
_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _FLOATS.as_pointer())


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _INTS([0] * LANES))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(array, types.intp), emit) if _is_floats(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return (types.void(array, types.intp, _lanes), emit) if _is_floats(array) else None


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _lanes(types.float32), lambda _c, builder, _s, arguments: _spread(builder, arguments[0])


@intrinsic
def splat_from(_: Any, array: Any, offset: Any) -> Any:
    """One element of an array in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return _spread(builder, builder.load(builder.bitcast(address, ir.FloatType().as_pointer())))

    return (_lanes(array, types.intp), emit) if _is_floats(array) else None


def _operation(arity: int, emit: Callable[..., Any], result: Any = _lanes) -> Any:
    """An intrinsic on `arity` vectors, from a function that takes a builder and those vectors."""
    typed = result(*[_lanes] * arity), lambda _c, builder, _s, arguments: emit(builder, *arguments)
    by_arity: dict[int, Callable[..., Any]] = {
        0: lambda _: typed,
        1: lambda _, a: typed,
        2: lambda _, a, b: typed,
        3: lambda _, a, b, c: typed,
        4: lambda _, a, b, c, d: typed,
    }
    return intrinsic(by_arity[arity])


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return _if_greater(builder, a, b, a, b)


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, a, b, c)


def _reduction(combine: Callable[..., Any]) -> Any:
    """Fold the lanes into one number by halves, in an order that is the same on any processor."""

    def emit(builder: Any, value: Any) -> Any:
        for width in (8, 4, 2, 1):
            partners = _INTS([lane ^ width for lane in range(LANES)])
            value = combine(builder, value, builder.shuffle_vector(value, value, partners))
        return builder.extract_element(value, _INT(0))

    return _operation(1, emit, types.float32)


# 2^f on -1/2 to 1/2, highest power first: a near-minimax fit, good to one part in 10^7.
_EXP2_TERMS = (1.3400432e-3, 9.6760367e-3, 5.5503272e-2, 2.4022107e-1, 6.9314719e-1, 1.0000001)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in the low bits


def _exp2(builder: Any, x: Any) -> Any:
    def constant(number: float) -> Any:
        return _FLOATS([number] * LANES)

    # The floor keeps results, and their products, clear of slow subnormal numbers.
    x = _larger(builder, x, constant(-60.0))
    shifted = builder.fadd(x, constant(_ROUNDER))
    fraction = builder.fsub(x, builder.fsub(shifted, constant(_ROUNDER)))
    power = constant(_EXP2_TERMS[0])
    for term in _EXP2_TERMS[1:]:
        power = _fma(builder, power, fraction, constant(term))
    exponent = builder.shl(builder.bitcast(shifted, _INTS), _INTS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(power, _INTS), exponent), _FLOATS)


lane_numbers = _operation(0, lambda _: _FLOATS([float(lane) for lane in range(LANES)]))
fma = _operation(3, _fma)  # a × b + c
if_greater = _operation(4, _if_greater)  # c where a > b, otherwise d
larger = _operation(2, _larger)
smaller = _operation(2, lambda builder, a, b: _if_greater(builder, b, a, a, b))
exp2 = _operation(1, _exp2)  # for arguments up to about 0
largest = _reduction(_larger)
total = _reduction(lambda builder, a, b: builder.fadd(a, b))


def _define_operator(symbol: Any, instruction: str) -> None:
    apply = _operation(2, lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
