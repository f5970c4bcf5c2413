"""Prim's walk, which is both HDBSCAN's spanning tree and the OPTICS ordering.

It visits the rows in exactly the order of scikit-learn's quadratic loops, ties included. On the k-d tree it
takes near-linear time. In any other space it reads each row's keys once.
"""

import heapq
from typing import NamedTuple

import numpy as np

from skdreval._density.kdtree import KDTree, new_workspace, query_radius, remove_point
from skdreval._distances.space import Space, StoredSpace
from skdreval._simd.jit import inlined, kernel


class Walk(NamedTuple):
    order: np.ndarray  # The rows, as they were reached.
    predecessor: np.ndarray  # By row: from which row.
    reachability: np.ndarray  # By row: at which key.

    @classmethod
    def start(cls, shape: int | tuple[int, ...]) -> "Walk":
        """Give a walk that stands at row 0, for a kernel to fill in. A shape (walks, rows) holds several."""
        return cls(np.zeros(shape, np.intp), np.full(shape, -1), np.full(shape, np.inf))


def prim_walk(tree: KDTree, cores: np.ndarray, floors: np.ndarray, limit: float) -> Walk:
    """Walk from row 0, where a step from a to b costs `max(key, cores[a], floors[b])`.

    Steps above `limit` do not exist; when none is left, the walk starts anew at the first row
    not yet reached.
    """
    walk = Walk.start(len(cores))
    _walk_on_tree(tree, cores, floors, limit, walk)  # Ctrl-C crashes a kernel that returns a tuple of arrays.
    return walk


@kernel
def _walk_on_tree(tree: KDTree, cores: np.ndarray, floors: np.ndarray, limit: float, walk: Walk) -> None:
    """A reached row searches only as far as it must.

    It waits in `searches` with a bound on the steps that it has not seen, until the cheapest known step costs
    that. Both heaps hold (cost, row), above a sentinel whose row is `n`.
    """
    order, predecessor, reachability = walk
    n = len(cores)
    workspace = new_workspace(tree)
    keys, found, _, _ = workspace
    weights = tree.weights.copy()
    sizes = tree.sizes.copy()
    useful_radius = cores.copy()  # The last at which a row's search found something.
    reached_at = np.full(n, -1)
    steps = [(np.inf, n)]
    searches = [(np.inf, n)]
    first_unreached = 0
    for step in range(n):
        while steps[0][1] < n and reached_at[steps[0][1]] >= 0:
            heapq.heappop(steps)

        while searches[0][0] <= min(steps[0][0], limit) and searches[0][1] < n:
            bound, row = heapq.heappop(searches)
            # Among other rows, look well ahead. Across a gap, that would find a whole cluster.
            across_a_gap = min(2 * bound, steps[0][0])
            radius = min(max(2 * useful_radius[row], across_a_gap), limit)
            count, beyond = query_radius(tree, weights, sizes, tree.slots[row], radius, workspace)
            if count:
                useful_radius[row] = radius
            for i in range(count):
                other = tree.rows[found[i]]
                cost = max(keys[i], cores[row], floors[other])
                if cost < reachability[other]:
                    reachability[other] = cost
                    predecessor[other] = row
                    heapq.heappush(steps, (cost, other))
                    if cost == floors[other]:  # No step to it can be cheaper, so stop looking at it.
                        remove_point(weights, sizes, found[i])
                elif cost == reachability[other] and reached_at[row] < reached_at[predecessor[other]]:
                    predecessor[other] = row
            if beyond < np.inf:
                heapq.heappush(searches, (beyond, row))

        while reached_at[first_unreached] >= 0:
            first_unreached += 1
        row = first_unreached
        if steps[0][1] < n:
            row = heapq.heappop(steps)[1]
        order[step] = row
        reached_at[row] = step
        if weights[tree.slots[row]] < np.inf:
            remove_point(weights, sizes, tree.slots[row])
        if cores[row] <= limit:
            heapq.heappush(searches, (cores[row], row))
    _take_earliest_predecessors(tree, cores, floors, reached_at, walk)


@inlined
def _take_earliest_predecessors(
    tree: KDTree, cores: np.ndarray, floors: np.ndarray, reached_at: np.ndarray, walk: Walk
) -> None:
    """Of equally cheap steps the earliest counts. Rows that left the tree early may not have met it."""
    order, predecessor, reachability = walk
    n = len(cores)
    workspace = new_workspace(tree)
    found = workspace[1]
    for slot, row in enumerate(tree.rows):
        if row >= 0 and predecessor[row] >= 0 and reachability[row] == floors[row]:
            count, _ = query_radius(tree, tree.weights, tree.sizes, slot, reachability[row], workspace)
            earliest = reached_at[predecessor[row]]
            for i in range(count):
                other = tree.rows[found[i]]
                step = reached_at[other] if cores[other] <= reachability[row] else n
                earliest = min(earliest, step)
            predecessor[row] = order[earliest]


def walks_on_keys(space: Space, cores: np.ndarray) -> list[Walk]:
    """Walk once for each row of `cores`, where a step from a to b costs `max(key, cores[a], cores[b])`.

    Unless the keys are stored, the walks go in step, so that each step asks for one block of them.
    """
    walks = Walk.start(cores.shape)
    is_reached = np.zeros(cores.shape, bool)
    costs = np.empty(space.n)
    state = (cores, *walks, is_reached, costs, costs.view(np.int64))
    if isinstance(space, StoredSpace):
        _take_steps(space.matrix, True, 0, space.n - 1, state)
    else:
        for step in range(space.n - 1):
            _take_steps(space.keys(walks.order[:, step]), False, step, step + 1, state)
    return [Walk(*arrays) for arrays in zip(*walks, strict=True)]


@kernel
def _take_steps(keys: np.ndarray, of_all_rows: bool, first: int, stop: int, state: tuple[np.ndarray, ...]) -> None:
    """`keys` are those of all rows, or for a single step those of the row at which each walk stands."""
    all_cores, orders, predecessors, reachabilities, all_reached, costs, cost_bits = state
    for walk in range(len(orders)):
        cores = all_cores[walk]
        predecessor = predecessors[walk]
        reachability = reachabilities[walk]
        is_reached = all_reached[walk]
        for step in range(first, stop):
            row = orders[walk, step]
            is_reached[row] = True
            core = cores[row]
            row_keys = keys[row if of_all_rows else walk]
            for other in range(len(costs)):  # Without a branch, so that it vectorises.
                cost = max(row_keys[other], core, cores[other])
                is_cheaper = (cost < reachability[other]) & ~is_reached[other]
                predecessor[other] = row if is_cheaper else predecessor[other]
                reachability[other] = cost if is_cheaper else reachability[other]
                costs[other] = np.inf if is_reached[other] else reachability[other]
            orders[walk, step + 1] = _first_minimum(cost_bits)


@inlined
def _first_minimum(bits: np.ndarray) -> int:
    """The bits of costs are in the costs' order, as none is negative, and on them the loop vectorises."""
    least = bits[0]
    for i in range(len(bits)):
        least = min(least, bits[i])
    i = 0
    while bits[i] != least:
        i += 1
    return i
