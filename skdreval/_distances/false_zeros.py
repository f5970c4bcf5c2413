"""Distances of 0 between rows that are not copies.

Gower's distance, for one, puts a nearly empty record at 0 from many. A row is *vague* if it is at 0 from rows
that are far from each other. It is then near to nothing.
"""

import math
from functools import cached_property

import numpy as np

from skdreval._distances.arguments import unbound
from skdreval._distances.families import ZERO_FOR_UNLIKE_ROWS
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.space import Space
from skdreval._runtime.blocks import row_blocks
from skdreval._validation.data import Matrix

_SAMPLED_ROWS = 32
_VAGUE_SPREAD = 0.4  # Of the mean distance. A row at 0 from all has 1, and from two of three clusters about 0.8.
_PROJECTIONS = 8
_COPY_TOLERANCE = 1e-5


def may_have_false_zeros(space: Space) -> bool:
    """Say whether two rows at distance 0 may differ in their distances to others."""
    metric, _ = unbound(space.metric)
    return callable(metric) or metric in ZERO_FOR_UNLIKE_ROWS or isinstance(space, IncompleteSpace)


class ZeroDistances:
    """Tells what the zeros of a space mean."""

    def __init__(self, space: Space) -> None:
        self._space = space

    @cached_property
    def mean_key(self) -> float:
        return self._mean_key_among(np.arange(self._space.n))

    def are_vague(self, queries: Matrix, rows: np.ndarray) -> np.ndarray:
        """Say which of these rows of `queries` are vague."""
        vague = np.zeros(len(rows), bool)
        for block in row_blocks(np.arange(len(rows)), self._space.n):
            at_zero = self._keys(queries, rows[block]) == 0
            for i in np.flatnonzero(at_zero.sum(axis=1) > 2):
                vague[block[i]] = self._are_scattered(np.flatnonzero(at_zero[i]))
        return vague

    def are_copies(self, queries: Matrix, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Say for each pair whether that row of `queries` has the same distances as the space's other row."""
        first = self._projected_keys(queries, rows)
        second = self._projected_keys(self._space.data, others)
        return np.linalg.norm(first - second, axis=1) <= _COPY_TOLERANCE * np.linalg.norm(first, axis=1)

    def _keys(self, queries: Matrix, rows: np.ndarray) -> np.ndarray:
        if queries is self._space.data:
            return self._space.keys(rows)  # These may be stored.
        return self._space.keys_from(queries[rows])

    def _mean_key_among(self, rows: np.ndarray) -> float:
        sample = self._space.take(_evenly_sampled(rows))
        keys = sample.keys(np.arange(sample.n))
        finite = keys[np.isfinite(keys)]
        n_pairs = len(finite) - sample.n  # Without the diagonal.
        return float(finite.sum() / max(n_pairs, 1))

    def _are_scattered(self, rows: np.ndarray) -> bool:
        if self._mean_key_among(rows) <= _VAGUE_SPREAD * self.mean_key:
            return False
        # A sound row is at 0 from vague ones too, but those have more zeros than it has.
        n_zeros = (self._space.keys(_evenly_sampled(rows)) == 0).sum(axis=1)
        return bool(np.median(n_zeros) < len(rows))

    def _projected_keys(self, queries: Matrix, rows: np.ndarray) -> np.ndarray:
        """Project each row's keys on a few random directions, which keeps their differences."""
        distinct, places = np.unique(rows, return_inverse=True)
        directions = np.random.default_rng(0).normal(size=(self._space.n, _PROJECTIONS)) / (self.mean_key or 1)
        parts = [
            np.nan_to_num(self._keys(queries, block), posinf=0) @ directions
            for block in row_blocks(distinct, self._space.n)
        ]
        return np.vstack(parts)[places]


def _evenly_sampled(rows: np.ndarray) -> np.ndarray:
    return rows[:: math.ceil(len(rows) / _SAMPLED_ROWS)]
