"""Choosing among equally near rows by their content, so that the order of the rows decides nothing."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skdreval._distances.space import Space
from skdreval._runtime.blocks import row_blocks
from skdreval._simd.jit import inlined, kernel
from skdreval._validation.data import Matrix

_FIRST = -1.0  # Below every lot.


class Lots:
    """A pseudo-random number for each pair of rows. One for each row would favour the same rows everywhere."""

    def __init__(self, space: Space) -> None:
        self._space = space

    @cached_property
    def _column_names(self) -> np.ndarray:
        width = self._space.data.shape[1]
        if self._space.metric == "precomputed":  # Its columns move with its rows.
            return _row_hashes(self._space.data, np.zeros(width, np.uint64))
        return np.arange(1, width + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)

    @cached_property
    def _hashes(self) -> np.ndarray:
        return _row_hashes(self._space.data, self._column_names)

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, sorted by content. Equal rows stay in order, and nothing can tell them apart."""
        return np.argsort(self._hashes, kind="stable")

    @cached_property
    def _ranks(self) -> np.ndarray:
        return np.argsort(self.order)

    def of_own_rows(self, rows: np.ndarray, keys: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """Give lots beside the keys of `rows`, wherever those are within the row's limit."""
        names = self._ranks.astype(np.uint64)
        lots = _draw(keys, limits, names[rows], names)
        _put_next_copy_first(lots, keys, self._ranks[rows], self._ranks)
        return lots

    def of_new_rows(self, queries: Matrix, keys: np.ndarray, limits: np.ndarray) -> np.ndarray:
        return _draw(keys, limits, _row_hashes(queries, self._column_names), self._hashes)


def _row_hashes(X: Matrix, column_names: np.ndarray) -> np.ndarray:
    """Sum a hash of each value that is not 0 and its column's name: the same for dense and sparse rows."""
    if sparse.issparse(X):
        return _sparse_hashes(_bits(X.data), X.indices, X.indptr, column_names)
    blocks = row_blocks(np.arange(len(X)), X.shape[1])
    return np.concatenate([_dense_hashes(_bits(X[rows]), column_names) for rows in blocks])


def _bits(values: np.ndarray) -> np.ndarray:
    floats = np.add(values, 0.0, dtype=np.float64, order="C")  # No -0.0.
    floats[np.isnan(floats)] = np.inf  # NaN has many forms.
    return floats.view(np.uint64)


@inlined
def scrambled(bits: Any) -> Any:
    """The last step of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _dense_hashes(bits: np.ndarray, column_names: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(bits), np.uint64)
    for i in range(len(bits)):
        total = np.uint64(0)
        for j in range(bits.shape[1]):
            if bits[i, j]:
                total += scrambled(scrambled(bits[i, j]) ^ column_names[j])
        hashes[i] = total
    return hashes


@kernel
def _sparse_hashes(
    bits: np.ndarray, columns: np.ndarray, starts: np.ndarray, column_names: np.ndarray
) -> np.ndarray:
    hashes = np.zeros(len(starts) - 1, np.uint64)
    for i in range(len(hashes)):
        for p in range(starts[i], starts[i + 1]):
            if bits[p]:
                hashes[i] += scrambled(scrambled(bits[p]) ^ column_names[columns[p]])
    return hashes


@kernel
def _draw(keys: np.ndarray, limits: np.ndarray, query_names: np.ndarray, names: np.ndarray) -> np.ndarray:
    lots = np.zeros(keys.shape)
    for i in range(len(keys)):
        salt = scrambled(query_names[i] + np.uint64(1))
        for j in range(len(names)):
            if keys[i, j] <= limits[i]:
                lots[i, j] = scrambled(salt ^ names[j]) >> np.uint64(11)
                if query_names[i] == names[j]:
                    lots[i, j] = _FIRST
    return lots


@kernel
def _put_next_copy_first(lots: np.ndarray, keys: np.ndarray, query_ranks: np.ndarray, ranks: np.ndarray) -> None:
    """Join the copies of a row in a ring, so that they stay linked however few neighbours each has."""
    n = len(ranks)
    for i in range(len(keys)):
        fewest_steps = n
        next_copy = -1
        for j in range(n):
            if keys[i, j] == 0 and (ranks[j] - query_ranks[i]) % n < fewest_steps:
                fewest_steps = (ranks[j] - query_ranks[i]) % n
                next_copy = j
        if next_copy >= 0:
            lots[i, next_copy] = _FIRST
