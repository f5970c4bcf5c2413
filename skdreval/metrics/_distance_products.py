"""The sums of squares of A'B for two centred distance matrices that are held whole.

Pure NumPy: a small Saturn call must not pay for importing numba.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skdreval._runtime.blocks import even_slices
from skdreval._runtime.threads import map_threads, thread_count
from skdreval.metrics._subspaces import orthonormal, probes_beyond

# Gives some rows of a distance matrix in an array of its own. By symmetry they are columns too.
Tiles = Callable[[np.ndarray], np.ndarray]

_LANDMARKS, _PROBES = 80, 16
_LARGEST_REST, _LARGEST_ERROR = 1e-3, 1e-7
_LEAST_MEAN_CORRELATION = 10  # In units of chance. Nearer to it, Saturn hangs on its last digits.
TILE_ROWS, _CACHED_ENTRIES = 256, 2**16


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
        spans = even_slices(n, -(-n * n // _CACHED_ENTRIES))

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
        left, right = (np.stack([np.ones(n), reciprocal(side.squares)], axis=1) for side in (self, other))

        def strip(span: slice) -> np.ndarray:
            first = span.start if other is self else 0
            product = other.columns[first:] @ self.columns[span].T
            product *= product
            weights = right[first:] * (1 + (other is self) * (np.arange(first, n) >= span.stop))[:, None]
            return np.vecdot(weights.T.astype(product.dtype) @ product, left[span].T)

        n_strips = 1 if n <= TILE_ROWS else 6 if other is self else 2 * -(-n // 1200)
        return Products(*np.sum(map_threads(strip, even_slices(n, n_strips)), axis=0))


def thin_products(a: Whole, a_own: Products, b: Whole) -> tuple[Products, Products] | None:
    """Give the products of A and B, and of B with itself, through B's leading directions.

    The distances of points in two or three dimensions have few that matter. Probes measure the rest,
    and None says that it is too large for the result to be as good as float32's.
    """
    n, rng = len(b.squares), np.random.default_rng(0)
    start = orthonormal(b.columns[rng.choice(n, _LANDMARKS, replace=False)].T)
    basis = orthonormal(b.columns @ start.astype(np.float32))
    rank = basis.shape[1]
    directions = np.hstack([basis, probes_beyond(basis, _PROBES, rng) / _PROBES**0.5], dtype=np.float32)
    factor = b.columns.T @ directions
    gram = _gram(factor)
    own = np.square(gram).sum()
    if not np.trace(gram[rank:, rank:]) < _LARGEST_REST * np.sqrt(own):
        return None
    image = a.columns @ factor
    parts = np.square(image, dtype=np.float64).sum(axis=0)
    if parts[rank:].std() * _PROBES**0.5 > _LARGEST_ERROR * np.sqrt(own * a_own.covariances):
        return None

    scaling, scaled_image = _gram(basis, b.squares), _gram(image, a.squares)
    rest_scaling = (reciprocal(b.squares).sum() - np.trace(scaling)) / (n - rank)
    correlations = (
        np.vdot(scaled_image[:rank, :rank], scaling) + np.trace(scaled_image[rank:, rank:]) * rest_scaling
    )
    if correlations < _LEAST_MEAN_CORRELATION * n:
        return None
    scaled_own = gram[:rank, :rank] @ scaling
    return Products(parts.sum(), float(correlations)), Products(own, float(np.vdot(scaled_own, scaled_own.T)))


def _gram(vectors: np.ndarray, squares: np.ndarray | None = None) -> np.ndarray:
    """Give the inner products of the columns, with each row divided by the root of its entry in `squares`."""
    scaled = vectors.astype(np.float64) if squares is None else vectors * np.sqrt(reciprocal(squares))[:, None]
    return scaled.T @ scaled
