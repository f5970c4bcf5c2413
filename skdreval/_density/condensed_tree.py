"""From HDBSCAN's spanning tree to its labels: condensing the tree, and choosing among its clusters."""

from typing import NamedTuple

import numpy as np

from skdreval._simd.forests import find_root
from skdreval._simd.jit import inlined, kernel


class Selection(NamedTuple):
    """Which clusters to take. These are options of scikit-learn's and hdbscan's estimators."""

    min_cluster_size: int
    leaves: bool = False
    epsilon: float = 0.0  # Clusters that part below this distance stay together.
    max_epsilon: float = np.inf
    max_cluster_size: float = np.inf
    allow_single_cluster: bool = False


class CondensedTree(NamedTuple):
    """Clusters are numbered from the whole, 0, downwards. A density is the inverse of a distance."""

    parent: np.ndarray
    size: np.ndarray
    birth: np.ndarray  # The density at which a cluster parts from its sibling.
    death: np.ndarray  # The density at which it splits, or loses its last row.
    stability: np.ndarray
    cluster_of: np.ndarray  # By row: the last cluster that holds it.
    exit_density: np.ndarray  # By row: where it leaves that cluster.


def select_clusters(
    sources: np.ndarray, targets: np.ndarray, distances: np.ndarray, selection: Selection
) -> np.ndarray:
    """Turn the spanning tree's edges, sorted by distance, into labels."""
    return _select_clusters(sources, targets, distances, *selection)  # numba is slow to take a named tuple.


@kernel
def _select_clusters(
    sources: np.ndarray,
    targets: np.ndarray,
    distances: np.ndarray,
    min_cluster_size: int,
    leaves: bool,
    epsilon: float,
    max_epsilon: float,
    max_cluster_size: float,
    allow_single_cluster: bool,
) -> np.ndarray:
    children, sizes = _single_linkage(sources, targets)
    tree = _condense(children, sizes, distances, min_cluster_size)
    count = len(tree.parent)
    chosen = np.zeros(count, np.bool_)
    has_children = np.zeros(count, np.bool_)
    stability_below = np.zeros(count)
    for cluster in range(count - 1, -1, -1):
        if leaves:
            chosen[cluster] = cluster > 0 and not has_children[cluster]
        elif cluster > 0 or allow_single_cluster:
            widest = distances[-1]
            if cluster > 0:
                widest = 1 / tree.birth[cluster]
            too_large = tree.size[cluster] > max_cluster_size or widest > max_epsilon
            chosen[cluster] = not (too_large or stability_below[cluster] > tree.stability[cluster])
        if cluster > 0:
            parent = tree.parent[cluster]
            has_children[parent] = True
            if chosen[cluster]:
                stability_below[parent] += tree.stability[cluster]
            else:
                stability_below[parent] += stability_below[cluster]
    _join_close_clusters(tree, chosen, epsilon, allow_single_cluster)
    return _labels(tree, chosen, epsilon)


@inlined
def _single_linkage(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the two nodes that each edge joins, and all nodes' sizes. Edge i makes node n + i."""
    n = len(sources) + 1
    roots = np.arange(2 * n - 1)
    sizes = np.ones(2 * n - 1, np.intp)
    children = np.empty((n - 1, 2), np.intp)
    for edge in range(n - 1):
        left = find_root(roots, sources[edge])
        right = find_root(roots, targets[edge])
        roots[left] = n + edge
        roots[right] = n + edge
        children[edge, 0] = left
        children[edge, 1] = right
        sizes[n + edge] = sizes[left] + sizes[right]
    return children, sizes


@inlined
def _condense(
    children: np.ndarray, sizes: np.ndarray, distances: np.ndarray, min_cluster_size: int
) -> CondensedTree:
    """Go top down: a cluster sheds rows until it splits into two parts that are both large enough."""
    n = len(children) + 1
    cluster_of = np.zeros(2 * n - 1, np.intp)
    exit_density = np.zeros(2 * n - 1)
    parent = np.zeros(n + 1, np.intp)
    size = np.zeros(n + 1, np.intp)
    birth = np.zeros(n + 1)
    death = np.zeros(n + 1)
    stability = np.zeros(n + 1)
    count = 1
    for edge in range(n - 2, -1, -1):
        node = n + edge
        cluster = cluster_of[node]
        alive = sizes[node] >= min_cluster_size
        density = exit_density[node]
        if alive:
            density = 1 / distances[edge]
            death[cluster] = density
        splits = min(sizes[children[edge, 0]], sizes[children[edge, 1]]) >= min_cluster_size
        for child in children[edge]:
            cluster_of[child] = cluster
            exit_density[child] = density
            if alive and (splits or sizes[child] < min_cluster_size):
                stability[cluster] += (density - birth[cluster]) * sizes[child]
            if splits:
                cluster_of[child] = count
                parent[count] = cluster
                size[count] = sizes[child]
                birth[count] = density
                count += 1
    size[0] = size[1] + size[2]  # Both libraries count only the rows of the whole's two parts.
    return CondensedTree(
        parent[:count],
        size[:count],
        birth[:count],
        death[:count],
        stability[:count],
        cluster_of[:n],
        exit_density[:n],
    )


@inlined
def _join_close_clusters(
    tree: CondensedTree, chosen: np.ndarray, epsilon: float, allow_single_cluster: bool
) -> None:
    """Choose also the parent of a chosen cluster that parts below `epsilon` (Malzer and Baum, 2020)."""
    for cluster in range(len(chosen) - 1, 0, -1):
        parent = tree.parent[cluster]
        if chosen[cluster] and 1 / tree.birth[cluster] < epsilon and (parent > 0 or allow_single_cluster):
            chosen[parent] = True


@inlined
def _labels(tree: CondensedTree, chosen: np.ndarray, epsilon: float) -> np.ndarray:
    """Label each row by the highest chosen cluster above it."""
    labels = np.full(len(tree.cluster_of), -1, np.int32)
    if chosen[0]:  # All rows are in the whole, so only those that stay long enough count.
        least_density = tree.death[0]
        if epsilon > 0:
            least_density = 1 / epsilon
        for row in range(len(labels)):
            if tree.exit_density[row] >= least_density:
                labels[row] = 0
        return labels
    label_of = np.full(len(chosen), -1)
    n_labels = 0
    for cluster in range(1, len(chosen)):
        label_of[cluster] = label_of[tree.parent[cluster]]
        if label_of[cluster] < 0 and chosen[cluster]:
            label_of[cluster] = n_labels
            n_labels += 1
    for row in range(len(labels)):
        labels[row] = label_of[tree.cluster_of[row]]
    return labels
