"""Rows on their way through fitted steps."""

from functools import cached_property

from sklearn.base import BaseEstimator

from skdreval._adapters.refit import can_transform, fit_copy, transform_with
from skdreval._adapters.table import Table
from skdreval._adapters.wrappers import NamedSteps, thawed
from skdreval._validation.containers import check_not_annotated
from skdreval._validation.data import check_columns


class Stage:
    """One step, with what it takes and gives. Nothing is computed until it is asked for."""

    def __init__(self, name: str, step: BaseEstimator, source: "Stage | Table") -> None:
        self.name = name
        self.step = thawed(step)
        self._source = source  # The stage before, or the rows themselves.

    @property
    def input(self) -> Table:
        if isinstance(self._source, Stage):
            return self._source.output
        return self._source

    @cached_property
    def output(self) -> Table:
        """The rows transformed, or else embedded by a fresh copy. `embedding_` may be of other rows."""
        rows = self.input
        if can_transform(self.step):
            try:
                return transform_with(self.step, rows)
            except NotImplementedError:  # How UMAP says that it was fitted without a search index.
                if not hasattr(self.step, "fit_transform"):
                    raise
        if hasattr(self.step, "n_features_in_"):
            check_columns(self.step, rows, reset=False)
        _, embedding = fit_copy(self.step, rows)
        return embedding


def stages_of(steps: NamedSteps, X: Table) -> list[Stage]:
    check_not_annotated(X)
    stages = []
    source = X
    for name, step in steps:
        source = Stage(name, step, source)
        stages.append(source)
    return stages
