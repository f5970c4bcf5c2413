"""Density-based clustering validation (Moulavi et al., 2014).

The spanning trees are hdbscan's. Its `validity_index` is not called: it raises distances to the power of the
dimension, which overflows; it compares them with an absolute tolerance; and it fails on a class of one row.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from skdreval._distances.space import Space
from skdreval.metrics._comparison import Comparison


class _Cluster(NamedTuple):
    size: int
    sparseness: float  # The longest inner edge of its spanning tree.
    inner_rows: np.ndarray
    inner_cores: np.ndarray


def dbcv(comparison: Comparison) -> float:
    """A class of one row is noise, which scores 0."""
    space = comparison.embedded
    order = np.lexsort(space.data.T)  # The trees are full of ties, which hdbscan settles by row order.
    labels = comparison.labels[order]
    classes = np.flatnonzero(np.bincount(labels) > 1)
    if len(classes) < 2:
        return 0.0
    dimensions = int(np.count_nonzero(np.ptp(space.data, axis=0)))  # A constant column is no dimension.
    clusters = [_describe(space, order[labels == label], dimensions) for label in classes]
    sparseness = np.array([cluster.sparseness for cluster in clusters])
    separation = _separations(space, clusters)
    larger = np.maximum(separation, sparseness)
    validity = (separation - sparseness) / np.where(larger > 0, larger, 1)
    return float(validity @ [cluster.size for cluster in clusters]) / comparison.n


def _describe(space: Space, rows: np.ndarray, dimensions: int) -> _Cluster:
    from hdbscan.validity import internal_minimum_spanning_tree

    own = space.take(rows)
    distances = own.to_distances(own.key_matrix())
    if not distances.any():
        return _Cluster(len(rows), 0.0, rows[:1], np.zeros(1))
    cores = np.concatenate([_core_distances(distances[block], dimensions) for block in own.blocks()])
    reachability = np.maximum(distances, np.maximum.outer(cores, cores), out=distances)
    unit = cores.min()
    reachability /= unit
    inner, edges = internal_minimum_spanning_tree(reachability)
    return _Cluster(len(rows), edges[:, 2].max() * unit, rows[inner], cores[inner])


def _core_distances(distances: np.ndarray, dimensions: int) -> np.ndarray:
    """Give the power mean, of order -`dimensions`, of each row's distances. Copies add nothing, as in hdbscan."""
    logs = np.log(np.where(distances > 0, distances, np.inf))
    log_means = logsumexp(-dimensions * logs, axis=1) - np.log(distances.shape[1] - 1)
    return np.exp(-log_means / dimensions)


def _separations(space: Space, clusters: list[_Cluster]) -> np.ndarray:
    """Give each cluster's least reachability from its inner rows to those of another."""
    inner = space.take(np.concatenate([cluster.inner_rows for cluster in clusters]))
    cores = np.concatenate([cluster.inner_cores for cluster in clusters])
    owners = np.repeat(np.arange(len(clusters)), [len(cluster.inner_rows) for cluster in clusters])
    separations = np.full(len(clusters), np.inf)
    for rows in inner.blocks():
        reachability = np.maximum(inner.distances(rows), np.maximum.outer(cores[rows], cores))
        reachability[owners[rows, None] == owners] = np.inf
        np.minimum.at(separations, owners[rows], reachability.min(axis=1))
    return separations
