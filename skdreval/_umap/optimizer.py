"""UMAP's stochastic gradient descent, with one run in each vector lane.

All runs of a graph visit the same edges in the same epochs, so one pass moves them all. They
differ in their starts and in their negative samples, which come from the pool.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdreval._geometry import Geometry
from skdreval._geometry.gradients import lift, measure
from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._simd.approximations import at_least, power_offset, times_power
from skdreval._simd.jit import inlined, kernel
from skdreval._simd.lanes import aligned_zeros, constant, load, prefetch, store, where_equal, where_less
from skdreval._umap.pool import (
    LANES_PER_VECTOR,
    Pool,
    expect,
    fill,
    make_pool,
    make_shape,
    offset_of,
    renew,
    sample,
)

NEGATIVE_SAMPLE_RATE = 5
_LARGEST_GRADIENT = 4.0
_EDGES_PER_CALL = 2_000_000  # Python sees Ctrl-C only between calls.
_ONE = constant(1)


class Schedule(NamedTuple):
    """The edges in row order, and when each is next due. Counted in epochs, as in umap-learn."""

    heads: np.ndarray
    tails: np.ndarray
    period: np.ndarray
    next_pull: np.ndarray
    next_push: np.ndarray


def make_schedule(graph: sparse.csr_array) -> Schedule:
    heads = np.repeat(np.arange(graph.shape[0], dtype=np.int32), np.diff(graph.indptr))
    period = float(graph.data.max()) / graph.data.astype(np.float64)
    return Schedule(heads, graph.indices.astype(np.int32), period, period.copy(), period / NEGATIVE_SAMPLE_RATE)


def step_sizes(n_epochs: int) -> np.ndarray:
    """Fall from 1 towards 0, one epoch late, as umap-learn's learning rate does."""
    return 1 - np.maximum(np.arange(n_epochs) - 1, 0) / n_epochs


def optimize(
    graph: sparse.csr_array,
    starts: np.ndarray,
    curves: np.ndarray,
    geometry: Geometry,
    n_epochs: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Run UMAP from `starts` (runs, rows, dimensions), each run with its `(a, b)` in `curves`."""
    n_runs, n, dimensions = starts.shape
    vectors = -(-n_runs // LANES_PER_VECTOR)
    run_of_lane = np.arange(vectors * LANES_PER_VECTOR) % n_runs
    positions = aligned_zeros((n, dimensions, len(run_of_lane)), np.float32)
    positions[:] = starts.transpose(1, 2, 0)[:, :, run_of_lane]
    a, b = curves[run_of_lane].T
    curve = np.array([b, power_offset(a, b)], np.float32)

    shape = make_shape(dimensions, geometry.lifted_dimensions(dimensions), vectors)
    schedule, pool = make_schedule(graph), make_pool(graph, shape, rng)
    random_state = rng.integers(2**63, size=1, dtype=np.uint64)
    steps = step_sizes(n_epochs)
    stride = max(1, _EDGES_PER_CALL // graph.nnz)
    for first in range(0, n_epochs, stride):
        stop_if_abandoned()
        some = steps[first : first + stride]
        _run_epochs(geometry.surface, shape, positions, curve, schedule, pool, random_state, first, some)
    return np.ascontiguousarray(positions[:, :, :n_runs].transpose(2, 0, 1))


@inlined
def _draw(state: Any, bound: int) -> tuple[Any, Any]:
    """Advance Knuth's 64-bit congruential generator, and scale its top half to [0, bound)."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64(((state >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@inlined
def _clip(x: Any, limit: float) -> Any:
    return at_least(where_less(x, limit, x, limit), -limit)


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
    pool: Pool,
    random_state: np.ndarray,
    first_epoch: int,
    steps: np.ndarray,
) -> None:
    dimensions, vectors = shape.dimensions, shape.vectors
    b, offset = load(curve, 0, _ONE, vectors), load(curve, curve.shape[1], _ONE, vectors)
    due = np.empty(len(schedule.heads) + 1, np.int64)
    state = random_state[0]
    for epoch in range(first_epoch, first_epoch + len(steps)):
        step = steps[epoch - first_epoch]
        gain, limit = b * (2 * step), _LARGEST_GRADIENT * step
        for stretch in range(len(pool.bounds) - 1):
            state, start = _draw(state, pool.cycle)
            fill(surface, shape, pool, positions, start)
            count = _collect_due(schedule, pool.bounds[stretch], pool.bounds[stretch + 1], epoch, due)
            for position in range(count):
                ahead = schedule.tails[due[min(position + 2, count - 1)]]
                prefetch(positions, offset_of(shape, ahead), dimensions, vectors)
                edge = due[position]
                head, tail, period = schedule.heads[edge], schedule.tails[edge], schedule.period[edge]
                n_pushes = int((epoch - schedule.next_push[edge]) / (period / NEGATIVE_SAMPLE_RATE))
                schedule.next_pull[edge] += period
                schedule.next_push[edge] += n_pushes * (period / NEGATIVE_SAMPLE_RATE)

                x = load(positions, offset_of(shape, head), dimensions, vectors)
                y = load(positions, offset_of(shape, tail), dimensions, vectors)
                distance2, slope_x = measure(surface, x, lift(surface, y))
                slope_y = measure(surface, y, lift(surface, x))[1]
                power = times_power(1.0, distance2, b, offset)
                pull = gain * power / (distance2 * power + distance2)
                store(positions, offset_of(shape, tail), y - _clip(pull * slope_y, limit))
                x = x - _clip(pull * slope_x, limit)
                renew(surface, shape, pool, positions, start, tail)

                for _ in range(n_pushes):
                    state, k = _draw(state, pool.size)
                    expect(shape, pool, _draw(_draw(state, 1)[0], pool.size)[1])  # The draw after next.
                    distance2, slope_x = measure(surface, x, sample(shape, pool, k))
                    softened = distance2 + surface.softening
                    # A vertex is no negative sample of itself.
                    strength = where_equal(load(pool.order, start + k, _ONE, vectors), head, 0.0, gain)
                    push = strength / (times_power(softened, distance2, b, offset) + softened)
                    x = x + _clip(push * slope_x, limit)
                store(positions, offset_of(shape, head), x)
                # Only the head looks at the pool until its edges are done, and it passes over itself.
                if position + 1 == count or schedule.heads[due[position + 1]] != head:
                    renew(surface, shape, pool, positions, start, head)
    random_state[0] = state
