"""Explicit vector arithmetic for numba kernels.

A `Lanes` value is a small matrix of floats that lives in vector registers. Its columns
("lanes") never mix. Operators work entry by entry and broadcast scalars and single rows, so
a kernel reads like NumPy code. LLVM's own vectoriser would keep such values in memory, and
gives up on loops that carry a point of arbitrary dimension from step to step.

Shapes must be known at compile time, so they are passed as tuples whose *length* is the
number: see `constant`. Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, lower_builtin, type_callable

from skdreval._simd.codegen import (
    INT32,
    VECTOR_BYTES,
    Definition,
    Emit,
    Lanes,
    VectorMemory,
    broadcast,
    entrywise,
    join_vectors,
    split_vectors,
)
from skdreval._simd.jit import Compiled

LaneValue: TypeAlias = Any  # A `Lanes` value, or a scalar to broadcast. It exists in compiled code only.
Constant: TypeAlias = tuple[int, ...]  # See `constant`.

DOUBLES_PER_VECTOR = VECTOR_BYTES // 8
DROPPED_BITS = 14
_FUSE = ("contract",)
_FRACTION_MASK = 0x007FFFFF  # Of a float32.
_BITS_OF_ONE = 0x3F800000


def constant(number: int) -> Constant:
    """Encode a number in a type, so that a kernel is compiled and cached for it."""
    return (0,) * number


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Allocate an array in which no vector straddles two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + VECTOR_BYTES, np.uint8)
    start = -raw.ctypes.data % VECTOR_BYTES
    return raw[start : start + size].view(dtype).reshape(shape)


def _result_type(*kinds: types.Type) -> types.Type:
    """Give the operand with the most rows, or None, which tells numba that the call is not ours."""
    lanes = [kind for kind in kinds if isinstance(kind, Lanes)]
    return max(lanes, key=lambda kind: kind.rows, default=None)


def _unary(emit: Emit) -> Compiled:
    def define(typing: Context, x: Lanes) -> Definition:
        return x(x), entrywise(emit)

    return intrinsic(define)


def _register_operator(function: Callable[..., object], emit: Emit) -> None:
    type_callable(function)(lambda context: lambda a, b: _result_type(a, b))
    for kinds in [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
        lower_builtin(function, *kinds)(entrywise(emit))


def _llvm_function(name: str) -> Emit:
    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        full_name = f"llvm.{name}.v{x.type.count}{x.type.element.intrinsic_name}"
        function = builder.module.globals.get(full_name)
        if function is None:
            function = ir.Function(builder.module, ir.FunctionType(x.type, [x.type]), full_name)
        return builder.call(function, [x])

    return emit


def _integer_type(x: ir.Value) -> ir.VectorType:
    return ir.VectorType(ir.IntType(8 * VECTOR_BYTES // x.type.count), x.type.count)


def _integers_like(x: ir.Value, number: int) -> ir.Constant:
    return _integer_type(x)([number] * x.type.count)


def _emit_mantissa(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    bits = builder.bitcast(x, _integer_type(x))
    fraction = builder.and_(bits, _integers_like(x, _FRACTION_MASK))
    return builder.bitcast(builder.or_(fraction, _integers_like(x, _BITS_OF_ONE)), x.type)


def _emit_shortened(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    bits = builder.bitcast(x, _integer_type(x))
    raised = builder.add(bits, _integers_like(x, 2 ** (DROPPED_BITS - 1)))
    return builder.bitcast(builder.and_(raised, _integers_like(x, -(2**DROPPED_BITS))), x.type)


def _where(relation: str) -> Compiled:
    """Make `np.where(a <relation> b, then, otherwise)`."""

    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, then: ir.Value, otherwise: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(relation, a, b), then, otherwise)

    def define(
        typing: Context, a: types.Type, b: types.Type, then: types.Type, otherwise: types.Type
    ) -> Definition:
        result = _result_type(a, b, then, otherwise)
        return result(a, b, then, otherwise), entrywise(emit)

    return intrinsic(define)


_register_operator(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_register_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_register_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_register_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))

sqrt = _unary(_llvm_function("sqrt"))
floor = _unary(_llvm_function("floor"))
mantissa = _unary(_emit_mantissa)  # Of a float32, in [1, 2).
shortened = _unary(_emit_shortened)  # Rounds the last DROPPED_BITS away.
bits_to_number = _unary(lambda builder, x: builder.sitofp(builder.bitcast(x, _integer_type(x)), x.type))
number_to_bits = _unary(lambda builder, x: builder.bitcast(builder.fptosi(x, _integer_type(x)), x.type))
where_less = _where("<")
where_equal = _where("==")


@intrinsic
def total(typing: Context, x: Lanes, start: types.Type) -> Definition:
    """Add the rows to `start`. Adding -0.0, unlike 0.0, is exact and costs no instruction."""
    row = x.with_rows(1)

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        sums = broadcast(context, builder, start, values[1], row)
        for i, vector in enumerate(split_vectors(builder, values[0])):
            column = i % x.vectors
            sums[column] = builder.fadd(sums[column], vector, flags=_FUSE)
        return join_vectors(builder, row, sums)

    return row(x, start), generate


@intrinsic
def unstack(typing: Context, x: Lanes) -> Definition:
    """Give the rows as a tuple."""
    row = x.with_rows(1)

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        vectors = split_vectors(builder, values[0])
        rows = [join_vectors(builder, row, vectors[i : i + x.vectors]) for i in range(0, len(vectors), x.vectors)]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(row, x.rows)(x), generate


@intrinsic
def stack(typing: Context, rows: types.UniTuple) -> Definition:
    """Undo `unstack`."""
    lanes = rows.dtype.with_rows(len(rows))

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        vectors = []
        for row in split_vectors(builder, values[0]):
            vectors += split_vectors(builder, row)
        return join_vectors(builder, lanes, vectors)

    return lanes(rows), generate


def _memory(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value], lanes: Lanes
) -> VectorMemory:
    """Give the memory that a call's first two arguments, an array and an offset, stand for."""
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return VectorMemory(context, builder, signature.args[0], values[0], offset, lanes.vector)


@intrinsic
def load(
    typing: Context, array: types.Array, offset: types.Integer, rows: types.UniTuple, vectors: types.UniTuple
) -> Definition:
    """Read consecutive entries of a C-ordered array, from a flat offset."""
    lanes = Lanes(array.dtype, len(rows), len(vectors))

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        memory = _memory(context, builder, signature, values, lanes)
        return join_vectors(builder, lanes, [memory.read(i) for i in range(lanes.llvm.count)])

    return lanes(array, offset, rows, vectors), generate


@intrinsic
def store(typing: Context, array: types.Array, offset: types.Integer, x: Lanes) -> Definition:
    """Undo `load`."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> None:
        memory = _memory(context, builder, signature, values, x)
        for i, vector in enumerate(split_vectors(builder, values[2])):
            memory.write(i, vector)

    return types.void(array, offset, x), generate


@intrinsic
def prefetch(
    typing: Context, array: types.Array, offset: types.Integer, rows: types.UniTuple, vectors: types.UniTuple
) -> Definition:
    """Start to bring into the cache what `load` would read."""
    lanes = Lanes(array.dtype, len(rows), len(vectors))

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> None:
        pointer = context.get_value_type(types.voidptr)
        kind = ir.FunctionType(ir.VoidType(), [pointer, INT32, INT32, INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        hints = [INT32(0), INT32(3), INT32(1)]  # For reading, into the nearest cache, as data.
        memory = _memory(context, builder, signature, values, lanes)
        for i in range(lanes.llvm.count):
            builder.call(function, [builder.bitcast(memory.address(i), pointer), *hints])

    return types.void(array, offset, rows, vectors), generate
