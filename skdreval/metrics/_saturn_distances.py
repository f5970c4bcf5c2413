"""The distances that Saturn compares: of scaled columns, tile by tile, in the precision that it needs."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from skdreval._distances.dense import PointSpace
from skdreval._distances.families import EUCLIDEAN_METRICS
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.space import Space, unit_scale
from skdreval._runtime.buffers import empty_block
from skdreval._validation.data import dense
from skdreval.metrics._distance_products import Tiles

_MOST_ROWS_IN_FLOAT64 = 400


def is_euclidean(space: Space) -> bool:
    return space.metric in EUCLIDEAN_METRICS and not space.geometry.curved


def _is_flat(space: Space) -> bool:
    """Whether the rows are points, which they are not if values are missing."""
    return is_euclidean(space) and not isinstance(space, IncompleteSpace)


def prepared(space: Space, scale_columns: bool) -> Space:
    """Bring a flat Euclidean space near the origin and to unit size: each column alone, or all by one factor.

    Constant columns become 0. Other spaces stay as they are.
    """
    if scale_columns and isinstance(space, IncompleteSpace):
        from sklearn.preprocessing import scale

        scaled = scale(space.data.astype(np.float64), with_mean=False)  # It passes over missing values.
        if sparse.issparse(scaled):
            scaled = sparse.csr_array(scaled)
        return IncompleteSpace(scaled, space.metric)
    if not _is_flat(space):
        return space
    X = space.data
    low = dense(X.min(axis=0)).astype(np.float64)
    high = dense(X.max(axis=0)).astype(np.float64)
    magnitude = np.maximum(high, -low)
    varies = high - low > 4 * np.finfo(np.float64).eps * magnitude
    if not scale_columns:
        magnitude = magnitude.max(where=varies, initial=0)
    X = X * (unit_scale(magnitude) * varies)
    mean = X.mean(axis=0)
    if sparse.issparse(X):  # Distances need no centring, so X stays sparse.
        X = X.tocsr()
        filled = np.bincount(X.indices, minlength=len(mean))
        squares = np.bincount(X.indices, np.square(X.data - mean[X.indices]), len(mean))
        squares = squares + (space.n - filled) * mean**2
    else:
        X -= mean
        squares = np.einsum("ij,ij->j", X, X)
    if not scale_columns:
        squares = np.full_like(squares, squares.max())
    spreads = np.sqrt(np.where(varies, squares, 1) / space.n)
    if sparse.issparse(X):
        X.data /= spreads[X.indices]
    else:
        X /= spreads
    return type(space)(X, space.metric)


def distance_unit(space: Space) -> float:
    """Give a factor for distances. Saturn does not change with it, but float32 has a small range."""
    if _is_flat(space):
        return 1.0
    return unit_scale(space.distances(np.array([0])).max())


def distance_tiles(space: Space, unit: float | None, whole: bool = True) -> Tiles:
    """Give the distances of a prepared space, in the precision that its products, `whole` or sketched, need."""
    if not (isinstance(space, PointSpace) and _is_flat(space)):
        tile = _any_tile(space, unit)
    elif whole:
        tile = _flat_tile(space, np.float64)
    else:
        tile = _flat_tile(space, np.float32)
    # Over many copies of a few rows, rounding errors add up where they would otherwise cancel.
    if space.n <= _MOST_ROWS_IN_FLOAT64 or (whole and _is_mostly_tied(tile(np.float32, np.array([0])))):
        return partial(tile, np.float64)
    return partial(tile, np.float32)


def _is_mostly_tied(distances: np.ndarray) -> bool:
    return len(np.unique(distances)) < distances.size / 2


def _any_tile(space: Space, unit: float | None) -> Callable[[type, np.ndarray], np.ndarray]:
    factor = unit or distance_unit(space)

    def tile(dtype: type, rows: np.ndarray) -> np.ndarray:
        return np.multiply(space.distances(rows), factor, out=empty_block((len(rows), space.n), dtype))

    return tile


def _flat_tile(space: Space, exact_enough: type) -> Callable[[type, np.ndarray], np.ndarray]:
    """One matrix product gives |x|^2 + |y|^2 - 2xy.

    On centred columns its error is small beside the typical distance, which is all that Saturn asks.
    """
    squares = np.vecdot(space.data, space.data)[:, None]
    ones = np.ones((space.n, 1))
    right: np.ndarray = np.hstack([space.data, ones, squares], dtype=exact_enough)

    def tile(dtype: type, rows: np.ndarray) -> np.ndarray:
        left: np.ndarray = np.hstack([-2 * space.data[rows], squares[rows], ones[rows]], dtype=exact_enough)
        products = np.matmul(left, right.T, out=empty_block((len(rows), space.n), exact_enough))
        distances = products
        if dtype is not exact_enough:
            distances = empty_block(products.shape, dtype)
            distances[:] = products
        distances[np.arange(len(rows)), rows] = 0
        return np.sqrt(np.abs(distances, out=distances), out=distances)

    return tile
