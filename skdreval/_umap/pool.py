"""Negative samples that differ from lane to lane, without a gather.

They come from a *pool*: a copy of the positions of a random stretch of vertices, skewed so that
pool row k holds the stretch's vertex k + lane in each lane. The pool fits the processor's cache
whatever the size of the data.

Every move is written through to it, with one store for each lane. That is costly, but with samples
even a thirtieth of an epoch old, large clusters drift elsewhere than umap-learn's do. A pool of a
few hundred rows would be cheap to refill instead, but makes runs alike and keeps fewer neighbours.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdreval._geometry.gradients import lift
from skdreval._simd.interleaving import copy_entries, deinterleave, interleave
from skdreval._simd.jit import inlined
from skdreval._simd.lanes import aligned_zeros, constant, load, prefetch, store

LANES_PER_VECTOR = 16
_MOST_ROWS = 1200
_SHORTEST_ORDER = 128  # Tiny data repeat in the order, so that no two lanes draw alike.


class Shape(NamedTuple):
    """The sizes for which a loop is compiled, each as a `constant`."""

    dimensions: tuple[int, ...]
    lifted: tuple[int, ...]  # The coordinates of a point in the pool.
    group: tuple[int, ...]  # So many of those lie side by side there, and take one store.
    vectors: tuple[int, ...]


def make_shape(dimensions: int, lifted: int, vectors: int) -> Shape:
    group = next(size for size in (4, 3, 2, 1) if lifted % size == 0)
    return Shape(*map(constant, (dimensions, lifted, group, vectors)))


class Pool(NamedTuple):
    points: np.ndarray  # `size` rows, between two margins of as many rows as there are lanes.
    size: int
    span: int  # The number of vertices in a stretch.
    order: np.ndarray  # Shuffled vertices, as floats; the start is repeated at the end.
    cycle: int  # The length of `order` without that repeat.
    places: np.ndarray  # (repeats, vertices): where each stands in `order`.
    bounds: np.ndarray  # The edges between two entries share a stretch.


def make_pool(graph: sparse.csr_array, shape: Shape, rng: np.random.Generator) -> Pool:
    n, lanes = graph.shape[0], len(shape.vectors) * LANES_PER_VECTOR
    cycle = np.concatenate([rng.permutation(n) for _ in range(-(-_SHORTEST_ORDER // n))])
    n_stretches, size = -(-n // _MOST_ROWS), min(len(cycle), _MOST_ROWS)
    span = size + lanes - 1
    return Pool(
        aligned_zeros((size + 2 * lanes, len(shape.lifted), lanes), np.float32),
        size,
        span,
        np.resize(cycle, len(cycle) + span).astype(np.float32),
        len(cycle),
        np.argsort(cycle.reshape(-1, n)) + np.arange(0, len(cycle), n)[:, None],
        graph.indptr[np.arange(n_stretches + 1) * n // n_stretches].astype(np.int64),
    )


@inlined
def offset_of(shape: Any, vertex: int) -> int:
    """Find a vertex among positions of shape (vertices, dimensions, lanes)."""
    return vertex * len(shape.dimensions) * len(shape.vectors) * LANES_PER_VECTOR


@inlined
def _row_offset(shape: Any, k: int) -> int:
    lanes = len(shape.vectors) * LANES_PER_VECTOR
    return (lanes + k) * len(shape.lifted) * lanes


@inlined
def sample(shape: Any, pool: Any, k: int) -> Any:
    return deinterleave(load(pool.points, _row_offset(shape, k), shape.lifted, shape.vectors), shape.group)


@inlined
def expect(shape: Any, pool: Any, k: int) -> None:
    prefetch(pool.points, _row_offset(shape, k), shape.lifted, shape.vectors)


@inlined
def _put(surface: Any, shape: Any, pool: Any, positions: Any, vertex: int, k: int) -> None:
    """Skew the k-th vertex of the stretch into the pool, by way of the margin's first row."""
    lanes, group = len(shape.vectors) * LANES_PER_VECTOR, len(shape.group)
    point = lift(surface, load(positions, offset_of(shape, vertex), shape.dimensions, shape.vectors))
    store(pool.points, 0, interleave(point, shape.group))
    for first in range(0, len(shape.lifted) * lanes, group * lanes):
        for lane in range(lanes):
            entry = first + lane * group
            copy_entries(pool.points, entry, _row_offset(shape, k - lane) + entry, shape.group)


@inlined
def fill(surface: Any, shape: Any, pool: Any, positions: Any, start: int) -> None:
    """Take in the stretch that begins at `order[start]`."""
    for k in range(pool.span):
        ahead = int(pool.order[start + min(k + 4, pool.span - 1)])
        prefetch(positions, offset_of(shape, ahead), shape.dimensions, shape.vectors)
        _put(surface, shape, pool, positions, int(pool.order[start + k]), k)


@inlined
def renew(surface: Any, shape: Any, pool: Any, positions: Any, start: int, vertex: int) -> None:
    """Bring a vertex that has moved up to date, wherever the pool has it."""
    for repeat in range(len(pool.places)):
        k = pool.places[repeat, vertex] - start
        k += pool.cycle * (k < 0)
        while k < pool.span:
            _put(surface, shape, pool, positions, vertex, k)
            k += pool.cycle
