"""Refusing a user's clusterer before the runs, if it would fail after them."""

from numbers import Integral

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from skdreval._density.library_fits import flat_only_error, is_hdbscan_package, matrix_form, quiet_clone
from skdreval._density.own_fits import fast_path, joins_close_clusters
from skdreval._geometry import Geometry
from skdreval._validation.limits import MOST_ROWS_WITH_MATRIX
from skdreval._validation.parameters import check_choice, check_count, check_number


def check_clusterer(clusterer: BaseEstimator, geometry: Geometry, n_rows: int) -> None:
    """Refuse a clusterer that cannot cluster `n_rows` points in this geometry."""
    if not (hasattr(clusterer, "fit_predict") and hasattr(clusterer, "get_params")):
        raise TypeError(f"clusterer must be a scikit-learn estimator with fit_predict, not {clusterer!r}.")
    if isinstance(clusterer, Pipeline) and not geometry.curved:
        check_clusterer(clusterer[-1], geometry, n_rows)
        return
    if type(clusterer).__module__.startswith("sklearn."):
        _check_scikit_learn_parameters(clusterer)
    elif is_hdbscan_package(clusterer):
        _check_hdbscan_package_parameters(clusterer)
    _check_sizes(clusterer, n_rows)
    if fast_path(clusterer, geometry):
        return
    if geometry.curved and matrix_form(clusterer) is None:
        raise flat_only_error(clusterer, geometry.name)
    if _needs_all_distances(clusterer, geometry) and n_rows > MOST_ROWS_WITH_MATRIX:
        raise ValueError(
            f"Here {type(clusterer).__name__} needs all {n_rows:,} x {n_rows:,} distances; the limit is "
            f"{MOST_ROWS_WITH_MATRIX:,} rows. HDBSCAN, DBSCAN and OPTICS with their usual options have none."
        )


def _check_scikit_learn_parameters(clusterer: BaseEstimator) -> None:
    """Fit on no rows. The parameters are checked before the data is refused."""
    try:
        quiet_clone(clusterer).fit(np.empty((0, 1)))
    except TypeError:  # A parameter's error is both a TypeError and a ValueError.
        raise
    except ValueError:
        pass


def _check_hdbscan_package_parameters(clusterer: BaseEstimator) -> None:
    params = clusterer.get_params()
    check_count(params["min_cluster_size"], "clusterer__min_cluster_size", 2)
    if params["min_samples"] is not None:
        check_count(params["min_samples"], "clusterer__min_samples")
    check_count(params["max_cluster_size"], "clusterer__max_cluster_size", 0)
    check_choice(params["cluster_selection_method"], "clusterer__cluster_selection_method", ("eom", "leaf"))
    epsilon = params["cluster_selection_epsilon"]
    check_number(epsilon, "clusterer__cluster_selection_epsilon", 0, np.inf)
    max_epsilon = params.get("cluster_selection_epsilon_max", np.inf)
    check_number(max_epsilon, "clusterer__cluster_selection_epsilon_max", epsilon, np.inf)


def _check_sizes(clusterer: BaseEstimator, n_rows: int) -> None:
    params = clusterer.get_params()
    for name in ("min_cluster_size", "min_samples", "n_clusters"):
        if isinstance(params.get(name), Integral) and params[name] > n_rows:
            raise ValueError(
                f"{type(clusterer).__name__} has {name}={params[name]}, but a run has only {n_rows} rows."
            )


def _needs_all_distances(clusterer: BaseEstimator, geometry: Geometry) -> bool:
    params = clusterer.get_params()
    links_all_pairs = params.get("linkage", "single") != "single" and params.get("connectivity") is None
    return (
        geometry.curved
        or joins_close_clusters(clusterer)
        or params.get("metric") == "precomputed"
        or params.get("affinity") in ("rbf", "euclidean")
        or links_all_pairs
    )
