"""The sums of squares of A'B from sketches, for centred distance matrices too large to hold."""

import math
from typing import NamedTuple

import numpy as np

from skdreval._runtime.blocks import even_slices, row_blocks
from skdreval._runtime.threads import map_threads, thread_count
from skdreval.metrics._distance_products import TILE_ROWS, Products, Tiles, centred, reciprocal
from skdreval.metrics._subspaces import inverse_root, orthonormal, probes_beyond, project_out

_LANDMARKS = 96
FEW_PROBES = 48
MANY_PROBES = 1024
_GUESS_ERROR = 0.01  # Relative, of the correlations beyond the bases.


class Sketch(NamedTuple):
    """What one pass over a centred distance matrix A tells of K = AA'.

    With `basis` spanning some columns of A, and P projecting away from it,
    K = `factor` `factor`' + `rest_mean` P + E. The first term (Nystrom's) has the leading directions,
    the second the mean of the rest, and E is known through its product with random `probes`, which
    all sketches share. The sum of squares of A'B is the trace of K_A K_B: exact in the first two
    terms, and estimated without bias in E.
    """

    basis: np.ndarray
    factor: np.ndarray
    rest_mean: float
    probes: np.ndarray
    probed_rest: np.ndarray  # E times the probes
    moments: np.ndarray  # Of the columns' coordinates in the basis: plain, and scaled to unit length.
    trace: float

    @classmethod
    def of(cls, tiles: Tiles, n: int, n_probes: int = FEW_PROBES) -> "Sketch":
        rng = np.random.default_rng(0)
        landmarks, _ = centred(tiles(rng.choice(n, _LANDMARKS, replace=False)))
        basis = orthonormal(landmarks.T)
        rank = basis.shape[1]
        probes = probes_beyond(basis, n_probes, rng)
        directions = np.hstack([basis, probes], dtype=np.float32)
        coordinates = np.empty((n, rank))
        squares = np.empty(n)
        images = np.zeros(directions.shape)

        def image(rows: np.ndarray) -> np.ndarray:
            tile, squares[rows] = centred(tiles(rows))
            projected = tile @ directions
            coordinates[rows] = projected[:, :rank]
            return tile.T @ projected

        blocks = row_blocks(np.arange(n), n, fewest=TILE_ROWS)
        n_waves = math.ceil(len(blocks) / (2 * thread_count()))  # Bounds the images alive.
        for wave in even_slices(len(blocks), n_waves):
            for part in map_threads(image, blocks[wave]):
                images += part

        weights = reciprocal(squares)
        moments = np.stack([coordinates.T @ coordinates, (coordinates.T * weights) @ coordinates])
        factor = images[:, :rank] @ inverse_root(moments[0], 1e-10)
        rest_mean = (squares.sum() - np.square(factor).sum()) / (n - rank)
        rest = project_out(basis, images[:, rank:] - factor @ (factor.T @ probes) - rest_mean * probes)
        return cls(basis, factor, rest_mean, probes, rest, moments, squares.sum())

    def times(self, other: "Sketch") -> Products:
        overlap = self.basis.T @ other.basis
        shared_rest = len(self.basis) - sum(overlap.shape) + np.square(overlap).sum()
        total = np.square(self.factor.T @ other.factor).sum() + self.rest_mean * other.rest_mean * shared_rest
        shared = min(self.probes.shape[1], other.probes.shape[1])
        both_rests = (self.probed_rest[:, :shared] * other.probed_rest[:, :shared]).sum(axis=0)
        errors = np.zeros(max(self.probes.shape[1], other.probes.shape[1]))
        for by_probe in both_rests, self._rest_times(other), other._rest_times(self):
            total += by_probe.mean()
            errors[: len(by_probe)] += (by_probe - by_probe.mean()) / len(by_probe)
        # Column lengths vary little and the correlations enter Saturn only as a small correction.
        plain, scaled = ((self.moments @ overlap) * (overlap @ other.moments)).sum(axis=(1, 2))
        guessed = (total - plain) * self._scaling(overlap) * other._scaling(overlap.T)
        return Products(total, scaled + guessed, tuple(errors / (total or 1)), abs(guessed) * _GUESS_ERROR)

    def _scaling(self, overlap: np.ndarray) -> float:
        """Give the mean effect of unit-length columns on the part of A that the two bases do not share."""
        shared = (self.moments * (overlap @ overlap.T)).sum(axis=(1, 2))
        wholes = np.array([self.trace, len(self.basis)])
        plain, scaled = np.maximum(wholes - shared, 0) + 1e-5 * wholes
        return scaled / plain

    def _rest_times(self, other: "Sketch") -> np.ndarray:
        """Give, by each probe, this mean times the other's factor, and this E times both of the other's terms."""
        known = other.factor @ (other.factor.T @ self.probes) + other.rest_mean * project_out(
            other.basis, self.probes
        )
        left = np.square(other.factor).sum() - np.square(self.basis.T @ other.factor).sum()
        return self.rest_mean * left + (self.probed_rest * known).sum(axis=0)

    def noise(self) -> float:
        """Give the standard error of a product with a matrix whose own product is 1."""
        return float(np.sqrt(np.square(self.probed_rest).mean() / self.probes.shape[1]))
