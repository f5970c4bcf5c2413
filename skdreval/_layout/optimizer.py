"""UMAP's stochastic gradient descent, with one run in each vector lane.

All runs of a graph visit the same edges in the same epochs, so one pass moves them all. They
differ in their negative samples. To give each lane its own without a gather, the samples come
from a *pool*: a copy of the positions of a random stretch of vertices, skewed so that pool row
k holds vertex `order[k + lane]` in each lane. The pool fits the processor's cache whatever the
size of the data. Every move is written through to it. That is costly, but with
samples even a fraction of an epoch old, large clusters drift elsewhere than umap-learn's do.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdreval._base.jit import inlined, kernel
from skdreval._base.jobs import stop_if_abandoned
from skdreval._base.lanes import absolute, aligned_zeros, constant, load, prefetch, store, where_less
from skdreval._layout.approximations import at_least, exp2, log2
from skdreval._layout.gradients import SURFACES, lift, measure

LANES_PER_VECTOR = 16
NEGATIVE_SAMPLE_RATE = 5
_LARGEST_POOL = 1200
_SHORTEST_ORDER = 128  # Tiny data repeat in the order, so that no two lanes draw alike.
_EDGES_PER_CALL = 2_000_000  # Python sees Ctrl-C only between calls.
_ONE = constant(1)


class Schedule(NamedTuple):
    """The edges in row order, and when each is next due. Counted in epochs, as in umap-learn."""

    heads: np.ndarray
    tails: np.ndarray
    period: np.ndarray
    next_pull: np.ndarray
    next_push: np.ndarray


class Sampler(NamedTuple):
    """The source of negative samples."""

    order: np.ndarray  # Shuffled vertices, as floats; the start is repeated at the end.
    cycle: int  # The length of `order` without that repeat.
    pool_size: int
    stretches: np.ndarray  # The edges between two entries share a pool.
    state: np.ndarray
    places: np.ndarray  # (repeats, vertices): where each stands in `order`.


def make_schedule(graph: sparse.csr_array) -> Schedule:
    heads = np.repeat(np.arange(graph.shape[0], dtype=np.int32), np.diff(graph.indptr))
    period = float(graph.data.max()) / graph.data.astype(np.float64)
    return Schedule(heads, graph.indices.astype(np.int32), period, period.copy(), period / NEGATIVE_SAMPLE_RATE)


def make_sampler(graph: sparse.csr_array, lanes: int, rng: np.random.Generator) -> Sampler:
    n = graph.shape[0]
    cycle = np.concatenate([rng.permutation(n) for _ in range(-(-_SHORTEST_ORDER // n))])
    n_pools, pool_size = -(-n // _LARGEST_POOL), min(len(cycle), _LARGEST_POOL)
    order = np.resize(cycle, len(cycle) + pool_size + lanes).astype(np.float32)
    stretches = graph.indptr[np.arange(n_pools + 1) * n // n_pools].astype(np.int64)
    places = np.argsort(cycle.reshape(-1, n)) + np.arange(0, len(cycle), n)[:, None]
    return Sampler(order, len(cycle), pool_size, stretches, rng.integers(2**63, size=1, dtype=np.uint64), places)


def optimize(
    graph: sparse.csr_array,
    starts: np.ndarray,
    curves: np.ndarray,
    geometry: str,
    n_epochs: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Run UMAP from `starts` (runs, rows, dimensions), each run with its `(a, b)` in `curves`."""
    n_runs, n, dimensions = starts.shape
    vectors = -(-n_runs // LANES_PER_VECTOR)
    lanes = vectors * LANES_PER_VECTOR
    run_of_lane = np.arange(lanes) % n_runs
    positions = aligned_zeros((n, dimensions, lanes), np.float32)
    positions[:] = starts.transpose(1, 2, 0)[:, :, run_of_lane]
    a, b = curves[run_of_lane].T
    curve = np.array([np.log2(a), b], np.float32)

    schedule, sampler = make_schedule(graph), make_sampler(graph, lanes, rng)
    lifted = 3 if geometry == "haversine" else dimensions
    pool = aligned_zeros((sampler.pool_size + 2 * lanes, lifted, lanes), np.float32)
    shape = constant(dimensions), constant(lifted), constant(vectors)
    steps = 1 - np.maximum(np.arange(n_epochs) - 1, 0) / n_epochs
    stride = max(1, _EDGES_PER_CALL // graph.nnz)
    for first in range(0, n_epochs, stride):
        stop_if_abandoned()
        some = steps[first : first + stride]
        _run_epochs(SURFACES[geometry], shape, positions, curve, schedule, sampler, pool, first, some)
    return np.ascontiguousarray(positions[:, :, :n_runs].transpose(2, 0, 1))


@inlined
def _draw(state: Any, bound: int) -> tuple[Any, Any]:
    """Advance Knuth's 64-bit congruential generator, and scale its top half to [0, bound)."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64(((state >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@inlined
def _clip(x: Any) -> Any:
    return at_least(where_less(x, 4.0, x, 4.0), -4.0)


@inlined
def _put(surface: Any, shape: Any, positions: Any, vertex: int, k: int, pool: Any) -> None:
    """Skew a vertex, the k-th of the stretch, into the pool, whose first and last `lanes` rows are margins."""
    dimensions, lifted, vectors = shape
    lanes = len(vectors) * LANES_PER_VECTOR
    size, entries = len(lifted) * lanes, pool.reshape(-1)
    store(pool, 0, lift(surface, load(positions, vertex * len(dimensions) * lanes, dimensions, vectors)))
    for lane in range(lanes):
        for row in range(len(lifted)):
            entry = row * lanes + lane
            entries[np.uint64((lanes + k - lane) * size + entry)] = entries[np.uint64(entry)]


@inlined
def _renew(surface: Any, shape: Any, positions: Any, vertex: int, sampler: Any, start: int, pool: Any) -> None:
    """Bring a vertex that has moved up to date, wherever the pool has it."""
    end = sampler.pool_size + len(shape[2]) * LANES_PER_VECTOR - 1
    for repeat in range(len(sampler.places)):
        k = sampler.places[repeat, vertex] - start
        k += sampler.cycle * (k < 0)
        while k < end:
            _put(surface, shape, positions, vertex, k, pool)
            k += sampler.cycle


@inlined
def _collect_due(schedule: Any, first: int, last: int, epoch: int, due: Any) -> int:
    count = 0
    for edge in range(np.uint64(first), np.uint64(last)):
        due[np.uint64(count)] = edge
        count += schedule.next_pull[edge] <= epoch
    return count


@kernel
def _run_epochs(
    surface: Any,
    shape: Any,
    positions: np.ndarray,
    curve: np.ndarray,
    schedule: Schedule,
    sampler: Sampler,
    pool: np.ndarray,
    first_epoch: int,
    steps: np.ndarray,
) -> None:
    dimensions, lifted, vectors = shape
    lanes = len(vectors) * LANES_PER_VECTOR
    width, size = len(dimensions) * lanes, len(lifted) * lanes
    log_a, b = load(curve, 0, _ONE, vectors), load(curve, lanes, _ONE, vectors)
    two_b = b + b
    due = np.empty(len(schedule.heads) + 1, np.int64)
    state = sampler.state[0]
    for epoch in range(first_epoch, first_epoch + len(steps)):
        step = steps[epoch - first_epoch]
        for stretch in range(len(sampler.stretches) - 1):
            state, start = _draw(state, sampler.cycle)
            vertices = sampler.order[start : start + sampler.pool_size + lanes - 1]
            for k in range(len(vertices)):
                prefetch(positions, int(vertices[min(k + 4, len(vertices) - 1)]) * width, dimensions, vectors)
                _put(surface, shape, positions, int(vertices[k]), k, pool)
            count = _collect_due(schedule, sampler.stretches[stretch], sampler.stretches[stretch + 1], epoch, due)
            for position in range(count):
                prefetch(positions, schedule.tails[due[min(position + 2, count - 1)]] * width, dimensions, vectors)
                edge = due[position]
                head, tail, period = schedule.heads[edge], schedule.tails[edge], schedule.period[edge]
                n_pushes = int((epoch - schedule.next_push[edge]) / (period / NEGATIVE_SAMPLE_RATE))
                schedule.next_pull[edge] += period
                schedule.next_push[edge] += n_pushes * (period / NEGATIVE_SAMPLE_RATE)

                x = load(positions, head * width, dimensions, vectors)
                y = load(positions, tail * width, dimensions, vectors)
                distance2, slope_x = measure(surface, x, lift(surface, y))
                slope_y = measure(surface, y, lift(surface, x))[1]
                power = exp2(b * log2(distance2) + log_a)
                pull = two_b * power / (distance2 * power + distance2)
                store(positions, tail * width, y - step * _clip(pull * slope_y))
                x = x - step * _clip(pull * slope_x)
                _renew(surface, shape, positions, tail, sampler, start, pool)

                for _ in range(n_pushes):
                    state, k = _draw(state, sampler.pool_size)
                    distance2, slope_x = measure(surface, x, load(pool, (lanes + k) * size, lifted, vectors))
                    power = exp2(b * log2(distance2) + log_a)
                    softened = distance2 + surface.softening
                    # A vertex is no negative sample of itself.
                    strength = where_less(absolute(load(vertices, k, _ONE, vectors) - head), 0.5, 0.0, two_b)
                    x = x + step * _clip(strength / (softened * power + softened) * slope_x)
                store(positions, head * width, x)
                # Only the head looks at the pool until its edges are done, and it passes over itself.
                if position + 1 == count or schedule.heads[due[position + 1]] != head:
                    _renew(surface, shape, positions, head, sampler, start, pool)
    sampler.state[0] = state
