"""A k-d tree over weighted points, with the search by radius that density clustering needs.

Points are known by *slot*: their place in the tree's leaves, which are padded to one size.
"""

from typing import NamedTuple

import numpy as np
from scipy import spatial

from skdreval._distances.dense import PointSpace
from skdreval._distances.smallest import kth_smallest
from skdreval._simd.jit import inlined, kernel
from skdreval._simd.lanes import constant, load, shortened, store

# The keys and the slots that a search has found, its stack of nodes, and its centre.
_Workspace = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

_LEAF_SIZE = 32
_ONE = constant(1)
_LEAF_VECTORS = constant(4)
_MOST_LEVELS = 64
_SLACK = 1 - 1e-9  # Keeps a box's bound below its points' rounded keys.


class KDTree(NamedTuple):
    """Node i has children 2i + 1 and 2i + 2. The last half of the nodes are the leaves."""

    coordinates: np.ndarray  # (leaves, dimensions, _LEAF_SIZE)
    weights: np.ndarray  # By slot; infinite for padding.
    rows: np.ndarray  # By slot; -1 for padding.
    slots: np.ndarray  # By row.
    low: np.ndarray  # By node, as all that follow: the corners of its box.
    high: np.ndarray
    least_weight: np.ndarray
    sizes: np.ndarray


def build_tree(space: PointSpace) -> KDTree:
    points, weights = space.points(space.data)
    # SciPy's tree halves the rows at medians, again and again. Only their order is taken from it.
    order = spatial.KDTree(points, leafsize=_LEAF_SIZE // 2, compact_nodes=False).indices
    leaf_sizes = np.array([space.n])
    while leaf_sizes.max() > _LEAF_SIZE:
        halves = leaf_sizes // 2
        leaf_sizes = np.stack([halves, leaf_sizes - halves], axis=1).ravel()
    leaf_starts = np.cumsum(leaf_sizes) - leaf_sizes
    is_filled = np.arange(_LEAF_SIZE) < leaf_sizes[:, None]
    rows = np.full(is_filled.shape, -1)
    rows[is_filled] = order
    slots = np.empty(space.n, np.intp)
    slots[order] = np.flatnonzero(is_filled)

    def by_node(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        levels = [combine.reduceat(values[order], leaf_starts)]
        while len(levels[0]) > 1:
            levels.insert(0, combine(levels[0][::2], levels[0][1::2]))
        return np.concatenate(levels)

    return KDTree(
        coordinates=np.ascontiguousarray(points[rows].transpose(0, 2, 1)),
        weights=np.where(is_filled, weights[rows], np.inf).ravel(),
        rows=rows.ravel(),
        slots=slots,
        low=by_node(np.minimum, points),
        high=by_node(np.maximum, points),
        least_weight=by_node(np.minimum, weights),
        sizes=by_node(np.add, np.ones(space.n, np.intp)),
    )


@inlined
def new_workspace(tree: KDTree) -> _Workspace:
    """Give the arrays that `query_radius` works in."""
    size = len(tree.rows) + _LEAF_SIZE
    keys = np.empty(size)
    found = np.empty(size, np.intp)
    pending = np.empty(_MOST_LEVELS, np.intp)
    centre = np.empty(tree.low.shape[1])
    return keys, found, pending, centre


@inlined
def query_radius(
    tree: KDTree, weights: np.ndarray, sizes: np.ndarray, slot: int, radius: float, workspace: _Workspace
) -> tuple[int, float]:
    """Collect the keys and slots within `radius` of `slot`. Give their count, and a bound on the other keys.

    `weights` and `sizes` are the tree's, or copies of them from which `remove_point` has taken points.
    """
    keys, found, pending, centre = workspace
    d = len(centre)
    first_leaf = len(sizes) // 2
    for j in range(d):
        centre[j] = tree.coordinates[slot // _LEAF_SIZE, j, slot % _LEAF_SIZE]
    weight = tree.weights[slot]
    count = 0
    beyond = np.inf
    pending[0] = 0
    n_pending = 1
    while n_pending:
        n_pending -= 1
        node = pending[n_pending]
        if sizes[node] == 0:
            continue
        bound = 0.0
        for j in range(d):
            gap = max(tree.low[node, j] - centre[j], centre[j] - tree.high[node, j], 0.0)
            bound += gap * gap
        bound *= weight * tree.least_weight[node] * _SLACK
        if bound > radius:
            beyond = min(beyond, bound)
        elif node < first_leaf:
            pending[n_pending] = 2 * node + 1
            pending[n_pending + 1] = 2 * node + 2
            n_pending += 2
        else:
            leaf = node - first_leaf
            start = count
            gaps = load(tree.coordinates, leaf * d * _LEAF_SIZE, _ONE, _LEAF_VECTORS) - centre[0]
            squares = gaps * gaps
            for j in range(1, d):
                gaps = load(tree.coordinates, (leaf * d + j) * _LEAF_SIZE, _ONE, _LEAF_VECTORS) - centre[j]
                squares = squares + gaps * gaps
            pair_weights = load(weights, leaf * _LEAF_SIZE, _ONE, _LEAF_VECTORS) * weight
            store(keys, start, shortened(squares * pair_weights))
            for i in range(tree.sizes[node]):  # Without a branch: write every point, and count the near ones.
                key = keys[np.uint64(start + i)]
                keys[np.uint64(count)] = key
                found[np.uint64(count)] = leaf * _LEAF_SIZE + i
                count += (key <= radius) & (key < np.inf)
                beyond = key if (key > radius) & (key < beyond) else beyond
    return count, beyond


@inlined
def remove_point(weights: np.ndarray, sizes: np.ndarray, slot: int) -> None:
    """Hide a point from the searches that are given these copies of the tree's arrays."""
    weights[slot] = np.inf
    node = len(sizes) // 2 + slot // _LEAF_SIZE
    while node >= 0:
        sizes[node] -= 1
        node = (node - 1) // 2


@kernel
def core_keys(tree: KDTree, min_samples: int) -> np.ndarray:
    """Give each row's key to its `min_samples`-th nearest row, counting itself."""
    cores = np.empty(len(tree.slots))
    workspace = new_workspace(tree)
    keys = workspace[0]
    spare = np.empty(len(tree.rows))
    radius = 0.0
    for slot in range(len(tree.rows)):
        row = tree.rows[slot]
        if row < 0:
            continue
        while True:
            count, beyond = query_radius(tree, tree.weights, tree.sizes, slot, radius, workspace)
            if count >= min_samples:
                break
            radius = max(2 * radius, beyond)
        cores[row] = kth_smallest(keys, count, min_samples - 1, spare)
        radius = 1.6 * cores[row]  # The next slot is close by, and about as crowded.
    return cores
