"""Checking data under a metric, and choosing its space."""

from typing import Any

import numpy as np
from scipy import sparse

from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.library import LIBRARY_METRICS, LibrarySpace
from skdreval._distances.points import POINT_METRICS, PointSpace
from skdreval._distances.precomputed import check_form, clean_distances, clean_new_distances, square_form
from skdreval._distances.space import Metric, PrecomputedSpace, Space
from skdreval._distances.sparse import SPARSE_METRICS, SparseSpace
from skdreval._geometry.geometry import Geometry
from skdreval._validation import data as checks
from skdreval._validation.data import Matrix
from skdreval._validation.parameters import check_choice

METRICS = tuple(sorted((*POINT_METRICS, *LIBRARY_METRICS, "precomputed")))


def check_metric(metric: Any) -> None:
    if not callable(metric):
        check_choice(metric, "metric", METRICS)


def check_data(X: Any, metric: Metric, name: str = "X", *, min_rows: int = 1) -> Matrix:
    """Check a user's data under a metric, and give a matrix for `data_space`, which may be `X` itself."""
    check_metric(metric)
    if metric == "precomputed":
        return clean_distances(checks.as_numbers(as_rows(X, metric, name), name, min_rows=min_rows), name)
    return _check_features(X, metric, name, min_rows)


def check_new_data(estimator: Any, X: Any, metric: Metric) -> Matrix:
    """Check new rows for an estimator fitted under `metric`. Precomputed ones are distances to its rows."""

    def check(rows: Any) -> Matrix:
        if metric == "precomputed":
            return clean_new_distances(checks.as_numbers(rows), "X")
        return _check_features(rows, metric, "X", 1)

    n = getattr(estimator, "n_features_in_", 0)
    if metric == "precomputed" and np.shape(X) == (n * (n - 1) // 2,) and n != 3:  # With 3, it may be one row.
        X = square_form(X)
    return checks.check_new_rows(estimator, X, check)


def as_rows(X: Any, metric: Metric, name: str = "X") -> Any:
    """Give the user's `X` with one row for each sample, which a vector from `pdist` lacks."""
    if metric == "precomputed":
        return square_form(X, name)
    return X


def data_space(X: Matrix, metric: Metric) -> Space:
    """Give the space of checked data under one of scikit-learn's metrics."""
    check_metric(metric)
    if metric == "precomputed":
        check_form(X)
        return PrecomputedSpace(X, metric)
    if metric == "nan_euclidean" and not checks.is_finite(X):
        return IncompleteSpace(X, metric)
    if metric in POINT_METRICS and not sparse.issparse(X):
        return PointSpace(X, metric)
    if metric in SPARSE_METRICS and sparse.issparse(X):
        return SparseSpace(X, metric)
    return LibrarySpace(X, metric)


class CheckedData:
    """A checked matrix that many tasks share, so that it is fingerprinted and packed once for each metric."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.shape = matrix.shape
        self._spaces: dict[str, Space] = {}

    def space(self, metric: Metric) -> Space:
        if callable(metric):
            return data_space(self.matrix, metric)
        return self._spaces.get(metric) or self._spaces.setdefault(metric, data_space(self.matrix, metric))

    def __reduce__(self) -> Any:
        return CheckedData, (self.matrix,)


def embedding_space(Y: np.ndarray, geometry: Geometry) -> PointSpace:
    geometry.check_points(Y)
    return PointSpace(Y, "euclidean", geometry)


def _check_features(X: Any, metric: Metric, name: str, min_rows: int) -> Matrix:
    matrix = checks.check_matrix(X, name, min_rows=min_rows, allow_nan=metric == "nan_euclidean")
    if metric == "haversine":
        _check_radians(matrix, name)
    if metric == "nan_euclidean" and not checks.is_finite(matrix):
        gaps = (matrix != matrix).sum(axis=1)
        empty = np.flatnonzero(gaps == matrix.shape[1]).tolist()
        if empty:
            raise ValueError(f"{name} has no value at all in rows {checks.listing(empty)}. Remove them.")
    return matrix


def _check_radians(X: Matrix, name: str) -> None:
    if X.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' needs 2 columns, latitude and longitude in radians, but {name} has {X.shape[1]}."
        )
    latitude, longitude = np.abs(checks.dense(X)).max(axis=0)
    if latitude > np.pi / 2 + 1e-3 or longitude > 2 * np.pi + 1e-3:
        raise ValueError(
            f"metric='haversine' needs latitude and then longitude, in radians, but those of {name} reach "
            f"{latitude:.4g} and {longitude:.4g}. Convert degrees with np.radians."
        )
