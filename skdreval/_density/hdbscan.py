"""HDBSCAN with scikit-learn's labels, in any space. `min_samples` counts the row itself."""

from collections.abc import Sequence

import numpy as np

from skdreval._density.condensed_tree import Selection, select_clusters
from skdreval._density.kdtree import KDTree, build_tree, core_keys
from skdreval._density.prim import Walk, prim_walk, walks_on_keys
from skdreval._distances.dense import PointSpace
from skdreval._distances.precomputed import PrecomputedSpace
from skdreval._distances.space import Space, StoredSpace
from skdreval._runtime.blocks import working_bytes
from skdreval._runtime.threads import map_threads

_MOST_TREE_COLUMNS = 10  # Beyond this a k-d tree prunes too little in ordinary data.
_FEWEST_TREE_ROWS_PER_SIZE = 128  # With fewer, the sizes are faster sharing one matrix of keys.
_MOST_SHARING_SIZES = 8  # Beyond these, sharing gains no more.


def hdbscan_at_sizes(space: Space, sizes: Sequence[int]) -> list[np.ndarray]:
    """Cluster once for each size, which serves as `min_cluster_size` and as `min_samples`."""
    is_long = space.n >= _FEWEST_TREE_ROWS_PER_SIZE * min(len(sizes), _MOST_SHARING_SIZES)
    if is_long and isinstance(space, PointSpace) and space.data.shape[1] <= _MOST_TREE_COLUMNS:
        tree = build_tree(space)
        return map_threads(lambda size: hdbscan_on_tree(tree, space, size, Selection(size)), sizes)
    if not isinstance(space, PrecomputedSpace) and 8 * space.n**2 <= working_bytes():
        space = StoredSpace(space, space.key_matrix())
    walks = walks_on_keys(space, _core_keys_at_sizes(space, sizes))
    return [_labels(walk, space, Selection(size)) for walk, size in zip(walks, sizes, strict=True)]


def hdbscan_on_tree(tree: KDTree, space: Space, min_samples: int, selection: Selection) -> np.ndarray:
    """Cluster the space of which `tree` was built."""
    cores = core_keys(tree, min(min_samples, space.n))
    return _labels(prim_walk(tree, cores, cores, np.inf), space, selection)


def hdbscan_on_matrix(distances: np.ndarray, min_samples: int, alpha: float, selection: Selection) -> np.ndarray:
    """Cluster by a matrix, and overwrite it. `alpha` divides all but the core distances."""
    rank = min(min_samples, len(distances)) - 1
    cores = np.array([np.partition(row, rank)[rank] for row in distances])
    distances /= alpha
    space = StoredSpace(PrecomputedSpace(distances, "precomputed"), distances)
    (walk,) = walks_on_keys(space, cores[None])
    return _labels(walk, space, selection)


def _core_keys_at_sizes(space: Space, sizes: Sequence[int]) -> np.ndarray:
    """Give, as (sizes, rows), each row's key to its `size`-th nearest row."""
    ranks = np.array(sizes) - 1
    last = ranks.max()

    def of_block(rows: np.ndarray) -> np.ndarray:
        keys = space.keys(rows)
        keys.partition(last, axis=1)
        return np.sort(keys[:, : last + 1], axis=1)[:, ranks]

    return np.ascontiguousarray(np.vstack(map_threads(of_block, space.blocks())).T)


def _labels(walk: Walk, space: Space, selection: Selection) -> np.ndarray:
    """Turn the spanning tree under mutual reachability into labels."""
    rows = walk.order[1:]
    # Many steps cost the same. Sorting as scikit-learn does settles those ties as it does.
    rows = rows[np.argsort(walk.reachability[rows])]
    distances = space.to_distances(walk.reachability[rows])
    return select_clusters(walk.predecessor[rows], rows, distances, selection)
