"""HDBSCAN with scikit-learn's labels, in any space. `min_samples` counts the row itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skdreval._density.selection import Selection, select_clusters
from skdreval._density.tree import Tree, Walk, build_tree, core_keys, prim_walk
from skdreval._distances.points import PointSpace
from skdreval._distances.space import PrecomputedSpace, Space, StoredSpace
from skdreval._runtime.blocks import working_bytes
from skdreval._runtime.threads import map_threads
from skdreval._simd.jit import inlined, kernel

_MOST_TREE_COLUMNS = 10  # Beyond this a k-d tree prunes too little in ordinary data.
# With fewer rows the sizes are faster sharing one matrix of keys. Beyond a few sizes, sharing gains no more.
_FEWEST_TREE_ROWS_PER_SIZE, _MOST_SHARING_SIZES = 128, 8


def hdbscan_at_sizes(space: Space, sizes: Sequence[int]) -> list[np.ndarray]:
    """Cluster once for each size, which serves as `min_cluster_size` and as `min_samples`."""
    long = space.n >= _FEWEST_TREE_ROWS_PER_SIZE * min(len(sizes), _MOST_SHARING_SIZES)
    if long and isinstance(space, PointSpace) and space.data.shape[1] <= _MOST_TREE_COLUMNS:
        tree = build_tree(space)
        return map_threads(lambda size: labels_from_walk(density_walk(tree, size), space, Selection(size)), sizes)
    walks = _walks_without_tree(space, sizes)
    return [labels_from_walk(walk, space, Selection(size)) for walk, size in zip(walks, sizes, strict=True)]


def density_walk(tree: Tree, min_samples: int) -> Walk:
    """Give the spanning tree under mutual reachability."""
    cores = core_keys(tree, min(min_samples, len(tree.slots)))
    return prim_walk(tree, cores, cores, np.inf)


def matrix_walk(distances: np.ndarray, min_samples: int, alpha: float) -> Walk:
    """As `density_walk`, on a matrix that it overwrites. `alpha` divides all but the core distances."""
    n = len(distances)
    rank = min(min_samples, n) - 1
    cores = np.array([np.partition(row, rank)[rank] for row in distances])
    distances /= alpha
    walk = Walk.start(n)
    costs = np.empty(n)
    one_walk = (part[None] for part in (cores, *walk, np.zeros(n, bool)))
    _take_steps(distances, True, 0, n - 1, (*one_walk, costs, costs.view(np.int64)))
    return walk


def labels_from_walk(walk: Walk, space: Space, selection: Selection) -> np.ndarray:
    rows = walk.order[1:]
    # Many steps cost the same. Sorting as scikit-learn does settles those ties as it does.
    rows = rows[np.argsort(walk.reach[rows])]
    distances = space.to_distances(walk.reach[rows])
    return select_clusters(walk.source[rows], rows, distances, selection)


def _walks_without_tree(space: Space, sizes: Sequence[int]) -> list[Walk]:
    """Where the keys cannot be kept, take all the walks in step, so that each step asks for one block of them."""
    if not isinstance(space, PrecomputedSpace) and 8 * space.n**2 <= working_bytes():
        space = StoredSpace(space, space.key_matrix())
    ranks = np.array(sizes) - 1

    def find_cores(rows: np.ndarray) -> np.ndarray:
        keys = space.keys(rows)
        keys.partition(ranks.max(), axis=1)
        return np.sort(keys[:, : ranks.max() + 1], axis=1)[:, ranks]

    cores = np.ascontiguousarray(np.vstack(map_threads(find_cores, space.blocks())).T)
    order, source, reach = (
        np.zeros(cores.shape, np.intp),
        np.full(cores.shape, -1),
        np.full(cores.shape, np.inf),
    )
    costs = np.empty(space.n)
    state = cores, order, source, reach, np.zeros(cores.shape, bool), costs, costs.view(np.int64)
    if isinstance(space, StoredSpace):
        _take_steps(space.matrix, True, 0, space.n - 1, state)
    else:
        for step in range(space.n - 1):
            _take_steps(space.keys(order[:, step]), False, step, step + 1, state)
    return [Walk(*parts) for parts in zip(order, source, reach, strict=True)]


@kernel
def _take_steps(keys: np.ndarray, of_all_rows: bool, first: int, stop: int, state: Any) -> None:
    """`keys` are those of all rows, or for a single step those of the row at which each walk stands."""
    cores, order, source, reach, closed, costs, cost_bits = state
    for walk in range(len(order)):
        core, best, origin, done = cores[walk], reach[walk], source[walk], closed[walk]
        for step in range(first, stop):
            row = order[walk, step]
            done[row], own, from_row = True, core[row], keys[row if of_all_rows else walk]
            for other in range(len(costs)):
                cost = max(from_row[other], own, core[other])
                better = (cost < best[other]) & ~done[other]
                origin[other] = row if better else origin[other]
                best[other] = cost if better else best[other]
                costs[other] = np.inf if done[other] else best[other]
            order[walk, step + 1] = _first_minimum(cost_bits)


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
