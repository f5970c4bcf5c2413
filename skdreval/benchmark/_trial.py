"""One method on one data set: its fit and its scores, both made in a sandbox."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config

from skdreval._adapters.refit import fit_copy, fit_fresh, library_of
from skdreval._adapters.steps import geometry_of, steps_of
from skdreval._distances.space import Metric
from skdreval._reducers.reducer import Reducer
from skdreval._runtime.sandbox import Failure, Outcome, sandbox
from skdreval._runtime.store import Store
from skdreval._validation.data import Matrix, check_embedding
from skdreval.benchmark._inputs import CLUSTER_MEASURES, CLUSTERERS, DataSet, Labels, default_measures
from skdreval.metrics._catalog import MEASURES
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._evaluate import describe_rough, estimate_all
from skdreval.metrics._options import Options

_WARM_UP_ROWS = 60
_SHORT = {"ivis": {"epochs": 1}}
_warm: set[tuple[str, ...]] = set()


class Settings(NamedTuple):
    metric: Metric
    measures: list[str] | None
    clusterers: dict[str, Any]
    timeout: float | None
    seed: int
    store: Store


class Trial(NamedTuple):
    embedding: np.ndarray | None
    facts: dict[str, Any]  # Status and costs.
    scores: dict[Any, dict[str, Any]]  # By label column; None stands for no labels.


def run_trial(
    data_sets: list[DataSet], which: int, estimator: Any, size: int | None, seed: int, settings: Settings
) -> Trial:
    data = data_sets[which]
    store = settings.store
    key = data.key, store.name(estimator), seed, get_config()["transform_output"]
    try:
        (embedding, adapted), seconds, megabytes = store.get(
            ("fit", key), _fit, data.X, estimator, seed, settings.timeout
        )
        if size not in (None, embedding.shape[1]):
            raise Failure(
                "error",
                f"It gave {embedding.shape[1]} columns for n_components={size}. Set its size yourself, and "
                "pass n_components=None.",
            )
        asked = settings.metric, data.labels, settings.measures, settings.clusterers, settings.seed
        work = partial(_score, data.X, embedding, geometry_of(estimator).name, *asked)
        scores = store.get(("scores", key, store.name(asked)), _in_sandbox, work).value
    except Failure as failure:
        status, reason = failure.args
        return Trial(None, {"status": status, "reason": reason}, {})
    notes = ", ".join(f"{name}={value!r}" for name, value in adapted.items())
    return Trial(embedding, {"status": "ok", "adapted": notes, "seconds": seconds, "peak_mb": megabytes}, scores)


def _in_sandbox(*call: Any) -> Outcome:
    with sandbox() as box:
        return box.call(*call)


def _fit(X: Matrix, estimator: Any, seed: int, timeout: float | None) -> Outcome:
    return _in_sandbox(
        partial(_embed, X, estimator, seed), partial(_warm_up, X[:_WARM_UP_ROWS], estimator), timeout
    )


def _warm_up(X: Matrix, estimator: Any) -> None:
    """Import and compile on a few rows. Users' own code is left alone, as no timeout guards this."""
    for _, step in steps_of(estimator):
        name = step.name if isinstance(step, Reducer) else library_of(step)
        key = name, X.dtype.str, str(getattr(step, "output_metric", "")), str(getattr(step, "metric", ""))
        if key not in _warm and (
            isinstance(step, Reducer) or type(step).__module__.startswith(("umap.", "pacmap.", "trimap."))
        ):
            _warm.add(key)
            with suppress(Exception):
                fit_copy(
                    Reducer(name, **_SHORT.get(name, {})) if isinstance(step, Reducer) else step, X[:, :20], 0
                )


def _embed(X: Matrix, estimator: Any, seed: int) -> tuple[np.ndarray, dict[str, Any]]:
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
    geometry: str,
    metric: Metric,
    labels: dict[str, Labels],
    measures: list[str] | None,
    clusterers: dict[str, Any],
    seed: int,
) -> dict[Any, dict[str, Any]]:
    def measure(names: list[str], codes: Any = None, clusterer: Any = None) -> dict[str, Any]:
        """A measure that fails is NaN with a reason, and takes no other with it."""
        options = Options(
            metric=metric, output_metric=geometry, on_mismatch="penalize", clusterer=clusterer, random_state=seed
        )
        try:
            comparison = Comparison.of(X, embedding, codes, options)
            estimates = estimate_all(comparison, names)
        except ValueError as error:
            if len(names) == 1:
                return {names[0]: np.nan, "reason": str(error)}
            return {key: value for name in names for key, value in measure([name], codes, clusterer).items()}
        values: dict[str, Any] = {name: estimate.value for name, estimate in estimates.items()}
        if notes := describe_rough(comparison, estimates):
            values["reason"] = " ".join(notes)
        return values

    free = measure([name for name in measures or default_measures(None) if not MEASURES[name].needs_labels])
    scores: dict[Any, dict[str, Any]] = {} if labels else {None: free}
    for column, own in labels.items():
        names = [name for name in measures or default_measures(own) if MEASURES[name].needs_labels]
        after_clustering = [name for name in names if name in (*CLUSTER_MEASURES, "homogeneity")]
        row = scores[column] = free | measure([name for name in names if name not in after_clustering], own.codes)
        row["n_unlabelled"] = int(np.isnan(own.codes).sum())
        for title, clusterer in clusterers.items() if after_clustering else ():
            if isinstance(clusterer, str):
                clusterer = CLUSTERERS[clusterer](int(np.nanmax(own.codes)) + 1, seed)
            for name, value in measure(after_clustering, own.codes, clusterer).items():
                row.setdefault(name, value)  # The first clusterer's are the plain ones.
                if name in after_clustering:
                    row[f"{name}_{title}"] = value
    return scores
