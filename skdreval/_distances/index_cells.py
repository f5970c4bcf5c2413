"""An approximate search that deals the rows out to k-means cells, and looks only into those near a query."""

import math

import numpy as np
from scipy import sparse

from skdreval._distances.dense import PointSpace
from skdreval._distances.kernels import PANEL, _dense_keys
from skdreval._distances.ties import TieBreakers
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads
from skdreval._simd.jit import inlined, kernel
from skdreval._simd.lanes import DOUBLES_PER_VECTOR, Constant, aligned_zeros, constant
from skdreval._validation.data import Matrix, dense

_TRAINING_ROWS_PER_CELL = 40
_ITERATIONS = 4
_CHECKED_ROWS = 256
_LEAST_RECALL = 0.98  # In the sample, so that new rows have 0.95.
_FEWEST_PROBES = 4
_QUERIES_PER_BLOCK = 1024  # Each cell is read once for all of them.
_QUERIES_AT_ONCE = 12  # Their keys stay in the cache.


class CellSearch:
    """The rows of a flat space, cell by cell. It looks into as many cells as a sample of the rows needs."""

    def __init__(self, space: PointSpace, k: int) -> None:
        self._space = space
        self._k = k
        by_content = TieBreakers(space).order  # As good as shuffled, and the same for any order of the rows.
        n_cells = math.isqrt(space.n)
        step = max(1, space.n // (n_cells * _TRAINING_ROWS_PER_CELL))
        self._centres = _k_means(self._points(space.data[by_content[::step]]), n_cells)
        blocks = row_blocks(by_content, max(n_cells, space.data.shape[1]))
        cells = np.concatenate(map_threads(lambda rows: self._cell_keys(space.data[rows]).argmin(axis=1), blocks))
        self._pack(by_content, cells)

        self._n_probes = self._centres.n
        checked = by_content[np.linspace(1, space.n - 1, _CHECKED_ROWS).astype(np.intp)]
        cell_of = np.empty_like(cells)
        cell_of[by_content] = cells
        self._n_probes = self._needed_probes(space.data[checked], cell_of)

    def search(self, queries: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Give the nearest rows and their keys. Where the cells hold too few rows, the last keys are infinite."""
        starts = range(0, queries.shape[0], _QUERIES_PER_BLOCK)
        found = map_threads(lambda start: self._search_block(queries[start : start + _QUERIES_PER_BLOCK]), starts)
        indices, keys = zip(*found, strict=True)
        return np.vstack(indices), np.vstack(keys)

    def _points(self, rows: Matrix) -> np.ndarray:
        return self._space.points(dense(rows))[0]

    def _cell_keys(self, rows: Matrix) -> np.ndarray:
        return self._centres.keys_from(self._points(rows))

    def _pack(self, rows: np.ndarray, cells: np.ndarray) -> None:
        """Lay the points out as `kernels.pack` does, with each cell starting a new panel."""
        self._sizes = np.bincount(cells, minlength=self._centres.n)
        self._first_panels = np.append(0, np.cumsum(-(-self._sizes // PANEL)))
        self._panels = aligned_zeros((self._first_panels[-1], self._centres.data.shape[1], PANEL), np.float64)
        self._row_at = np.zeros(len(self._panels) * PANEL, np.int32)
        members = np.split(rows[np.argsort(cells, kind="stable")], np.cumsum(self._sizes)[:-1])
        for first_panel, cell in zip(self._first_panels[:-1], members, strict=True):
            places = first_panel * PANEL + np.arange(len(cell))
            self._row_at[places] = cell
            self._panels[places // PANEL, :, places % PANEL] = self._points(self._space.data[cell])

    def _needed_probes(self, rows: np.ndarray, cell_of: np.ndarray) -> int:
        """Find the true neighbours of some of the space's rows, and see how far down their cells come."""
        neighbors = self._search_block(rows)[0][:, 1:]
        ranks = self._cell_keys(rows).argsort(axis=1, kind="stable").argsort(axis=1)
        needed = np.take_along_axis(ranks, cell_of[neighbors], axis=1) + 1
        return min(max(math.ceil(np.quantile(needed, _LEAST_RECALL)), _FEWEST_PROBES), self._centres.n)

    def _search_block(self, queries: Matrix) -> tuple[np.ndarray, np.ndarray]:
        points = self._points(queries)
        cell_keys = self._centres.keys_from(points)
        limits = np.partition(cell_keys, self._n_probes - 1, axis=1)[:, self._n_probes - 1]
        probed = np.ascontiguousarray(limits >= cell_keys.T)
        places = np.zeros((len(points), self._k), np.intp)
        keys = np.full(places.shape, np.inf)
        vectors = constant(PANEL // DOUBLES_PER_VECTOR)
        _scan(points, probed, self._panels, self._first_panels, self._sizes, vectors, places, keys)
        return self._row_at[places], keys


def _k_means(points: np.ndarray, n_cells: int) -> PointSpace:
    """Give at most `n_cells` centres, after a few of Lloyd's steps."""
    centres = PointSpace(np.unique(points[:: len(points) // n_cells][:n_cells], axis=0), "euclidean")
    for _ in range(_ITERATIONS):
        cells = _nearest_centres(centres, points)
        members = sparse.csr_array((np.ones(len(points)), (cells, np.arange(len(points)))))
        sizes = np.bincount(cells)
        centres = PointSpace((members @ points)[sizes > 0] / sizes[sizes > 0, None], "euclidean")
    return centres


def _nearest_centres(centres: PointSpace, points: np.ndarray) -> np.ndarray:
    blocks = row_blocks(np.arange(len(points)), centres.n)
    return np.concatenate(map_threads(lambda rows: centres.keys_from(points[rows]).argmin(axis=1), blocks))


@kernel
def _scan(
    points: np.ndarray,
    probed: np.ndarray,
    panels: np.ndarray,
    first_panels: np.ndarray,
    sizes: np.ndarray,
    vectors: Constant,
    places: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Keep each point's smallest keys in the cells that it probes. A tie goes to the earlier place."""
    width = panels.shape[2]
    room = sizes.max() + width
    weights = np.ones(max(room, _QUERIES_AT_ONCE))
    tile = np.empty(_QUERIES_AT_ONCE * room)
    group = np.empty((_QUERIES_AT_ONCE, points.shape[1]))
    visitors = np.empty(len(points), np.intp)
    for cell in range(len(sizes)):
        size = sizes[cell]
        n_visitors = 0
        for point in range(len(points)):
            visitors[n_visitors] = point
            n_visitors += probed[cell, point]
        for start in range(0, n_visitors, _QUERIES_AT_ONCE):
            count = min(_QUERIES_AT_ONCE, n_visitors - start)
            for i in range(count):
                for column in range(points.shape[1]):
                    group[i, column] = points[visitors[start + i], column]
            _dense_keys(group[:count], weights, panels[first_panels[cell] :], weights, size, tile, vectors)
            for i in range(count):
                point = visitors[start + i]
                limit = keys[point, -1]
                for j in range(size):
                    key = tile[np.uint64(i * size + j)]
                    if key < limit:
                        _insert(keys, places, point, key, first_panels[cell] * width + j)
                        limit = keys[point, -1]


@inlined
def _insert(keys: np.ndarray, places: np.ndarray, point: int, key: float, place: int) -> None:
    slot = keys.shape[1] - 1
    while slot > 0 and key < keys[point, slot - 1]:
        keys[point, slot] = keys[point, slot - 1]
        places[point, slot] = places[point, slot - 1]
        slot -= 1
    keys[point, slot] = key
    places[point, slot] = place
