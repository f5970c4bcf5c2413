"""Metrics that come down to squared Euclidean distances between mapped rows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from skdreval._distances.space import EUCLIDEAN_METRICS, Metric, Space, unit_scale
from skdreval._geometry.geometry import FLAT, Geometry
from skdreval._validation.data import Matrix, dense

POINT_METRICS = (*EUCLIDEAN_METRICS, "sqeuclidean", "cosine", "correlation")


class SquaredSpace(Space):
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
        from skdreval._distances.kernels import scaled_roots

        if self._is_angular:
            return keys / 2
        if self.metric == "sqeuclidean":
            if not 1e-140 < self.scale < 1e140:
                raise ValueError("The squared distances of X are beyond the range of float64. Rescale it first.")
            return keys / self.scale**2
        return self.geometry.key_to_distance(keys) if self.geometry.curved else scaled_roots(keys, 1 / self.scale)


class PointSpace(SquaredSpace):
    def __init__(self, data: np.ndarray, metric: Metric, geometry: Geometry = FLAT) -> None:
        super().__init__(data, metric)
        self.geometry, self.keys_are_cheap = geometry, data.shape[1] <= 32

    def _mapped(self, X: np.ndarray) -> np.ndarray:
        if self.metric == "correlation":
            X = X - X[:, :1].astype(np.float64)  # A constant row becomes exactly 0.
            X -= X.mean(axis=1, keepdims=True)
        if self._is_angular:
            return directions(X)
        return self.geometry.cartesian(X) if self.geometry.curved else X

    def points(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give coordinates and weights whose weighted squared distances are the keys."""
        return np.multiply(self._mapped(X), self.scale, dtype=np.float64, order="C"), self.geometry.weights(X)

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray]:
        from skdreval._distances.kernels import PANEL, pack

        weights = np.concatenate([self.geometry.weights(self.data), np.zeros(-self.n % PANEL)])
        return pack(self._mapped(self.data), self.scale), weights

    def keys_from(self, queries: Matrix) -> np.ndarray:
        from skdreval._distances.kernels import dense_keys

        return dense_keys(*self.points(dense(queries)), *self._packed, self.n)

    def earlier_keys(self, rows: np.ndarray) -> np.ndarray:
        from skdreval._distances.kernels import dense_keys

        return dense_keys(*self.points(self.data[rows]), *self._packed, int(rows[-1]) + 1)

    def key_tiles(self, queries: Matrix, width: int) -> Iterator[tuple[int, np.ndarray]]:
        """Give `keys_from` in pieces, each with its first column. `width` is a multiple of a panel's."""
        from skdreval._distances.kernels import PANEL, dense_keys

        mapped, (panels, weights) = self.points(dense(queries)), self._packed
        for first in range(0, self.n, width):
            yield first, dense_keys(*mapped, panels[first // PANEL :], weights[first:], min(width, self.n - first))

    def distance_to_key(self, distance: float) -> float:
        return self.geometry.distance_to_key(distance * self.scale)

    def take(self, rows: np.ndarray) -> Space:
        return PointSpace(self.data[rows], self.metric, self.geometry)


def directions(X: Matrix) -> Matrix:
    """Give unit rows. Empty rows point along an extra axis, at cosine distance 1 from all others."""
    largest = dense(abs(X).max(axis=1)).reshape(-1, 1).astype(np.float64)
    empty = largest == 0
    X = X * unit_scale(largest)
    X = X * (1 / (np.sqrt((X * X).sum(axis=1)).reshape(-1, 1) + empty))
    return sparse.hstack([X, sparse.coo_array(empty)], "csr") if sparse.issparse(X) else np.hstack([X, empty])
