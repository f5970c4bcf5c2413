"""Searching for neighbours in the k-means cells around each row only.

A cell's *gap* from a row is how much farther its centre is than the nearest centre, in keys. A row searches
the cells whose gap is within a share, the *reach*, of the key to its farthest neighbour so far. The true
neighbours of a few rows show which reach is needed. On data without structure it takes in every cell.

A task writes only the lists of its own rows, so the result is the same on any number of threads.
"""

import math
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage

from skdreval._distances.cell_kernels import keep_nearest
from skdreval._distances.cell_rows import DenseRows, SparseRows
from skdreval._runtime.blocks import even_slices, row_blocks
from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._runtime.threads import map_threads
from skdreval._validation.data import Matrix

Rows = DenseRows | SparseRows

_FEWEST_ROWS = 200  # In an average cell. Smaller ones cost more to visit than they save.
_ROWS_PER_NEIGHBOR = 4  # In a cell, at least.
_TRAINING_ROWS_PER_CELL = 40
_K_MEANS_ROUNDS = 5
_LARGEST_PIECE = 3  # In average cells. Many copies of a row make one huge cell.
_ALWAYS_SEARCHED = 4  # The nearest cells, lest a small group on a border fall apart.
_MARGIN = 1.001  # A needed reach must hold in spite of rounding.
_LEAST_REACH = 1e-6  # So that a list that is not yet full reaches every cell.


class Cells:
    """Rows sorted into cells for a search of `k` neighbours."""

    def __init__(self, rows: Rows, k: int) -> None:
        n = rows.matrix.shape[0]
        size = max(math.isqrt(n), _FEWEST_ROWS, _ROWS_PER_NEIGHBOR * k)
        centres = _k_means(rows, max(n // size, 1))
        self._k = k
        self._n_cells = centres.shape[0]
        self._cell_of = _nearest_centres(rows, centres)
        self._order = np.argsort(self._cell_of, kind="stable")
        self._rows = rows.with_matrix(rows.matrix[self._order])
        self._to_centres = self._rows.measure_to(centres)
        self._pieces = _pieces(np.bincount(self._cell_of), _LARGEST_PIECE * size)
        self._cell_of_piece = self._cell_of[self._order[[piece.start for piece in self._pieces]]]
        self._to_piece = [self._rows.measure_to(self._rows.matrix[piece]) for piece in self._pieces]

    def needed_reaches(self, queries: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
        """Give the reach with which each query finds each of its true neighbours, the last being the farthest."""
        places = np.argsort(self._order)
        queries = places[queries]
        radii = self._rows.measure_to(self._rows.matrix[places[neighbors[:, -1]]])(queries).diagonal()[:, None]
        gaps = np.take_along_axis(self._gaps(queries), self._cell_of[neighbors], axis=1)
        return _MARGIN * np.divide(gaps, radii, where=radii > 0, out=np.zeros(gaps.shape))

    def search(self, reach: float) -> np.ndarray:
        """Give about the `k` nearest other rows of each row, from near to far. There must be more rows."""
        reach = max(reach, _LEAST_REACH)
        lists = np.zeros((len(self._order), self._k), np.int32)
        keys = np.full(lists.shape, np.inf, self._rows.matrix.dtype)
        task_of = np.array([piece.start for piece in self._pieces]) // self._rows.rows_per_task
        tasks = np.split(np.arange(len(task_of)), np.flatnonzero(np.diff(task_of)) + 1)
        map_threads(lambda own: self._search_from(own, reach, lists, keys), tasks)
        found = np.empty_like(lists)
        found[self._order] = self._order[lists]
        return found

    def _gaps(self, queries: np.ndarray) -> np.ndarray:
        """Give each query's gap from each cell, or 0 where it is always searched."""
        keys = self._to_centres(queries)[:, : self._n_cells]
        last = min(_ALWAYS_SEARCHED, self._n_cells) - 1
        nearest = np.partition(keys, last, axis=1)[:, : last + 1]
        return (keys - nearest.min(axis=1, keepdims=True)) * (keys > nearest[:, last:])

    def _search_from(self, own: np.ndarray, reach: float, lists: np.ndarray, keys: np.ndarray) -> None:
        """Fill the lists of some adjacent pieces' rows. Near cells come first, and rule out more of the others."""
        span = slice(self._pieces[own[0]].start, self._pieces[own[-1]].stop)
        rows = np.arange(span.start, span.stop)
        radii = keys[span, -1]  # A view, which shrinks as the lists improve.

        def offer(piece: int, queries: np.ndarray) -> None:
            stop_if_abandoned()
            targets = self._pieces[piece]
            keep_nearest(self._to_piece[piece](queries), queries, targets.start, targets.stop, lists, keys)

        piece_of = np.repeat(own, [self._pieces[piece].stop - self._pieces[piece].start for piece in own])
        for piece in own:
            offer(piece, rows[piece_of == piece])
        least_radii = self._gaps(rows) / reach  # A row searches a cell while its radius is above this.
        pieces = np.flatnonzero((least_radii < radii[:, None]).any(axis=0)[self._cell_of_piece])
        least_radii = least_radii.T[self._cell_of_piece[pieces]]
        for place in np.argsort(least_radii.mean(axis=1), kind="stable"):
            queries = rows[(least_radii[place] < radii) & (piece_of != pieces[place])]
            if len(queries):
                offer(pieces[place], queries)


def _k_means(rows: Rows, n_cells: int) -> Matrix:
    """Give up to `n_cells` centres, from a few rounds of Lloyd's algorithm on a sample."""
    n = rows.matrix.shape[0]
    drawn = np.random.default_rng(0).permutation(n)[: _TRAINING_ROWS_PER_CELL * n_cells]
    sample = rows.with_matrix(rows.matrix[drawn])
    centres = sample.matrix[:n_cells]
    for _ in range(_K_MEANS_ROUNDS):
        _, cell_of, sizes = np.unique(_nearest_centres(sample, centres), return_inverse=True, return_counts=True)
        shares = (1 / sizes[cell_of]).astype(centres.dtype)
        centres = sparse.csr_array((shares, (cell_of, np.arange(len(cell_of))))) @ sample.matrix
    return centres[_near_ones_together(sample.with_matrix(centres))]


def _near_ones_together(centres: Rows) -> np.ndarray:
    """Order the centres so that adjacent cells search the same others."""
    n = centres.matrix.shape[0]
    if n < 3:
        return np.arange(n)
    keys = centres.measure_to(centres.matrix)(np.arange(n))
    return leaves_list(linkage(keys[np.triu_indices(n, 1)], "average"))


def _nearest_centres(rows: Rows, centres: Matrix) -> np.ndarray:
    n_cells = centres.shape[0]
    to_centres = rows.measure_to(centres)
    blocks = row_blocks(np.arange(rows.matrix.shape[0]), n_cells, fewest=512)
    return np.concatenate(map_threads(lambda block: to_centres(block)[:, :n_cells].argmin(axis=1), blocks))


def _pieces(cell_sizes: np.ndarray, largest: int) -> list[slice]:
    """Cut the sorted rows at the ends of cells, and cut each cell of more than `largest` rows evenly."""
    pieces = []
    for start, stop in pairwise([0, *np.cumsum(cell_sizes).tolist()]):
        for part in even_slices(stop - start, math.ceil((stop - start) / largest)):
            pieces.append(slice(start + part.start, start + part.stop))
    return pieces
