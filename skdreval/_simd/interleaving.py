"""Storing the coordinates of a lane side by side, so that one store moves a whole point."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from skdreval._simd.lanes import join_vectors, split_vectors


def _picked(builder: Any, vectors: list[Any], entries: list[int]) -> Any:
    """Pick `entries` from vectors laid end to end. LLVM shuffles two at a time."""
    count, result = vectors[0].type.count, vectors[0]
    kept = [entry % count for entry in entries]
    for i, vector in enumerate(vectors[1:], 1):
        mask = [
            count + entry % count if entry // count == i else k for entry, k in zip(entries, kept, strict=True)
        ]
        result = builder.shuffle_vector(result, vector, ir.VectorType(ir.IntType(32), count)(mask))
        kept = list(range(count))
    return result


def _regrouping(*, inverse: bool) -> Any:
    def choose(typing: Any, x: Any, group: Any) -> Any:
        count = x.vector.count
        order = np.arange(x.llvm.count * count).reshape(-1, len(group), x.vectors * count).swapaxes(1, 2).ravel()

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vectors, results = split_vectors(builder, values[0]), []
            for entries in (np.argsort(order) if inverse else order).reshape(-1, count):
                used, which = np.unique(entries // count, return_inverse=True)
                sources = [vectors[i] for i in used]
                results.append(_picked(builder, sources, (which * count + entries % count).tolist()))
            return join_vectors(builder, x, results)

        return x(x, group), generate

    return intrinsic(choose)


# Within each `group` of rows, bring the entries of a lane side by side, as they are to be stored; and undo that.
interleave, deinterleave = _regrouping(inverse=False), _regrouping(inverse=True)


@intrinsic
def copy_entries(typing: Any, array: Any, source: Any, target: Any, count: Any) -> Any:
    """Copy a few entries between flat offsets in one store. Up to the next power of two must be within bounds."""
    width = 1 << (len(count) - 1).bit_length()

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        pointer = ir.VectorType(data.type.pointee, width).as_pointer()
        places = [builder.bitcast(builder.gep(data, [offset]), pointer) for offset in values[1:3]]
        mask = ir.VectorType(ir.IntType(1), width)([i < len(count) for i in range(width)])
        builder.store(
            builder.select(mask, *(builder.load(place, align=4) for place in places)), places[1], align=4
        )

    return types.void(array, types.intp, types.intp, count), generate
