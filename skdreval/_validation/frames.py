"""Data frames of any library. pandas and narwhals are imported only once one turns up."""

import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, TypeAlias

from skdreval._validation.containers import holds_vectors, stacking_advice
from skdreval._validation.messages import listing

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = Any  # Of pandas, or of a library that narwhals reads.

DATE_ADVICE = "Drop them, or turn them into numbers in a unit of your choice, such as days since a start."


def is_pandas(X: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame | pandas.Series)


def is_frame(X: object) -> bool:
    if is_pandas(X):
        return getattr(X, "ndim", None) == 2
    if not hasattr(type(X), "columns"):
        return False
    import narwhals as nw

    return nw.dependencies.is_into_dataframe(X)


def check_not_lazy(X: object, name: str) -> None:
    if hasattr(type(X), "columns") and hasattr(type(X), "collect") and not is_frame(X):
        raise TypeError(f"{name} is a lazy frame, whose rows are not computed yet. Pass {name}.collect().")


def column_names(frame: Frame) -> list[Hashable]:
    if is_pandas(frame):
        return list(frame.columns)
    import narwhals as nw

    return list(nw.from_native(frame, eager_only=True).columns)


def _as_pandas(frame: Frame) -> "pd.DataFrame":
    """Bring any library's frame to pandas, so that one set of rules reads them all. Arrow is not needed."""
    if is_pandas(frame):
        return frame
    import narwhals as nw
    import pandas as pd

    frame = nw.from_native(frame, eager_only=True)
    if all(dtype.is_float() or dtype.is_integer() for dtype in frame.schema.values()):
        return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)
    return pd.DataFrame({column.name: column.to_list() for column in frame.iter_columns()})


def numeric_frame(frame: Frame, name: str) -> "pd.DataFrame":
    import pandas as pd

    frame = _as_pandas(frame)
    suspects = [i for i, dtype in enumerate(frame.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]
    if not suspects:
        return frame
    frame = frame.copy()
    text = []
    dates = []
    for i in suspects:
        column = frame.iloc[:, i].astype(object)
        if holds_vectors(column.dropna()):
            advice = stacking_advice(f"{name}[{frame.columns[i]!r}].to_list()")
            raise ValueError(f"The column {frame.columns[i]!r} of {name} holds vectors. {advice}")
        if pd.api.types.infer_dtype(column.dropna()).startswith(("date", "time", "period")):
            dates.append(frame.columns[i])
            continue
        numbers = pd.to_numeric(column, errors="coerce")
        if (numbers.isna() & column.notna()).any():
            text.append(frame.columns[i])
        frame.isetitem(i, numbers)
    faults = []
    if text:
        faults.append(
            f"{name} has columns that are not numbers: {listing(text)}. Drop them, or encode them first, "
            "for example with sklearn.preprocessing.OneHotEncoder in a ColumnTransformer."
        )
    if dates:
        faults.append(f"{name} has columns of dates or durations: {listing(dates)}. {DATE_ADVICE}")
    if faults:
        raise ValueError(" ".join(faults))
    return frame
