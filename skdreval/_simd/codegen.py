"""The numba type behind `lanes`, and the pieces of LLVM code that its operations share."""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature
from numba.extending import models, register_model

VECTOR_BYTES = 64  # LLVM splits these on processors with narrower registers.
INT32 = ir.IntType(32)
_ALIGNMENT = 4  # No more than that of a float32 is assumed.

Emit = Callable[..., ir.Value]  # From a builder and some machine vectors, it makes one machine vector.
Generate = Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value | None]
Definition = tuple[Signature, Generate]  # What numba asks of an intrinsic.


class Lanes(types.Type):
    """`rows` rows of `vectors` machine vectors each."""

    def __init__(self, dtype: types.Float, rows: int, vectors: int) -> None:
        self.dtype = dtype
        self.rows = rows
        self.vectors = vectors
        scalar = {32: ir.FloatType(), 64: ir.DoubleType()}[dtype.bitwidth]
        self.vector = ir.VectorType(scalar, 8 * VECTOR_BYTES // dtype.bitwidth)
        self.llvm = ir.ArrayType(self.vector, rows * vectors)
        super().__init__(f"Lanes({dtype}, {rows}, {vectors})")

    def with_rows(self, rows: int) -> "Lanes":
        return Lanes(self.dtype, rows, self.vectors)


class _Vector(types.Type):
    """One vector of LLVM. It is a numba type only so that numba can say what a pointer to it is."""

    def __init__(self, llvm: ir.VectorType) -> None:
        self.llvm = llvm
        super().__init__(f"Vector({llvm})")


@register_model(Lanes)
@register_model(_Vector)
class _RegisterModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: Lanes | _Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def split_vectors(builder: ir.IRBuilder, value: ir.Value) -> list[ir.Value]:
    return [builder.extract_value(value, i) for i in range(value.type.count)]


def join_vectors(builder: ir.IRBuilder, lanes: Lanes, vectors: Sequence[ir.Value]) -> ir.Value:
    value = lanes.llvm(ir.Undefined)
    for i, vector in enumerate(vectors):
        value = builder.insert_value(value, vector, i)
    return value


def broadcast(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, value: ir.Value, to: Lanes
) -> list[ir.Value]:
    """Give the machine vectors of a scalar, a single row or a whole value, repeated to fill `to`."""
    if isinstance(kind, Lanes):
        return split_vectors(builder, value) * (to.rows // kind.rows)
    scalar = context.cast(builder, value, kind, to.dtype)
    first = builder.insert_element(to.vector(ir.Undefined), scalar, INT32(0))
    zeros = ir.VectorType(INT32, to.vector.count)(None)
    return [builder.shuffle_vector(first, first, zeros)] * to.llvm.count


def entrywise(emit: Emit) -> Generate:
    """Apply `emit` to each machine vector of the operands, broadcast to the result's shape."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        result = signature.return_type
        operands = [
            broadcast(context, builder, kind, value, result)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return join_vectors(builder, result, [emit(builder, *vectors) for vectors in zip(*operands, strict=True)])

    return generate


class VectorMemory:
    """Consecutive vectors in a C-ordered array, from a flat offset on.

    The pointer's type comes from numba and each instruction names what it points at, so this holds whether
    llvmlite's pointers are typed or opaque.
    """

    def __init__(
        self,
        context: BaseContext,
        builder: ir.IRBuilder,
        array_type: types.Array,
        array: ir.Value,
        offset: ir.Value,
        vector: ir.VectorType,
    ) -> None:
        self._builder = builder
        self._vector = vector
        data = context.make_array(array_type)(context, builder, array).data
        entry = builder.gep(data, [offset], source_etype=vector.element)
        self._start = builder.bitcast(entry, context.get_value_type(types.CPointer(_Vector(vector))))

    def address(self, index: int) -> ir.Value:
        return self._builder.gep(self._start, [INT32(index)], source_etype=self._vector)

    def read(self, index: int) -> ir.Value:
        return self._builder.load(self.address(index), align=_ALIGNMENT, typ=self._vector)

    def write(self, index: int, value: ir.Value) -> None:
        self._builder.store(value, self.address(index), align=_ALIGNMENT)
