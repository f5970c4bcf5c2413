"""Any set of measures, on shared work."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from skdreval.metrics._catalog import MEASURES, ROW_SIZES, check_measures
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._extremes import EXTREME_LEVERAGE, PrioritySample, leverages
from skdreval.metrics._neighbor_measures import rnx_curves
from skdreval.metrics._options import Options
from skdreval.metrics._rows import Block, RowMeasure, sampled_rows, scan
from skdreval.metrics._sampling import ROUGH_ERROR, Estimate, refined

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_MEASURES = ("saturn", "trustworthiness", "continuity", "neighbors_kept", "spearman")
DEFAULT_LABEL_MEASURES = ("neighborhood_hit", "silhouette")


def evaluate(
    X: Any, X_embedded: Any, measures: str | Iterable[str] | None = None, y: Any = None, **options: Any
) -> dict[str, float]:
    """Compute several measures of one embedding, sharing distances, neighbours and ranks between them.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or their square matrix of distances with `metric="precomputed"`.
    X_embedded : array-like of shape (n_samples, n_components)
    measures : str or list of str, default=None
        Names from `list_measures`. None is Saturn, trustworthiness, continuity, neighbours kept and
        Spearman's correlation, and with `y` also neighbourhood hit and silhouette.
    y : array-like of shape (n_samples,), default=None
        Labels of any type. Label measures leave out the rows whose label is missing, masked or -1 for noise.

    Other Parameters
    ----------------
    metric : str or callable, default="euclidean"
        Distance between rows of X: one of scikit-learn's names, or "precomputed".
    output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
        The embedding's geometry, in umap-learn's coordinates.
    sample_size : "auto", int or None, default="auto"
        "auto" is exact up to the rows that `list_measures` states, and estimates from a sample
        above. A number sets that sample; None uses all rows. `estimate` gives the errors.
    random_state : int, RandomState or None, default=0
        Seeds the sample.
    n_neighbors : int, default=None
        For the neighbour measures. None is 15, or a quarter of the rows if that is fewer.
    standardize : bool, default=True
        For Saturn; see `saturn_score`.
    min_cluster_size, on_mismatch
        For HDBSCANess; see `hdbscaness_score`.
    clusterer : estimator, default=None
        For "ari", "nmi" and "homogeneity". None is Ward's method (in a curved space, average
        linkage) with as many clusters as there are classes.

    Returns
    -------
    dict
        Each measure's value, in its own direction.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> scores = evaluate(X, X[:, 2:], ["saturn", "knn_accuracy"], y)
    >>> {name: round(value, 2) for name, value in scores.items()}
    {'saturn': 0.97, 'knn_accuracy': 0.96}
    """
    names = _names(measures, y)
    comparison = _compare(X, X_embedded, names, y, options)
    estimates = estimate_all(comparison, names)
    if left_out := max(result.n_unlabelled for result in estimates.values()):
        warnings.warn(
            f"{left_out} rows have no label, or -1 for noise, and were left out of the label measures.",
            stacklevel=2,
        )
    for note in describe_rough(comparison, estimates):
        warnings.warn(f"{note} Raise sample_size, or call estimate to get the error with the value.", stacklevel=2)
    return {name: result.value for name, result in estimates.items()}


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


def estimate(
    X: Any, X_embedded: Any, measures: str | Iterable[str] | None = None, y: Any = None, **options: Any
) -> dict[str, Estimate]:
    """As `evaluate`, but give each value as an `Estimate`, with its standard error and sample size.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> result = estimate(X, X[:, 20:30], "trustworthiness", sample_size=500)["trustworthiness"]
    >>> result.sample_size, result.standard_error < 0.01
    (500, True)
    """
    names = _names(measures, y)
    return estimate_all(_compare(X, X_embedded, names, y, options), names)


def _names(measures: str | Iterable[str] | None, y: Any) -> list[str]:
    if measures is None:
        measures = DEFAULT_MEASURES + (() if y is None else DEFAULT_LABEL_MEASURES)
    return check_measures(measures)


def _compare(X: Any, X_embedded: Any, names: list[str], y: Any, options: dict[str, Any]) -> Comparison:
    labels = y if any(MEASURES[name].needs_labels for name in names) else None
    return Comparison.of(X, X_embedded, labels, Options.of(options))


def estimate_all(comparison: Comparison, names: list[str]) -> dict[str, Estimate]:
    groups = []
    for labelled in False, True:
        if group := [name for name in names if MEASURES[name].needs_labels == labelled]:
            part = comparison.labelled() if labelled else comparison.unlabelled()
            sizes = {name: MEASURES[name].sizes.choose(name, part) for name in group}  # Refuses before any work.
            groups.append((part, sizes, _row_measures(part, group)))

    results: dict[str, Estimate] = {}
    for part, sizes, by_rows in groups:
        if not part.embedded.is_varied:
            found = {name: Estimate(_worst(name, part), 0.0, part.n) for name in sizes}
        else:
            found = {
                name: at_once(part, size) for name, size in sizes.items() if (at_once := MEASURES[name].at_once)
            }
            if by_rows:
                found |= _row_estimates(part, by_rows, sizes[next(iter(by_rows))])
        results |= {name: result._replace(n_unlabelled=comparison.n - part.n) for name, result in found.items()}
    return {name: results[name] for name in names}


def _worst(name: str, comparison: Comparison) -> float:
    return float(MEASURES[name].worst - (name == "hdbscaness" and comparison.options.on_mismatch == "penalize"))


def _row_measures(comparison: Comparison, names: list[str]) -> dict[str, RowMeasure]:
    return {name: by_rows(comparison) for name in names if (by_rows := MEASURES[name].by_rows)}


def _row_values(
    comparison: Comparison, measures: dict[str, RowMeasure], rows: np.ndarray
) -> dict[str, np.ndarray]:
    def work(block: Block) -> list[np.ndarray]:
        return [measure.values(block) for measure in measures.values()]

    parts = scan(comparison, rows, work, original=not all(MEASURES[name].needs_labels for name in measures))
    return dict(zip(measures, map(np.concatenate, zip(*parts, strict=True)), strict=True))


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

    def estimate_at(size: int) -> dict[str, Estimate]:
        if sample is None:
            rows = sampled_rows(comparison, size)
            weights = None
        else:
            rows = sample.order[:size]
            weights = sample.weights(size)
        done = sum(map(len, next(iter(values.values()))))
        for name, more in _row_values(comparison, measures, rows[done:]).items():
            values[name].append(more)
        return {
            name: measure.estimate(np.concatenate(values[name]), comparison.n, weights)
            for name, measure in measures.items()
        }

    return refined(estimate_at, comparison, size)


def row_scores(
    X: Any,
    X_embedded: Any,
    measure: str = "trustworthiness",
    y: Any = None,
    *,
    rows: Any = None,
    **options: Any,
) -> np.ndarray:
    """Give a measure for each row, to show which points are misplaced. Their mean is the measure.

    Takes the neighbour measures, "triplet_accuracy", "knn_accuracy" and "silhouette", with the options
    of `evaluate`. `rows` (positions or a mask) selects the rows to score, at most 200,000; each is
    still compared with all. A row without a label gets NaN from a label measure. A row whose distances
    in the data are mostly tied can score below 0.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> row_scores(X, X[:, :2], rows=[0, 1, 2]).shape
    (3,)
    """
    (name,) = check_measures(measure)
    comparison = _compare(X, X_embedded, [name], y, options)
    part = comparison.labelled() if MEASURES[name].needs_labels else comparison
    by_rows = _row_measures(part, [name])
    if name not in by_rows or by_rows[name].combine:
        raise ValueError(f"{name} has no value per row. Use a neighbour measure, such as 'trustworthiness'.")
    chosen = np.arange(comparison.n)[slice(None) if rows is None else np.asarray(rows)]
    if len(chosen) > ROW_SIZES.limit:
        raise ValueError(
            f"{len(chosen):,} rows are too many; pass rows= with at most {ROW_SIZES.limit:,} of them."
        )
    known = np.ones(comparison.n, bool) if part is comparison else comparison.labels >= 0
    scores, inner = np.full(len(chosen), np.nan), (np.cumsum(known) - 1)[chosen[known[chosen]]]
    if len(inner):
        varied = part.embedded.is_varied
        scores[known[chosen]] = _row_values(part, by_rows, inner)[name] if varied else _worst(name, part)
    return scores


def neighbor_curves(X: Any, X_embedded: Any, **options: Any) -> "pd.DataFrame":
    """Give the Q_NX and R_NX curves (Lee and Verleysen, 2009), for each k from 1 to n_samples - 2.

    `q_nx` is the share of the k nearest neighbours that the embedding keeps. `r_nx` rescales it so
    that a random embedding gets 0 and a perfect one 1. Takes the options of `evaluate`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> neighbor_curves(X, X).loc[10].tolist()
    [1.0, 1.0]
    """
    import pandas as pd

    comparison = Comparison.of(X, X_embedded, None, Options.of(options))
    rows = sampled_rows(comparison, ROW_SIZES.choose("neighbor_curves", comparison))
    k = np.arange(1, comparison.n - 1)
    chance = k / (comparison.n - 1)
    totals = np.zeros(len(k))
    for some in np.array_split(rows, -(-len(rows) * comparison.n // 2**27)):  # Bounds the partial sums alive.
        totals += sum(scan(comparison, some, lambda block: sum(rnx_curves(block)), original=True))
    kept = np.maximum(1 - (1 - totals / len(rows)) * (1 - chance), 0) * comparison.embedded.is_varied
    return pd.DataFrame({"q_nx": kept, "r_nx": (kept - chance) / (1 - chance)}, index=pd.Index(k, name="k"))
