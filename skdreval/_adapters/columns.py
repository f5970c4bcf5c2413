"""Columns that a pipeline picks or drops."""

from itertools import pairwise

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from skdreval._adapters.table import Table
from skdreval._adapters.wrappers import Columns
from skdreval._validation.data import Matrix, as_numbers, is_finite


def select_columns(container: BaseEstimator, X: Table, columns: Columns | None) -> Table:
    """Give the columns that a fitted `ColumnTransformer` hands to a branch. None is all."""
    if columns is None:
        return X
    names = list(getattr(container, "feature_names_in_", []))
    positions = _positions(columns, names, container.n_features_in_)
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        if names:
            return frame[np.array(names)[positions].tolist()].to_native()
        return frame[:, positions].to_native()
    if sparse.issparse(X):
        return X.tocsr()[:, positions]
    return np.asarray(X)[:, positions]


def _positions(columns: Columns, names: list[str], width: int) -> list[int] | int:
    """Give a list of positions, or one position for a column that is passed as a vector."""
    if isinstance(columns, slice):
        stop = columns.stop
        if isinstance(stop, str):
            stop = names.index(stop) + 1  # A slice of names includes its end.
        return list(range(width)[_position(columns.start, names) : stop : columns.step])
    if isinstance(columns, str):
        return names.index(columns)
    if isinstance(columns, int) or np.ndim(columns) != 1:
        return np.arange(width)[np.asarray(columns)].tolist()
    return np.arange(width)[[_position(column, names) for column in columns]].tolist()


def _position(column: str | int, names: list[str]) -> int:
    if isinstance(column, str):
        return names.index(column)
    return column


def finite_numbers(X: Table) -> Matrix | None:
    """Give `X` as a matrix if it is a table of finite numbers, and otherwise None."""
    try:
        numbers = as_numbers(X)
    except (ValueError, TypeError):
        return None
    if not is_finite(numbers):
        return None
    return numbers


def only_drops_columns(before: Table, after: Table) -> bool:
    """Whether a narrower table holds nothing but columns of the wider one, by their names or their values."""
    if hasattr(before, "columns") and hasattr(after, "columns"):
        names = set(after.columns)
        if all(isinstance(name, str) for name in names) and names <= set(before.columns):
            return True
    wide = finite_numbers(before)
    narrow = finite_numbers(after)
    if wide is None or narrow is None:
        return False
    return _column_hashes(narrow) <= _column_hashes(wide)


def _column_hashes(matrix: Matrix) -> set[int]:
    columns = sparse.csc_array(matrix, dtype=np.float64)
    hashes = set()
    for start, stop in pairwise(columns.indptr):
        rows = columns.indices[start:stop].astype(np.int64)
        values = columns.data[start:stop]
        hashes.add(hash((rows.tobytes(), values.tobytes())))
    return hashes
