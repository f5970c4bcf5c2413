"""The Saturn coefficient: Mayer's adjusted RV coefficient of two distance matrices."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from skdreval._distances.space import Space
from skdreval._runtime.memo import remember
from skdreval._runtime.threads import one_blas_thread
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._distance_measures import correlation
from skdreval.metrics._distance_products import Products, Whole
from skdreval.metrics._extremes import EXTREME_LEVERAGE, PrioritySample, leverages
from skdreval.metrics._sampling import Estimate, from_batches
from skdreval.metrics._saturn_distances import distance_tiles, distance_unit, is_euclidean, prepared
from skdreval.metrics._sketch import FEW_PROBES, MANY_PROBES, Sketch
from skdreval.metrics._thin_products import thin_products

MOST_ROWS_WHOLE = 2000
_FEWEST_THIN_ROWS = 600  # With fewer, the whole products are as fast.
_MOST_THIN_COLUMNS = 3
_MOST_ROWS_WHOLE_IF_ASKED = 5000
_MOST_EXTREMES_IN_A_BATCH = 250
_STANDARD_ERROR = 3e-5
_ROUNDING_ERROR = 1e-6
_NUDGE = 1.0001

Form = TypeVar("Form", Whole, Sketch)


class _Summary(NamedTuple, Generic[Form]):
    """A space's centred distance matrix, whole or sketched, and its products with itself."""

    matrix: Form
    own: Products


@one_blas_thread()
def saturn(comparison: Comparison, size: int) -> Estimate:
    original = comparison.original
    # Scaling the embedding alone would punish it for showing the spreads that the data have.
    scale_columns = comparison.options.standardize and is_euclidean(original)
    embedded = prepared(comparison.embedded, scale_columns)
    if size < comparison.n:
        # Scaled on all rows: within a sample, rare columns would get other weights.
        return _from_sample(prepared(original, scale_columns), embedded, comparison, size)

    is_asked = comparison.options.sample_size is None and size <= _MOST_ROWS_WHOLE_IF_ASKED
    whole = size <= MOST_ROWS_WHOLE or is_asked
    cache_key = ("saturn", original.identity, scale_columns, whole)
    summary = remember(cache_key, lambda: _summarize(prepared(original, scale_columns), None, whole))
    products = _products(summary, embedded)
    value = float(_coefficient(_all_adjusted(products, size)))
    if whole:
        return Estimate(value, 0.0, size)
    return Estimate(value, _sketch_error(products, size), size)


def _from_sample(original: Space, embedded: Space, comparison: Comparison, size: int) -> Estimate:
    """Pool batches of ordinary rows. The extreme rows join each batch, with their small due weight."""
    original_unit = distance_unit(original)
    embedded_unit = distance_unit(embedded)
    leverage = leverages(original, embedded, comparison.seed)
    is_extreme = leverage > EXTREME_LEVERAGE
    extremes = np.flatnonzero(is_extreme)

    def plain_parts(rows: np.ndarray) -> np.ndarray:
        summary = _summarize(original.take(rows), original_unit)
        return _all_adjusted(_products(summary, embedded.take(rows), embedded_unit), len(rows)) / len(rows) ** 2

    def weighted_parts(rows: np.ndarray) -> np.ndarray:
        sample = PrioritySample.of(leverage[extremes], np.random.default_rng([comparison.seed, rows[0]]))
        joining = extremes[sample.order[:_MOST_EXTREMES_IN_A_BATCH]]
        ordinary = rows[~is_extreme[rows]]
        fraction = len(ordinary) / (comparison.n - len(extremes))
        weights = np.concatenate([np.ones(len(ordinary)), sample.weights(len(joining)) * fraction])
        batch = np.concatenate([ordinary, joining])
        data = Whole.weighted(distance_tiles(original.take(batch), original_unit), weights)
        picture = Whole.weighted(distance_tiles(embedded.take(batch), embedded_unit), weights)
        products = [data.times(picture), data.times(data), picture.times(picture)]
        return _all_adjusted(products, weights.sum()) / weights.sum() ** 2

    if len(extremes):
        return from_batches(weighted_parts, _coefficient, comparison, size)
    return from_batches(plain_parts, _coefficient, comparison, size)


def _products(data: _Summary, embedded: Space, unit: float | None = None) -> list[Products]:
    """Give the products of the data with the embedding, and of each with itself."""
    n = embedded.n
    if _FEWEST_THIN_ROWS <= n <= MOST_ROWS_WHOLE and embedded.data.shape[1] <= _MOST_THIN_COLUMNS:
        matrix = Whole.of(distance_tiles(embedded, unit), n)
        if thin := thin_products(data.matrix, data.own, matrix):
            shared, own = thin
            return [shared, data.own, own]
        picture = _Summary(matrix, matrix.times(matrix))
    else:
        picture = _summarize(embedded, unit, isinstance(data.matrix, Whole))
    return [data.matrix.times(picture.matrix), data.own, picture.own]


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


def _summarize(space: Space, unit: float | None = None, whole: bool = True) -> _Summary:
    tiles = distance_tiles(space, unit, whole)
    if whole:
        matrix = Whole.of(tiles, space.n)
        return _Summary(matrix, matrix.times(matrix))
    sketch = Sketch.of(tiles, space.n)
    own = sketch.times(sketch)
    adjusted = _adjusted(own, space.n)
    if adjusted > 0:
        # Wide noise has no leading directions, so more of it must be probed.
        excess_variance = (sketch.noise() / _STANDARD_ERROR) ** 2 / (adjusted * space.n**2)
        if excess_variance > 1:
            sketch = Sketch.of(tiles, space.n, min(int(1.5 * excess_variance * FEW_PROBES), MANY_PROBES))
            own = sketch.times(sketch)
    return _Summary(sketch, own)


def _adjusted(products: Products, n: float) -> float:
    """Give a sum of squared covariances, less the part that chance gives it."""
    if products.correlations == 0:
        return 0.0
    excess = (n - 1) - n * n / products.correlations
    if abs(excess) < 1e-5 * n:
        return 0.0
    return products.covariances * excess / ((n - 2) * (n - 1) ** 2)
