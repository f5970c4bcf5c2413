"""Dense rows, under the metrics that come down to squared Euclidean distances between mapped rows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from skdreval._distances.families import ANGULAR_METRICS, Metric
from skdreval._distances.space import Space, unit_scale
from skdreval._geometry import FLAT, Geometry
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads
from skdreval._validation.data import Matrix, dense

_MOST_CHEAP_COLUMNS = 32


class SquaredSpace(Space):
    """What dense and sparse rows share, where the keys are squared distances between scaled rows."""

    @cached_property
    def scale(self) -> float:
        """A power of two, hence exact, that keeps squares from overflowing or vanishing."""
        if self.metric in ANGULAR_METRICS or self.geometry.curved:
            return 1.0
        return unit_scale(max(self.data.max(), -self.data.min()))

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        from skdreval._distances.kernels import scaled_roots

        if self.metric in ANGULAR_METRICS:
            return keys / 2
        if self.metric == "sqeuclidean":
            if not 1e-140 < self.scale < 1e140:
                raise ValueError("The squared distances of X are beyond the range of float64. Rescale it first.")
            return keys / self.scale**2
        if self.geometry.curved:
            return self.geometry.key_to_distance(keys)
        return scaled_roots(keys, 1 / self.scale)


class PointSpace(SquaredSpace):
    """Dense rows as weighted points. Embeddings are such spaces, in any geometry."""

    def __init__(self, data: np.ndarray, metric: Metric, geometry: Geometry = FLAT) -> None:
        super().__init__(data, metric)
        self.geometry = geometry
        self.keys_are_cheap = data.shape[1] <= _MOST_CHEAP_COLUMNS

    def _mapped(self, X: np.ndarray) -> np.ndarray:
        if self.metric == "correlation":
            X = X - X[:, :1].astype(np.float64)  # A constant row becomes exactly 0.
            X -= X.mean(axis=1, keepdims=True)
        if self.metric in ANGULAR_METRICS:
            return unit_rows(X)
        if self.geometry.curved:
            return self.geometry.cartesian(X)
        return X

    def points(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give coordinates and weights whose weighted squared distances are the keys."""
        coordinates = np.multiply(self._mapped(X), self.scale, dtype=np.float64, order="C")
        return coordinates, self.geometry.weights(X)

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray]:
        """The points in panels, and their weights, padded alike."""
        from skdreval._distances.kernels import PANEL, pack

        panels = pack(self._mapped(self.data), self.scale)
        padding = np.zeros(-self.n % PANEL)
        return panels, np.concatenate([self.geometry.weights(self.data), padding])

    def _keys_to_first_rows(self, queries: np.ndarray, n_rows: int) -> np.ndarray:
        from skdreval._distances.kernels import dense_keys

        points, query_weights = self.points(queries)
        panels, weights = self._packed
        return dense_keys(points, query_weights, panels, weights, n_rows)

    def keys_from(self, queries: Matrix) -> np.ndarray:
        return self._keys_to_first_rows(dense(queries), self.n)

    def earlier_keys(self, rows: np.ndarray) -> np.ndarray:
        return self._keys_to_first_rows(self.data[rows], int(rows[-1]) + 1)

    def key_tiles(self, queries: Matrix, width: int) -> Iterator[tuple[int, np.ndarray]]:
        """Give `keys_from` in pieces, each with its first column. `width` is a multiple of a panel's."""
        from skdreval._distances.kernels import PANEL, dense_keys

        points, query_weights = self.points(dense(queries))
        panels, weights = self._packed
        for first in range(0, self.n, width):
            n_columns = min(width, self.n - first)
            yield first, dense_keys(points, query_weights, panels[first // PANEL :], weights[first:], n_columns)

    def listed_keys(self, lists: np.ndarray, order: np.ndarray) -> np.ndarray:
        """Give the keys from each row to the rows in its list, going through them in `order`.

        It is quickest with near rows together. This is for a flat geometry.
        """
        from skdreval._distances.kernels import listed_dense_keys, round_keys

        points, _ = self.points(self.data)
        blocks = row_blocks(order, lists.shape[1] ** 2)
        keys = np.empty(lists.shape)
        map_threads(lambda rows: listed_dense_keys(points, rows, lists, keys), blocks)
        round_keys(keys.reshape(-1))
        return keys

    def distance_to_key(self, distance: float) -> float:
        return self.geometry.distance_to_key(distance * self.scale)

    def take(self, rows: np.ndarray) -> Space:
        return PointSpace(self.data[rows], self.metric, self.geometry)


def unit_rows(X: Matrix) -> Matrix:
    """Give rows of length 1. Empty rows point along an extra axis, at cosine distance 1 from all others."""
    largest = dense(abs(X).max(axis=1)).reshape(-1, 1).astype(np.float64)
    is_empty = largest == 0
    X = X * unit_scale(largest)
    lengths = np.sqrt((X * X).sum(axis=1)).reshape(-1, 1)
    lengths[is_empty] = 1
    X = X * (1 / lengths)
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.coo_array(is_empty)], "csr")
    return np.hstack([X, is_empty])
