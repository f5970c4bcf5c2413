"""One method on one data set: its fit and its scores, both made in a sandbox."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator

from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.libraries import library_of
from skdreval._adapters.refit import fit_copy, fit_fresh
from skdreval._adapters.wrappers import steps_of
from skdreval._distances.families import Metric
from skdreval._reducers.reducer import Reducer
from skdreval._runtime.sandbox import Failure, Outcome, call_in_sandbox
from skdreval._runtime.store import Store
from skdreval._validation.data import Matrix, check_embedding
from skdreval.benchmark._data_sets import DataSet, Labels
from skdreval.benchmark._inputs import (
    CLUSTER_MEASURES,
    CLUSTERERS,
    LABEL_FREE_MEASURES,
    NameOrEstimator,
    default_label_measures,
)
from skdreval.metrics._catalog import MEASURES
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._estimation import describe_rough, estimate_all
from skdreval.metrics._options import Options

Cells = dict[str, float | str]  # Part of a row of the results, by column.

_MEASURES_OF_A_CLUSTERING = (*CLUSTER_MEASURES, "homogeneity")
_WARM_UP_ROWS = 60
_WARM_UP_COLUMNS = 20
_WARM_UP_SETTINGS = {"ivis": {"epochs": 1}}
_COMPILING_LIBRARIES = ("umap.", "pacmap.", "trimap.")

_warmed_up: set[tuple[str, ...]] = set()


class Settings(NamedTuple):
    metric: Metric
    measures: list[str] | None
    clusterers: dict[str, NameOrEstimator]
    timeout: float | None
    seed: int
    store: Store


class Trial(NamedTuple):
    embedding: np.ndarray | None
    facts: Cells  # Status and costs.
    scores: dict[str | None, Cells]  # By label column; None stands for no labels.


def run_trial(
    data_sets: list[DataSet],
    position: int,
    estimator: BaseEstimator,
    size: int | None,
    seed: int,
    settings: Settings,
) -> Trial:
    """Fit and score `estimator` on the data set at `position`. A failure is a trial without an embedding."""
    data = data_sets[position]
    store = settings.store
    cache_key = (data.fingerprint, store.name(estimator), seed, get_config()["transform_output"])
    try:
        fit = store.get(("fit", cache_key), _fit, data.X, estimator, seed, settings.timeout)
        embedding, adapted = fit.value
        _check_size(embedding, size)
        scoring = (settings.metric, data.labels, settings.measures, settings.clusterers, settings.seed)
        score = partial(_score, data.X, embedding, geometry_of(estimator).name, *scoring)
        scores = store.get(("scores", cache_key, store.name(scoring)), call_in_sandbox, score).value
    except Failure as failure:
        status, reason = failure.args
        return Trial(None, {"status": status, "reason": reason}, {})
    facts: Cells = {
        "status": "ok",
        "adapted": ", ".join(f"{name}={value!r}" for name, value in adapted.items()),
        "seconds": fit.seconds,
        "peak_mb": fit.megabytes,
    }
    return Trial(embedding, facts, scores)


def _check_size(embedding: np.ndarray, size: int | None) -> None:
    if size is not None and embedding.shape[1] != size:
        raise Failure(
            "error",
            f"It gave {embedding.shape[1]} columns for n_components={size}. Set its size yourself, and "
            "pass n_components=None.",
        )


def _fit(X: Matrix, estimator: BaseEstimator, seed: int, timeout: float | None) -> Outcome:
    embed = partial(_embed, X, estimator, seed)
    warm_up = partial(_warm_up, X[:_WARM_UP_ROWS], estimator)
    return call_in_sandbox(embed, warm_up, timeout)


def _warm_up(X: Matrix, estimator: BaseEstimator) -> None:
    """Import and compile on a few rows. Users' own code is left alone, as no timeout guards this."""
    for _, step in steps_of(estimator):
        if isinstance(step, Reducer):
            name = step.name
        elif type(step).__module__.startswith(_COMPILING_LIBRARIES):
            name = library_of(step)
        else:
            continue
        variant = (name, X.dtype.str, str(getattr(step, "output_metric", "")), str(getattr(step, "metric", "")))
        if variant in _warmed_up:
            continue
        _warmed_up.add(variant)
        with suppress(Exception):
            if isinstance(step, Reducer):
                step = Reducer(name, **_WARM_UP_SETTINGS.get(name, {}))
            fit_copy(step, X[:, :_WARM_UP_COLUMNS], 0)


def _embed(X: Matrix, estimator: BaseEstimator, seed: int) -> tuple[np.ndarray, dict[str, object]]:
    """Give the embedding, and the settings that were adapted to the data's shape."""
    if isinstance(estimator, Reducer):
        fitted, embedding = fit_copy(estimator, X, seed)
        adapted = fitted.adapted_
    else:
        embedding = fit_fresh(estimator, X, seed)
        adapted = {}
    embedding = check_embedding(embedding, X)
    if not np.ptp(embedding, axis=0).any():
        raise ValueError("The embedding collapsed: all rows lie on one point.")
    return embedding, adapted


def _score(
    X: Matrix,
    embedding: np.ndarray,
    output_metric: str,
    metric: Metric,
    label_columns: dict[str, Labels],
    measures: list[str] | None,
    clusterers: dict[str, NameOrEstimator],
    seed: int,
) -> dict[str | None, Cells]:
    def measure(names: list[str], y: np.ndarray | None = None, clusterer: BaseEstimator | None = None) -> Cells:
        options = Options(
            metric=metric,
            output_metric=output_metric,
            on_mismatch="penalize",
            clusterer=clusterer,
            random_state=seed,
        )
        return _measure(X, embedding, y, names, options)

    label_free = measure([name for name in measures or LABEL_FREE_MEASURES if not MEASURES[name].needs_labels])
    if not label_columns:
        return {None: label_free}

    scores: dict[str | None, Cells] = {}
    for column, labels in label_columns.items():
        names = [name for name in measures or default_label_measures(labels) if MEASURES[name].needs_labels]
        of_embedding = [name for name in names if name not in _MEASURES_OF_A_CLUSTERING]
        of_clustering = [name for name in names if name in _MEASURES_OF_A_CLUSTERING]
        row = label_free | measure(of_embedding, labels.codes)
        row["n_unlabelled"] = int(np.isnan(labels.codes).sum())
        scores[column] = row
        if not of_clustering:
            continue
        n_classes = int(np.nanmax(labels.codes)) + 1
        for title, clusterer in clusterers.items():
            if isinstance(clusterer, str):
                clusterer = CLUSTERERS[clusterer](n_classes, seed)
            for name, value in measure(of_clustering, labels.codes, clusterer).items():
                row.setdefault(name, value)  # The first clusterer's are the plain ones.
                if name in of_clustering:
                    row[f"{name}_{title}"] = value
    return scores


def _measure(X: Matrix, embedding: np.ndarray, y: np.ndarray | None, names: list[str], options: Options) -> Cells:
    """A measure that fails is NaN with a reason, and takes no other with it."""
    cells: Cells = {}
    try:
        comparison = Comparison.of(X, embedding, y, options)
        estimates = estimate_all(comparison, names)
    except ValueError as error:
        if len(names) == 1:
            return {names[0]: np.nan, "reason": str(error)}
        for name in names:
            cells |= _measure(X, embedding, y, [name], options)
        return cells
    for name, estimate in estimates.items():
        cells[name] = estimate.value
    if notes := describe_rough(comparison, estimates):
        cells["reason"] = " ".join(notes)
    return cells
