"""Scoring finished layouts with any scorer."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from skdreval._adapters.dissect import Dissection
from skdreval._adapters.steps import geometry_of
from skdreval._distances.spaces import CheckedData
from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._scorers import EmbeddingScorer
from skdreval._validation.data import count_rows
from skdreval._validation.labels import check_classes, encode_labels
from skdreval.metrics._catalog import MEASURES


class AgainstDistances(NamedTuple):
    """A scorer that is shown these distances in place of the data."""

    scorer: EmbeddingScorer
    distances: CheckedData


Scorers = dict[str, Callable[..., Any] | AgainstDistances]


class Scores(NamedTuple):
    """One candidate's scores, by name and seed, or why there are none."""

    values: dict[str, list[float]]
    seconds: float = np.nan  # For each run.
    error: str = ""


class FittedLayout(BaseEstimator):
    """Stands, before a scorer, for a UMAP that was fitted on the rows being scored."""

    def __init__(self, embedding: np.ndarray, metric: Any, output_metric: str) -> None:
        self.embedding = embedding
        self.metric = metric
        self.output_metric = output_metric

    @property
    def embedding_(self) -> np.ndarray:
        return self.embedding

    def transform(self, X: Any) -> np.ndarray:
        if count_rows(X) != len(self.embedding):
            raise ValueError("In UMAPSearch a scorer can transform only the rows that it is given.")
        return self.embedding.copy()


def make_scorers(scoring: Any, X: Any, y: Any) -> Scorers:
    """Give scorers by name. One that is alone is called "score"; one that gives a dict names its own."""
    if isinstance(scoring, list | tuple):
        scoring = EmbeddingScorer(scoring)
    named = scoring if isinstance(scoring, Mapping) else {"score": scoring}
    scorers = {
        name: EmbeddingScorer(scorer) if isinstance(scorer, str) else scorer for name, scorer in named.items()
    }
    if not scorers or not all(map(callable, scorers.values())):
        raise TypeError(f"scoring must be a measure's name, a scorer, a list of names or a dict; got {scoring!r}.")
    for name in (name for scorer in scorers.values() for name in _measures(scorer)):
        if MEASURES[name].needs_labels:
            if y is None:
                raise ValueError(f"{name} needs labels: call fit(X, y). They reach the scorers only.")
            check_classes(encode_labels(y, X))
    return scorers


def _measures(scorer: Any) -> list[str]:
    return scorer._measure_names() if isinstance(scorer, EmbeddingScorer) else []


def known_names(scorers: Scorers) -> list[str] | None:
    """Give the names that the scores will have, or None if only a call can tell."""
    if list(scorers) != ["score"]:
        return list(scorers)
    scorer = scorers["score"]
    if not isinstance(scorer, EmbeddingScorer):
        return None
    return list(scorer.measure) if isinstance(scorer.measure, list | tuple) else ["score"]


def check_can_rank(scorers: Scorers, deciding: str) -> None:
    """Refuse to choose by a measure in which a better value need not mean a better embedding."""
    names = _measures(scorers[deciding]) if deciding in scorers else [deciding]
    for name in names:
        if reason := MEASURES[name].cannot_rank:
            raise ValueError(
                f"{name} cannot choose between candidates: {reason}. Let another measure decide, as in "
                f"scoring=['neighbors_kept', {name!r}], refit='neighbors_kept'."
            )


def score_layouts(
    data: CheckedData, y: Any, scorers: Scorers, layouts: np.ndarray, metric: Any, output_metric: str
) -> Scores:
    values: dict[str, list[float]] = {}
    start = time.perf_counter()
    try:
        for layout in layouts:
            stop_if_abandoned()
            for name, scorer in scorers.items():
                result = _score(scorer, FittedLayout(layout, metric, output_metric), data, y)
                for key, value in (result if isinstance(result, Mapping) else {name: result}).items():
                    values.setdefault(key, []).append(float(value))
    except Exception as error:
        return Scores({}, error=repr(error))
    return Scores(values, (time.perf_counter() - start) / len(layouts))


def _score(scorer: Any, layout: FittedLayout, data: CheckedData, y: Any) -> Any:
    if isinstance(scorer, AgainstDistances):
        return _score(scorer.scorer, layout, scorer.distances, y)
    if _measures(scorer) and type(scorer).__call__ is EmbeddingScorer.__call__:
        # On wide data, copying, checking and hashing X for each seed would cost more than the score.
        found = Dissection(data, layout.embedding, geometry_of(layout).name, layout.metric == "precomputed")
        return scorer._score(found, y)
    return scorer(layout, data.matrix, *([] if y is None else [y]))
