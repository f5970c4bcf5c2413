"""Choosing the path on which a user's clusterer runs on a layout, with geodesic distances.

HDBSCAN, DBSCAN and OPTICS with their usual options run on our k-d tree, and give scikit-learn's
labels. All else is fitted as it is, in a curved space on the matrix of distances.
"""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from skdreval._adapters.refit import set_seeds
from skdreval._density.condensed_tree import Selection
from skdreval._density.hdbscan import hdbscan_on_tree
from skdreval._density.kdtree import build_tree
from skdreval._density.library_fits import fit_by_library, quiet_clone
from skdreval._density.own_fits import fast_path, fit_hdbscan_on_matrix, joins_close_clusters
from skdreval._distances.dense import PointSpace
from skdreval._distances.inputs import embedding_space
from skdreval._validation.data import dense


class WaryHDBSCAN(NamedTuple):
    """HDBSCAN that finds nothing where clusters part only just before they dissolve.

    HDBSCAN never picks the whole as its one cluster, and so it takes the faintest lumps in the layout of a
    shapeless cloud. `least_mass` is the share of the whole's stability that clusters must have instead.
    """

    min_cluster_size: int
    least_mass: float = 0.0


def cluster_points(clusterer: BaseEstimator, space: PointSpace, seed: int) -> np.ndarray:
    """Give labels from 0 without gaps, and -1 for noise."""
    if isinstance(clusterer, WaryHDBSCAN):
        selection = Selection(clusterer.min_cluster_size, least_mass=clusterer.least_mass)
        return hdbscan_on_tree(build_tree(space), space, clusterer.min_cluster_size, selection)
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
