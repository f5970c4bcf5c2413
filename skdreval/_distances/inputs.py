"""From a user's data and metric to a space: the checks, and the choice of its class."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from skdreval._distances.arguments import check_argument_shapes
from skdreval._distances.dense import PointSpace
from skdreval._distances.families import LIBRARY_METRICS, POINT_METRICS, SPARSE_METRICS, Metric
from skdreval._distances.graph import GraphSpace, clean_graph, clean_new_graph, is_graph
from skdreval._distances.hellinger import HellingerSpace, SparseHellingerSpace, check_no_negative_values
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.library import LibrarySpace
from skdreval._distances.precomputed import (
    PrecomputedSpace,
    check_form,
    clean_distances,
    clean_new_distances,
    square_form,
)
from skdreval._distances.space import Space
from skdreval._distances.sparse import SparseSpace
from skdreval._geometry import Geometry
from skdreval._validation import data as checks
from skdreval._validation.data import Matrix
from skdreval._validation.parameters import check_choice

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

METRICS = tuple(sorted((*POINT_METRICS, *LIBRARY_METRICS, "hellinger", "precomputed")))
_ANGLE_TOLERANCE = 1e-3  # In radians.


def check_metric(metric: object) -> None:
    if not callable(metric):
        check_choice(metric, "metric", METRICS)


def check_data(
    X: ArrayLike, metric: Metric, name: str = "X", *, min_rows: int = 1, allow_graph: bool = False
) -> Matrix:
    """Check a user's data under a metric, and give a matrix for `data_space`, which may be `X` itself.

    `bind_metric` gives a metric its `metric_kwds`. With `allow_graph`, precomputed distances may be sparse.
    """
    check_metric(metric)
    if allow_graph and is_graph(X, metric):
        checks.check_enough_rows(X, name, min_rows)
        return clean_graph(X, name)
    if metric == "precomputed":
        distances = checks.as_numbers(square_form(X, name), name, min_rows=min_rows)
        return clean_distances(distances, name)
    return _check_features(X, metric, name, min_rows)


def check_new_data(
    estimator: "BaseEstimator", X: ArrayLike, metric: Metric, *, allow_graph: bool = False
) -> Matrix:
    """Check new rows for an estimator fitted under `metric`. Precomputed ones are distances to its rows."""

    def check(rows: ArrayLike) -> Matrix:
        if allow_graph and is_graph(rows, metric):
            return clean_new_graph(rows, "X")
        if metric == "precomputed":
            return clean_new_distances(checks.as_numbers(rows), "X")
        return _check_features(rows, metric, "X", 1)

    if metric == "precomputed":
        n_rows = getattr(estimator, "n_features_in_", 0)
        n_pairs = n_rows * (n_rows - 1) // 2
        if np.shape(X) == (n_pairs,) and n_rows != 3:  # With 3, the vector may be one row.
            X = square_form(X)
    return checks.check_new_rows(estimator, X, check)


def as_rows(X: ArrayLike, metric: Metric, name: str = "X") -> Matrix:
    """Give the user's `X` with one row for each sample, which a vector from `pdist` lacks."""
    if metric == "precomputed":
        return square_form(X, name)
    return X


def data_space(X: Matrix, metric: Metric) -> Space:
    """Give the space of checked data under a metric."""
    check_metric(metric)
    check_argument_shapes(metric, X.shape[1])
    if is_graph(X, metric):
        return GraphSpace(X, metric)
    if metric == "precomputed":
        check_form(X)
        return PrecomputedSpace(X, metric)
    if metric == "nan_euclidean" and not checks.is_finite(X):
        return IncompleteSpace(X, metric)
    if metric == "hellinger" and sparse.issparse(X):
        return SparseHellingerSpace(X, metric)
    if metric == "hellinger":
        return HellingerSpace(X, metric)
    if metric in POINT_METRICS and not sparse.issparse(X):
        return PointSpace(X, metric)
    if metric in SPARSE_METRICS and sparse.issparse(X):
        return SparseSpace(X, metric)
    return LibrarySpace(X, metric)


def embedding_space(Y: np.ndarray, geometry: Geometry) -> PointSpace:
    """Give the space of an embedding's points, under the geodesic distance."""
    geometry.check_points(Y)
    return PointSpace(Y, "euclidean", geometry)


class CheckedData:
    """A checked matrix that many tasks share, so that it is fingerprinted and packed once for each metric."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.shape = matrix.shape
        self._spaces: dict[str, Space] = {}

    def space(self, metric: Metric) -> Space:
        if callable(metric):
            return data_space(self.matrix, metric)
        if metric in self._spaces:
            return self._spaces[metric]
        # Threads that come here together all leave with the same space.
        return self._spaces.setdefault(metric, data_space(self.matrix, metric))

    def __reduce__(self) -> tuple[type, tuple[Matrix]]:
        return type(self), (self.matrix,)


def _check_features(X: ArrayLike, metric: Metric, name: str, min_rows: int) -> Matrix:
    allow_nan = metric == "nan_euclidean"
    matrix = checks.check_matrix(X, name, min_rows=min_rows, allow_nan=allow_nan)
    check_argument_shapes(metric, matrix.shape[1])
    if metric == "hellinger":
        check_no_negative_values(matrix, name)
    if metric == "haversine":
        _check_radians(matrix, name)
    if allow_nan and not checks.is_finite(matrix):
        _check_no_blank_row(matrix, name)
    return matrix


def _check_no_blank_row(X: Matrix, name: str) -> None:
    n_missing = (X != X).sum(axis=1)  # `np.isnan` takes no sparse matrix.
    blank = np.flatnonzero(n_missing == X.shape[1]).tolist()
    if blank:
        raise ValueError(f"{name} has no value at all in rows {checks.listing(blank)}. Remove them.")


def _check_radians(X: Matrix, name: str) -> None:
    if X.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' needs 2 columns, latitude and longitude in radians, but {name} has {X.shape[1]}."
        )
    latitude, longitude = np.abs(checks.dense(X)).max(axis=0)
    if latitude > np.pi / 2 + _ANGLE_TOLERANCE or longitude > 2 * np.pi + _ANGLE_TOLERANCE:
        raise ValueError(
            f"metric='haversine' needs latitude and then longitude, in radians, but those of {name} reach "
            f"{latitude:.4g} and {longitude:.4g}. Convert degrees with np.radians."
        )
