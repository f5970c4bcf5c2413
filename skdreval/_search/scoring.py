"""Scoring finished layouts with any scorer."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdreval._adapters.geometry import geometry_named
from skdreval._distances.families import Metric
from skdreval._distances.inputs import CheckedData
from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._scorers import EmbeddingScorer, Score
from skdreval._validation.data import UserData, count_rows
from skdreval._validation.labels import check_classes, encode_labels
from skdreval.metrics._catalog import MEASURES


class AgainstDistances(NamedTuple):
    """A scorer that is shown these distances in place of the data."""

    scorer: EmbeddingScorer
    distances: CheckedData


Scorer = Callable[..., Score]
Scorers = dict[str, Scorer | AgainstDistances]
Scoring = str | Scorer | Sequence[str] | Mapping[str, str | Scorer]


class Scores(NamedTuple):
    """One candidate's scores, by name and seed, or why there are none."""

    values: dict[str, list[float]]
    seconds: float = np.nan  # For each run.
    error: str = ""


class FittedLayout(BaseEstimator):
    """Stands, before a scorer, for a UMAP that was fitted on the rows being scored."""

    def __init__(self, embedding: np.ndarray, metric: Metric, output_metric: str) -> None:
        self.embedding = embedding
        self.metric = metric
        self.output_metric = output_metric

    @property
    def embedding_(self) -> np.ndarray:
        return self.embedding

    def transform(self, X: UserData) -> np.ndarray:
        if count_rows(X) != len(self.embedding):
            raise ValueError("In UMAPSearch a scorer can transform only the rows that it is given.")
        return self.embedding.copy()


def make_scorers(scoring: Scoring, X: UserData, y: ArrayLike | None) -> Scorers:
    """Give scorers by name. One that is alone is called "score"; one that gives a dict names its own."""
    if isinstance(scoring, list | tuple):
        scoring = EmbeddingScorer(scoring)
    given = scoring if isinstance(scoring, Mapping) else {"score": scoring}
    scorers: Scorers = {}
    for name, value in given.items():
        if isinstance(value, str):
            scorers[name] = EmbeddingScorer(value)
        elif callable(value):
            scorers[name] = value
    if not scorers or len(scorers) < len(given):
        raise TypeError(f"scoring must be a measure's name, a scorer, a list of names or a dict; got {scoring!r}.")
    for scorer in scorers.values():
        _check_labels(scorer, X, y)
    return scorers


def _check_labels(scorer: Scorer | AgainstDistances, X: UserData, y: ArrayLike | None) -> None:
    for name in _measure_names(scorer):
        if MEASURES[name].needs_labels:
            if y is None:
                raise ValueError(f"{name} needs labels: call fit(X, y). They reach the scorers only.")
            check_classes(encode_labels(y, X))


def _measure_names(scorer: Scorer | AgainstDistances) -> list[str]:
    if isinstance(scorer, EmbeddingScorer):
        return scorer.measure_names
    return []


def known_names(scorers: Scorers) -> list[str] | None:
    """Give the names that the scores will have, or None if only a call can tell."""
    if list(scorers) != ["score"]:
        return list(scorers)
    scorer = scorers["score"]
    if not isinstance(scorer, EmbeddingScorer):
        return None
    if isinstance(scorer.measure, list | tuple):
        return list(scorer.measure)
    return ["score"]


def check_can_rank(scorers: Scorers, deciding: str) -> None:
    """Refuse to choose by a measure in which a better value need not mean a better embedding."""
    names = [deciding]
    if deciding in scorers:
        names = _measure_names(scorers[deciding])
    for name in names:
        if reason := MEASURES[name].cannot_rank:
            raise ValueError(
                f"{name} cannot choose between candidates: {reason}. Let another measure decide, as in "
                f"scoring=['neighbors_kept', {name!r}], refit='neighbors_kept'."
            )


def score_layouts(
    data: CheckedData,
    y: ArrayLike | None,
    scorers: Scorers,
    layouts: np.ndarray,
    metric: Metric,
    output_metric: str,
) -> Scores:
    """Score one candidate's layouts. An error fails that candidate only."""
    values: dict[str, list[float]] = {}
    began = time.perf_counter()
    try:
        for layout in layouts:
            stop_if_abandoned()
            for scorer_name, scorer in scorers.items():
                result = _call(scorer, FittedLayout(layout, metric, output_metric), data, y)
                if not isinstance(result, Mapping):
                    result = {scorer_name: result}
                for name, value in result.items():
                    values.setdefault(name, []).append(float(value))
    except Exception as error:
        return Scores({}, error=repr(error))
    return Scores(values, (time.perf_counter() - began) / len(layouts))


def _call(
    scorer: Scorer | AgainstDistances, layout: FittedLayout, data: CheckedData, y: ArrayLike | None
) -> Score:
    if isinstance(scorer, AgainstDistances):
        return _call(scorer.scorer, layout, scorer.distances, y)
    if takes_checked_data(scorer):
        # On wide data, copying, checking and hashing X for each seed would cost more than the score.
        metric = "precomputed" if layout.metric == "precomputed" else None
        output_metric = geometry_named(layout.output_metric).name
        return scorer.score_embedding(data, layout.embedding, y, metric=metric, output_metric=output_metric)
    if y is None:
        return scorer(layout, data.matrix)
    return scorer(layout, data.matrix, y)


def takes_checked_data(scorer: Scorer) -> TypeGuard[EmbeddingScorer]:
    """Whether only our own code would see the data: neither a user's function nor a subclass's `__call__`."""
    return bool(_measure_names(scorer)) and type(scorer).__call__ is EmbeddingScorer.__call__
