"""Storing the coordinates of a lane side by side, so that one store moves a whole point."""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from skdreval._simd.codegen import INT32, Definition, Lanes, VectorMemory, join_vectors, split_vectors
from skdreval._simd.jit import Compiled


def _gather(builder: ir.IRBuilder, vectors: list[ir.Value], entries: np.ndarray) -> ir.Value:
    """Pick `entries` from vectors laid end to end. LLVM shuffles two at a time."""
    width = len(entries)
    sources, places = np.divmod(entries, width)
    first, *others = np.unique(sources)
    result = vectors[first]
    kept = places
    for source in others:
        mask = np.where(sources == source, width + places, kept)
        result = builder.shuffle_vector(result, vectors[source], ir.VectorType(INT32, width)(mask.tolist()))
        kept = np.arange(width)
    return result


def _regrouping(*, inverse: bool) -> Compiled:
    def define(typing: Context, x: Lanes, group: types.UniTuple) -> Definition:
        width = x.vector.count
        entries = np.arange(x.llvm.count * width).reshape(-1, len(group), x.vectors * width)
        order = entries.swapaxes(1, 2).ravel()
        if inverse:
            order = np.argsort(order)

        def generate(
            context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
        ) -> ir.Value:
            vectors = split_vectors(builder, values[0])
            return join_vectors(builder, x, [_gather(builder, vectors, part) for part in order.reshape(-1, width)])

        return x(x, group), generate

    return intrinsic(define)


# Within each `group` of rows, bring the entries of a lane side by side, as they are to be stored; and undo that.
interleave = _regrouping(inverse=False)
deinterleave = _regrouping(inverse=True)


@intrinsic
def copy_entries(
    typing: Context, array: types.Array, source: types.Integer, target: types.Integer, count: types.UniTuple
) -> Definition:
    """Copy a few entries between flat offsets in one store. Up to the next power of two must be within bounds."""
    width = 1 << (len(count) - 1).bit_length()

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> None:
        vector = ir.VectorType(context.get_data_type(array.dtype), width)
        origin = VectorMemory(context, builder, array, values[0], values[1], vector)
        destination = VectorMemory(context, builder, array, values[0], values[2], vector)
        is_copied = ir.VectorType(ir.IntType(1), width)([i < len(count) for i in range(width)])
        destination.write(0, builder.select(is_copied, origin.read(0), destination.read(0)))

    return types.void(array, types.intp, types.intp, count), generate
