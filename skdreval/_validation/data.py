"""Checks of users' data, with errors that say what to do.

Importing scikit-learn and pandas takes far longer than a small measure, so plain arrays need neither.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import sparse

from skdreval._validation.containers import check_not_annotated, holds_vectors, stacking_advice
from skdreval._validation.frames import DATE_ADVICE, check_not_lazy, column_names, is_frame, numeric_frame
from skdreval._validation.frames import is_pandas as is_pandas
from skdreval._validation.messages import listing as listing

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

UserData: TypeAlias = Any  # Unchecked: nested lists, an array, a sparse matrix, or any library's frame or column.
Matrix: TypeAlias = Any  # A 2-D NumPy array or a SciPy CSR array.


def check_matrix(X: UserData, name: str = "X", *, min_rows: int = 1, allow_nan: bool = False) -> Matrix:
    """Give finite floats: a dense array, which may be `X` itself, or a canonical CSR copy."""
    matrix = as_numbers(X, name, min_rows=min_rows)
    if is_finite(matrix):
        return matrix
    is_bad = np.isinf if allow_nan else _is_not_finite
    if sparse.issparse(matrix):
        bad = is_bad(matrix.data)
        columns = np.unique(matrix.indices[bad])
    else:
        bad = is_bad(matrix)
        columns = np.flatnonzero(bad.any(axis=0))
    if not bad.any():
        return matrix
    names = columns.tolist()
    if is_frame(X):
        all_names = column_names(X)
        names = [all_names[i] for i in columns]
    if allow_nan:
        raise ValueError(
            f"{name} has {bad.sum()} infinite values, in columns {listing(names)}. Make them NaN or finite."
        )
    raise ValueError(
        f"{name} has {bad.sum()} missing (NaN) or infinite values, in columns {listing(names)}. "
        "Fill them in first, for example with sklearn.impute.SimpleImputer in a Pipeline."
    )


def _is_not_finite(values: np.ndarray) -> np.ndarray:
    return ~np.isfinite(values)


def as_numbers(X: UserData, name: str = "X", *, min_rows: int = 1) -> Matrix:
    """As `check_matrix`, but let missing and infinite values pass."""
    _check_not_container(X, name)
    if is_frame(X):
        X = numeric_frame(X, name)
    elif type(X) is not np.ndarray and np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    elif isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. {DATE_ADVICE}")
    matrix = X
    floats = [np.float64, np.float32]
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in floats):
        from sklearn.utils import check_array

        matrix = check_array(X, accept_sparse="csr", dtype=floats, ensure_all_finite=False, input_name=name)
    check_enough_rows(matrix, name, min_rows)
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def _check_not_container(X: UserData, name: str) -> None:
    check_not_annotated(X, name)
    check_not_lazy(X, name)
    if len(getattr(X, "shape", ())) == 1:
        values = np.asarray(X)  # polars gives a matrix for vectors whose length it knows.
        if values.ndim == 1 and holds_vectors(values):
            raise ValueError(f"{name} is one column that holds vectors. {stacking_advice(name)}")


def check_enough_rows(matrix: Matrix, name: str, min_rows: int) -> None:
    if matrix.shape[0] < min_rows:
        raise ValueError(f"{name} needs at least {min_rows} rows, but n_samples={matrix.shape[0]}.")


def is_finite(matrix: Matrix) -> bool:
    if isinstance(matrix, np.ndarray) and matrix.flags.forc:
        # One fast pass settles it, unless the sum overflows. Not by BLAS, whose threads would spin on afterwards.
        with np.errstate(all="ignore"):
            if math.isfinite(np.einsum("i->", matrix.ravel("K"))):
                return True
    return math.isfinite(matrix.min()) and math.isfinite(matrix.max())


def check_columns(estimator: "BaseEstimator", X: UserData, *, reset: bool) -> None:
    """Record the number and names of the columns in `estimator`, or with `reset=False` compare with them."""
    from sklearn.utils.validation import validate_data

    if is_frame(X) and not is_pandas(X):
        import pandas as pd

        X = pd.DataFrame(columns=column_names(X))  # scikit-learn 1.6 does not see the names of current polars.
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def check_new_rows(
    estimator: "BaseEstimator", X: UserData, check: Callable[[UserData], Matrix] = check_matrix
) -> Matrix:
    """Check rows for a fitted estimator. Wrong column names come first, as they explain other faults."""
    if is_frame(X):
        check_columns(estimator, X, reset=False)
        return check(X)
    matrix = check(X)
    check_columns(estimator, matrix, reset=False)
    return matrix


def check_embedding(X_embedded: UserData, X: UserData) -> np.ndarray:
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


def check_same_index(X: UserData, other: UserData, name: str) -> None:
    if is_pandas(X) and is_pandas(other) and not X.index.equals(other.index):
        raise ValueError(
            f"X and {name} have different row indexes. Align them with {name}.loc[X.index], "
            f"or pass {name}.to_numpy() to pair the rows by position."
        )


def check_varied(varied: bool) -> None:
    if not varied:
        raise ValueError("All rows of X are equal, or at distance 0, so there is no structure to find.")


def count_rows(X: UserData) -> int:
    if hasattr(X, "shape"):
        return X.shape[0]
    return len(X)


def dense(matrix: Matrix) -> np.ndarray:
    if sparse.issparse(matrix):
        return matrix.toarray()
    return np.asarray(matrix)
