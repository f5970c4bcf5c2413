"""Checks of users' data, with errors that say what to do.

Importing scikit-learn and pandas takes far longer than a small measure, so plain arrays need neither.
"""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any  # A 2-D NumPy array or a SciPy CSR array.


def _is_pandas(X: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame | pandas.Series)


def _is_frame(X: Any) -> bool:
    return _is_pandas(X) and X.ndim == 2


def check_matrix(X: Any, name: str = "X", *, min_rows: int = 1) -> Matrix:
    """Give finite floats: a dense array, which may be `X` itself, or a canonical CSR copy."""
    matrix = as_numbers(X, name, min_rows=min_rows)
    if not is_finite(matrix):
        values = matrix.data if sparse.issparse(matrix) else matrix
        bad = ~np.isfinite(values)
        columns = np.unique(matrix.indices[bad]) if sparse.issparse(matrix) else np.flatnonzero(bad.any(axis=0))
        names = [X.columns[i] for i in columns] if _is_frame(X) else columns.tolist()
        raise ValueError(
            f"{name} has {bad.sum()} missing (NaN) or infinite values, in columns {listing(names)}. "
            "Fill them in first, for example with sklearn.impute.SimpleImputer in a Pipeline."
        )
    return matrix


def as_numbers(X: Any, name: str = "X", *, min_rows: int = 1) -> Matrix:
    """As `check_matrix`, but let missing and infinite values pass."""
    if _is_frame(X):
        X = _numeric_frame(X, name)
    elif type(X) is not np.ndarray and np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    matrix, floats = X, [np.float64, np.float32]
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


def _numeric_frame(frame: Any, name: str) -> Any:
    import pandas as pd

    suspects = [i for i, dtype in enumerate(frame.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]
    if not suspects:
        return frame
    frame, text = frame.copy(), []
    for i in suspects:
        column = frame.iloc[:, i].astype(object)
        numbers = pd.to_numeric(column, errors="coerce")
        if (numbers.isna() & column.notna()).any():
            text.append(frame.columns[i])
        frame.isetitem(i, numbers)
    if text:
        raise ValueError(
            f"{name} has columns that are not numbers: {listing(text)}. Drop them, or encode them first, "
            "for example with sklearn.preprocessing.OneHotEncoder in a ColumnTransformer."
        )
    return frame


def check_new_rows(estimator: Any, X: Any) -> Matrix:
    """Check rows for a fitted estimator. Wrong column names come first, as they explain other faults."""
    from sklearn.utils.validation import validate_data

    if _is_frame(X):
        validate_data(estimator, X, reset=False, skip_check_array=True)
        return check_matrix(X)
    return validate_data(estimator, check_matrix(X), reset=False, skip_check_array=True)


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
    if _is_pandas(X) and _is_pandas(other) and not X.index.equals(other.index):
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
