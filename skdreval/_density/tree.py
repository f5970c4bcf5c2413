"""A k-d tree over weighted points, with the searches that density clustering needs.

HDBSCAN's spanning tree and the OPTICS ordering are both Prim's walk. Here it visits the points
in exactly the order of scikit-learn's quadratic loops, ties included, in near-linear time.

Points are known by *slot*: their place in the tree's leaves, which are padded to one size.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from skdreval._distances.points import PointSpace
from skdreval._distances.selection import kth_smallest
from skdreval._simd.jit import inlined, kernel
from skdreval._simd.lanes import constant, load, shortened, store

_LEAF = 32
_ONE, _FOUR = constant(1), constant(4)
_SLACK = 1 - 1e-9  # Keeps a box's bound below its points' rounded keys.


class Tree(NamedTuple):
    """Node i has children 2i + 1 and 2i + 2. The last half of the nodes are the leaves."""

    coordinates: np.ndarray  # (leaves, dimensions, _LEAF)
    weights: np.ndarray  # by slot; infinite for padding
    rows: np.ndarray  # by slot; -1 for padding
    slots: np.ndarray  # by row
    low: np.ndarray
    high: np.ndarray
    least_weight: np.ndarray
    sizes: np.ndarray


class Walk(NamedTuple):
    """Prim's walk: the rows in the order reached; and by row, from where and at which key."""

    order: np.ndarray
    source: np.ndarray
    reach: np.ndarray

    @classmethod
    def start(cls, n: int) -> "Walk":
        """Give a walk that stands at row 0, for a kernel to fill in."""
        return cls(np.zeros(n, np.intp), np.full(n, -1), np.full(n, np.inf))


def build_tree(space: PointSpace) -> Tree:
    points, weights = space.points(space.data)
    order = KDTree(points, leafsize=_LEAF // 2, compact_nodes=False).indices  # Halved at medians, again and again.
    counts = np.array([space.n])
    while counts.max() > _LEAF:
        counts = np.stack([counts // 2, counts - counts // 2], axis=1).ravel()
    filled = np.arange(_LEAF) < counts[:, None]
    rows = np.full(filled.shape, -1)
    rows[filled] = order
    slots = np.empty(space.n, np.intp)
    slots[order] = np.flatnonzero(filled)

    def by_node(reduce: np.ufunc, values: np.ndarray) -> np.ndarray:
        levels = [reduce.reduceat(values[order], np.cumsum(counts) - counts)]
        while len(levels[0]) > 1:
            levels.insert(0, reduce(levels[0][::2], levels[0][1::2]))
        return np.concatenate(levels)

    return Tree(
        np.ascontiguousarray(points[rows].transpose(0, 2, 1)),
        np.where(filled, weights[rows], np.inf).ravel(),
        rows.ravel(),
        slots,
        by_node(np.minimum, points),
        by_node(np.maximum, points),
        by_node(np.minimum, weights),
        by_node(np.add, np.ones(space.n, np.intp)),
    )


@inlined
def _workspace(tree: Tree) -> Any:
    size = len(tree.rows) + _LEAF
    return np.empty(size), np.empty(size, np.intp), np.empty(64, np.intp), np.empty(tree.low.shape[1])


@inlined
def _within(tree: Tree, weights: Any, sizes: Any, slot: int, radius: float, workspace: Any) -> tuple[int, float]:
    """Collect the keys and slots within `radius`. Give their count, and a bound on the other keys.

    Points with an infinite entry in `weights` and nodes with 0 in `sizes` are passed over.
    """
    keys, found, pending, point = workspace
    d, first_leaf = len(point), len(sizes) // 2
    for j in range(d):
        point[j] = tree.coordinates[slot // _LEAF, j, slot % _LEAF]
    weight, count, beyond, top = tree.weights[slot], 0, np.inf, 1
    pending[0] = 0
    while top:
        top -= 1
        node = pending[top]
        if sizes[node] == 0:
            continue
        bound = 0.0
        for j in range(d):
            gap = max(tree.low[node, j] - point[j], point[j] - tree.high[node, j], 0.0)
            bound += gap * gap
        bound *= weight * tree.least_weight[node] * _SLACK
        if bound > radius:
            beyond = min(beyond, bound)
        elif node < first_leaf:
            pending[top], pending[top + 1] = 2 * node + 1, 2 * node + 2
            top += 2
        else:
            leaf, start = node - first_leaf, count
            gaps = load(tree.coordinates, leaf * d * _LEAF, _ONE, _FOUR) - point[0]
            squares = gaps * gaps
            for j in range(1, d):
                gaps = load(tree.coordinates, (leaf * d + j) * _LEAF, _ONE, _FOUR) - point[j]
                squares = squares + gaps * gaps
            store(keys, start, shortened(squares * (load(weights, leaf * _LEAF, _ONE, _FOUR) * weight)))
            for i in range(tree.sizes[node]):
                key = keys[np.uint64(start + i)]
                keys[np.uint64(count)], found[np.uint64(count)] = key, leaf * _LEAF + i
                count += (key <= radius) & (key < np.inf)
                beyond = key if (key > radius) & (key < beyond) else beyond
    return count, beyond


@inlined
def _remove(weights: Any, sizes: Any, slot: int) -> None:
    weights[slot] = np.inf
    node = len(sizes) // 2 + slot // _LEAF
    while node >= 0:
        sizes[node] -= 1
        node = (node - 1) // 2


@kernel
def core_keys(tree: Tree, min_samples: int) -> np.ndarray:
    """Give each row's key to its `min_samples`-th nearest row, counting itself."""
    cores, workspace, spare = np.empty(len(tree.slots)), _workspace(tree), np.empty(len(tree.rows))
    radius = 0.0
    for slot in range(len(tree.rows)):
        if tree.rows[slot] < 0:
            continue
        while True:
            count, beyond = _within(tree, tree.weights, tree.sizes, slot, radius, workspace)
            if count >= min_samples:
                break
            radius = max(2 * radius, beyond)
        cores[tree.rows[slot]] = kth_smallest(workspace[0], count, min_samples - 1, spare)
        radius = 1.6 * cores[tree.rows[slot]]  # The next slot is close by, and about as crowded.
    return cores


def prim_walk(tree: Tree, cores: np.ndarray, floors: np.ndarray, limit: float) -> Walk:
    """Walk from row 0, where a step from a to b costs `max(key, cores[a], floors[b])`.

    Steps above `limit` do not exist; when none is left, the walk starts anew at the first row
    not yet reached.
    """
    walk = Walk.start(len(cores))
    _fill_walk(tree, cores, floors, limit, walk)  # Ctrl-C crashes a kernel that returns a tuple of arrays.
    return walk


@kernel
def _fill_walk(tree: Tree, cores: np.ndarray, floors: np.ndarray, limit: float, walk: Walk) -> None:
    """A reached row looks around only as far as it must.

    It waits in `scouts` with a bound on the steps that it has not seen, until the cheapest known step costs that.
    """
    order, source, reach = walk
    n = len(cores)
    workspace = _workspace(tree)
    keys, found = workspace[:2]
    weights = tree.weights.copy()
    sizes = tree.sizes.copy()
    fruitful = cores.copy()
    time = np.full(n, -1)
    steps = [(np.inf, n)]
    scouts = [(np.inf, n)]
    unreached = 0
    for step in range(n):
        while steps[0][1] < n and time[steps[0][1]] >= 0:
            heapq.heappop(steps)
        while scouts[0][0] <= min(steps[0][0], limit) and scouts[0][1] < n:
            bound, row = heapq.heappop(scouts)
            # Among other rows, look well ahead. Across a gap, that would find a whole cluster.
            radius = min(max(2 * fruitful[row], min(2 * bound, steps[0][0])), limit)
            count, beyond = _within(tree, weights, sizes, tree.slots[row], radius, workspace)
            if count:
                fruitful[row] = radius
            for i in range(count):
                other = tree.rows[found[i]]
                cost = max(keys[i], cores[row], floors[other])
                if cost < reach[other]:
                    reach[other], source[other] = cost, row
                    heapq.heappush(steps, (cost, other))
                    if cost == floors[other]:  # No step to it can be cheaper, so stop looking at it.
                        _remove(weights, sizes, found[i])
                elif cost == reach[other] and time[row] < time[source[other]]:
                    source[other] = row
            if beyond < np.inf:
                heapq.heappush(scouts, (beyond, row))
        while time[unreached] >= 0:
            unreached += 1
        row = heapq.heappop(steps)[1] if steps[0][1] < n else unreached
        order[step], time[row] = row, step
        if weights[tree.slots[row]] < np.inf:
            _remove(weights, sizes, tree.slots[row])
        if cores[row] <= limit:
            heapq.heappush(scouts, (cores[row], row))
    # Of equally cheap steps the earliest counts. Rows that left the tree early may not have met it.
    for slot, row in enumerate(tree.rows):
        if row >= 0 and source[row] >= 0 and reach[row] == floors[row]:
            count, _ = _within(tree, tree.weights, tree.sizes, slot, reach[row], workspace)
            earliest = time[source[row]]
            for i in range(count):
                other = tree.rows[found[i]]
                earliest = min(earliest, time[other] if cores[other] <= reach[row] else n)
            source[row] = order[earliest]


@kernel
def dbscan_labels(tree: Tree, is_core: np.ndarray, radius: float) -> np.ndarray:
    """Grow clusters from the core rows in row order. Labelled rows leave the tree, so each is found once."""
    labels, workspace = np.full(len(is_core), -1), _workspace(tree)
    weights, sizes = tree.weights.copy(), tree.sizes.copy()
    pending, label = np.empty(len(is_core) + 1, np.intp), 0
    for seed in range(len(is_core)):
        if labels[seed] >= 0 or not is_core[seed]:
            continue
        pending[0], top = seed, 1
        while top:
            top -= 1
            count, _ = _within(tree, weights, sizes, tree.slots[pending[top]], radius, workspace)
            for slot in workspace[1][:count]:
                labels[tree.rows[slot]], pending[top] = label, tree.rows[slot]
                top += is_core[tree.rows[slot]]
                _remove(weights, sizes, slot)
        label += 1
    return labels
