"""A user's HDBSCAN, DBSCAN or OPTICS, run by our own code, which gives the same labels."""

from collections.abc import Callable

import numpy as np
from sklearn import cluster
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances

from skdreval._density.condensed_tree import Selection
from skdreval._density.dbscan import dbscan_labels
from skdreval._density.hdbscan import hdbscan_on_matrix, hdbscan_on_tree
from skdreval._density.kdtree import build_tree, core_keys
from skdreval._density.library_fits import is_hdbscan_package
from skdreval._density.prim import prim_walk
from skdreval._distances.dense import PointSpace
from skdreval._distances.kernels import round_keys
from skdreval._geometry import Geometry

_Fit = Callable[[BaseEstimator, PointSpace], np.ndarray]

# Parameters that change the speed or add an output, but no label.
_NEUTRAL_PARAMETERS = {
    "algorithm",
    "branch_detection_data",
    "copy",
    "core_dist_n_jobs",
    "gen_min_span_tree",
    "leaf_size",
    "memory",
    "n_jobs",
    "prediction_data",
    "store_centers",
}
_HDBSCAN_PARAMETERS = {
    "allow_single_cluster",
    "approx_min_span_tree",
    "cluster_selection_epsilon",
    "cluster_selection_epsilon_max",
    "cluster_selection_method",
    "max_cluster_size",
    "min_cluster_size",
    "min_samples",
}
_DBSCAN_PARAMETERS = {"eps", "min_samples"}
_OPTICS_PARAMETERS = {
    "cluster_method",
    "eps",
    "max_eps",
    "min_cluster_size",
    "min_samples",
    "predecessor_correction",
    "xi",
}


def fast_path(clusterer: BaseEstimator, geometry: Geometry) -> _Fit | None:
    """Give the function that runs this clusterer on the k-d tree, if one reads all that the user has set."""
    if type(clusterer) is cluster.HDBSCAN or is_hdbscan_package(clusterer):
        fit = _fit_hdbscan
        understood = _HDBSCAN_PARAMETERS
    elif type(clusterer) is cluster.DBSCAN:
        fit = _fit_dbscan
        understood = _DBSCAN_PARAMETERS
    elif type(clusterer) is cluster.OPTICS:
        fit = _fit_optics
        understood = _OPTICS_PARAMETERS
    else:
        return None
    defaults = type(clusterer)().get_params()
    changed = {name for name, value in clusterer.get_params().items() if value != defaults[name]}
    if _takes_geodesics(clusterer, geometry):
        changed.discard("metric")
    if changed <= understood | _NEUTRAL_PARAMETERS:
        return fit
    return None


def joins_close_clusters(clusterer: BaseEstimator) -> bool:
    """Whether it is scikit-learn's HDBSCAN with the option on which that raises a TypeError under NumPy 2.4."""
    return type(clusterer) is cluster.HDBSCAN and clusterer.cluster_selection_epsilon > 0


def fit_hdbscan_on_matrix(model: cluster.HDBSCAN, space: PointSpace) -> np.ndarray:
    """Serve the options that the k-d tree cannot: `alpha`, and other metrics."""
    if _takes_geodesics(model, space.geometry):
        distances = space.to_distances(space.key_matrix())
    else:
        points = space.data.astype(np.float64)
        distances = pairwise_distances(points, metric=model.metric, **(model.metric_params or {}))
    return hdbscan_on_matrix(distances, _min_samples(model), model.alpha, _selection(model))


def _takes_geodesics(model: BaseEstimator, geometry: Geometry) -> bool:
    """Say whether it gets the layout's own distances, and not those of a metric of its own."""
    return geometry.curved or model.metric in ("euclidean", "l2", "precomputed")


def _fit_hdbscan(model: BaseEstimator, space: PointSpace) -> np.ndarray:
    return hdbscan_on_tree(build_tree(space), space, _min_samples(model), _selection(model))


def _min_samples(model: BaseEstimator) -> int:
    min_samples = int(model.min_samples or model.min_cluster_size)
    if is_hdbscan_package(model):
        return min_samples + 1  # That package does not count the row itself.
    return min_samples


def _selection(model: BaseEstimator) -> Selection:
    return Selection(
        int(model.min_cluster_size),
        leaves=model.cluster_selection_method == "leaf",
        epsilon=float(model.cluster_selection_epsilon),
        max_epsilon=float(getattr(model, "cluster_selection_epsilon_max", np.inf)),
        max_cluster_size=float(model.max_cluster_size or np.inf),
        allow_single_cluster=bool(model.allow_single_cluster),
    )


def _fit_dbscan(model: BaseEstimator, space: PointSpace) -> np.ndarray:
    tree = build_tree(space)
    radius = _rounded_key(space, model.eps)
    cores = core_keys(tree, min(int(model.min_samples), space.n))
    return dbscan_labels(tree, cores <= radius, radius)


def _fit_optics(model: BaseEstimator, space: PointSpace) -> np.ndarray:
    min_samples = model.min_samples
    if min_samples <= 1:  # A share of the rows.
        min_samples = max(2, min_samples * space.n)
    tree = build_tree(space)
    limit = _rounded_key(space, model.max_eps)
    cores = core_keys(tree, min(int(min_samples), space.n))
    walk = prim_walk(tree, cores, np.zeros(space.n), limit)
    reachability = np.where(walk.reachability < np.inf, space.to_distances(walk.reachability), np.inf)
    if model.cluster_method == "dbscan":
        eps = model.eps
        if eps is None:
            eps = model.max_eps
        return cluster.cluster_optics_dbscan(
            reachability=reachability,
            core_distances=np.where(cores <= limit, space.to_distances(cores), np.inf),
            ordering=walk.order,
            eps=eps,
        )
    with np.errstate(divide="ignore"):
        labels, _ = cluster.cluster_optics_xi(
            reachability=reachability,
            predecessor=walk.predecessor,
            ordering=walk.order,
            min_samples=model.min_samples,
            min_cluster_size=model.min_cluster_size,
            xi=model.xi,
            predecessor_correction=model.predecessor_correction,
        )
    return labels


def _rounded_key(space: PointSpace, distance: float) -> float:
    keys = np.array([space.distance_to_key(distance)])
    round_keys(keys)
    return keys[0]
