"""The spectral cut of the co-association."""

from collections.abc import Callable

import numpy as np
from scipy import linalg
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.metrics import pairwise_distances

from skdreval._consensus.coassociation import Coassociation

_MOST_DENSE_PATTERNS = 400


def spectral_cut(
    shared: Coassociation,
    components: list[np.ndarray],
    k: int,
    component_distances: Callable[[], np.ndarray],
) -> np.ndarray:
    """Label the patterns with `k` groups, or as many as there are patterns.

    Perfect agreement makes the graph disconnected, which stalls eigensolvers, so each component is
    solved alone. With fewer groups than components the runs give no hint, and the components are merged by
    average linkage on `component_distances`, a condensed matrix.
    """
    labels = np.empty(len(shared.counts), np.intp)
    if k <= len(components):
        merged = np.arange(k)
        if k < len(components):
            merged = cut_tree(linkage(component_distances(), "average"), k).ravel()
        for component, label in zip(components, merged, strict=True):
            labels[component] = label
        return labels

    spare = k - len(components)
    spectra = [_leading_pairs(shared.take(component), min(spare + 1, len(component))) for component in components]
    # Each component has one group. The others go where the next eigenvalues are largest.
    owners = np.repeat(np.arange(len(components)), [len(values) - 1 for values, _ in spectra])
    winners = np.argsort(-np.concatenate([values[1:] for values, _ in spectra]), kind="stable")[:spare]
    n_groups = 1 + np.bincount(owners[winners], minlength=len(components))
    ends = np.cumsum(n_groups)
    for component, (_, vectors), count, end in zip(components, spectra, n_groups, ends, strict=True):
        labels[component] = end - count + _k_means(vectors[:, :count], shared.counts[component])
    return labels


def _leading_pairs(shared: Coassociation, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the random walk's leading eigenpairs, leaving out each row's link to itself as scikit-learn does."""
    size = len(shared.counts)
    if count == 1:
        return np.ones(1), np.ones((size, 1))
    degrees = shared.times(shared.counts.astype(np.float64)) - shared.diagonal
    scale = np.sqrt(shared.counts / degrees)
    loops = shared.diagonal / degrees
    if size <= max(_MOST_DENSE_PATTERNS, 4 * count):
        values, vectors = linalg.eigh(scale[:, None] * shared.matrix * scale - np.diag(loops))
    else:
        walk = LinearOperator((size, size), lambda v: scale * shared.times(scale * v) - loops * v, dtype=float)
        values, vectors = eigsh(walk, count, which="LA", tol=1e-8, ncv=min(size, 2 * count + 20), rng=0)
    leading = np.argsort(-values)[:count]
    return values[leading], vectors[:, leading] / np.sqrt(shared.counts * degrees)[:, None]


def _k_means(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Run Lloyd's algorithm from the most mutually orthogonal points, which needs no seed and no restarts."""
    k = points.shape[1]
    pivots = linalg.qr(points.T, mode="r", pivoting=True)[1][:k]
    labels = np.linalg.solve(points[pivots].T, points.T).argmax(axis=0)
    for _ in range(100):
        members = (labels == np.arange(k)[:, None]) * weights
        moved = pairwise_distances(points, members @ points / members.sum(axis=1, keepdims=True)).argmin(axis=1)
        if np.array_equal(moved, labels) or len(np.unique(moved)) < k:
            break
        labels = moved
    return labels
