"""The sums of squares of A'B where B, the distances of a picture, has few directions that matter."""

import numpy as np

from skdreval.metrics._distance_products import Products, Whole, reciprocal
from skdreval.metrics._subspaces import orthonormal, probes_beyond

_LANDMARKS = 80
_PROBES = 16
_LARGEST_REST = 1e-3
_LARGEST_ERROR = 1e-7
_LEAST_MEAN_CORRELATION = 10  # In units of chance. Nearer to it, Saturn hangs on its last digits.


def thin_products(a: Whole, a_own: Products, b: Whole) -> tuple[Products, Products] | None:
    """Give the products of A and B, and of B with itself, through B's leading directions.

    The distances of points in two or three dimensions have few that matter. Probes measure the rest,
    and None says that it is too large for the result to be as good as float32's.
    """
    n = len(b.squares)
    rng = np.random.default_rng(0)
    start = orthonormal(b.columns[rng.choice(n, _LANDMARKS, replace=False)].T)
    basis = orthonormal(b.columns @ start.astype(np.float32))
    rank = basis.shape[1]
    directions = np.hstack([basis, probes_beyond(basis, _PROBES, rng) / _PROBES**0.5], dtype=np.float32)
    factor = b.columns.T @ directions
    precise_factor = factor.astype(np.float64)
    gram = precise_factor.T @ precise_factor
    own = np.square(gram).sum()
    if not np.trace(gram[rank:, rank:]) < _LARGEST_REST * np.sqrt(own):
        return None
    image = a.columns @ factor
    parts = np.square(image, dtype=np.float64).sum(axis=0)
    if parts[rank:].std() * _PROBES**0.5 > _LARGEST_ERROR * np.sqrt(own * a_own.covariances):
        return None

    scaling = _scaled_gram(basis, b.squares)
    scaled_image = _scaled_gram(image, a.squares)
    rest_scaling = (reciprocal(b.squares).sum() - np.trace(scaling)) / (n - rank)
    correlations = (
        np.vdot(scaled_image[:rank, :rank], scaling) + np.trace(scaled_image[rank:, rank:]) * rest_scaling
    )
    if correlations < _LEAST_MEAN_CORRELATION * n:
        return None
    scaled_own = gram[:rank, :rank] @ scaling
    return Products(parts.sum(), float(correlations)), Products(own, float(np.vdot(scaled_own, scaled_own.T)))


def _scaled_gram(vectors: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Give the inner products of the columns, with each row divided by the root of its entry in `squares`."""
    scaled = vectors * np.sqrt(reciprocal(squares))[:, None]
    return scaled.T @ scaled
