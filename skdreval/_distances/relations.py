"""Distances that do not mean what they say: between rows that share nothing, and zeros between unlike rows."""

from functools import cached_property

import numpy as np

from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.space import Metric, Space
from skdreval._runtime.blocks import row_blocks
from skdreval._validation.data import Matrix, dense

# Two rows that have nothing in common are at distance 1 under these, and two empty rows at 0.
_OVERLAP_METRICS = ("braycurtis", "correlation", "cosine", "dice", "jaccard", "russellrao", "sokalsneath")
_ROUNDING = 1e-10
_SAMPLED_ROWS = 32
_VAGUE_SPREAD = 0.4  # Of the mean distance. A row at 0 from all has 1, and from two of three clusters about 0.8.
_COPY_TOLERANCE = 1e-5


def cut_unrelated(distances: np.ndarray, queries: Matrix, metric: Metric) -> np.ndarray:
    """Make infinite each query's sorted distances, from the first row on with which it shares nothing."""
    if metric not in _OVERLAP_METRICS:
        return distances
    unrelated = np.abs(distances - 1) < _ROUNDING
    if metric in ("correlation", "cosine"):
        unrelated |= distances >= 2  # As in umap-learn.
    unrelated[_are_empty(queries, metric)] = True
    return np.where(np.logical_or.accumulate(unrelated, axis=1), np.inf, distances)


def _are_empty(X: Matrix, metric: Metric) -> np.ndarray:
    highest = dense(X.max(axis=1)).ravel()
    constant = highest == dense(X.min(axis=1)).ravel()
    if metric == "correlation":
        return constant
    return constant & (highest == 0)


def has_false_zeros(space: Space) -> bool:
    """Whether two rows at distance 0 may differ in their distances to others."""
    return callable(space.metric) or space.metric in ("precomputed", "yule") or isinstance(space, IncompleteSpace)


class Zeros:
    """What the zeros of a space mean. Gower's distance, for one, puts a nearly empty record at 0 from many."""

    def __init__(self, space: Space) -> None:
        self._space = space

    @cached_property
    def mean_key(self) -> float:
        return self._spread(np.arange(self._space.n))

    def _spread(self, rows: np.ndarray) -> float:
        sample = self._space.take(_thinned(rows))
        keys = sample.keys(np.arange(sample.n))
        return float(keys[np.isfinite(keys)].sum() / max(np.isfinite(keys).sum() - sample.n, 1))

    def _keys(self, queries: Matrix, rows: np.ndarray) -> np.ndarray:
        if queries is self._space.data:
            return self._space.keys(rows)  # These may be stored.
        return self._space.keys_from(queries[rows])

    def are_vague(self, queries: Matrix, rows: np.ndarray) -> np.ndarray:
        """Say which of these rows are at 0 from rows that are far from each other. They are near to nothing."""
        vague = np.zeros(len(rows), bool)
        for block in row_blocks(np.arange(len(rows)), self._space.n):
            at_zero = self._keys(queries, rows[block]) == 0
            for i in np.flatnonzero(at_zero.sum(axis=1) > 2):
                vague[block[i]] = self._are_scattered(np.flatnonzero(at_zero[i]))
        return vague

    def _are_scattered(self, rows: np.ndarray) -> bool:
        if self._spread(rows) <= _VAGUE_SPREAD * self.mean_key:
            return False
        # A sound row is at 0 from vague ones too, but those have more zeros than it has.
        return bool(np.median((self._space.keys(_thinned(rows)) == 0).sum(axis=1)) < len(rows))

    def are_copies(self, queries: Matrix, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Say for each pair whether that row of `queries` has the same distances as the space's other row."""
        first = self._signatures(queries, rows)
        second = self._signatures(self._space.data, others)
        return np.linalg.norm(first - second, axis=1) <= _COPY_TOLERANCE * np.linalg.norm(first, axis=1)

    def _signatures(self, queries: Matrix, rows: np.ndarray) -> np.ndarray:
        """Project each row's distances on a few random directions, which keeps their differences."""
        distinct, places = np.unique(rows, return_inverse=True)
        directions = np.random.default_rng(0).normal(size=(self._space.n, 8)) / (self.mean_key or 1)
        parts = [
            np.nan_to_num(self._keys(queries, block), posinf=0) @ directions
            for block in row_blocks(distinct, self._space.n)
        ]
        return np.vstack(parts)[places]


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // _SAMPLED_ROWS)]
