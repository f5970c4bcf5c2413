"""Choosing the path on which a user's clusterer runs on a layout, with geodesic distances.

HDBSCAN, DBSCAN and OPTICS with their usual options run on our k-d tree, and give scikit-learn's
labels. All else is fitted as it is, in a curved space on the matrix of distances.
"""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from skdreval._adapters.refit import set_seeds
from skdreval._density.library_fits import fit_by_library, quiet_clone
from skdreval._density.own_fits import fast_path, fit_hdbscan_on_matrix, joins_close_clusters
from skdreval._distances.dense import PointSpace
from skdreval._distances.inputs import embedding_space
from skdreval._validation.data import dense


def cluster_points(clusterer: BaseEstimator, space: PointSpace, seed: int) -> np.ndarray:
    """Give labels from 0 without gaps, and -1 for noise."""
    labels = _fit(clusterer, space, seed)
    is_clustered = labels >= 0
    _, consecutive = np.unique(labels[is_clustered], return_inverse=True)
    renumbered = np.full(space.n, -1, np.int32)
    renumbered[is_clustered] = consecutive
    return renumbered


def _fit(clusterer: BaseEstimator, space: PointSpace, seed: int) -> np.ndarray:
    if fit_on_tree := fast_path(clusterer, space.geometry):
        return fit_on_tree(clusterer, space)
    if joins_close_clusters(clusterer):
        return fit_hdbscan_on_matrix(clusterer, space)
    fresh = set_seeds(quiet_clone(clusterer), seed, only_unset=True)
    if isinstance(fresh, Pipeline):
        return _fit_pipeline(fresh, space, seed)
    return fit_by_library(fresh, space)


def _fit_pipeline(pipeline: Pipeline, space: PointSpace, seed: int) -> np.ndarray:
    """Fit it whole, unless its last step is one on which scikit-learn would fail."""
    points = space.data.astype(np.float64)
    last = pipeline[-1]
    if not joins_close_clusters(last) or last.metric == "precomputed":
        return np.asarray(pipeline.fit_predict(points))
    if len(pipeline) > 1:
        points = dense(pipeline[:-1].fit_transform(points))
    return cluster_points(last, embedding_space(points, space.geometry), seed)
