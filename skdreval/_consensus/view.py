"""The space in which a consensus looks for a row's neighbours: that in which its reducer reads the rows."""

from typing import Any

from skdreval._adapters.placing import fit_view, view_rows
from skdreval._distances.inputs import check_data, data_space
from skdreval._distances.space import Space
from skdreval._validation.data import Matrix


def reducer_space(reducer: Any, data: Space, seed: int) -> tuple[list[Any], Space]:
    """Give the fitted steps that prepare rows for `reducer`, and the space of the prepared data."""
    if reducer is None or data.metric == "precomputed":
        return [], data
    steps, metric = fit_view(reducer, data.data, seed)
    metric = metric or "euclidean"
    return steps, data_space(prepared_rows(steps, data.data, metric), metric)


def prepared_rows(steps: list[Any], rows: Matrix, metric: Any) -> Matrix:
    return check_data(view_rows(steps, rows), metric)
