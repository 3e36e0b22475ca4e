"""What the tree grower needs beyond `simd`: bare pointers, and whole numbers in lanes.

A *tally* is an int64 with a count of bootstrap draws in its low half and their summed target in
its high half, so that one addition updates both. Lanes that hold whole numbers keep the bits of
an int32; only the operations here and `simd.if_greater`'s two results may be given them.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from waac_cli.models.simd import FLOATS, INT, INTS, LANES, LanesType, operation, spread

Pointer = Any  # for annotations
_lanes = LanesType(types.float32)
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_TALLIES = ir.VectorType(INT, 2 * LANES)
_ZEROS = INTS([0] * LANES)


@intrinsic
def pointers(_: Any, record: Any) -> Any:
    """A named tuple with each array replaced by the address of its first element.

    Pointers take one register, count no references and test for no negative index. The arrays
    must be contiguous, and a kernel's arguments, so that they outlive the pointers.
    """
    if any(isinstance(field, types.Array) and field.layout != "C" for field in record):
        return None
    fields = [types.CPointer(f.dtype) if isinstance(f, types.Array) else f for f in record]
    result = types.BaseTuple.from_types(fields, record.instance_class)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        values = [builder.extract_value(arguments[0], i) for i in range(len(fields))]
        for i, field in enumerate(record):
            if isinstance(field, types.Array):
                values[i] = context.make_array(field)(context, builder, values[i]).data
        return context.make_tuple(builder, result, values)

    return result(record), emit


@intrinsic
def at(_: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""
    return pointer(pointer, types.intp), lambda _c, builder, _s, a: builder.gep(a[0], [a[1]])


@intrinsic
def whole(_: Any, number: Any) -> Any:
    """The same whole number in every lane."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(spread(builder, arguments[0]), FLOATS)

    return _lanes(types.int32), emit


@intrinsic
def bins_of(_: Any, column: Any, rows: Any) -> Any:
    """The bins of the next sixteen rows. Sixteen plain loads beat a gather instruction."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bins = _BYTES(ir.Undefined)
        for lane in range(LANES):
            row = builder.load(builder.gep(arguments[1], [INT(lane)]))
            address = builder.gep(arguments[0], [builder.zext(row, ir.IntType(64))])
            bins = builder.insert_element(bins, builder.load(address), INT(lane))
        return builder.bitcast(builder.zext(bins, INTS), FLOATS)

    return _lanes(column, rows), emit


@intrinsic
def lone_bin(_: Any, pointer: Any) -> Any:
    """The bin at a pointer. A plain load to the processor, but one that LLVM makes no gather of."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.load_atomic(arguments[0], "monotonic", 1), ir.IntType(64))

    return types.int64(pointer), emit


@intrinsic
def add_if_left(_: Any, counts: Any, sums: Any, cuts: Any, row_bin: Any, tally: Any) -> Any:
    """Add the tally at a pointer to the lanes whose cut is not below the row's bin."""
    result = types.UniTuple(_lanes, 2)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        # Only a strict test becomes a masked addition. Cut 255 wraps round, but divides nothing.
        cuts = builder.trunc(builder.bitcast(arguments[2], INTS), _BYTES)
        limits = builder.add(cuts, _BYTES([1] * LANES))
        left = builder.icmp_unsigned("<", spread(builder, arguments[3]), limits)
        halves = builder.bitcast(arguments[4], INT.as_pointer())
        updated = []
        for half in range(2):
            before = builder.bitcast(arguments[half], INTS)
            term = spread(builder, builder.load(builder.gep(halves, [INT(half)])))
            after = builder.select(left, builder.add(before, term), before)
            updated.append(builder.bitcast(after, FLOATS))
        return context.make_tuple(builder, result, updated)

    return result(_lanes, _lanes, _lanes, types.uint8, tally), emit


@intrinsic
def take_tallies(_: Any, histogram: Any) -> Any:
    """The counts and the sums of sixteen tallies, which are left at zero for their next use."""
    result = types.UniTuple(_lanes, 2)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(arguments[0], _TALLIES.as_pointer())
        both = builder.load(address, align=8)
        builder.store(_TALLIES([0] * 2 * LANES), address, align=8)
        picks = [INTS(list(range(half, 2 * LANES, 2))) for half in range(2)]
        halves = [builder.bitcast(builder.shuffle_vector(both, both, p), FLOATS) for p in picks]
        return context.make_tuple(builder, result, halves)

    return result(histogram), emit


def _on_wholes(arity: int, emit: Callable[..., Any]) -> Any:
    def with_casts(builder: Any, *vectors: Any) -> Any:
        value = emit(builder, *[builder.bitcast(vector, INTS) for vector in vectors])
        return builder.bitcast(value, FLOATS)

    return operation(arity, with_casts)


def _running(builder: Any, value: Any) -> Any:
    for shift in (1, 2, 4, 8):
        earlier = INTS([LANES + lane - shift for lane in range(LANES)])
        value = builder.add(value, builder.shuffle_vector(_ZEROS, value, earlier))
    return value


@intrinsic
def least(_: Any, wholes: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        name, signature = f"llvm.vector.reduce.smin.v{LANES}i32", ir.FunctionType(INT, [INTS])
        reduce = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(reduce, [builder.bitcast(arguments[0], INTS)])

    return types.int32(_lanes), emit


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


counting = _on_wholes(0, lambda _: INTS(list(range(LANES))))
plus = _on_wholes(2, lambda builder, a, b: builder.add(a, b))
lesser = _on_wholes(2, _lesser)
running = _on_wholes(1, _running)  # each lane's sum with those before it
last = _on_wholes(1, lambda builder, a: builder.shuffle_vector(a, a, INTS([LANES - 1] * LANES)))
real = _on_wholes(1, lambda builder, a: builder.sitofp(a, FLOATS))


@intrinsic
def load_at(_: Any, pointer: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(builder.bitcast(arguments[0], FLOATS.as_pointer()), align=4)

    return _lanes(pointer), emit


@intrinsic
def store_at(_: Any, pointer: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[1], builder.bitcast(arguments[0], FLOATS.as_pointer()), align=4)

    return types.void(pointer, _lanes), emit
