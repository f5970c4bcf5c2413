"""Choosing among equally near rows by their content, so that the order of the rows decides nothing."""

from functools import cached_property

import numpy as np
from scipy import sparse

from skdreval._distances.space import Space
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.buffers import empty_block
from skdreval._simd.jit import inlined, kernel
from skdreval._validation.data import Matrix

_FIRST = -1.0  # Below every tie-breaker that is drawn.
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64's step.


class TieBreakers:
    """A pseudo-random number for each pair of rows. One for each row would favour the same rows everywhere."""

    def __init__(self, space: Space) -> None:
        self._space = space

    @cached_property
    def _column_ids(self) -> np.ndarray:
        width = self._space.data.shape[1]
        if self._space.metric == "precomputed":  # Its columns move with its rows.
            return _row_hashes(self._space.data, np.zeros(width, np.uint64))
        return np.arange(1, width + 1, dtype=np.uint64) * _GOLDEN_RATIO

    @cached_property
    def _hashes(self) -> np.ndarray:
        return _row_hashes(self._space.data, self._column_ids)

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, sorted by content. Equal rows stay in order, and nothing can tell them apart."""
        return np.argsort(self._hashes, kind="stable")

    def next_copies(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the rows that an equal row follows in `order`, and those rows."""
        hashes = self._hashes[self.order]
        places = np.flatnonzero(hashes[:-1] == hashes[1:])
        return self.order[places], self.order[places + 1]

    @cached_property
    def _ranks(self) -> np.ndarray:
        return np.argsort(self.order)

    def of_own_rows(self, rows: np.ndarray, keys: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """Give tie-breakers beside the keys of `rows`, wherever those are within the row's limit."""
        row_ids = self._ranks.astype(np.uint64)
        tie_breakers = _draw(keys, limits, row_ids[rows], row_ids)
        _put_next_copy_first(tie_breakers, keys, self._ranks[rows], self._ranks)
        return tie_breakers

    def of_new_rows(self, queries: Matrix, keys: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """As `of_own_rows`, for rows that are not the space's."""
        query_ids = _row_hashes(queries, self._column_ids)
        return _draw(keys, limits, query_ids, self._hashes)


def _row_hashes(X: Matrix, column_ids: np.ndarray) -> np.ndarray:
    """Sum a hash of each value that is not 0 and its column's id: the same for dense and sparse rows."""
    if sparse.issparse(X):
        return _sparse_hashes(_bits(X.data), X.indices, X.indptr, column_ids)
    blocks = row_blocks(np.arange(len(X)), X.shape[1])
    return np.concatenate([_dense_hashes(_bits(X[rows]), column_ids) for rows in blocks])


def _bits(values: np.ndarray) -> np.ndarray:
    floats = np.add(values, 0.0, dtype=np.float64, order="C")  # No -0.0.
    floats[np.isnan(floats)] = np.inf  # NaN has many forms.
    return floats.view(np.uint64)


@inlined
def _scrambled(bits: np.uint64) -> np.uint64:
    """The last step of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _dense_hashes(bits: np.ndarray, column_ids: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(bits), np.uint64)
    for i in range(len(bits)):
        total = np.uint64(0)
        for j in range(bits.shape[1]):
            if bits[i, j]:
                total += _scrambled(_scrambled(bits[i, j]) ^ column_ids[j])
        hashes[i] = total
    return hashes


@kernel
def _sparse_hashes(
    bits: np.ndarray, columns: np.ndarray, starts: np.ndarray, column_ids: np.ndarray
) -> np.ndarray:
    hashes = np.zeros(len(starts) - 1, np.uint64)
    for i in range(len(hashes)):
        for p in range(starts[i], starts[i + 1]):
            if bits[p]:
                hashes[i] += _scrambled(_scrambled(bits[p]) ^ column_ids[columns[p]])
    return hashes


def _draw(keys: np.ndarray, limits: np.ndarray, query_ids: np.ndarray, row_ids: np.ndarray) -> np.ndarray:
    tie_breakers = empty_block(keys.shape)
    tie_breakers.fill(0)
    _draw_within_limits(keys, limits, query_ids, row_ids, tie_breakers)
    return tie_breakers


@kernel
def _draw_within_limits(
    keys: np.ndarray, limits: np.ndarray, query_ids: np.ndarray, row_ids: np.ndarray, tie_breakers: np.ndarray
) -> None:
    for i in range(len(keys)):
        salt = _scrambled(query_ids[i] + np.uint64(1))
        for j in range(len(row_ids)):
            if keys[i, j] <= limits[i]:
                tie_breakers[i, j] = _scrambled(salt ^ row_ids[j]) >> np.uint64(11)
                if query_ids[i] == row_ids[j]:
                    tie_breakers[i, j] = _FIRST


@kernel
def _put_next_copy_first(
    tie_breakers: np.ndarray, keys: np.ndarray, query_ranks: np.ndarray, ranks: np.ndarray
) -> None:
    """Join the copies of a row in a ring, so that they stay linked however few neighbours each has."""
    n = len(ranks)
    for i in range(len(keys)):
        fewest_steps = n
        next_copy = -1
        for j in range(n):
            if keys[i, j] == 0:
                steps = (ranks[j] - query_ranks[i]) % n
                if steps < fewest_steps:
                    fewest_steps = steps
                    next_copy = j
        if next_copy >= 0:
            tie_breakers[i, next_copy] = _FIRST
