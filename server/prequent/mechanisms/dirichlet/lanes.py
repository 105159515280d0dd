"""A numba value of eight floats that are computed on together, as vector instructions.

numba vectorises only loops whose steps are independent, and learning is sequential. So the kernel
vectorises within a step, over eight nodes. LLVM fits the width to any processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from prequent.network.compiled import Floats, inlined

WIDTH = 8
Lanes = Any
"""Exists only inside compiled code. Arithmetic takes lanes on the left, and lanes or a float."""

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_POSITIONS = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def aligned_zeros(*shape: int) -> Floats:
    """An array that starts on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape)
    padded = np.zeros(size + WIDTH)
    start = -padded.ctypes.data % (8 * WIDTH) // 8
    return padded[start : start + size].reshape(shape)


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(value, value, _POSITIONS(order))


def _widen(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _as_operand(kind: Any) -> Any:
    return kind if kind == _LANES else types.float64


def _elementwise(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """An intrinsic of one to four operands, in which a number stands for eight equal lanes."""
    arity = emit.__code__.co_argcount - 1

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return emit(builder, *(_widen(builder, operand) for operand in operands))

    def resolve(*operands: Any) -> Any:
        return result(*map(_as_operand, operands)), generate

    definitions: list[Callable[..., Any]] = [
        lambda context, a: resolve(a),
        lambda context, a, b: resolve(a, b),
        lambda context, a, b, c: resolve(a, b, c),
        lambda context, a, b, c, d: resolve(a, b, c, d),
    ]
    return intrinsic(definitions[arity - 1])


def _define_operator(symbol: Any, emit: Callable[..., Any]) -> None:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        widened = (
            _widen(builder, context.cast(builder, operand, kind, _as_operand(kind)))
            for operand, kind in zip(operands, signature.args, strict=True)
        )
        return emit(builder, *widened)

    type_callable(symbol)(lambda context: lambda a, b: _LANES if _LANES in (a, b) else None)
    lower_builtin(symbol, _LanesType, _LanesType)(generate)
    for number in (types.Number, types.Boolean):
        lower_builtin(symbol, _LanesType, number)(generate)
        lower_builtin(symbol, number, _LanesType)(generate)


_define_operator(operator.add, lambda builder, a, b: builder.fadd(a, b))
_define_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_define_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))


def _emit_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
    return builder.call(function, [a, b, c])


def _emit_total(builder: Any, value: Any) -> Any:
    for distance in (4, 2, 1):
        partner = _shuffle(builder, value, [lane ^ distance for lane in range(WIDTH)])
        value = builder.fadd(value, partner)
    return builder.extract_element(value, ir.IntType(32)(0))


def _emit_any_above(builder: Any, value: Any, limit: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered(">", value, limit), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


def _emit_exponent(builder: Any, value: Any) -> Any:
    """The whole number e for which value / 2^e lies between sqrt(1/2) and sqrt(2)."""
    lowest = int(np.float64(math.sqrt(0.5)).view(np.int64))
    above = builder.sub(builder.bitcast(value, _BITS), _BITS([lowest] * WIDTH))
    return builder.ashr(above, _BITS([52] * WIDTH))


def _emit_mantissa(builder: Any, value: Any) -> Any:
    exponent = builder.shl(_emit_exponent(builder, value), _BITS([52] * WIDTH))
    return builder.bitcast(builder.sub(builder.bitcast(value, _BITS), exponent), _FLOATS)


spread = _elementwise(lambda builder, value: value)
multiply_add = _elementwise(_emit_multiply_add)
maximum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
where_above = _elementwise(
    lambda builder, value, limit, a, b: builder.select(
        builder.fcmp_ordered(">", value, limit), a, b
    )
)
total = _elementwise(_emit_total, types.float64)
any_above = _elementwise(_emit_any_above, types.boolean)
_mantissa = _elementwise(_emit_mantissa)
_exponent = _elementwise(
    lambda builder, value: builder.sitofp(
        builder.trunc(_emit_exponent(builder, value), _POSITIONS), _FLOATS
    )
)


def _address(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, operands[0])
    return builder.gep(array.data, [operands[1]])


def _load(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        address = _address(context, builder, signature, operands)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=8)

    return _LANES(array, types.intp), generate


def _load_many(typing_context: Any, array: Any, offset: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        address = _address(context, builder, signature, operands)
        first = builder.bitcast(address, _FLOATS.as_pointer())
        places = (cgutils.gep(builder, first, place) for place in range(count.literal_value))
        values = [builder.load(place, align=8) for place in places]
        return context.make_tuple(builder, signature.return_type, values)

    return types.UniTuple(_LANES, count.literal_value)(array, types.intp, count), generate


def _store(typing_context: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        address = _address(context, builder, signature, operands)
        builder.store(operands[2], builder.bitcast(address, _FLOATS.as_pointer()), align=8)

    return types.void(array, types.intp, _LANES), generate


def _peek(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.load(_address(context, builder, signature, operands))

    return array.dtype(array, types.intp), generate


def _with_lane(typing_context: Any, value: Any, lane: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.insert_element(operands[0], operands[2], operands[1])

    return _LANES(_LANES, types.intp, types.float64), generate


def _lane_of(typing_context: Any, value: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.extract_element(*operands)

    return types.float64(_LANES, types.intp), generate


def _transpose(typing_context: Any, rows: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        values = cgutils.unpack_tuple(builder, operands[0])
        for bit in (1, 2, 4):
            low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
            high = [WIDTH + lane if lane & bit else lane + bit for lane in range(WIDTH)]
            values = [
                builder.shuffle_vector(
                    values[row & ~bit], values[row | bit], _POSITIONS(high if row & bit else low)
                )
                for row in range(WIDTH)
            ]
        return context.make_tuple(builder, signature.return_type, values)

    return rows(rows), generate


def _align_stack(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        # LLVM aligns a frame to its strictest variable, which the empty assembly keeps alive.
        slot = cgutils.alloca_once(builder, _FLOATS)
        slot.align = 8 * WIDTH
        builder.asm(ir.FunctionType(ir.VoidType(), [slot.type]), "", "r", [slot], side_effect=True)

    return types.void(), generate


align_stack = intrinsic(_align_stack)
"""Keep the lanes that the calling function spills from straddling two cache lines."""
with_lane = intrinsic(_with_lane)
lane_of = intrinsic(_lane_of)
transpose = intrinsic(_transpose)
# These address a contiguous array by flat offset, whatever its shape.
load = intrinsic(_load)
store = intrinsic(_store)
peek = intrinsic(_peek)
load_many = intrinsic(prefer_literal=True)(_load_many)
replaced = tuple_setitem
"""A tuple with one item changed. Once a loop is unrolled, such tuples live in registers."""


@inlined
def store_many(array: Floats, offset: int, values: tuple[Lanes, ...]) -> None:
    for position in range(len(values)):
        store(array, offset + position * WIDTH, values[position])


@inlined
def empty_records() -> tuple[Lanes, ...]:
    zero = spread(0.0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@inlined
def gather(array: Floats, offsets: Any, at: int, step: int) -> tuple[Lanes, ...]:
    """Load eight records, named by every `step`th offset from `at`, as lanes for each field."""
    fields: tuple[Lanes, ...] = transpose(
        (
            load(array, peek(offsets, at)),
            load(array, peek(offsets, at + step)),
            load(array, peek(offsets, at + 2 * step)),
            load(array, peek(offsets, at + 3 * step)),
            load(array, peek(offsets, at + 4 * step)),
            load(array, peek(offsets, at + 5 * step)),
            load(array, peek(offsets, at + 6 * step)),
            load(array, peek(offsets, at + 7 * step)),
        )
    )
    return fields


@inlined
def scratch(size: int) -> Floats:
    """Room for `size` floats, starting on a cache line."""
    padded = np.empty(size + WIDTH)
    return padded[-np.int64(padded.ctypes.data) % (8 * WIDTH) // 8 :]


_ATANH_SERIES = tuple(2.0 / power for power in range(1, 18, 2))
_LN2 = math.log(2.0)


@inlined
def log(value: Lanes) -> Lanes:
    """Natural logarithms of positive, normal numbers, to a relative error of 2e-15."""
    mantissa = _mantissa(value)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    fourth = square * square
    series = spread(_ATANH_SERIES[8])
    for term in (6, 4, 2, 0):
        pair = multiply_add(square, _ATANH_SERIES[term + 1], _ATANH_SERIES[term])
        series = multiply_add(series, fourth, pair)
    return multiply_add(series, ratio, _exponent(value) * _LN2)
