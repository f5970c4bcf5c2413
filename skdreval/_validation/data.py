"""Checks of users' data, with errors that say what to do.

Importing scikit-learn and pandas takes far longer than a small measure, so plain arrays need neither.
"""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any  # A 2-D NumPy array or a SciPy CSR array.

_DATE_ADVICE = "Drop them, or turn them into numbers in a unit of your choice, such as days since a start."


def is_pandas(X: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame | pandas.Series)


def _is_frame(X: Any) -> bool:
    if is_pandas(X):
        return X.ndim == 2
    if not hasattr(X, "columns"):
        return False
    import narwhals as nw

    return nw.dependencies.is_into_dataframe(X)


def _column_names(frame: Any) -> list[Any]:
    if is_pandas(frame):
        return list(frame.columns)
    import narwhals as nw

    return nw.from_native(frame, eager_only=True).columns


def check_matrix(X: Any, name: str = "X", *, min_rows: int = 1, allow_nan: bool = False) -> Matrix:
    """Give finite floats: a dense array, which may be `X` itself, or a canonical CSR copy."""
    matrix = as_numbers(X, name, min_rows=min_rows)
    if is_finite(matrix):
        return matrix
    values = matrix.data if sparse.issparse(matrix) else matrix
    bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if not bad.any():
        return matrix
    columns = np.unique(matrix.indices[bad]) if sparse.issparse(matrix) else np.flatnonzero(bad.any(axis=0))
    names = columns.tolist()
    if _is_frame(X):
        all_names = _column_names(X)
        names = [all_names[i] for i in columns]
    if allow_nan:
        raise ValueError(
            f"{name} has {bad.sum()} infinite values, in columns {listing(names)}. Make them NaN or finite."
        )
    raise ValueError(
        f"{name} has {bad.sum()} missing (NaN) or infinite values, in columns {listing(names)}. "
        "Fill them in first, for example with sklearn.impute.SimpleImputer in a Pipeline."
    )


def as_numbers(X: Any, name: str = "X", *, min_rows: int = 1) -> Matrix:
    """As `check_matrix`, but let missing and infinite values pass."""
    if _is_frame(X):
        X = _numeric_frame(X, name)
    elif type(X) is not np.ndarray and np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    elif isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. {_DATE_ADVICE}")
    matrix = X
    floats = [np.float64, np.float32]
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in floats):
        from sklearn.utils import check_array

        matrix = check_array(X, accept_sparse="csr", dtype=floats, ensure_all_finite=False, input_name=name)
    if matrix.shape[0] < min_rows:
        raise ValueError(f"{name} needs at least {min_rows} rows, but n_samples={matrix.shape[0]}.")
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def is_finite(matrix: Matrix) -> bool:
    if isinstance(matrix, np.ndarray) and matrix.flags.forc:
        # One fast pass settles it, unless the sum overflows. Not by BLAS, whose threads would spin on afterwards.
        with np.errstate(all="ignore"):
            if math.isfinite(np.einsum("i->", matrix.ravel("K"))):
                return True
    return math.isfinite(matrix.min()) and math.isfinite(matrix.max())


def _as_pandas(frame: Any) -> Any:
    """Bring any library's frame to pandas, so that one set of rules reads them all. Arrow is not needed."""
    if is_pandas(frame):
        return frame
    import narwhals as nw
    import pandas as pd

    frame = nw.from_native(frame, eager_only=True)
    if all(dtype.is_float() or dtype.is_integer() for dtype in frame.schema.values()):
        return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)
    return pd.DataFrame({column.name: column.to_list() for column in frame.iter_columns()})


def _numeric_frame(frame: Any, name: str) -> Any:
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
        faults.append(f"{name} has columns of dates or durations: {listing(dates)}. {_DATE_ADVICE}")
    if faults:
        raise ValueError(" ".join(faults))
    return frame


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the number and names of the columns in `estimator`, or with `reset=False` compare with them."""
    from sklearn.utils.validation import validate_data

    if _is_frame(X) and not is_pandas(X):
        import pandas as pd

        X = pd.DataFrame(columns=_column_names(X))  # scikit-learn 1.6 does not see the names of current polars.
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def check_new_rows(estimator: Any, X: Any, check: Callable[[Any], Matrix] = check_matrix) -> Matrix:
    """Check rows for a fitted estimator. Wrong column names come first, as they explain other faults."""
    if _is_frame(X):
        check_columns(estimator, X, reset=False)
        return check(X)
    matrix = check(X)
    check_columns(estimator, matrix, reset=False)
    return matrix


def check_embedding(X_embedded: Any, X: Any) -> np.ndarray:
    """Check that an embedding has one finite row for each row of `X`."""
    check_same_index(X, X_embedded, "X_embedded")
    embedding = dense(as_numbers(X_embedded, "X_embedded"))
    if len(embedding) != count_rows(X):
        raise ValueError(f"X has {count_rows(X)} rows, but X_embedded has {len(embedding)}.")
    if not is_finite(embedding):
        count = (~np.isfinite(embedding)).any(axis=1).sum()
        raise ValueError(
            f"X_embedded has {count} of {len(embedding)} rows with NaN or infinite values. UMAP gives NaN to a "
            "row that has no neighbour; remove such rows from both X and X_embedded to measure the rest."
        )
    return embedding


def check_same_index(X: Any, other: Any, name: str) -> None:
    if is_pandas(X) and is_pandas(other) and not X.index.equals(other.index):
        raise ValueError(
            f"X and {name} have different row indexes. Align them with {name}.loc[X.index], "
            f"or pass {name}.to_numpy() to pair the rows by position."
        )


def check_varied(varied: bool) -> None:
    if not varied:
        raise ValueError("All rows of X are equal, or at distance 0, so there is no structure to find.")


def listing(items: Sequence[Any], most: int = 10) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def dense(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)
