"""Rows under a metric, giving blocks of distances on request.

A space hands out *keys*: numbers that rise with the distance and are cheaper to get. Keys that
differ by rounding alone come out equal. numba is imported only once keys are asked for.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np

from skdreval._geometry.geometry import FLAT
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.memo import fingerprint, remember
from skdreval._runtime.threads import map_threads
from skdreval._validation.data import Matrix, dense

Metric = str | Callable[..., float]

EUCLIDEAN_METRICS = ("euclidean", "l2", "minkowski", "nan_euclidean")
_LARGEST_REMEMBERED = 2500  # rows: 50 MB


class Space:
    geometry = FLAT
    keys_are_cheap = False

    def __init__(self, data: Matrix, metric: Metric) -> None:
        self.data = data
        self.metric = metric
        self.n = data.shape[0]

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        raise NotImplementedError

    def keys_from(self, queries: Matrix) -> np.ndarray:
        """Give a fresh (queries, rows) block of keys, for queries in the form of the data."""
        from skdreval._distances.kernels import level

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
        # The first row nearly always settles it, but it may be at 0 from rows that are apart.
        return bool(self.keys(np.array([0])).any()) or any(self.keys(rows).any() for rows in self._unlike_first())

    def _unlike_first(self) -> Iterator[np.ndarray]:
        """Give the blocks of rows that are not all plain copies of the first row."""
        first = dense(self.data[:1])
        for rows in row_blocks(np.arange(self.n), max(self.data.shape)):
            if (dense(self.data[rows]) != first).any():
                yield rows

    def remembered(self) -> "Space":
        """Give an equal space whose keys are computed once per search, where they are few and dear."""
        if self.keys_are_cheap or self.n > _LARGEST_REMEMBERED:
            return self
        return StoredSpace(self, remember(("keys", self.identity), self.key_matrix))


class StoredSpace(Space):
    """Another space, with all its keys at hand."""

    def __init__(self, source: Space, matrix: np.ndarray) -> None:
        super().__init__(source.data, source.metric)
        self.source = source
        self.matrix = matrix

    def keys(self, rows: np.ndarray) -> np.ndarray:
        return self.matrix[rows]

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        return self.source.to_distances(keys)

    def take(self, rows: np.ndarray) -> Space:
        return StoredSpace(self.source.take(rows), self.matrix[np.ix_(rows, rows)])


class PrecomputedSpace(Space):
    keys_are_cheap = True

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        return np.maximum(dense(queries), 0, dtype=np.float64) + 0.0  # Rounding leaves -1e-16, and -0.0.

    def take(self, rows: np.ndarray) -> Space:
        return PrecomputedSpace(self.data[np.ix_(rows, rows)], self.metric)


def unit_scale(magnitude: Any) -> Any:
    """Give the power of two that brings a magnitude into [0.5, 1)."""
    return np.ldexp(1.0, -np.maximum(np.frexp(magnitude)[1], -1000))
