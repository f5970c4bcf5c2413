"""The sums of squares of A'B for two centred distance matrices, exactly or from sketches.

Pure NumPy: a small Saturn call must not pay for importing numba.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skdreval._base.blocks import row_blocks

# Gives some rows of a distance matrix in an array of its own. By symmetry they are columns too.
Tiles = Callable[[np.ndarray], np.ndarray]

_LANDMARKS, FEW_PROBES, MANY_PROBES = 96, 48, 1024
_TILE_ROWS = 256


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
        parts = [_centred(tiles(rows)) for rows in row_blocks(np.arange(n), 4 * n)]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def times(self, other: "Whole") -> Products:
        product = self.columns @ other.columns.T
        product *= product
        weights = np.stack([np.ones_like(other.squares), _reciprocal(other.squares)], axis=1)
        plain, scaled = (product @ weights.astype(product.dtype)).astype(np.float64).T
        return Products(plain.sum(), scaled @ _reciprocal(self.squares))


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
        for rows in row_blocks(np.arange(n), n, fewest=_TILE_ROWS):
            tile, squares[rows] = _centred(tiles(rows))
            projected = tile @ directions
            images += tile.T @ projected
            coordinates[rows] = projected[:, :rank]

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
