"""The user's text and values for each row."""

import re
from collections.abc import Mapping

import narwhals as nw
import numpy as np
import pandas as pd

from skdreval._validation.data import UserData
from skdreval._validation.frames import check_not_lazy, is_frame, is_pandas

Field = tuple[str, pd.Series]  # A name need not be unique.

_MOST_COLUMNS = 20
_UNNAMED = "hover"
_NUMBER = re.compile(r"-?[\d.]+(e[+-]\d+)?|True|False")


def read_hover(hover: UserData, n_rows: int, index: pd.Index | None) -> list[Field]:
    """Give the columns of `hover`, which has a row for each of the data. `index` is theirs, if it is known."""
    if hover is None:
        return []
    check_not_lazy(hover, "hover")
    named = _named_columns(hover)
    if len(named) > _MOST_COLUMNS:
        raise ValueError(
            f"hover has {len(named):,} columns, and at most {_MOST_COLUMNS} fit. Choose some of them."
        )
    fields = []
    for name, values in named:
        if is_pandas(values):
            index = common_index(index, values.index, "hover")
        column = _as_series(values)
        if len(column) != n_rows:
            raise ValueError(f"hover needs a value for each of {n_rows:,} rows, but {name!r} has {len(column):,}.")
        fields.append((str(name), column))
    return fields


def row_names(hover: UserData, index: pd.Index | None) -> pd.Series | None:
    """Give the index of the data, or else that of `hover`, unless it only counts the rows."""
    if index is None and is_pandas(hover):
        index = hover.index
    if index is None or counts_rows(index):
        return None
    return pd.Series(index.to_flat_index())


def counts_rows(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def as_texts(column: pd.Series) -> list[str]:
    """Write each value; a missing one is empty."""
    texts = []
    for value, is_missing in zip(column.tolist(), column.isna().tolist(), strict=True):
        if is_missing:
            texts.append("")
        elif isinstance(value, float):
            texts.append(_float_text(value))
        else:
            texts.append(str(value))
    return texts


def as_phrases(name: str, column: pd.Series) -> list[str]:
    """Write each value so that it can stand without a heading: a number needs its column's name."""
    texts = as_texts(column)
    if name == _UNNAMED:
        name = "value"
    return [f"{name} {text}" if _NUMBER.fullmatch(text) else text for text in texts]


def shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length - 1]}\N{HORIZONTAL ELLIPSIS}"


def _float_text(value: float) -> str:
    if value.is_integer() and abs(value) < 2**53:  # pandas makes floats of whole numbers beside a missing one.
        return str(int(value))
    return f"{value:.6g}"


def _named_columns(hover: UserData) -> list[tuple[object, UserData]]:
    if isinstance(hover, Mapping | pd.DataFrame):
        return list(hover.items())
    if is_frame(hover):
        frame = nw.from_native(hover, eager_only=True)
        return [(column.name, column.to_native()) for column in frame.iter_columns()]
    if isinstance(hover, np.ndarray) and hover.ndim == 2:
        return [(f"column {place}", column) for place, column in enumerate(np.asarray(hover).T)]
    name = getattr(hover, "name", None)
    return [(_UNNAMED if name is None or name == "" else name, hover)]


def common_index(index: pd.Index | None, other: pd.Index, name: str) -> pd.Index:
    if index is not None and not index.equals(other):
        raise ValueError(
            f"The row index of {name} differs from that of the data, or of another column. Align them with "
            ".loc, or pass .to_numpy() to pair the rows by position."
        )
    return other


def _as_series(values: UserData) -> pd.Series:
    if nw.dependencies.is_into_series(values) and not is_pandas(values):
        values = nw.from_native(values, series_only=True).to_list()
    if not pd.api.types.is_list_like(values, allow_sets=False) or getattr(values, "ndim", 1) != 1:
        raise TypeError(
            "hover must be a list, an array, a series or a data frame with a row for each of the data, or a dict "
            f"of such columns; got {type(values).__name__}."
        )
    if isinstance(values, list | tuple | pd.MultiIndex):
        # As objects, long whole numbers beside a missing one keep their digits.
        column = pd.Series(list(values), dtype=object)
    else:
        column = pd.Series(values).reset_index(drop=True)
    if pd.api.types.infer_dtype(column) == "bytes":  # As HDF5 files give text.
        return column.astype(object).str.decode("utf-8", errors="replace")
    if column.dtype == object and not all(map(pd.api.types.is_hashable, column)):
        return column.map(str, na_action="ignore")
    return column
