"""Rows in the form in which the search through cells measures them: quickly, and to about six digits."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from skdreval._distances.cell_kernels import SPARSE_PANEL, STRETCH, dense_block, sparse_block
from skdreval._distances.kernels import PANEL
from skdreval._distances.sparse import SparseSpace, compressed
from skdreval._simd.lanes import DOUBLES_PER_VECTOR, aligned_zeros, constant

# Gives the keys from the rows with these numbers to so many of the targets for each. What follows is undefined.
KeysTo = Callable[[np.ndarray, np.ndarray], np.ndarray]

_VECTORS = constant(PANEL // DOUBLES_PER_VECTOR)


class DenseRows:
    """Points, whose keys are their squared distances."""

    rows_per_task = 1

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix

    def with_matrix(self, matrix: np.ndarray) -> "DenseRows":
        return DenseRows(matrix)

    def measure_to(self, targets: np.ndarray) -> KeysTo:
        n, d = targets.shape
        width = PANEL * 8 // self.matrix.itemsize
        padded = np.pad(targets, ((0, -n % STRETCH), (0, 0)))
        n_panels = len(padded) // width
        panels = aligned_zeros((n_panels, d, width), self.matrix.dtype.type)
        panels[:] = padded.reshape(n_panels, width, d).transpose(0, 2, 1)

        def keys_to(queries: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            keys = np.empty((len(queries), n_panels * width), panels.dtype)
            dense_block(self.matrix, queries, lengths, panels, keys, _VECTORS)
            return keys

        return keys_to


class SparseRows:
    """A sparse space's mapped rows, in float32, with that space's keys."""

    rows_per_task = 4096  # Spreading out the targets takes as long as some hundred queries do.

    def __init__(self, matrix: sparse.csr_array, space: SparseSpace) -> None:
        self.matrix = matrix
        self._space = space
        self._compressed = compressed(matrix)
        self._norms = _squared_lengths(matrix)
        self._sums = space.sums(matrix)

    def with_matrix(self, matrix: sparse.csr_array) -> "SparseRows":
        return SparseRows(matrix, self._space)

    def measure_to(self, targets: sparse.csr_array) -> KeysTo:
        n, d = targets.shape
        padding = (0, -n % SPARSE_PANEL)
        norms = np.pad(_squared_lengths(targets), padding)
        sums = np.pad(self._space.sums(targets), padding)
        entries = compressed(targets)
        most_slots = min(d, SPARSE_PANEL * np.diff(targets.indptr).max()) + 1

        def keys_to(queries: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            keys = np.zeros((len(queries), len(norms)), np.float32)
            slot_of = np.zeros(d, np.uint32)
            sparse_block(
                self._compressed, self._norms, queries, lengths, entries, norms, slot_of, _panel(most_slots), keys
            )
            return self._space.finished_keys(keys, self._sums[queries, None], sums)

        return keys_to


def _squared_lengths(X: sparse.csr_array) -> np.ndarray:
    return X.power(2).sum(axis=1)


def _panel(n_slots: int) -> np.ndarray:
    """Give an aligned panel whose first slot alone is cleared."""
    raw = np.empty((n_slots + 1) * SPARSE_PANEL, np.float32)
    start = -raw.ctypes.data // raw.itemsize % SPARSE_PANEL
    panel = raw[start : start + n_slots * SPARSE_PANEL].reshape(n_slots, SPARSE_PANEL)
    panel[0] = 0
    return panel
