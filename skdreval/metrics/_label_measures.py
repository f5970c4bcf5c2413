"""Measures that set the embedding against known labels."""

from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, cast

import numpy as np

from skdreval._distances.dense import PointSpace
from skdreval._distances.inputs import data_space, embedding_space
from skdreval._runtime.threads import map_threads
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._distance_measures import spearman
from skdreval.metrics._rows import EMBEDDED, Block, RowMeasure
from skdreval.metrics._sampling import Estimate

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_SVM_FOLDS = 5


def neighborhood_hit(comparison: Comparison) -> RowMeasure:
    k = comparison.n_neighbors(most=comparison.n - 1)
    labels = comparison.labels

    def values(block: Block) -> np.ndarray:
        neighbors = block.neighbors(EMBEDDED, k)
        is_hit = labels[neighbors.columns] == labels[block.rows][neighbors.rows]
        return neighbors.total(neighbors.shares * is_hit) / k

    return RowMeasure(values)


def knn_accuracy(comparison: Comparison) -> RowMeasure:
    """Rows that tie for the last places share those votes, and classes that tie in the vote share the credit."""
    k = comparison.n_neighbors(most=comparison.n - 1)
    labels = comparison.labels
    n_classes = labels.max() + 1

    def values(block: Block) -> np.ndarray:
        neighbors = block.neighbors(EMBEDDED, k)
        votes = np.zeros((len(block.rows), n_classes))
        np.add.at(votes, (neighbors.rows, labels[neighbors.columns]), neighbors.shares)
        wins = votes >= votes.max(axis=1, keepdims=True) * (1 - 1e-10)
        return wins[np.arange(len(wins)), labels[block.rows]] / wins.sum(axis=1)

    return RowMeasure(values)


def silhouette(comparison: Comparison) -> RowMeasure:
    """By rows, since scikit-learn's takes no geodesic and its sampling is biased."""
    labels = comparison.labels
    space = comparison.embedded
    sizes = np.bincount(labels)
    starts = np.cumsum(sizes) - sizes
    # Making the distances in the order of the classes costs less than reordering the block's own.
    by_class = space.take(np.argsort(labels, kind="stable"))

    def values(block: Block) -> np.ndarray:
        distances = by_class.to_distances(by_class.keys_from(space.data[block.rows]))
        totals = np.add.reduceat(distances, starts, axis=1)
        rows = np.arange(len(totals))
        classes = labels[block.rows]
        within = totals[rows, classes] / np.maximum(sizes[classes] - 1, 1)
        totals[rows, classes] = np.inf
        nearest = (totals / sizes).min(axis=1)
        larger = np.maximum(within, nearest)
        is_defined = (sizes[classes] > 1) & (larger > 0)
        return (nearest - within) / np.where(is_defined, larger, np.inf)

    return RowMeasure(values)


def _flat_points(comparison: Comparison) -> np.ndarray:
    """Centre and scale the embedding: scikit-learn takes distances under 1e-8 for 0."""
    points = comparison.embedded.data - comparison.embedded.data.mean(axis=0, dtype=np.float64)
    return points / np.abs(points).max()


def _class_centres(comparison: Comparison) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the points, the classes' centres, and each row's distance from its centre."""
    geometry = comparison.embedded.geometry
    labels = comparison.labels
    points = comparison.embedded.data
    if not geometry.curved:
        points = _flat_points(comparison)
    groups = np.split(points[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels))[:-1])
    centres = np.array([geometry.mean(group, np.full(len(group), 1 / len(group))) for group in groups])
    return points, centres, geometry.distance(points, centres[labels])


def davies_bouldin(comparison: Comparison) -> float:
    _, centres, gaps = _class_centres(comparison)
    spreads = np.bincount(comparison.labels, gaps) / np.bincount(comparison.labels)
    space = embedding_space(centres, comparison.embedded.geometry)

    def worst_ratios(classes: np.ndarray) -> np.ndarray:
        apart = space.distances(classes)
        return ((spreads[classes, None] + spreads) / np.where(apart > 0, apart, np.inf)).max(axis=1)

    return np.concatenate(map_threads(worst_ratios, space.blocks())).mean()


def variance_ratio(comparison: Comparison) -> float:
    geometry = comparison.embedded.geometry
    n = comparison.n
    sizes = np.bincount(comparison.labels)
    points, centres, gaps = _class_centres(comparison)
    middle = geometry.mean(points, np.full(n, 1 / n))
    between = (sizes * geometry.distance(centres, middle) ** 2).sum()
    within = np.square(gaps).sum()
    if within == 0:
        return 1.0
    return between * (n - len(sizes)) / (within * (len(sizes) - 1))


def svm_accuracy(comparison: Comparison) -> float:
    from sklearn.model_selection import cross_val_score
    from sklearn.svm import SVC

    # Dealing the shuffled rows out class by class stratifies the folds, also for classes under five rows.
    labels = comparison.labels
    shuffled = comparison.shuffled_rows()
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    folds = np.empty(comparison.n, np.intp)
    folds[by_class] = np.arange(comparison.n) % _SVM_FOLDS
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    splits = [(train, test) for train, test in splits if len(np.unique(labels[train])) > 1]
    if not splits:
        return np.nan
    space = comparison.embedded
    if space.geometry.curved:
        squares = np.square(space.to_distances(space.key_matrix()))
        model = SVC(kernel="precomputed")
        features = np.exp(-2 * squares / squares.mean())
    else:
        model = SVC()
        features = _flat_points(comparison)
    scores = cross_val_score(model, features, labels, cv=splits, error_score="raise")
    return float(np.average(scores, weights=[len(test) for _, test in splits]))


def _clusters(comparison: Comparison) -> np.ndarray:
    from skdreval._density.checks import check_clusterer
    from skdreval._density.clusterers import cluster_points

    space = comparison.embedded
    clusterer = comparison.options.clusterer
    order = np.arange(comparison.n)
    if clusterer is None:
        from sklearn.cluster import AgglomerativeClustering

        # Linkage settles ties by row order, and would split copies by it. Neither may follow the labels.
        order = np.lexsort(space.data.T)
        comparison = comparison.take(order)
        space = comparison.embedded
        n_distinct = 1 + np.diff(space.data, axis=0).any(axis=1).sum()
        n_clusters = min(len(np.unique(comparison.labels)), n_distinct)
        if space.geometry.curved:
            clusterer = AgglomerativeClustering(n_clusters, linkage="average")
        else:
            clusterer = AgglomerativeClustering(n_clusters, linkage="ward")
            space = data_space(_flat_points(comparison), "euclidean")
    elif comparison.fraction < 1 and hasattr(clusterer, "get_params"):
        clusterer = _for_sample(clusterer, comparison)
    check_clusterer(clusterer, space.geometry, space.n)
    return cluster_points(clusterer, cast(PointSpace, space), comparison.seed)[np.argsort(order)]


def _for_sample(clusterer: "BaseEstimator", sample: Comparison) -> "BaseEstimator":
    """Shrink the parameters that count rows, as the clusters have shrunk."""
    from sklearn.base import clone

    counts = {
        name: sample.scaled_count(int(value))
        for name, value in clusterer.get_params().items()
        if name.split("__")[-1] in ("min_cluster_size", "min_samples") and isinstance(value, Integral)
    }
    return clone(clusterer).set_params(**counts)


def after_clustering(score: str) -> Callable[[Comparison], float]:
    """Make a measure of one of scikit-learn's scores for two labelings."""

    def measure(comparison: Comparison) -> float:
        from sklearn import metrics

        clusters = comparison.once("clusters", lambda: _clusters(comparison))
        return getattr(metrics, score)(comparison.labels, clusters)

    return measure


def label_order(comparison: Comparison, size: int) -> Estimate:
    steps = data_space(comparison.labels[:, None].astype(np.float64), "euclidean")
    return spearman(Comparison(steps, comparison.embedded, None, comparison.options, comparison.seed), size)
