"""The data that an embedding is judged against: the rows once they are prepared, and before they are reduced."""

from typing import NamedTuple

from sklearn.base import BaseEstimator

from skdreval._adapters.kernel_distances import kernel_distances
from skdreval._adapters.metric import input_metric, reads_similarities, shared_metric
from skdreval._adapters.preparation import Prepared, follow_preparation
from skdreval._adapters.stages import Stage
from skdreval._adapters.table import Table
from skdreval._adapters.usable_metric import usable_metric
from skdreval._distances.families import Metric
from skdreval._validation.data import listing


class Reference(NamedTuple):
    """What `EmbeddingScorer.find_reference` gives.

    Attributes
    ----------
    data : array-like or sparse matrix
        The prepared rows, or their distances.
    metric : str or callable
        The metric under which they are read.
    step : str
        The step whose input they are; empty for an estimator that is no pipeline.
    skipped : tuple of str
        The selectors whose dropped columns they still hold.
    """

    data: Table
    metric: Metric
    step: str
    skipped: tuple[str, ...]


def find_reference(stages: list[Stage], reference: str) -> Reference:
    """Give the reference of the embedding that the last stage makes, as `reference` chooses it."""
    if reference == "auto":
        found = follow_preparation(stages, must_end=True)
    else:
        stage = _named_stage(stages, reference)
        found = Prepared(stage.input, ended=True, name=stage.name, reader=stage.step)
    data = found.data
    if reads_similarities(found.reader):
        data = kernel_distances(data)
    return Reference(data, _reference_metric(found.reader), found.name, found.skipped)


def _reference_metric(reader: BaseEstimator | None) -> Metric:
    """A step's own metric is not taken, as the candidates of a search must be judged in one space."""
    if input_metric(reader) == "precomputed":
        return "precomputed"
    if shared_metric(reader) is None:
        return "euclidean"
    return usable_metric(reader) or "euclidean"


def _named_stage(stages: list[Stage], reference: str) -> Stage:
    if reference == "raw":
        return stages[0]
    for stage in stages:
        if stage.name == reference or stage.name.startswith(f"{reference}__"):
            return stage
    names = ["auto", "raw", *(stage.name for stage in stages if stage.name)]
    raise ValueError(f"reference must be one of {listing(names, 50)}; got {reference!r}.")
