"""Rows under a metric, giving blocks of distances on request.

A space hands out *keys*: numbers that rise with the distance and are cheaper to get. Keys that
differ by rounding alone come out equal. numba is imported only once keys are asked for.
"""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
from scipy import sparse

from skdreval._base.blocks import map_threads, row_blocks
from skdreval._base.checks import Matrix, dense, is_finite
from skdreval._base.memo import fingerprint, remember
from skdreval._base.parameters import check_choice
from skdreval._space.geometry import FLAT, Geometry

Metric = str | Callable[..., float]

EUCLIDEAN_METRICS = ("euclidean", "l2", "minkowski", "nan_euclidean")
_POINT_METRICS = (*EUCLIDEAN_METRICS, "sqeuclidean", "cosine", "correlation")
_BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_OTHER_METRICS = (
    *("braycurtis", "canberra", "chebyshev", "cityblock", "hamming", "haversine"),
    *("l1", "mahalanobis", "manhattan", "seuclidean"),
)
METRICS = tuple(sorted((*_POINT_METRICS, *_BOOLEAN_METRICS, *_OTHER_METRICS, "precomputed")))
_LARGEST_REMEMBERED = 2500  # rows: 50 MB
_DENSE_ENTRIES = 2**22  # The most that a sparse matrix is densified at a time.


def check_metric(metric: Any) -> None:
    if not callable(metric):
        check_choice(metric, "metric", METRICS)


def data_space(X: Matrix, metric: Metric) -> "Space":
    """Give the space of checked data under one of scikit-learn's metrics."""
    check_metric(metric)
    if metric == "precomputed":
        return PrecomputedSpace(_check_distance_matrix(X), metric)
    if metric in _POINT_METRICS and not sparse.issparse(X):
        return PointSpace(X, metric)
    if metric in _POINT_METRICS and metric != "correlation":
        return SparseSpace(X, metric)
    return LibrarySpace(X, metric)


class CheckedData:
    """A checked matrix that many tasks share, so that it is fingerprinted and packed once for each metric."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.shape = matrix, matrix.shape
        self._spaces: dict[str, Space] = {}

    def space(self, metric: Metric) -> "Space":
        if callable(metric):
            return data_space(self.matrix, metric)
        return self._spaces.get(metric) or self._spaces.setdefault(metric, data_space(self.matrix, metric))

    def __reduce__(self) -> Any:
        return CheckedData, (self.matrix,)


def embedding_space(Y: np.ndarray, geometry: Geometry) -> "PointSpace":
    geometry.check_dimensions(Y.shape[1])
    return PointSpace(Y, "euclidean", geometry)


class Space:
    geometry = FLAT

    def __init__(self, data: Matrix, metric: Metric) -> None:
        self.data, self.metric, self.n = data, metric, data.shape[0]

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        raise NotImplementedError

    def keys_from(self, queries: Matrix) -> np.ndarray:
        """Give a fresh (queries, rows) block of keys, for queries in the form of the data."""
        from skdreval._space.kernels import level

        keys = np.ascontiguousarray(self._raw_keys(queries), np.float64)
        level(keys.reshape(-1))
        return keys

    def keys(self, rows: np.ndarray) -> np.ndarray:
        keys = self.keys_from(self.data[rows])
        keys[np.arange(len(rows)), rows] = 0
        return keys

    def earlier_keys(self, rows: np.ndarray) -> np.ndarray:
        """Give the keys to the rows up to the last of `rows`. By symmetry, those are all that there are."""
        return self.keys(rows)[:, : rows[-1] + 1]

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        return keys

    def distances(self, rows: np.ndarray) -> np.ndarray:
        return self.to_distances(self.keys(rows))

    def key_matrix(self) -> np.ndarray:
        matrix = np.empty((self.n, self.n))

        def fill(rows: np.ndarray) -> None:
            keys, span = self.earlier_keys(rows), slice(rows[0], rows[-1] + 1)
            matrix[span, : span.stop], matrix[: span.start, span] = keys, keys[:, : span.start].T

        map_threads(fill, row_blocks(np.arange(self.n), max(self.n, 4096)))
        return matrix

    def blocks(self) -> list[np.ndarray]:
        return row_blocks(np.arange(self.n), self.n)

    def take(self, rows: np.ndarray) -> "Space":
        return type(self)(self.data[rows], self.metric)

    @cached_property
    def identity(self) -> Hashable:
        # A function may change its behaviour unseen, so work under it is never found again.
        return (
            fingerprint(self.data),
            uuid4().hex if callable(self.metric) else self.metric,
            self.geometry.name,
        )

    @cached_property
    def is_varied(self) -> bool:
        """Whether any two rows are apart."""
        if self.metric in EUCLIDEAN_METRICS and not self.geometry.curved:
            if isinstance(self.data, np.ndarray) and (self.data[0] != self.data[-1]).any():
                return True
            return bool((dense(self.data.max(axis=0)) > dense(self.data.min(axis=0))).any())
        return bool(self.keys(np.array([0])).any())

    def remembered(self) -> "Space":
        """Give an equal space whose keys are computed once per search, where they are few and dear."""
        cheap = isinstance(self, PrecomputedSpace) or (isinstance(self, PointSpace) and self.data.shape[1] <= 32)
        if cheap or self.n > _LARGEST_REMEMBERED:
            return self
        return StoredSpace(self, remember(("keys", self.identity), self.key_matrix))


class StoredSpace(Space):
    """Another space, with all its keys at hand."""

    def __init__(self, source: Space, matrix: np.ndarray) -> None:
        super().__init__(source.data, source.metric)
        self.source, self.matrix = source, matrix

    def keys(self, rows: np.ndarray) -> np.ndarray:
        return self.matrix[rows]

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        return self.source.to_distances(keys)


class _SquaredSpace(Space):
    """Metrics that come down to squared Euclidean distances between mapped rows."""

    @property
    def _is_angular(self) -> bool:
        return self.metric in ("cosine", "correlation")

    @cached_property
    def scale(self) -> float:
        """A power of two, hence exact, that keeps squares from overflowing or vanishing."""
        if self._is_angular or self.geometry.curved:
            return 1.0
        return unit_scale(max(self.data.max(), -self.data.min()))

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        from skdreval._space.kernels import scaled_roots

        if self._is_angular:
            return keys / 2
        if self.metric == "sqeuclidean":
            return keys / self.scale**2
        return self.geometry.key_to_distance(keys) if self.geometry.curved else scaled_roots(keys, 1 / self.scale)


class PointSpace(_SquaredSpace):
    def __init__(self, data: np.ndarray, metric: Metric, geometry: Geometry = FLAT) -> None:
        super().__init__(data, metric)
        self.geometry = geometry

    def _mapped(self, X: np.ndarray) -> np.ndarray:
        if self.metric == "correlation":
            X = X - X[:, :1].astype(np.float64)  # A constant row becomes exactly 0.
            X -= X.mean(axis=1, keepdims=True)
        if self._is_angular:
            return _directions(X)
        return self.geometry.cartesian(X) if self.geometry.curved else X

    def points(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give coordinates and weights whose weighted squared distances are the keys."""
        return np.multiply(self._mapped(X), self.scale, dtype=np.float64, order="C"), self.geometry.weights(X)

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray]:
        from skdreval._space.kernels import PANEL, pack

        weights = np.concatenate([self.geometry.weights(self.data), np.zeros(-self.n % PANEL)])
        return pack(self._mapped(self.data), self.scale), weights

    def keys_from(self, queries: Matrix) -> np.ndarray:
        from skdreval._space.kernels import dense_keys

        return dense_keys(*self.points(dense(queries)), *self._packed, self.n)

    def earlier_keys(self, rows: np.ndarray) -> np.ndarray:
        from skdreval._space.kernels import dense_keys

        return dense_keys(*self.points(self.data[rows]), *self._packed, int(rows[-1]) + 1)

    def distance_to_key(self, distance: float) -> float:
        return self.geometry.distance_to_key(distance * self.scale)

    def take(self, rows: np.ndarray) -> Space:
        return PointSpace(self.data[rows], self.metric, self.geometry)


class SparseSpace(_SquaredSpace):
    def _mapped(self, X: Matrix) -> Any:
        X = sparse.csr_array(X, dtype=np.float64)
        return _directions(X) if self._is_angular else X * self.scale

    @cached_property
    def _index(self) -> tuple[Any, Any, np.ndarray]:
        rows = self._mapped(self.data)
        return _parts(rows), _parts(rows.tocsc()), rows.multiply(rows).sum(axis=1)

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        from skdreval._space.kernels import sparse_keys

        return sparse_keys(_parts(self._mapped(queries)), *self._index)


class LibrarySpace(Space):
    """Any other metric, through scikit-learn."""

    @cached_property
    def _options(self) -> dict[str, np.ndarray]:
        """Fix on all rows what scikit-learn would estimate anew for each block."""
        if self.metric not in ("seuclidean", "mahalanobis"):
            return {}
        mean = np.asarray(self.data.mean(axis=0, dtype=np.float64))
        centred = (chunk - mean for chunk in self._dense_chunks())
        if self.metric == "mahalanobis":
            return {"VI": np.linalg.pinv(sum(chunk.T @ chunk for chunk in centred) / (self.n - 1))}
        variances = sum(np.square(chunk).sum(axis=0) for chunk in centred) / (self.n - 1)
        return {"V": np.where(variances > 0, variances, 1)}

    def _dense_chunks(self) -> Any:
        size = max(1, _DENSE_ENTRIES // self.data.shape[1])
        return (dense(self.data[start : start + size]) for start in range(0, self.n, size))

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        from sklearn.metrics import pairwise_distances

        queries = dense(queries)
        if self.metric == "correlation":
            spaces = (PointSpace(chunk, self.metric) for chunk in self._dense_chunks())
            return np.hstack([space.to_distances(space.keys_from(queries)) for space in spaces])
        dtype = bool if self.metric in _BOOLEAN_METRICS else np.float64
        queries = queries.astype(dtype)
        keys = np.hstack(
            [
                pairwise_distances(queries, chunk.astype(dtype, copy=False), metric=self.metric, **self._options)
                for chunk in self._dense_chunks()
            ]
        )
        if self.metric in ("braycurtis", "dice", "sokalsneath"):
            keys[np.isnan(keys)] = 0  # Two empty rows.
        if not is_finite(keys):
            raise ValueError(f"metric={self.metric!r} gives NaN or infinite distances on these rows.")
        return keys

    def take(self, rows: np.ndarray) -> Space:
        part = LibrarySpace(self.data[rows], self.metric)
        part._options = self._options
        return part


class PrecomputedSpace(Space):
    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        return np.maximum(dense(queries), 0, dtype=np.float64) + 0.0  # Rounding leaves -1e-16, and -0.0.

    def take(self, rows: np.ndarray) -> Space:
        return PrecomputedSpace(self.data[np.ix_(rows, rows)], self.metric)


def unit_scale(magnitude: Any) -> Any:
    """Give the power of two that brings a magnitude into [0.5, 1)."""
    return np.ldexp(1.0, -np.maximum(np.frexp(magnitude)[1], -1000))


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


def _directions(X: Matrix) -> Matrix:
    """Give unit rows. Empty rows point along an extra axis, at cosine distance 1 from all others."""
    largest = dense(abs(X).max(axis=1)).reshape(-1, 1).astype(np.float64)
    empty = largest == 0
    X = X * unit_scale(largest)
    X = X * (1 / (np.sqrt((X * X).sum(axis=1)).reshape(-1, 1) + empty))
    return sparse.hstack([X, sparse.coo_array(empty)], "csr") if sparse.issparse(X) else np.hstack([X, empty])


def _parts(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X.sort_indices()
    return X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64)
