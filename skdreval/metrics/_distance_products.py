"""The sums of squares of A'B for two centred distance matrices, exactly or from sketches.

Pure NumPy: a small Saturn call must not pay for importing numba.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skdreval._base.blocks import even_slices, map_threads, row_blocks, thread_count

# Gives some rows of a distance matrix in an array of its own. By symmetry they are columns too.
Tiles = Callable[[np.ndarray], np.ndarray]

_LANDMARKS, FEW_PROBES, MANY_PROBES = 96, 48, 1024
_TILE_ROWS, _CACHED_ENTRIES = 256, 2**16


class Products(NamedTuple):
    covariances: float  # The sum of squares of the entries of A'B.
    correlations: float  # The same with each column scaled to unit length.


def _centred(tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tile -= tile.mean(axis=1, keepdims=True)
    return tile, np.vecdot(tile, tile).astype(np.float64)


def _reciprocal(squares: np.ndarray) -> np.ndarray:
    return np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)


class Whole(NamedTuple):
    """A centred distance matrix, transposed."""

    columns: np.ndarray
    squares: np.ndarray  # of each column's length

    @classmethod
    def of(cls, tiles: Tiles, n: int) -> "Whole":
        if n * n <= _CACHED_ENTRIES:
            return cls(*_centred(tiles(np.arange(n))))
        whole = cls(np.empty((n, n), tiles(np.arange(1)).dtype), np.empty(n))
        spans = even_slices(n, -(-n * n // _CACHED_ENTRIES))

        def fill(share: slice) -> None:
            for span in spans[share]:
                whole.columns[span], whole.squares[span] = _centred(tiles(np.arange(n)[span]))

        map_threads(fill, even_slices(len(spans), thread_count()))
        return whole

    def times(self, other: "Whole") -> Products:
        """Work in strips, in an order that does not depend on the threads. A'A is symmetric, so half will do."""
        n = len(self.squares)
        left, right = (np.stack([np.ones(n), _reciprocal(side.squares)], axis=1) for side in (self, other))

        def strip(span: slice) -> np.ndarray:
            first = span.start if other is self else 0
            product = other.columns[first:] @ self.columns[span].T
            product *= product
            weights = right[first:] * (1 + (other is self) * (np.arange(first, n) >= span.stop))[:, None]
            return np.vecdot(weights.T.astype(product.dtype) @ product, left[span].T)

        n_strips = 1 if n <= _TILE_ROWS else 6 if other is self else 2 * -(-n // 1200)
        return Products(*np.sum(map_threads(strip, even_slices(n, n_strips)), axis=0))


class Sketch(NamedTuple):
    """What one pass over a centred distance matrix A tells of K = AA'.

    With `basis` spanning some columns of A, and P projecting away from it,
    K = `factor` `factor`' + `level` P + E. The first term (Nystrom's) has the leading directions,
    the second the mean of the rest, and E is known through its product with random `probes`, which
    all sketches share. The sum of squares of A'B is the trace of K_A K_B: exact in the first two
    terms, and estimated without bias in E.
    """

    basis: np.ndarray
    factor: np.ndarray
    level: float
    probes: np.ndarray
    probed_rest: np.ndarray  # E times the probes
    moments: np.ndarray  # Of the columns' coordinates in the basis: plain, and scaled to unit length.
    trace: float

    @classmethod
    def of(cls, tiles: Tiles, n: int, n_probes: int = FEW_PROBES) -> "Sketch":
        rng = np.random.default_rng(0)
        basis = _orthonormal(_centred(tiles(rng.choice(n, _LANDMARKS, replace=False)))[0].T)
        rank = basis.shape[1]
        probes = _away(basis, np.where(rng.random((n_probes, n)).T < 0.5, -1.0, 1.0))
        directions = np.hstack([basis, probes], dtype=np.float32)
        coordinates, squares, images = np.empty((n, rank)), np.empty(n), np.zeros(directions.shape)

        def image(rows: np.ndarray) -> np.ndarray:
            tile, squares[rows] = _centred(tiles(rows))
            projected = tile @ directions
            coordinates[rows] = projected[:, :rank]
            return tile.T @ projected

        blocks = row_blocks(np.arange(n), n, fewest=_TILE_ROWS)
        for wave in even_slices(len(blocks), -(-len(blocks) // (2 * thread_count()))):  # Bounds the images alive.
            for part in map_threads(image, blocks[wave]):
                images += part

        weights = _reciprocal(squares)
        moments = np.stack([coordinates.T @ coordinates, (coordinates.T * weights) @ coordinates])
        factor = images[:, :rank] @ _inverse_root(moments[0], 1e-10)
        level = (squares.sum() - np.square(factor).sum()) / (n - rank)
        rest = _away(basis, images[:, rank:] - factor @ (factor.T @ probes) - level * probes)
        return cls(basis, factor, level, probes, rest, moments, squares.sum())

    def times(self, other: "Sketch") -> Products:
        overlap = self.basis.T @ other.basis
        shared_rest = len(self.basis) - sum(overlap.shape) + np.square(overlap).sum()
        total = np.square(self.factor.T @ other.factor).sum() + self.level * other.level * shared_rest
        shared = min(self.probes.shape[1], other.probes.shape[1])
        total += (self.probed_rest[:, :shared] * other.probed_rest[:, :shared]).sum() / shared
        total += self._rest_times(other) + other._rest_times(self)
        # Column lengths vary little and the correlations enter Saturn only as a small correction.
        plain, scaled = ((self.moments @ overlap) * (overlap @ other.moments)).sum(axis=(1, 2))
        return Products(total, scaled + (total - plain) * self._scaling(overlap) * other._scaling(overlap.T))

    def _scaling(self, overlap: np.ndarray) -> float:
        """Give the mean effect of unit-length columns on the part of A that the two bases do not share."""
        shared = (self.moments * (overlap @ overlap.T)).sum(axis=(1, 2))
        wholes = np.array([self.trace, len(self.basis)])
        plain, scaled = np.maximum(wholes - shared, 0) + 1e-5 * wholes
        return scaled / plain

    def _rest_times(self, other: "Sketch") -> float:
        """Give this sketch's level times the other's factor, and its E times both of the other's terms."""
        known = other.factor @ (other.factor.T @ self.probes) + other.level * _away(other.basis, self.probes)
        left = np.square(other.factor).sum() - np.square(self.basis.T @ other.factor).sum()
        return self.level * left + np.vdot(self.probed_rest, known) / self.probes.shape[1]

    def noise(self) -> float:
        """Give the standard error of a product with a matrix whose own product is 1."""
        return float(np.sqrt(np.square(self.probed_rest).mean() / self.probes.shape[1]))


def _away(basis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return vectors - basis @ (basis.T @ vectors)


def _inverse_root(gram: np.ndarray, cutoff: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(gram)
    kept = values > cutoff * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float64)
    return vectors @ _inverse_root(vectors.T @ vectors, 1e-9)
