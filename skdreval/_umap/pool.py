"""Negative samples that differ from lane to lane, without a gather.

They come from a *pool*: a copy of the positions of a random stretch of vertices, skewed so that
pool row k holds the stretch's vertex k + lane in each lane. The pool fits the processor's cache
whatever the size of the data.

Every move is written through to it, with one store for each lane. That is costly, but with samples
even a thirtieth of an epoch old, large clusters drift elsewhere than umap-learn's do. A pool of a
few hundred rows would be cheap to refill instead, but makes runs alike and keeps fewer neighbours.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdreval._geometry.base import Surface
from skdreval._geometry.gradients import lift
from skdreval._simd.interleaving import copy_entries, deinterleave, interleave
from skdreval._simd.jit import inlined
from skdreval._simd.lanes import Constant, LaneValue, aligned_zeros, constant, load, prefetch, store

LANES_PER_VECTOR = 16
_MOST_ROWS = 1200
_SHORTEST_ORDER = 128  # Tiny data repeat in the order, so that no two lanes draw alike.


class Shape(NamedTuple):
    """The sizes for which a loop is compiled, each as a `constant`."""

    dimensions: Constant
    lifted: Constant  # The coordinates of a point in the pool.
    bundle: Constant  # So many of those lie side by side there, and take one store.
    vectors: Constant


def make_shape(dimensions: int, lifted: int, vectors: int) -> Shape:
    bundle = next(size for size in (4, 3, 2, 1) if lifted % size == 0)
    return Shape(constant(dimensions), constant(lifted), constant(bundle), constant(vectors))


class Pool(NamedTuple):
    """The pool's memory, and the order in which vertices enter it."""

    points: np.ndarray  # `size` rows, between two margins of as many rows as there are lanes.
    size: int
    span: int  # The number of vertices in a stretch.
    order: np.ndarray  # Shuffled vertices, as floats; the start is repeated at the end.
    cycle: int  # The length of `order` without that repeat.
    places: np.ndarray  # (repeats, vertices): where each stands in `order`.
    bounds: np.ndarray  # The edges between two entries share a stretch.


def make_pool(graph: sparse.csr_array, shape: Shape, rng: np.random.Generator) -> Pool:
    n = graph.shape[0]
    lanes = len(shape.vectors) * LANES_PER_VECTOR
    n_repeats = math.ceil(_SHORTEST_ORDER / n)
    cycle = np.concatenate([rng.permutation(n) for _ in range(n_repeats)])
    size = min(len(cycle), _MOST_ROWS)
    span = size + lanes - 1
    n_stretches = math.ceil(n / _MOST_ROWS)
    first_heads = np.arange(n_stretches + 1) * n // n_stretches
    return Pool(
        points=aligned_zeros((size + 2 * lanes, len(shape.lifted), lanes), np.float32),
        size=size,
        span=span,
        order=np.resize(cycle, len(cycle) + span).astype(np.float32),
        cycle=len(cycle),
        places=np.argsort(cycle.reshape(n_repeats, n)) + n * np.arange(n_repeats)[:, None],
        bounds=graph.indptr[first_heads].astype(np.int64),
    )


@inlined
def offset_of(shape: Shape, vertex: int) -> int:
    """Find a vertex among positions of shape (vertices, dimensions, lanes)."""
    return vertex * len(shape.dimensions) * len(shape.vectors) * LANES_PER_VECTOR


@inlined
def _row_offset(shape: Shape, row: int) -> int:
    lanes = len(shape.vectors) * LANES_PER_VECTOR
    return (lanes + row) * len(shape.lifted) * lanes


@inlined
def load_sample(shape: Shape, pool: Pool, row: int) -> LaneValue:
    """Read a row of the pool: another lifted vertex in each lane."""
    bundled = load(pool.points, _row_offset(shape, row), shape.lifted, shape.vectors)
    return deinterleave(bundled, shape.bundle)


@inlined
def prefetch_sample(shape: Shape, pool: Pool, row: int) -> None:
    prefetch(pool.points, _row_offset(shape, row), shape.lifted, shape.vectors)


@inlined
def _put(surface: Surface, shape: Shape, pool: Pool, positions: np.ndarray, vertex: int, place: int) -> None:
    """Skew the vertex at a place of the stretch into the pool, by way of the margin's first row."""
    lanes = len(shape.vectors) * LANES_PER_VECTOR
    bundle = len(shape.bundle)
    point = load(positions, offset_of(shape, vertex), shape.dimensions, shape.vectors)
    store(pool.points, 0, interleave(lift(surface, point), shape.bundle))
    for first in range(0, len(shape.lifted) * lanes, bundle * lanes):
        for lane in range(lanes):
            entry = first + lane * bundle
            copy_entries(pool.points, entry, _row_offset(shape, place - lane) + entry, shape.bundle)


@inlined
def fill_pool(surface: Surface, shape: Shape, pool: Pool, positions: np.ndarray, start: int) -> None:
    """Take in the stretch that begins at `order[start]`."""
    for place in range(pool.span):
        upcoming = int(pool.order[start + min(place + 4, pool.span - 1)])
        prefetch(positions, offset_of(shape, upcoming), shape.dimensions, shape.vectors)
        _put(surface, shape, pool, positions, int(pool.order[start + place]), place)


@inlined
def update_pool(
    surface: Surface, shape: Shape, pool: Pool, positions: np.ndarray, start: int, vertex: int
) -> None:
    """Bring a vertex that has moved up to date, wherever the pool has it."""
    for repeat in range(len(pool.places)):
        place = pool.places[repeat, vertex] - start
        place += pool.cycle * (place < 0)  # No branch, since the processor could not predict it.
        while place < pool.span:
            _put(surface, shape, pool, positions, vertex, place)
            place += pool.cycle
