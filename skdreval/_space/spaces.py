"""Choosing the space for some data and a metric."""

from typing import Any

import numpy as np
from scipy import sparse

from skdreval._base.checks import Matrix
from skdreval._base.parameters import check_choice
from skdreval._space.geometry import Geometry
from skdreval._space.library import LIBRARY_METRICS, LibrarySpace
from skdreval._space.points import POINT_METRICS, PointSpace
from skdreval._space.space import Metric, PrecomputedSpace, Space
from skdreval._space.sparse import SPARSE_METRICS, SparseSpace

METRICS = tuple(sorted((*POINT_METRICS, *LIBRARY_METRICS, "precomputed")))


def check_metric(metric: Any) -> None:
    if not callable(metric):
        check_choice(metric, "metric", METRICS)


def data_space(X: Matrix, metric: Metric) -> Space:
    """Give the space of checked data under one of scikit-learn's metrics."""
    check_metric(metric)
    if metric == "precomputed":
        return PrecomputedSpace(_check_distance_matrix(X), metric)
    if metric in POINT_METRICS and not sparse.issparse(X):
        return PointSpace(X, metric)
    if metric in SPARSE_METRICS and sparse.issparse(X):
        return SparseSpace(X, metric)
    return LibrarySpace(X, metric)


class CheckedData:
    """A checked matrix that many tasks share, so that it is fingerprinted and packed once for each metric."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.shape = matrix, matrix.shape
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


def _check_distance_matrix(X: Matrix) -> Matrix:
    if sparse.issparse(X):
        raise ValueError("metric='precomputed' needs a dense matrix: a sparse one leaves distances unknown.")
    if X.shape[0] != X.shape[1]:
        raise ValueError(
            f"metric='precomputed' needs a square matrix, not {X.shape[0]} x {X.shape[1]}. A held-out fold has "
            "distances to the training rows only; use cv=WholeDataSplit()."
        )
    tolerance = 1e-3 * X.max()
    if X.min() < -tolerance or X.diagonal().max() > tolerance:
        raise ValueError(
            "metric='precomputed' needs distances, not similarities: no negative values, and 0 on the diagonal."
        )
    return X
