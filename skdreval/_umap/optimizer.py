"""UMAP's stochastic gradient descent, with one run in each vector lane.

All runs of a graph visit the same edges in the same epochs, so one loop moves them all. They
differ in their starts and in their negative samples, which come from the pool.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdreval._geometry import Geometry
from skdreval._geometry.base import Surface
from skdreval._geometry.gradients import lift, measure
from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._simd.approximations import at_least, power_offset, times_power
from skdreval._simd.jit import inlined, kernel
from skdreval._simd.lanes import LaneValue, aligned_zeros, constant, load, prefetch, store, where_equal, where_less
from skdreval._umap.pool import (
    LANES_PER_VECTOR,
    Pool,
    Shape,
    fill_pool,
    load_sample,
    make_pool,
    make_shape,
    offset_of,
    prefetch_sample,
    update_pool,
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
    tails = graph.indices.astype(np.int32)
    return Schedule(heads, tails, period, next_pull=period.copy(), next_push=period / NEGATIVE_SAMPLE_RATE)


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
    cooling: float = 1,
) -> np.ndarray:
    """Run UMAP from `starts` (runs, rows, dimensions), each run with its `(a, b)` in `curves`.

    umap-learn's learning rates are raised to the power `cooling`.
    """
    n_runs, n, dimensions = starts.shape
    vectors = math.ceil(n_runs / LANES_PER_VECTOR)
    run_of_lane = np.arange(vectors * LANES_PER_VECTOR) % n_runs
    positions = aligned_zeros((n, dimensions, len(run_of_lane)), np.float32)
    positions[:] = starts.transpose(1, 2, 0)[:, :, run_of_lane]
    a, b = curves[run_of_lane].T
    curve = np.array([b, power_offset(a, b)], np.float32)

    shape = make_shape(dimensions, geometry.lifted_dimensions(dimensions), vectors)
    schedule = make_schedule(graph)
    pool = make_pool(graph, shape, rng)
    random_state = rng.integers(2**63, size=1, dtype=np.uint64)
    all_steps = step_sizes(n_epochs) ** cooling
    epochs_per_call = max(1, _EDGES_PER_CALL // graph.nnz)
    for first_epoch in range(0, n_epochs, epochs_per_call):
        stop_if_abandoned()
        steps = all_steps[first_epoch : first_epoch + epochs_per_call]
        _run_epochs(geometry.surface, shape, positions, curve, schedule, pool, random_state, first_epoch, steps)
    return np.ascontiguousarray(positions[:, :, :n_runs].transpose(2, 0, 1))


@inlined
def _advance(state: np.uint64) -> np.uint64:
    """Take one step of Knuth's 64-bit congruential generator."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@inlined
def _integer_below(state: np.uint64, bound: int) -> np.int64:
    """Scale the top half of the generator's state to [0, bound)."""
    top_half = state >> np.uint64(32)
    return np.int64((top_half * np.uint64(bound)) >> np.uint64(32))


@inlined
def _clip(x: LaneValue, limit: float) -> LaneValue:
    return at_least(where_less(x, limit, x, limit), -limit)


@inlined
def _collect_due(schedule: Schedule, first: int, last: int, epoch: int, due: np.ndarray) -> int:
    """Write the edges that are due into `due`, and count them."""
    count = 0
    for edge in range(np.uint64(first), np.uint64(last)):
        due[np.uint64(count)] = edge
        count += schedule.next_pull[edge] <= epoch  # No branch, since the processor could not predict it.
    return count


@inlined
def _reschedule(schedule: Schedule, edge: int, epoch: int) -> int:
    """Note that an edge is visited now, and give the number of negative samples that it is owed."""
    period = schedule.period[edge]
    push_period = period / NEGATIVE_SAMPLE_RATE
    n_pushes = int((epoch - schedule.next_push[edge]) / push_period)
    schedule.next_pull[edge] += period
    schedule.next_push[edge] += n_pushes * push_period
    return n_pushes


@kernel
def _run_epochs(
    surface: Surface,
    shape: Shape,
    positions: np.ndarray,
    curve: np.ndarray,
    schedule: Schedule,
    pool: Pool,
    random_state: np.ndarray,
    first_epoch: int,
    steps: np.ndarray,
) -> None:
    dimensions = shape.dimensions
    vectors = shape.vectors
    b = load(curve, 0, _ONE, vectors)
    offset = load(curve, curve.shape[1], _ONE, vectors)
    due = np.empty(len(schedule.heads) + 1, np.int64)
    state = random_state[0]
    for epoch in range(first_epoch, first_epoch + len(steps)):
        step = steps[epoch - first_epoch]
        gain = b * (2 * step)
        limit = _LARGEST_GRADIENT * step
        for stretch in range(len(pool.bounds) - 1):
            state = _advance(state)
            start = _integer_below(state, pool.cycle)
            fill_pool(surface, shape, pool, positions, start)
            n_due = _collect_due(schedule, pool.bounds[stretch], pool.bounds[stretch + 1], epoch, due)
            for turn in range(n_due):
                upcoming = schedule.tails[due[min(turn + 2, n_due - 1)]]
                prefetch(positions, offset_of(shape, upcoming), dimensions, vectors)
                edge = due[turn]
                head = schedule.heads[edge]
                tail = schedule.tails[edge]
                n_pushes = _reschedule(schedule, edge, epoch)

                # Pull the two ends together.
                x = load(positions, offset_of(shape, head), dimensions, vectors)
                y = load(positions, offset_of(shape, tail), dimensions, vectors)
                squared_distance, slope_x = measure(surface, x, lift(surface, y))
                slope_y = measure(surface, y, lift(surface, x))[1]
                power = times_power(1.0, squared_distance, b, offset)
                pull = gain * power / (squared_distance * power + squared_distance)
                store(positions, offset_of(shape, tail), y - _clip(pull * slope_y, limit))
                x = x - _clip(pull * slope_x, limit)
                update_pool(surface, shape, pool, positions, start, tail)

                # Push the head from its negative samples.
                for _ in range(n_pushes):
                    state = _advance(state)
                    row = _integer_below(state, pool.size)
                    row_after_next = _integer_below(_advance(_advance(state)), pool.size)
                    prefetch_sample(shape, pool, row_after_next)
                    squared_distance, slope_x = measure(surface, x, load_sample(shape, pool, row))
                    softened = squared_distance + surface.softening
                    # A vertex is no negative sample of itself.
                    sampled_vertices = load(pool.order, start + row, _ONE, vectors)
                    strength = where_equal(sampled_vertices, head, 0.0, gain)
                    push = strength / (times_power(softened, squared_distance, b, offset) + softened)
                    x = x + _clip(push * slope_x, limit)
                store(positions, offset_of(shape, head), x)
                # Only the head looks at the pool until its edges are done, and it passes over itself.
                if turn + 1 == n_due or schedule.heads[due[turn + 1]] != head:
                    update_pool(surface, shape, pool, positions, start, head)
    random_state[0] = state
