"""Rows under a metric, giving blocks of distances on request.

A space hands out *keys*: numbers that rise with the distance and are cheaper to get. Keys that
differ by rounding alone come out equal. numba is imported only once keys are asked for.
"""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from skdreval._distances.arguments import metric_identity
from skdreval._distances.families import EUCLIDEAN_METRICS, Metric
from skdreval._geometry import FLAT
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.buffers import empty_block
from skdreval._runtime.memo import fingerprint, remember
from skdreval._runtime.threads import map_threads
from skdreval._validation.data import Matrix, dense

_MOST_REMEMBERED_ROWS = 2500  # Their keys take 50 MB.


class Space:
    """The rows of `data` under `metric`. A subclass gives `_raw_keys`, and `to_distances` if they differ."""

    geometry = FLAT
    keys_are_cheap = False

    def __init__(self, data: Matrix, metric: Metric) -> None:
        self.data = data
        self.metric = metric
        self.n = data.shape[0]

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        """Give a fresh (queries, rows) block of keys, not yet rounded."""
        raise NotImplementedError

    def keys_from(self, queries: Matrix) -> np.ndarray:
        """Give a fresh (queries, rows) block of keys, for queries in the form of the data."""
        from skdreval._distances.kernels import round_keys

        keys = np.ascontiguousarray(self._raw_keys(queries), np.float64)
        round_keys(keys.reshape(-1))
        return keys

    def keys(self, rows: np.ndarray) -> np.ndarray:
        """Give a fresh block of keys from the space's own `rows` to all of its rows."""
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
        """Give the keys of all pairs of rows."""
        matrix = np.empty((self.n, self.n))

        def fill(rows: np.ndarray) -> None:
            start = rows[0]
            stop = rows[-1] + 1
            keys = self.earlier_keys(rows)
            matrix[start:stop, :stop] = keys
            matrix[:start, start:stop] = keys[:, :start].T

        map_threads(fill, row_blocks(np.arange(self.n), max(self.n, 4096)))
        return matrix

    def blocks(self) -> list[np.ndarray]:
        """Cut the rows into blocks whose keys fit the cache."""
        return row_blocks(np.arange(self.n), self.n)

    def take(self, rows: np.ndarray) -> "Space":
        """Give the space of these rows alone."""
        return type(self)(self.data[rows], self.metric)

    @cached_property
    def identity(self) -> Hashable:
        """What a cache knows the space by."""
        return fingerprint(self.data), metric_identity(self.metric), self.geometry.name

    @cached_property
    def is_varied(self) -> bool:
        """Whether any two rows are apart."""
        if self.metric in EUCLIDEAN_METRICS and not self.geometry.curved:
            return _any_rows_differ(self.data)
        # The first row nearly always settles it, but it may be at 0 from rows that are apart.
        if self.keys(np.array([0])).any():
            return True
        return any(self.keys(rows).any() for rows in self._blocks_unlike_first_row())

    def _blocks_unlike_first_row(self) -> Iterator[np.ndarray]:
        first = dense(self.data[:1])
        for rows in row_blocks(np.arange(self.n), max(self.data.shape)):
            if (dense(self.data[rows]) != first).any():
                yield rows

    def remembered(self) -> "Space":
        """Give an equal space whose keys are computed once per search, where they are few and dear."""
        if self.keys_are_cheap or self.n > _MOST_REMEMBERED_ROWS:
            return self
        return StoredSpace(self, remember(("keys", self.identity), self.key_matrix))


class StoredSpace(Space):
    """Another space, with all its keys at hand."""

    def __init__(self, source: Space, matrix: np.ndarray) -> None:
        super().__init__(source.data, source.metric)
        self.source = source
        self.matrix = matrix

    def keys(self, rows: np.ndarray) -> np.ndarray:
        keys = empty_block((len(rows), self.n))
        return np.take(self.matrix, rows, axis=0, out=keys, mode="wrap")  # The default mode copies twice.

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        return self.source.to_distances(keys)

    def take(self, rows: np.ndarray) -> Space:
        return StoredSpace(self.source.take(rows), self.matrix[np.ix_(rows, rows)])


def _any_rows_differ(X: Matrix) -> bool:
    if isinstance(X, np.ndarray) and (X[0] != X[-1]).any():
        return True
    return bool((dense(X.max(axis=0)) > dense(X.min(axis=0))).any())


def unit_scale(magnitude: float | np.floating | np.ndarray) -> Any:
    """Give the power of two that brings a magnitude into [0.5, 1), or an array of them for an array."""
    _, exponent = np.frexp(magnitude)
    return np.ldexp(1.0, -np.maximum(exponent, -1000))
