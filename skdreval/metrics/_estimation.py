"""Estimates of any set of measures, on shared work."""

import numpy as np

from skdreval.metrics._catalog import MEASURES
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._extremes import EXTREME_LEVERAGE, PrioritySample, leverages
from skdreval.metrics._rows import Block, RowMeasure, sampled_rows, scan
from skdreval.metrics._sampling import ROUGH_ERROR, Estimate, refined


def estimate_all(comparison: Comparison, names: list[str]) -> dict[str, Estimate]:
    # Label measures see other rows than the rest. Both groups are checked before any work is done.
    groups = []
    for needs_labels, select_rows in (False, comparison.unlabelled), (True, comparison.labelled):
        if group := [name for name in names if MEASURES[name].needs_labels == needs_labels]:
            part = select_rows()
            sizes = {name: MEASURES[name].sizes.choose(name, part) for name in group}
            groups.append((part, sizes, row_measures(part, group)))

    results = {}
    for part, sizes, by_rows in groups:
        for name, result in _estimate_group(part, sizes, by_rows).items():
            results[name] = result._replace(n_unlabelled=comparison.n - part.n)
            if MEASURES[name].counts_noise and part.embedded.is_varied:
                results[name] = _with_noise(results[name], part.n, comparison.n_noise)
    return {name: results[name] for name in names}


def _with_noise(result: Estimate, n_labelled: int, n_noise: int) -> Estimate:
    """Let rows of noise score 0, so that a clusterer gains nothing by giving up on the hard ones."""
    share = n_labelled / (n_labelled + n_noise)
    return Estimate(
        result.value * share, result.standard_error * share, result.sample_size, result.n_unlabelled - n_noise
    )


def _estimate_group(
    comparison: Comparison, sizes: dict[str, int], by_rows: dict[str, RowMeasure]
) -> dict[str, Estimate]:
    if not comparison.embedded.is_varied:
        return {name: Estimate(worst_value(name, comparison), 0.0, comparison.n) for name in sizes}
    found = {}
    for name, size in sizes.items():
        if at_once := MEASURES[name].at_once:
            found[name] = at_once(comparison, size)
    if by_rows:
        shared_size = sizes[next(iter(by_rows))]
        found |= _row_estimates(comparison, by_rows, shared_size)
    return found


def worst_value(name: str, comparison: Comparison) -> float:
    worst = float(MEASURES[name].worst)
    if name == "hdbscaness" and comparison.options.on_mismatch == "penalize":
        return worst - 1
    return worst


def describe_rough(comparison: Comparison, estimates: dict[str, Estimate]) -> list[str]:
    """Before their errors are dropped, name the values whose default sample fell far short of its target."""
    if comparison.options.sample_size != "auto":
        return []
    notes = []
    for name, result in estimates.items():
        is_sampled = result.sample_size + result.n_unlabelled < comparison.n
        is_close = result.standard_error <= ROUGH_ERROR * max(1, abs(result.value))
        if is_sampled and not is_close and not np.isnan(result.value):
            notes.append(
                f"{name} is {result.value:.3g} with a standard error of {result.standard_error:.2g}, as it is "
                f"estimated from {result.sample_size:,} of {comparison.n:,} rows."
            )
    return notes


def row_measures(comparison: Comparison, names: list[str]) -> dict[str, RowMeasure]:
    return {name: by_rows(comparison) for name in names if (by_rows := MEASURES[name].by_rows)}


def row_values(comparison: Comparison, measures: dict[str, RowMeasure], rows: np.ndarray) -> dict[str, np.ndarray]:
    order = sorted(measures, key=lambda name: measures[name].goes_last)

    def work(block: Block) -> dict[str, np.ndarray]:
        return {name: measures[name].values(block) for name in order}

    reads_data = not all(MEASURES[name].needs_labels for name in measures)
    by_block = scan(comparison, rows, work, reads_data=reads_data)
    return {name: np.concatenate([values[name] for values in by_block]) for name in measures}


def _row_estimates(comparison: Comparison, measures: dict[str, RowMeasure], size: int) -> dict[str, Estimate]:
    unbounded = {name: measure for name, measure in measures.items() if measure.unbounded}
    if unbounded and size < comparison.n:
        leverage = leverages(comparison.original, comparison.embedded, comparison.seed)
        if leverage.max() > EXTREME_LEVERAGE:
            sample = PrioritySample.of(np.maximum(leverage, 1), np.random.default_rng(comparison.seed))
            found = _growing_estimates(comparison, unbounded, size, sample)
            if others := {name: measure for name, measure in measures.items() if name not in found}:
                found |= _growing_estimates(comparison, others, size)
            return found
    return _growing_estimates(comparison, measures, size)


def _growing_estimates(
    comparison: Comparison, measures: dict[str, RowMeasure], size: int, sample: PrioritySample | None = None
) -> dict[str, Estimate]:
    """Estimate from the rows of `sample`, or else from rows that are all as likely."""
    values: dict[str, list[np.ndarray]] = {name: [] for name in measures}
    n_done = 0

    def estimate_at(size: int) -> dict[str, Estimate]:
        nonlocal n_done
        if sample is None:
            rows = sampled_rows(comparison, size)
            weights = None
        else:
            rows = sample.order[:size]
            weights = sample.weights(size)
        for name, more in row_values(comparison, measures, rows[n_done:]).items():
            values[name].append(more)
        n_done = len(rows)
        return {
            name: measure.estimate(np.concatenate(values[name]), comparison.n, weights)
            for name, measure in measures.items()
        }

    return refined(estimate_at, comparison, size)
