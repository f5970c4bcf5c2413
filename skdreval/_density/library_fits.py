"""A user's clusterer, fitted by its own library: on the points, or in a curved space on their distances."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn import cluster
from sklearn.base import BaseEstimator, clone

from skdreval._distances.dense import PointSpace


class MatrixForm(NamedTuple):
    """How a clusterer takes a matrix in place of points."""

    settings: dict[str, str]
    from_distances: Callable[[np.ndarray], np.ndarray] = np.asarray


def matrix_form(clusterer: BaseEstimator) -> MatrixForm | None:
    """Give None for a clusterer that needs coordinates."""
    params = clusterer.get_params()
    if isinstance(clusterer, cluster.AffinityPropagation):
        return MatrixForm({"affinity": "precomputed"}, lambda distances: -np.square(distances))
    if isinstance(clusterer, cluster.SpectralClustering) and params["affinity"] == "rbf":
        gamma = params["gamma"]
        return MatrixForm({"affinity": "precomputed"}, lambda distances: np.exp(-gamma * np.square(distances)))
    if isinstance(clusterer, cluster.SpectralClustering) and params["affinity"] == "nearest_neighbors":
        return MatrixForm({"affinity": "precomputed_nearest_neighbors"})
    if "metric" in params and params.get("linkage") != "ward":
        return MatrixForm({"metric": "precomputed"})
    return None


def flat_only_error(clusterer: BaseEstimator, output_metric: str) -> ValueError:
    name = type(clusterer).__name__
    if clusterer.get_params().get("linkage") == "ward":
        name += " with Ward linkage"
    return ValueError(
        f"{name} needs flat coordinates, so it cannot cluster in output_metric={output_metric!r}. "
        "Use HDBSCAN, DBSCAN, OPTICS or AgglomerativeClustering(linkage='average')."
    )


def is_hdbscan_package(clusterer: BaseEstimator) -> bool:
    """Know that package's estimator without importing it."""
    kind = type(clusterer)
    return kind.__module__ == "hdbscan.hdbscan_" and kind.__name__ == "HDBSCAN"


def quiet_clone(clusterer: BaseEstimator) -> BaseEstimator:
    fresh = clone(clusterer)
    if isinstance(fresh, cluster.HDBSCAN):
        fresh.set_params(copy=False)  # Its input is ours to lose, and scikit-learn 1.9 warns unless told.
    return fresh


def fit_by_library(clusterer: BaseEstimator, space: PointSpace) -> np.ndarray:
    """Fit this very object, which should be a clone, and give its labels."""
    if not space.geometry.curved and clusterer.get_params().get("metric") != "precomputed":
        return _fit_predict(clusterer, space.data.astype(np.float64))
    form = matrix_form(clusterer)
    if form is None:
        raise flat_only_error(clusterer, space.geometry.name)
    matrix = form.from_distances(space.to_distances(space.key_matrix()))
    return _fit_predict(clusterer.set_params(**form.settings), matrix)


def _fit_predict(clusterer: BaseEstimator, X: np.ndarray) -> np.ndarray:
    try:
        return np.asarray(clusterer.fit_predict(X))
    except IndexError:
        if not is_hdbscan_package(clusterer):
            raise
        # The package raises when it is to prune a tree that has no branch, and so nothing to prune.
        labels = clusterer.set_params(cluster_selection_persistence=0.0).fit_predict(X)
        if clusterer.condensed_tree_.to_numpy()["child_size"].max() > 1:
            raise
        return labels
