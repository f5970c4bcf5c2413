"""Running a user's clusterer on a layout, with geodesic distances.

HDBSCAN, DBSCAN and OPTICS with their usual options run on our k-d tree, and give scikit-learn's
labels. All else is fitted as it is, in a curved space on the matrix of distances.
"""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import cluster
from sklearn.base import clone
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import Pipeline

from skdreval._adapters.refit import set_seeds
from skdreval._density.hdbscan import density_walk, labels_from_walk, matrix_walk
from skdreval._density.selection import Selection
from skdreval._density.tree import build_tree, core_keys, dbscan_labels, prim_walk
from skdreval._distances.kernels import level
from skdreval._distances.points import PointSpace
from skdreval._distances.space import PrecomputedSpace
from skdreval._distances.spaces import embedding_space
from skdreval._geometry.geometry import Geometry
from skdreval._validation.data import dense
from skdreval._validation.parameters import check_choice, check_count, check_number

MOST_ROWS_WITH_MATRIX = 20_000
_OWN_METRICS = ("euclidean", "l2", "precomputed")  # A clusterer with one of these gets the layout's distances.
_SPEED_OPTIONS = {"algorithm", "leaf_size", "n_jobs", "copy", "memory", "core_dist_n_jobs"}
_EXTRA_OUTPUTS = {"store_centers", "gen_min_span_tree", "prediction_data", "branch_detection_data"}


class WaryHDBSCAN(NamedTuple):
    """HDBSCAN that finds nothing where clusters part only just before they dissolve.

    HDBSCAN never picks the whole as its one cluster, and so it takes the faintest lumps in the layout of a
    shapeless cloud. `least_mass` is the share of the whole's stability that clusters must have instead.
    """

    min_cluster_size: int
    least_mass: float = 0.0


def check_clusterer(clusterer: Any, geometry: Geometry, n_rows: int) -> None:
    """Refuse now what would fail after the runs."""
    if not (hasattr(clusterer, "fit_predict") and hasattr(clusterer, "get_params")):
        raise TypeError(f"clusterer must be a scikit-learn estimator with fit_predict, not {clusterer!r}.")
    if isinstance(clusterer, Pipeline) and not geometry.curved:
        check_clusterer(clusterer[-1], geometry, n_rows)
        return
    name = type(clusterer).__name__
    params = clusterer.get_params()
    if type(clusterer).__module__.startswith("sklearn."):
        try:
            _quiet_copy(clusterer).fit(np.empty((0, 1)))
        except TypeError:  # Parameters are checked first, and their error is a TypeError too.
            raise
        except ValueError:
            pass
    elif _is_hdbscan_package(clusterer):
        check_count(params["min_cluster_size"], "clusterer__min_cluster_size", 2)
        check_count(1 if params["min_samples"] is None else params["min_samples"], "clusterer__min_samples")
        check_count(params["max_cluster_size"], "clusterer__max_cluster_size", 0)
        check_choice(params["cluster_selection_method"], "clusterer__cluster_selection_method", ("eom", "leaf"))
        epsilon = params["cluster_selection_epsilon"]
        check_number(epsilon, "clusterer__cluster_selection_epsilon", 0, np.inf)
        max_epsilon = params.get("cluster_selection_epsilon_max", np.inf)
        check_number(max_epsilon, "clusterer__cluster_selection_epsilon_max", epsilon, np.inf)
    for key in "min_cluster_size", "min_samples", "n_clusters":
        if isinstance(params.get(key), Integral) and params[key] > n_rows:
            raise ValueError(f"{name} has {key}={params[key]}, but a run has only {n_rows} rows.")
    if _fast_path(clusterer, geometry):
        return
    if geometry.curved and _matrix_form(clusterer) is None:
        ward = " with Ward linkage" if params.get("linkage") == "ward" else ""
        raise ValueError(
            f"{name}{ward} needs flat coordinates, so it cannot cluster in output_metric={geometry.name!r}. "
            "Use HDBSCAN, DBSCAN, OPTICS or AgglomerativeClustering(linkage='average')."
        )
    holds_all_pairs = (
        geometry.curved
        or _joins_close_clusters(clusterer)
        or params.get("metric") == "precomputed"
        or params.get("affinity") in ("rbf", "euclidean")
        or (params.get("linkage", "single") != "single" and params.get("connectivity") is None)
    )
    if holds_all_pairs and n_rows > MOST_ROWS_WITH_MATRIX:
        raise ValueError(
            f"Here {name} needs all {n_rows:,} x {n_rows:,} distances; the limit is {MOST_ROWS_WITH_MATRIX:,} "
            "rows. HDBSCAN, DBSCAN and OPTICS with their usual options have none."
        )


def cluster_points(clusterer: Any, space: PointSpace, seed: int) -> np.ndarray:
    """Give labels from 0 without gaps, and -1 for noise."""
    if isinstance(clusterer, WaryHDBSCAN):
        size = clusterer.min_cluster_size
        selection = Selection(size, least_mass=clusterer.least_mass)
        return labels_from_walk(density_walk(build_tree(space), size), space, selection)
    if fast := _fast_path(clusterer, space.geometry):
        labels = fast(clusterer, space)
    elif _joins_close_clusters(clusterer):
        labels = _hdbscan_on_matrix(clusterer, space)
    else:
        labels = _fit(clusterer, space, seed)
    clustered = labels >= 0
    tidy = np.full(space.n, -1, np.int32)
    tidy[clustered] = np.unique(labels[clustered], return_inverse=True)[1]
    return tidy


def _quiet_copy(clusterer: Any) -> Any:
    fresh = clone(clusterer)
    if isinstance(fresh, cluster.HDBSCAN):
        fresh.set_params(copy=False)  # Its input is ours to lose, and scikit-learn 1.9 warns unless told.
    return fresh


def _fit(clusterer: Any, space: PointSpace, seed: int) -> np.ndarray:
    fresh = set_seeds(_quiet_copy(clusterer), seed, only_unset=True)
    if isinstance(fresh, Pipeline):
        return _fit_pipeline(fresh, space, seed)
    if not space.geometry.curved and fresh.get_params().get("metric") != "precomputed":
        return _fit_predict(fresh, space.data.astype(np.float64))
    settings, convert = _matrix_form(clusterer)
    return _fit_predict(fresh.set_params(**settings), convert(space.to_distances(space.key_matrix())))


def _fit_pipeline(pipeline: Pipeline, space: PointSpace, seed: int) -> np.ndarray:
    points = space.data.astype(np.float64)
    last = pipeline[-1]
    if not _joins_close_clusters(last) or last.metric == "precomputed":
        return np.asarray(pipeline.fit_predict(points))
    if len(pipeline) > 1:
        points = dense(pipeline[:-1].fit_transform(points))
    return cluster_points(last, embedding_space(points, space.geometry), seed)


def _fit_predict(clusterer: Any, X: np.ndarray) -> np.ndarray:
    try:
        return np.asarray(clusterer.fit_predict(X))
    except IndexError:
        if not _is_hdbscan_package(clusterer):
            raise
        # The package raises when it is to prune a tree that has no branch, and so nothing to prune.
        labels = clusterer.set_params(cluster_selection_persistence=0.0).fit_predict(X)
        if clusterer.condensed_tree_.to_numpy()["child_size"].max() > 1:
            raise
        return labels


def _matrix_form(clusterer: Any) -> Any:
    """Give the settings and the function of the distances with which a clusterer takes a matrix, or None."""
    params = clusterer.get_params()
    if isinstance(clusterer, cluster.AffinityPropagation):
        return {"affinity": "precomputed"}, lambda distances: -np.square(distances)
    if isinstance(clusterer, cluster.SpectralClustering) and params["affinity"] == "rbf":
        return {"affinity": "precomputed"}, lambda distances: np.exp(-params["gamma"] * np.square(distances))
    if isinstance(clusterer, cluster.SpectralClustering) and params["affinity"] == "nearest_neighbors":
        return {"affinity": "precomputed_nearest_neighbors"}, np.asarray
    if "metric" in params and params.get("linkage") != "ward":
        return {"metric": "precomputed"}, np.asarray
    return None


def _is_hdbscan_package(clusterer: Any) -> bool:
    return (type(clusterer).__module__, type(clusterer).__name__) == ("hdbscan.hdbscan_", "HDBSCAN")


def _fast_path(clusterer: Any, geometry: Geometry) -> Callable[[Any, PointSpace], np.ndarray] | None:
    kind = cluster.HDBSCAN if _is_hdbscan_package(clusterer) else type(clusterer)
    if kind not in _FAST_PATHS:
        return None
    function, understood = _FAST_PATHS[kind]
    params, defaults = clusterer.get_params(), type(clusterer)().get_params()
    changed = {key for key, value in params.items() if value != defaults[key]} - _SPEED_OPTIONS - _EXTRA_OUTPUTS
    if geometry.curved or params["metric"] in _OWN_METRICS:
        changed -= {"metric"}
    return function if changed <= understood else None


def _key(space: PointSpace, distance: float) -> float:
    keys = np.array([space.distance_to_key(distance)])
    level(keys)
    return keys[0]


def _joins_close_clusters(clusterer: Any) -> bool:
    """Whether it is scikit-learn's HDBSCAN with the option on which that raises a TypeError under NumPy 2.4."""
    return type(clusterer) is cluster.HDBSCAN and clusterer.cluster_selection_epsilon > 0


def _selection(model: Any) -> Selection:
    return Selection(
        int(model.min_cluster_size),
        leaves=model.cluster_selection_method == "leaf",
        epsilon=float(model.cluster_selection_epsilon),
        max_epsilon=float(getattr(model, "cluster_selection_epsilon_max", np.inf)),
        max_cluster_size=float(model.max_cluster_size or np.inf),
        allow_single_cluster=bool(model.allow_single_cluster),
    )


def _min_samples(model: Any) -> int:
    # The hdbscan package does not count the row itself.
    return int(model.min_samples or model.min_cluster_size) + _is_hdbscan_package(model)


def _hdbscan(model: Any, space: PointSpace) -> np.ndarray:
    return labels_from_walk(density_walk(build_tree(space), _min_samples(model)), space, _selection(model))


def _hdbscan_on_matrix(model: Any, space: PointSpace) -> np.ndarray:
    """Serve the options that the k-d tree cannot: `alpha`, and other metrics."""
    if space.geometry.curved or model.metric in _OWN_METRICS:
        distances = space.to_distances(space.key_matrix())
    else:
        points = space.data.astype(np.float64)
        distances = pairwise_distances(points, metric=model.metric, **(model.metric_params or {}))
    walk = matrix_walk(distances, _min_samples(model), model.alpha)
    return labels_from_walk(walk, PrecomputedSpace(distances, "precomputed"), _selection(model))


def _dbscan(model: Any, space: PointSpace) -> np.ndarray:
    tree, radius = build_tree(space), _key(space, model.eps)
    return dbscan_labels(tree, core_keys(tree, min(int(model.min_samples), space.n)) <= radius, radius)


def _optics(model: Any, space: PointSpace) -> np.ndarray:
    min_samples = int(model.min_samples if model.min_samples > 1 else max(2, model.min_samples * space.n))
    tree, limit = build_tree(space), _key(space, model.max_eps)
    cores = core_keys(tree, min(min_samples, space.n))
    walk = prim_walk(tree, cores, np.zeros(space.n), limit)
    reachability = np.where(walk.reach < np.inf, space.to_distances(walk.reach), np.inf)
    if model.cluster_method == "dbscan":
        return cluster.cluster_optics_dbscan(
            reachability=reachability,
            core_distances=np.where(cores <= limit, space.to_distances(cores), np.inf),
            ordering=walk.order,
            eps=model.max_eps if model.eps is None else model.eps,
        )
    with np.errstate(divide="ignore"):
        return cluster.cluster_optics_xi(
            reachability=reachability,
            predecessor=walk.source,
            ordering=walk.order,
            min_samples=model.min_samples,
            min_cluster_size=model.min_cluster_size,
            xi=model.xi,
            predecessor_correction=model.predecessor_correction,
        )[0]


_FAST_PATHS = {
    cluster.HDBSCAN: (
        _hdbscan,
        {
            "min_cluster_size",
            "min_samples",
            "cluster_selection_method",
            "cluster_selection_epsilon",
            "cluster_selection_epsilon_max",
            "max_cluster_size",
            "allow_single_cluster",
            "approx_min_span_tree",
        },
    ),
    cluster.DBSCAN: (_dbscan, {"eps", "min_samples"}),
    cluster.OPTICS: (
        _optics,
        {
            "min_samples",
            "min_cluster_size",
            "max_eps",
            "cluster_method",
            "eps",
            "xi",
            "predecessor_correction",
        },
    ),
}
