"""When a measure is estimated from a sample, and how its standard error is found."""

import itertools
import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from skdreval._runtime.pickling import release_of, with_version
from skdreval._runtime.threads import map_threads
from skdreval.metrics._comparison import Comparison

# Makes a measure of the means of its parts. The parts lie along the first axis; further axes are kept.
Combine = Callable[[np.ndarray], np.ndarray]

_MOST_BATCH_ROWS = 1000
_FEWEST_BATCHES = 10
_REPEATS = 5
_FEWEST_OF_A_CLASS = 5
_TARGET_ERROR = 0.0018
_MOST_GROWTH = 6
ROUGH_ERROR = 5 * _TARGET_ERROR


class Estimate(NamedTuple):
    """A measure's value, and how far to trust it.

    Parameters
    ----------
    value : float
        The measure, in its own direction.
    standard_error : float
        From sampling or sketching; 0 for an exact value.
    sample_size : int
        The number of rows used.
    n_unlabelled : int, default=0
        The number of rows that a label measure left out.
    """

    value: float
    standard_error: float
    sample_size: int
    n_unlabelled: int = 0

    def __getstate__(self) -> dict[str, Any]:
        return with_version({})

    def __setstate__(self, state: dict[str, Any]) -> None:
        release_of(state)


class Sizes(NamedTuple):
    exact_by_default: int  # Up to this many rows.
    sample: int  # The default above that, which grows if its error is too large.
    limit: int  # The most rows that can be taken at once.

    def choose(self, name: str, comparison: Comparison) -> int:
        """Give the number of rows to use: all of them for the exact value."""
        size = comparison.n
        wanted = comparison.options.sample_size
        if wanted == "auto":
            if size <= self.exact_by_default:
                return size
            return min(self.sample, size - 1)
        if wanted is not None:
            size = min(size, wanted)
        if size > self.limit:
            raise ValueError(
                f"{name} on {size:,} rows is too large: the limit is {self.limit:,}. "
                "Use sample_size='auto', or a smaller number, to estimate it from a sample."
            )
        return size


def refined(
    estimate_at: Callable[[int], dict[str, Estimate]], comparison: Comparison, size: int
) -> dict[str, Estimate]:
    """Grow a default sample, up to a point, while a standard error is over the target.

    Each measure stops at its own size, so that its value does not depend on its company.
    """
    results = estimate_at(size)
    if comparison.options.sample_size != "auto":
        return results
    step = size
    most = min(_MOST_GROWTH * size, comparison.n - 1)
    while size < most:
        rough = [name for name, result in results.items() if result.standard_error > _TARGET_ERROR]
        if not rough:
            break
        size = min(size + step, most)
        results |= {name: result for name, result in estimate_at(size).items() if name in rough}
    return results


def jackknife(parts: np.ndarray, combine: Combine) -> tuple[float, float]:
    """Give a function of the means of independent rows of `parts`, and its standard error."""
    n_others = len(parts) - 1
    means = parts.mean(axis=0)
    left_out = combine((means + (means - parts) / n_others).T)
    return float(combine(means)), float(np.sqrt(n_others * np.var(left_out)))


def weighted_jackknife(parts: np.ndarray, weights: np.ndarray, combine: Combine) -> tuple[float, float]:
    """As `jackknife`, where each row stands for itself and for `weights - 1` rows that were not drawn."""
    means = np.average(parts, axis=0, weights=weights)
    others = (weights - 1)[:, None]
    unseen = others.sum()
    unseen_means = (others * parts).sum(axis=0) / unseen
    shifts = (unseen_means - parts) * (others / (unseen - others)) * (unseen / weights.sum())
    value = float(combine(means))
    squares = np.square(combine((means + shifts).T) - value)
    # A row's share of the variance is w(w - 1) times its squared influence, and these have (w - 1)^2.
    factors = np.divide(weights, weights - 1, out=np.zeros_like(weights), where=weights > 1)
    return value, float(np.sqrt((factors * squares).sum()))


def from_batches(
    parts_of: Callable[[np.ndarray], np.ndarray],
    combine: Combine,
    comparison: Comparison,
    size: int,
) -> Estimate:
    """Estimate a statistic of all pairs from disjoint batches of rows.

    The parts are pooled before they are combined, so that a batch with an outlier has its due
    weight. What bias is left falls as one over the batch size; comparing each batch with its two
    halves measures it, and it is taken out. The parts are a covariance and two variances.
    """
    shuffled = comparison.shuffled_rows()

    @cache
    def plain_and_corrected(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        whole = parts_of(shuffled[start:stop])
        halves = np.mean([parts_of(half) for half in np.array_split(shuffled[start:stop], 2)], axis=0)
        return whole, whole + (whole - halves) * (1 - (stop - start) / comparison.n)

    def estimate_at(size: int) -> dict[str, Estimate]:
        n_batches = max(_FEWEST_BATCHES, math.ceil(size / _MOST_BATCH_ROWS))
        bounds = np.linspace(0, size, n_batches + 1).round().astype(int)
        batches = map_threads(lambda span: plain_and_corrected(*span), itertools.pairwise(bounds))
        plain, corrected = np.swapaxes(batches, 0, 1)
        # Halves of a few rows are past that law, and the correction could wipe a variance out.
        variances_survive = (corrected.mean(axis=0) >= plain.mean(axis=0) / 4)[1:].all()
        value, error = jackknife(corrected if variances_survive else plain, combine)
        return {"": Estimate(value, error, size)}

    return refined(estimate_at, comparison, size)[""]


def from_subsamples(measure: Callable[[Comparison], float], comparison: Comparison, size: int) -> Estimate:
    """Average a measure over a few samples. This estimates its value *at that size*."""
    if size == comparison.n:
        return Estimate(float(measure(comparison)), 0.0, size)
    return mean_of([measure(sample) for sample in subsamples(comparison, size)], size)


def subsamples(comparison: Comparison, size: int) -> list[Comparison]:
    def draw() -> list[Comparison]:
        rng = np.random.default_rng(comparison.seed)
        samples = [comparison.sample(_subsample_rows(comparison, size, rng)) for _ in range(_REPEATS)]
        return [sample for sample in samples if sample.original.is_varied]

    return comparison.once(("samples", size), draw)


def _subsample_rows(comparison: Comparison, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw rows, with a few of each class if that takes little room: a lost class would change the question."""
    rows = rng.permutation(comparison.n)
    if comparison.has_labels and (comparison.labels.max() + 1) * _FEWEST_OF_A_CLASS <= size // 10:
        labels = comparison.labels[rows]
        by_class = np.argsort(labels, kind="stable")
        ordered = labels[by_class]
        place_in_class = np.arange(comparison.n) - ordered.searchsorted(ordered)
        is_later = np.empty(comparison.n, bool)
        is_later[by_class] = place_in_class >= _FEWEST_OF_A_CLASS
        rows = rows[np.argsort(is_later, kind="stable")]
    return np.sort(rows[:size])


def mean_of(values: list[float], size: int) -> Estimate:
    """Average the values of the samples in which a measure is defined."""
    defined = np.array([value for value in values if not np.isnan(value)])
    if len(defined) == 0:
        return Estimate(np.nan, np.nan, size)
    if len(defined) == 1:
        return Estimate(float(defined[0]), np.nan, size)
    return Estimate(float(defined.mean()), float(defined.std(ddof=1) / np.sqrt(len(defined))), size)
