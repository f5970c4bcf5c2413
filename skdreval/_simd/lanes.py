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
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

VECTOR_BYTES = 64  # LLVM splits these on processors with narrower registers.
DOUBLES_PER_VECTOR = VECTOR_BYTES // 8
DROPPED_BITS = 14
_FUSE = ("contract",)


def constant(number: int) -> tuple[int, ...]:
    """Encode a number in a type, so that a kernel is compiled and cached for it."""
    return (0,) * number


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Allocate an array in which no vector straddles two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + VECTOR_BYTES, np.uint8)
    start = -raw.ctypes.data % VECTOR_BYTES
    return raw[start : start + size].view(dtype).reshape(shape)


class Lanes(types.Type):
    """`rows` rows of `vectors` machine vectors each."""

    def __init__(self, dtype: Any, rows: int, vectors: int) -> None:
        self.dtype, self.rows, self.vectors = dtype, rows, vectors
        scalar = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.vector = ir.VectorType(scalar, 8 * VECTOR_BYTES // dtype.bitwidth)
        self.llvm = ir.ArrayType(self.vector, rows * vectors)
        super().__init__(f"Lanes({dtype}, {rows}, {vectors})")

    def with_rows(self, rows: int) -> "Lanes":
        return Lanes(self.dtype, rows, self.vectors)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def split_vectors(builder: Any, value: Any) -> list[Any]:
    return [builder.extract_value(value, i) for i in range(value.type.count)]


def join_vectors(builder: Any, lanes: Lanes, vectors: list[Any]) -> Any:
    value = lanes.llvm(ir.Undefined)
    for i, vector in enumerate(vectors):
        value = builder.insert_value(value, vector, i)
    return value


def _broadcast(context: Any, builder: Any, kind: Any, value: Any, to: Lanes) -> list[Any]:
    if isinstance(kind, Lanes):
        return split_vectors(builder, value) * (to.rows // kind.rows)
    scalar = context.cast(builder, value, kind, to.dtype)
    first = builder.insert_element(to.vector(ir.Undefined), scalar, ir.IntType(32)(0))
    everywhere = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), to.vector.count)(None))
    return [everywhere] * to.llvm.count


def _result_type(*kinds: Any) -> Lanes | None:
    return max((k for k in kinds if isinstance(k, Lanes)), key=lambda k: k.rows, default=None)


def _entrywise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = signature.return_type
        operands = [_broadcast(context, builder, *p, result) for p in zip(signature.args, values, strict=True)]
        return join_vectors(builder, result, [emit(builder, *vectors) for vectors in zip(*operands, strict=True)])

    return generate


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, x: (x(x), _entrywise(emit)))


def _register(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda context: lambda a, b: _result_type(a, b))
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(_entrywise(emit))


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        full_name = f"llvm.{name}.v{x.type.count}{x.type.element.intrinsic_name}"
        declared = builder.module.globals.get(full_name)
        return builder.call(
            declared or ir.Function(builder.module, ir.FunctionType(x.type, [x.type]), full_name), [x]
        )

    return emit


def _integers(x: Any) -> Any:
    return ir.VectorType(ir.IntType(8 * VECTOR_BYTES // x.type.count), x.type.count)


def _emit_mantissa(builder: Any, x: Any) -> Any:
    bits = _integers(x)
    fraction = builder.and_(builder.bitcast(x, bits), bits([0x007FFFFF] * bits.count))
    return builder.bitcast(builder.or_(fraction, bits([0x3F800000] * bits.count)), x.type)


def _emit_shortened(builder: Any, x: Any) -> Any:
    bits = _integers(x)
    raised = builder.add(builder.bitcast(x, bits), bits([2 ** (DROPPED_BITS - 1)] * bits.count))
    return builder.bitcast(builder.and_(raised, bits([-(2**DROPPED_BITS)] * bits.count)), x.type)


def _where(relation: str) -> Any:
    """Make `np.where(a <relation> b, then, otherwise)`."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(relation, a, b), then, otherwise)

    def choose(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        result: Any = _result_type(a, b, then, otherwise)
        return result(a, b, then, otherwise), _entrywise(emit)

    return intrinsic(choose)


_register(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_register(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_register(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_register(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))

sqrt = _unary(_llvm_function("sqrt"))
floor = _unary(_llvm_function("floor"))
mantissa = _unary(_emit_mantissa)  # of float32, in [1, 2)
shortened = _unary(_emit_shortened)  # Rounds the last DROPPED_BITS away.
bits_to_number = _unary(lambda builder, x: builder.sitofp(builder.bitcast(x, _integers(x)), x.type))
number_to_bits = _unary(lambda builder, x: builder.bitcast(builder.fptosi(x, _integers(x)), x.type))
where_less, where_equal = _where("<"), _where("==")


@intrinsic
def total(typing: Any, x: Any, start: Any) -> Any:
    """Add the rows to `start`. Adding -0.0, unlike 0.0, is exact and costs no instruction."""
    row = x.with_rows(1)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = _broadcast(context, builder, start, values[1], row)
        for i, vector in enumerate(split_vectors(builder, values[0])):
            sums[i % x.vectors] = builder.fadd(sums[i % x.vectors], vector, flags=_FUSE)
        return join_vectors(builder, row, sums)

    return row(x, start), generate


@intrinsic
def unstack(typing: Any, x: Any) -> Any:
    """Give the rows as a tuple."""
    row = x.with_rows(1)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = split_vectors(builder, values[0])
        rows = [join_vectors(builder, row, vectors[i : i + x.vectors]) for i in range(0, len(vectors), x.vectors)]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(row, x.rows)(x), generate


@intrinsic
def stack(typing: Any, rows: Any) -> Any:
    """Undo `unstack`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [vector for row in split_vectors(builder, values[0]) for vector in split_vectors(builder, row)]
        return join_vectors(builder, signature.return_type, vectors)

    return rows.dtype.with_rows(len(rows))(rows), generate


def _addresses(context: Any, builder: Any, signature: Any, values: Any, lanes: Lanes) -> list[Any]:
    """Point at each vector of a value that starts at entry `values[1]` of the array `values[0]`."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    start = builder.bitcast(builder.gep(array.data, [offset]), lanes.vector.as_pointer())
    return [builder.gep(start, [ir.IntType(32)(i)]) for i in range(lanes.llvm.count)]


@intrinsic
def load(typing: Any, array: Any, offset: Any, rows: Any, vectors: Any) -> Any:
    """Read consecutive entries of a C-ordered array, from a flat offset."""
    lanes = Lanes(array.dtype, len(rows), len(vectors))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, signature, values, lanes)
        return join_vectors(builder, lanes, [builder.load(address, align=4) for address in addresses])

    return lanes(array, offset, rows, vectors), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, x: Any) -> Any:
    """Undo `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        addresses = _addresses(context, builder, signature, values, x)
        for vector, address in zip(split_vectors(builder, values[2]), addresses, strict=True):
            builder.store(vector, address, align=4)

    return types.void(array, offset, x), generate


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any, rows: Any, vectors: Any) -> Any:
    """Start to bring into the cache what `load` would read."""
    lanes = Lanes(array.dtype, len(rows), len(vectors))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, i32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, i32, i32, i32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for address in _addresses(context, builder, signature, values, lanes):
            builder.call(function, [builder.bitcast(address, pointer), i32(0), i32(3), i32(1)])

    return types.void(array, offset, rows, vectors), generate
