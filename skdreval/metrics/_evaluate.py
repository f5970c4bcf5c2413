"""The public functions that take measures by name."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from skdreval._distances.graph import graph_error, is_graph
from skdreval._validation.seeds import RandomState
from skdreval.metrics._catalog import MEASURES, ROW_SIZES, check_measures
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._docstrings import with_parameters
from skdreval.metrics._estimation import describe_rough, estimate_all, row_measures, row_values, worst_value
from skdreval.metrics._graphs import read_graph
from skdreval.metrics._neighbor_measures import rnx_curves
from skdreval.metrics._options import ClusterSizes, Data, MetricArguments, Options, SampleSize
from skdreval.metrics._rows import sampled_rows, scan
from skdreval.metrics._sampling import Estimate

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike
    from sklearn.base import BaseEstimator

    from skdreval._distances.families import Metric

_MOST_PAIRS_IN_A_SCAN = 2**27  # Bounds the partial sums of the curves that are alive.
DEFAULT_MEASURES = ("saturn", "trustworthiness", "continuity", "neighbors_kept", "spearman")
DEFAULT_LABEL_MEASURES = ("neighborhood_hit", "silhouette")


@with_parameters
def evaluate(
    X: Data,
    X_embedded: ArrayLike,
    measures: str | Iterable[str] | None = None,
    y: ArrayLike | None = None,
    *,
    n_neighbors: int | None = None,
    standardize: bool = True,
    min_cluster_size: ClusterSizes = None,
    on_mismatch: str = "nan",
    clusterer: BaseEstimator | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> dict[str, float]:
    """Compute several measures of one embedding, sharing distances, neighbours and ranks between them.

    Each measure takes the options that it knows, and ignores the others.

    {parameters}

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
    options = Options(
        n_neighbors=n_neighbors,
        standardize=standardize,
        min_cluster_size=min_cluster_size,
        on_mismatch=on_mismatch,
        clusterer=clusterer,
        metric=metric,
        metric_kwds=metric_kwds,
        output_metric=output_metric,
        sample_size=sample_size,
        random_state=random_state,
    )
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


@with_parameters
def estimate(
    X: Data,
    X_embedded: ArrayLike,
    measures: str | Iterable[str] | None = None,
    y: ArrayLike | None = None,
    *,
    n_neighbors: int | None = None,
    standardize: bool = True,
    min_cluster_size: ClusterSizes = None,
    on_mismatch: str = "nan",
    clusterer: BaseEstimator | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> dict[str, Estimate]:
    """Compute measures as `evaluate` does, and give each with its standard error and sample size.

    {parameters}

    Returns
    -------
    dict
        An `Estimate` for each measure.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> result = estimate(X, X[:, 20:30], "trustworthiness", sample_size=500)["trustworthiness"]
    >>> result.sample_size, result.standard_error < 0.01
    (500, True)
    """
    names = _names(measures, y)
    options = Options(
        n_neighbors=n_neighbors,
        standardize=standardize,
        min_cluster_size=min_cluster_size,
        on_mismatch=on_mismatch,
        clusterer=clusterer,
        metric=metric,
        metric_kwds=metric_kwds,
        output_metric=output_metric,
        sample_size=sample_size,
        random_state=random_state,
    )
    return estimate_all(_compare(X, X_embedded, names, y, options), names)


@with_parameters
def row_scores(
    X: Data,
    X_embedded: ArrayLike,
    measure: str = "trustworthiness",
    y: ArrayLike | None = None,
    *,
    rows: ArrayLike | None = None,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    random_state: RandomState = 0,
    **unused_options: Any,
) -> np.ndarray:
    """Give a measure for each row, to show which points are misplaced. Their mean is the measure.

    {parameters}

    Returns
    -------
    ndarray of shape (n_rows,)
        A value for each of `rows`. A row without a label gets NaN from a label measure. A row whose
        distances in the data are mostly tied can score below 0.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> row_scores(X, X[:, :2], rows=[0, 1, 2]).shape
    (3,)
    """
    (name,) = check_measures(measure)
    spaces = dict(metric=metric, metric_kwds=metric_kwds, output_metric=output_metric)
    options = Options.of(dict(n_neighbors=n_neighbors, random_state=random_state) | spaces | unused_options)
    comparison = _compare(X, X_embedded, [name], y, options)
    part = comparison
    is_known = np.ones(comparison.n, bool)
    if MEASURES[name].needs_labels:
        part = comparison.labelled()
        is_known = comparison.labels >= 0
    by_rows = row_measures(part, [name])
    if name not in by_rows or by_rows[name].combine:
        raise ValueError(f"{name} has no value per row. Use a neighbour measure, such as 'trustworthiness'.")

    chosen = _chosen_rows(rows, comparison.n)
    is_scored = is_known[chosen]
    scores = np.full(len(chosen), np.nan)
    if not part.embedded.is_varied:
        scores[is_scored] = worst_value(name, part)
    elif is_scored.any():
        positions_in_part = np.cumsum(is_known) - 1
        scores[is_scored] = row_values(part, by_rows, positions_in_part[chosen[is_scored]])[name]
    return scores


@with_parameters
def neighbor_curves(
    X: Data,
    X_embedded: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
    **unused_options: Any,
) -> pd.DataFrame:
    """Give the Q_NX and R_NX curves (Lee and Verleysen, 2009).

    {parameters}

    Returns
    -------
    DataFrame
        A row for each k from 1 to n_samples - 2. `q_nx` is the share of the k nearest neighbours that the
        embedding keeps. `r_nx` rescales it so that a random embedding gets 0 and a perfect one 1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> neighbor_curves(X, X).loc[10].tolist()
    [1.0, 1.0]
    """
    import pandas as pd

    spaces = dict(metric=metric, metric_kwds=metric_kwds, output_metric=output_metric)
    options = Options.of(dict(sample_size=sample_size, random_state=random_state) | spaces | unused_options)
    if is_graph(X, metric):
        raise graph_error("neighbor_curves")
    comparison = Comparison.of(X, X_embedded, None, options)
    rows = sampled_rows(comparison, ROW_SIZES.choose("neighbor_curves", comparison))
    k = np.arange(1, comparison.n - 1)
    chance = k / (comparison.n - 1)
    totals = np.zeros(len(k))
    n_scans = math.ceil(len(rows) * comparison.n / _MOST_PAIRS_IN_A_SCAN)
    for some in np.array_split(rows, n_scans):
        totals += sum(scan(comparison, some, lambda block: sum(rnx_curves(block)), reads_data=True))
    lost = (1 - totals / len(rows)) * (1 - chance)
    kept = np.maximum(1 - lost, 0)
    if not comparison.embedded.is_varied:
        kept[:] = 0
    return pd.DataFrame({"q_nx": kept, "r_nx": (kept - chance) / (1 - chance)}, index=pd.Index(k, name="k"))


def _names(measures: str | Iterable[str] | None, y: ArrayLike | None) -> list[str]:
    if measures is not None:
        return check_measures(measures)
    if y is None:
        return list(DEFAULT_MEASURES)
    return [*DEFAULT_MEASURES, *DEFAULT_LABEL_MEASURES]


def _compare(
    X: Data, X_embedded: ArrayLike, names: list[str], y: ArrayLike | None, options: Options
) -> Comparison:
    if not any(MEASURES[name].needs_labels for name in names):
        y = None
    if is_graph(X, options.metric):
        X, options = read_graph(X, names, options)
    return Comparison.of(X, X_embedded, y, options)


def _chosen_rows(rows: ArrayLike | None, n_rows: int) -> np.ndarray:
    chosen = np.arange(n_rows)
    if rows is not None:
        chosen = chosen[np.asarray(rows)]
    if len(chosen) > ROW_SIZES.limit:
        raise ValueError(
            f"{len(chosen):,} rows are too many; pass rows= with at most {ROW_SIZES.limit:,} of them."
        )
    return chosen
