"""The Saturn coefficient: Mayer's adjusted RV coefficient of two distance matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.points import PointSpace
from skdreval._distances.space import EUCLIDEAN_METRICS, Space, unit_scale
from skdreval._runtime.memo import remember
from skdreval._runtime.threads import one_blas_thread
from skdreval._validation.data import dense
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._distance_measures import correlation
from skdreval.metrics._distance_products import Products, Tiles, Whole, thin_products
from skdreval.metrics._extremes import EXTREME_LEVERAGE, PrioritySample, leverages
from skdreval.metrics._sampling import Estimate, from_batches
from skdreval.metrics._sketch import FEW_PROBES, MANY_PROBES, Sketch

_MOST_ROWS_IN_FLOAT64 = 400
MOST_ROWS_WHOLE = 2000
_MOST_THIN_COLUMNS = 3
_MOST_ROWS_WHOLE_IF_ASKED = 5000
_MOST_EXTREMES_IN_A_BATCH = 250
_STANDARD_ERROR = 3e-5
_ROUNDING_ERROR = 1e-6
_NUDGE = 1.0001


@one_blas_thread()
def saturn(comparison: Comparison, size: int) -> Estimate:
    original = comparison.original
    # Scaling the embedding alone would punish it for showing the spreads that the data have.
    scale_columns = comparison.options.standardize and _is_euclidean(original)
    embedded = _prepared(comparison.embedded, scale_columns)
    if size < comparison.n:
        # Scaled on all rows: within a sample, rare columns would get other weights.
        return _from_sample(_prepared(original, scale_columns), embedded, comparison, size)

    is_asked = comparison.options.sample_size is None and size <= _MOST_ROWS_WHOLE_IF_ASKED
    whole = size <= MOST_ROWS_WHOLE or is_asked
    key = ("saturn", original.identity, scale_columns, whole)
    summary = remember(key, lambda: _summarize(_prepared(original, scale_columns), None, whole))
    products = _products(summary, embedded)
    value = float(_coefficient(_all_adjusted(products, size)))
    return Estimate(value, 0.0 if whole else _sketch_error(products, size), size)


def _from_sample(original: Space, embedded: Space, comparison: Comparison, size: int) -> Estimate:
    """Pool batches of ordinary rows. The extreme rows join each batch, with their small due weight."""
    units = _unit(original), _unit(embedded)
    leverage = leverages(original, embedded, comparison.seed)
    is_extreme = leverage > EXTREME_LEVERAGE
    extremes = np.flatnonzero(is_extreme)

    def plain_parts(rows: np.ndarray) -> np.ndarray:
        summary = _summarize(original.take(rows), units[0])
        return _all_adjusted(_products(summary, embedded.take(rows), units[1]), len(rows)) / len(rows) ** 2

    def weighted_parts(rows: np.ndarray) -> np.ndarray:
        sample = PrioritySample.of(leverage[extremes], np.random.default_rng([comparison.seed, rows[0]]))
        joining = extremes[sample.order[:_MOST_EXTREMES_IN_A_BATCH]]
        ordinary = rows[~is_extreme[rows]]
        fraction = len(ordinary) / (comparison.n - len(extremes))
        weights = np.concatenate([np.ones(len(ordinary)), sample.weights(len(joining)) * fraction])
        batch = np.concatenate([ordinary, joining])
        data = Whole.weighted(_tiles(original.take(batch), units[0]), weights)
        picture = Whole.weighted(_tiles(embedded.take(batch), units[1]), weights)
        products = [data.times(picture), data.times(data), picture.times(picture)]
        return _all_adjusted(products, weights.sum()) / weights.sum() ** 2

    return from_batches(weighted_parts if len(extremes) else plain_parts, _coefficient, comparison, size)


def _products(original: tuple[Any, Products], embedded: Space, unit: float | None = None) -> list[Products]:
    """Give the products of the data with the embedding, and of each with itself."""
    summary, own = original
    n = embedded.n
    if _MOST_ROWS_IN_FLOAT64 < n <= MOST_ROWS_WHOLE and embedded.data.shape[1] <= _MOST_THIN_COLUMNS:
        other = Whole.of(_tiles(embedded, unit), n)
        shared, others = thin_products(summary, own, other) or (summary.times(other), other.times(other))
    else:
        other, others = _summarize(embedded, unit, isinstance(summary, Whole))
        shared = summary.times(other)
    return [shared, own, others]


def _all_adjusted(products: list[Products], n: float) -> np.ndarray:
    return np.array([_adjusted(one, n) for one in products])


def _coefficient(products: np.ndarray) -> np.ndarray:
    return correlation(products, "Saturn")


def _sketch_error(products: list[Products], n: int) -> float:
    """Give the standard error from what each probe does to the coefficient. The products share their probes."""
    value = _coefficient(_all_adjusted(products, n))
    shifts = np.zeros(MANY_PROBES)
    variance = 0.0
    for which, one in enumerate(products):
        nudged = products.copy()
        nudged[which] = one._replace(covariances=one.covariances * _NUDGE, correlations=one.correlations * _NUDGE)
        slope = (_coefficient(_all_adjusted(nudged, n)) - value) / (_NUDGE - 1)
        shifts[: len(one.probe_errors)] += slope * np.array(one.probe_errors)
        nudged[which] = one._replace(correlations=one.correlations + one.correlations_error)
        variance += (_coefficient(_all_adjusted(nudged, n)) - value) ** 2
    return float(np.sqrt(variance + np.square(shifts).sum() + _ROUNDING_ERROR**2))


def _summarize(space: Space, unit: float | None = None, whole: bool = True) -> tuple[Any, Products]:
    """Give the distance matrix, `whole` or sketched, and its products with itself."""
    tiles = _tiles(space, unit, whole)
    summary: Any = (Whole if whole else Sketch).of(tiles, space.n)
    own = summary.times(summary)
    if isinstance(summary, Sketch) and (adjusted := _adjusted(own, space.n)) > 0:
        # Wide noise has no leading directions, so more of it must be probed.
        excess_variance = (summary.noise() / _STANDARD_ERROR) ** 2 / (adjusted * space.n**2)
        if excess_variance > 1:
            summary = Sketch.of(tiles, space.n, min(int(1.5 * excess_variance * FEW_PROBES), MANY_PROBES))
            own = summary.times(summary)
    return summary, own


def _adjusted(products: Products, n: float) -> float:
    excess = (n - 1) - n * n / products.correlations if products.correlations else 0
    return 0.0 if abs(excess) < 1e-5 * n else products.covariances * excess / ((n - 2) * (n - 1) ** 2)


def _is_euclidean(space: Space) -> bool:
    return space.metric in EUCLIDEAN_METRICS and not space.geometry.curved


def _is_flat(space: Space) -> bool:
    """Whether the rows are points, which they are not if values are missing."""
    return _is_euclidean(space) and not isinstance(space, IncompleteSpace)


def _prepared(space: Space, scale_columns: bool) -> Space:
    """Bring a flat Euclidean space near the origin and to unit size: each column alone, or all by one factor.

    Constant columns become 0. Other spaces stay as they are.
    """
    if scale_columns and isinstance(space, IncompleteSpace):
        from sklearn.preprocessing import scale

        scaled = scale(space.data.astype(np.float64), with_mean=False)  # It passes over missing values.
        return IncompleteSpace(sparse.csr_array(scaled) if sparse.issparse(scaled) else scaled, space.metric)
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


def _unit(space: Space) -> float:
    """Give a factor for distances. Saturn does not change with it, but float32 has a small range."""
    return 1.0 if _is_flat(space) else unit_scale(space.distances(np.array([0])).max())


def _tiles(space: Space, unit: float | None, whole: bool = True) -> Tiles:
    """Give the distances of a prepared space, in the precision that its products, `whole` or sketched, need."""
    n = space.n
    if isinstance(space, PointSpace) and _is_flat(space):
        tile = _flat_tile(space, np.float64 if whole else np.float32)
    else:
        tile = _any_tile(space, unit)
    # Over many copies of a few rows, rounding errors add up where they would otherwise cancel.
    double = n <= _MOST_ROWS_IN_FLOAT64 or (whole and len(np.unique(tile(np.array([0]), np.float32))) < n / 2)
    return lambda rows: tile(rows, np.float64 if double else np.float32)


def _any_tile(space: Space, unit: float | None) -> Callable[[np.ndarray, type], np.ndarray]:
    factor = unit or _unit(space)
    return lambda rows, dtype: (space.distances(rows) * factor).astype(dtype)


def _flat_tile(space: Space, exact_enough: type) -> Callable[[np.ndarray, type], np.ndarray]:
    """One matrix product gives |x|^2 + |y|^2 - 2xy.

    On centred columns its error is small beside the typical distance, which is all that Saturn asks.
    """
    squares, ones = np.vecdot(space.data, space.data)[:, None], np.ones((space.n, 1))
    right: Any = np.hstack([space.data, ones, squares], dtype=exact_enough)

    def tile(rows: np.ndarray, dtype: type) -> np.ndarray:
        left: Any = np.hstack([-2 * space.data[rows], squares[rows], ones[rows]], dtype=exact_enough)
        distances: Any = (left @ right.T).astype(dtype, copy=False)
        distances[np.arange(len(rows)), rows] = 0
        return np.sqrt(np.abs(distances, out=distances), out=distances)

    return tile
