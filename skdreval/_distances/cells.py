"""Searching for neighbours in the k-means cells around each row only.

A query and a row are each at a known distance from the centre of the row's cell. So the row can beat the
query's farthest neighbour so far only if the cosine of their angle at the centre is above some value. In many
dimensions large cosines are rare, and the search passes over the rows that would need more than a limit. The
true neighbours of a few rows show which limit is needed. A limit of 1 makes the search exact.

A task writes only the lists of its own rows, so the result is the same on any number of threads.
"""

import math
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage

from skdreval._distances.cell_kernels import choose_queries, keep_nearest
from skdreval._distances.cell_rows import DenseRows, KeysTo, SparseRows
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


class Cells:
    """Rows sorted into cells for a search of `k` neighbours."""

    def __init__(self, rows: Rows, k: int) -> None:
        n = rows.matrix.shape[0]
        size = max(math.isqrt(n), _FEWEST_ROWS, _ROWS_PER_NEIGHBOR * k)
        centres = _k_means(rows, max(n // size, 1))
        self._k = k
        self._n_cells = centres.shape[0]
        self._cell_of, to_centre = _nearest_centres(rows, centres)
        self.order = np.lexsort((to_centre, self._cell_of))
        self._spreads = np.sqrt(to_centre[self.order], dtype=np.float64)
        self._rows = rows.with_matrix(rows.matrix[self.order])
        self._to_centres = self._rows.measure_to(centres)
        self._pieces = _pieces(np.bincount(self._cell_of), _LARGEST_PIECE * size)
        self._cell_of_piece = self._cell_of[self.order[[piece.start for piece in self._pieces]]]
        self._to_piece = [self._rows.measure_to(self._rows.matrix[piece]) for piece in self._pieces]

    def needed_cosines(self, queries: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
        """Give the limit with which each query finds each of its true neighbours, the last being the farthest."""
        places = np.argsort(self.order)
        queries = places[queries]
        to_farthest = self._rows.measure_to(self._rows.matrix[places[neighbors[:, -1]]])
        radii = _all_keys(to_farthest, queries, len(queries)).diagonal()[:, None]
        to_centres = np.take_along_axis(self._keys_to_centres(queries), self._cell_of[neighbors], axis=1)
        spreads = self._spreads[places[neighbors]]
        products = 2 * np.sqrt(np.maximum(to_centres, 0)) * spreads
        cosines = np.zeros(neighbors.shape)
        np.divide(to_centres + spreads**2 - radii, products, out=cosines, where=products > 0)
        return np.clip(cosines, 0, 1)

    def search(self, cosine: float) -> np.ndarray:
        """Give about the `k` nearest other rows of each row, from near to far. There must be more rows."""
        lists = np.zeros((len(self.order), self._k), np.int32)
        keys = np.full(lists.shape, np.inf, self._rows.matrix.dtype)
        task_of = np.array([piece.start for piece in self._pieces]) // self._rows.rows_per_task
        tasks = np.split(np.arange(len(task_of)), np.flatnonzero(np.diff(task_of)) + 1)
        map_threads(lambda own: self._search_from(own, cosine, lists, keys), tasks)
        found = np.empty_like(lists)
        found[self.order] = self.order[lists]
        return found

    def _keys_to_centres(self, queries: np.ndarray) -> np.ndarray:
        """Give each query's keys to the centres, with -1 for the cells that it searches whole."""
        keys = _all_keys(self._to_centres, queries, self._n_cells)
        last = min(_ALWAYS_SEARCHED, self._n_cells) - 1
        keys[keys <= np.partition(keys, last, axis=1)[:, last, None]] = -1
        return keys

    def _search_from(self, own: np.ndarray, cosine: float, lists: np.ndarray, keys: np.ndarray) -> None:
        """Fill the lists of some adjacent pieces' rows. Near cells come first, and rule out more of the others."""
        span = slice(self._pieces[own[0]].start, self._pieces[own[-1]].stop)
        radii = keys[span, -1]  # A view, which shrinks as the lists improve.

        def offer(piece: int, queries: np.ndarray, lengths: np.ndarray) -> None:
            stop_if_abandoned()
            block = self._to_piece[piece](queries, lengths)
            keep_nearest(block, queries, lengths, self._pieces[piece].start, lists, keys)

        to_centres = self._keys_to_centres(np.arange(span.start, span.stop))
        for piece in own:
            rows = np.arange(self._pieces[piece].start, self._pieces[piece].stop)
            offer(piece, rows, np.full(len(rows), len(rows)))
        is_in_reach = (to_centres * (1 - cosine**2) <= radii[:, None]).any(axis=0)
        pieces = np.flatnonzero(is_in_reach[self._cell_of_piece])
        to_pieces = to_centres.T[self._cell_of_piece[pieces]]
        for place in np.argsort(to_pieces.mean(axis=1), kind="stable"):
            piece = pieces[place]
            targets = self._pieces[piece]
            if span.start <= targets.start < span.stop:  # Its own rows have searched it.
                to_pieces[place, targets.start - span.start : targets.stop - span.start] = np.inf
            queries, lengths = choose_queries(span.start, to_pieces[place], radii, cosine, self._spreads[targets])
            if len(queries):
                offer(piece, queries, lengths)


def _all_keys(keys_to: KeysTo, queries: np.ndarray, n_targets: int) -> np.ndarray:
    return keys_to(queries, np.full(len(queries), n_targets))[:, :n_targets]


def _k_means(rows: Rows, n_cells: int) -> Matrix:
    """Give up to `n_cells` centres, from a few rounds of Lloyd's algorithm on a sample."""
    n = rows.matrix.shape[0]
    drawn = np.random.default_rng(0).permutation(n)[: _TRAINING_ROWS_PER_CELL * n_cells]
    sample = rows.with_matrix(rows.matrix[drawn])
    centres = sample.matrix[:n_cells]
    for _ in range(_K_MEANS_ROUNDS):
        nearest, _ = _nearest_centres(sample, centres)
        _, cell_of, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        shares = (1 / sizes[cell_of]).astype(centres.dtype)
        centres = sparse.csr_array((shares, (cell_of, np.arange(len(cell_of))))) @ sample.matrix
    return centres[_near_ones_together(sample.with_matrix(centres))]


def _near_ones_together(centres: Rows) -> np.ndarray:
    """Order the centres so that adjacent cells search the same others."""
    n = centres.matrix.shape[0]
    if n < 3:
        return np.arange(n)
    keys = _all_keys(centres.measure_to(centres.matrix), np.arange(n), n)
    return leaves_list(linkage(keys[np.triu_indices(n, 1)], "average"))


def _nearest_centres(rows: Rows, centres: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Give each row's nearest centre, and the key to it."""
    n_cells = centres.shape[0]
    to_centres = rows.measure_to(centres)

    def assign(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys = _all_keys(to_centres, block, n_cells)
        nearest = keys.argmin(axis=1)
        return nearest, keys[np.arange(len(block)), nearest]

    blocks = row_blocks(np.arange(rows.matrix.shape[0]), n_cells, fewest=max(512, rows.rows_per_task))
    nearest, keys = zip(*map_threads(assign, blocks), strict=True)
    return np.concatenate(nearest), np.concatenate(keys)


def _pieces(cell_sizes: np.ndarray, largest: int) -> list[slice]:
    """Cut the sorted rows at the ends of cells, and cut each cell of more than `largest` rows evenly."""
    pieces = []
    for start, stop in pairwise([0, *np.cumsum(cell_sizes).tolist()]):
        for part in even_slices(stop - start, math.ceil((stop - start) / largest)):
            pieces.append(slice(start + part.start, start + part.stop))
    return pieces
