"""Finding, in a fitted estimator or pipeline, the embedding and the data that it should be judged against."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.reference import find_reference
from skdreval._adapters.refit import fit_fresh
from skdreval._adapters.roles import embeds
from skdreval._adapters.stages import Stage, stages_of
from skdreval._adapters.table import Table
from skdreval._adapters.wrappers import NamedSteps, chain_of
from skdreval._distances.families import Metric
from skdreval._validation.data import dense


class ScoringInput(NamedTuple):
    """An embedding, its reference, and how each is to be read."""

    reference: Table
    embedding: np.ndarray
    output_metric: str
    precomputed: bool  # Whether the reference holds distances.
    metric: Metric | None = None  # Otherwise its metric, if that is not the measures' default.

    @property
    def options(self) -> dict[str, Any]:
        """What the estimator says of the measures' options."""
        options: dict[str, Metric] = {"output_metric": self.output_metric}
        if self.precomputed:
            options["metric"] = "precomputed"
        elif self.metric is not None:
            options["metric"] = self.metric
        return options


def scoring_input(
    estimator: BaseEstimator, X: Table, reference: str, output_metric: str | None = None
) -> ScoringInput:
    """Embed `X` and find its reference. An `output_metric` is taken instead of the estimator's."""
    return scoring_input_of_stages(embedding_stages(estimator, X), reference, output_metric)


def scoring_input_of_stages(stages: list[Stage], reference: str, output_metric: str | None) -> ScoringInput:
    embedding = dense(stages[-1].output)
    output_metric = output_metric or final_geometry(stages)
    found = find_reference(stages, reference)
    if found.metric == "euclidean":
        return ScoringInput(found.data, embedding, output_metric, precomputed=False)
    return ScoringInput(found.data, embedding, output_metric, found.metric == "precomputed", found.metric)


def final_geometry(stages: list[Stage]) -> str:
    pipeline = make_pipeline(*(stage.step for stage in stages))
    return geometry_of(pipeline).name


def embedding_stages(estimator: BaseEstimator, X: Table) -> list[Stage]:
    """Give the way of `X` through a fitted estimator, as far as the embedding."""
    return stages_of(_embedding_steps(estimator), X)


def embed_afresh(estimator: BaseEstimator, X: Table) -> tuple[np.ndarray, str]:
    """Fit copies of the steps that make the embedding, and give it with its geometry."""
    pipeline = make_pipeline(*(step for _, step in _embedding_steps(estimator)))
    return fit_fresh(pipeline, X), geometry_of(pipeline).name


def _embedding_steps(estimator: BaseEstimator) -> NamedSteps:
    """Give the steps up to the last one that embeds."""
    steps = chain_of(estimator)
    if steps and not embeds(steps[-1][1], alone=len(steps) == 1):
        steps = steps[:-1]
    if not steps:
        raise ValueError(f"{estimator!r} makes no embedding to score. Put a reducer, such as UMAP, before it.")
    return steps
