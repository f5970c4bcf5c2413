"""The data sets of a comparison, with their columns of labels."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias, cast

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdreval._distances.families import Metric
from skdreval._distances.inputs import as_rows, check_data, data_space
from skdreval._runtime.memo import fingerprint
from skdreval._validation.data import Matrix, check_varied
from skdreval._validation.labels import check_classes, read_labels

LabelColumns: TypeAlias = ArrayLike | pd.DataFrame | Mapping[str, ArrayLike]

_LONE_NAME = "data"


class Labels(NamedTuple):
    codes: np.ndarray  # Floats, NaN where missing.
    ordered: bool  # Whether the order means something, as that of doses does.


class DataSet(NamedTuple):
    name: str
    X: Matrix
    labels: dict[str, Labels]
    fingerprint: str


def check_data_sets(
    X: ArrayLike | Mapping[str, ArrayLike], y: LabelColumns | Mapping[str, LabelColumns] | None, metric: Metric
) -> list[DataSet]:
    if not isinstance(X, Mapping):
        return [_check_data_set(_LONE_NAME, X, cast("LabelColumns | None", y), metric)]
    if y is None:
        y = {}
    if not X or not isinstance(y, Mapping) or not set(y) <= set(X):
        raise ValueError("With several data sets, X is a dict of them, and y a dict under the same names.")
    return [_check_data_set(name, data, y.get(name), metric) for name, data in X.items()]


def _check_data_set(name: str, X: ArrayLike, y: LabelColumns | None, metric: Metric) -> DataSet:
    title = "X"
    if name != _LONE_NAME:
        title = f"X[{name!r}]"
    X = as_rows(X, metric, title)
    data = check_data(X, metric, title, min_rows=3)
    check_varied(data_space(data, metric).is_varied)
    labels = {}
    for column, values in _label_columns(y):
        if column in labels:
            raise ValueError(f"y has two columns called {column!r}. Give them different names.")
        labels[column] = _read_column(values, X, f"y[{column!r}]")
    return DataSet(name, data, labels, fingerprint(data))


def _label_columns(y: LabelColumns | None) -> list[tuple[str, ArrayLike]]:
    if y is None:
        return []
    if isinstance(y, Mapping | pd.DataFrame):
        return list(y.items())
    if nw.dependencies.is_into_dataframe(y):
        frame = nw.from_native(y, eager_only=True)
        return [(column.name, column.to_native()) for column in frame.iter_columns()]
    name = getattr(y, "name", None) or "labels"
    return [(name, y)]


def _read_column(values: ArrayLike, X: ArrayLike, title: str) -> Labels:
    codes, names, ordered = read_labels(values, X, title)
    check_classes(codes, title)
    # Whole numbers mostly just name classes, so they are taken for amounts only if their order was declared.
    are_whole_numbers = all(str(name).removeprefix("-").removesuffix(".0").isdigit() for name in names)
    are_booleans = all(isinstance(name, bool) for name in names)
    if are_whole_numbers or are_booleans:
        ordered = _declares_order(values)
    return Labels(np.where(codes < 0, np.nan, codes), ordered)


def _declares_order(values: ArrayLike) -> bool:
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "ordered", False):
        return True
    column = nw.from_native(values, series_only=True, pass_through=True)
    return isinstance(column, nw.Series) and nw.is_ordered_categorical(column)
