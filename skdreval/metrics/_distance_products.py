"""The sums of squares of A'B for two centred distance matrices that are held whole.

Pure NumPy: a small Saturn call must not pay for importing numba.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skdreval._runtime.blocks import even_slices
from skdreval._runtime.buffers import empty_block
from skdreval._runtime.threads import map_threads, thread_count

# Gives some rows of a distance matrix in an array of its own. By symmetry they are columns too.
Tiles = Callable[[np.ndarray], np.ndarray]

TILE_ROWS = 256
_CACHED_ENTRIES = 2**16
_OWN_STRIPS = 6
_ROWS_PER_TWO_STRIPS = 1200


class Products(NamedTuple):
    covariances: float  # The sum of squares of the entries of A'B.
    correlations: float  # The same with each column scaled to unit length.
    # Of a sketch: each probe's part in the relative error of both sums, and what else the second may be off by.
    probe_errors: tuple[float, ...] = ()
    correlations_error: float = 0.0


def centred(tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tile -= tile.mean(axis=1, keepdims=True)
    return tile, np.vecdot(tile, tile).astype(np.float64)


def reciprocal(squares: np.ndarray) -> np.ndarray:
    return np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)


class Whole(NamedTuple):
    """A centred distance matrix, transposed."""

    columns: np.ndarray
    squares: np.ndarray  # of each column's length

    @classmethod
    def of(cls, tiles: Tiles, n: int) -> "Whole":
        if n * n <= _CACHED_ENTRIES:
            return cls(*centred(tiles(np.arange(n))))
        whole = cls(np.empty((n, n), tiles(np.arange(1)).dtype), np.empty(n))
        spans = even_slices(n, math.ceil(n * n / _CACHED_ENTRIES))

        def fill(share: slice) -> None:
            for span in spans[share]:
                whole.columns[span], whole.squares[span] = centred(tiles(np.arange(n)[span]))

        map_threads(fill, even_slices(len(spans), thread_count()))
        return whole

    @classmethod
    def weighted(cls, tiles: Tiles, weights: np.ndarray) -> "Whole":
        """Give a matrix whose products are those of a table in which each row occurs `weights` times."""
        columns = tiles(np.arange(len(weights)))
        roots = np.sqrt(weights).astype(columns.dtype)
        columns -= (columns @ (weights / weights.sum()).astype(columns.dtype))[:, None]
        columns *= roots
        squares = np.vecdot(columns, columns).astype(np.float64)
        columns *= roots[:, None]
        return cls(columns, squares)

    def times(self, other: "Whole") -> Products:
        """Work in strips, in an order that does not depend on the threads. A'A is symmetric, so half will do."""
        n = len(self.squares)
        is_symmetric = other is self
        left = self._column_weights()
        right = other._column_weights()

        def strip(span: slice) -> np.ndarray:
            columns = other.columns
            weights = right
            if is_symmetric:
                columns = columns[span.start :]
                weights = np.concatenate([right[span], 2 * right[span.stop :]])
            product = empty_block((len(columns), span.stop - span.start), np.result_type(columns, self.columns))
            np.matmul(columns, self.columns[span].T, out=product)
            product *= product
            return np.vecdot(weights.T.astype(product.dtype) @ product, left[span].T)

        if n <= TILE_ROWS:
            n_strips = 1
        elif is_symmetric:
            n_strips = _OWN_STRIPS
        else:
            n_strips = 2 * math.ceil(n / _ROWS_PER_TWO_STRIPS)
        return Products(*np.sum(map_threads(strip, even_slices(n, n_strips)), axis=0))

    def _column_weights(self) -> np.ndarray:
        """Give each column's weight in the sum of covariances, and in that of correlations."""
        return np.stack([np.ones(len(self.squares)), reciprocal(self.squares)], axis=1)
