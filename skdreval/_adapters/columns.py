"""Columns that a pipeline picks or drops."""

from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.feature_selection import VarianceThreshold
from sklearn.preprocessing import FunctionTransformer

from skdreval._validation.data import Matrix, as_numbers, is_finite


def select_columns(container: Any, X: Any, columns: Any) -> Any:
    """Give the columns that a fitted `ColumnTransformer` hands to a branch. None is all."""
    if columns is None:
        return X
    names = list(getattr(container, "feature_names_in_", []))
    positions = _positions(columns, names, container.n_features_in_)
    if nw.dependencies.is_into_dataframe(X):
        if names:
            return nw.from_native(X, eager_only=True)[np.array(names)[positions].tolist()].to_native()
        return nw.from_native(X, eager_only=True)[:, positions].to_native()
    return (X.tocsr() if sparse.issparse(X) else np.asarray(X))[:, positions]


def _positions(columns: Any, names: list[str], width: int) -> Any:
    """Give a list of positions, or one position for a column that is passed as a vector."""
    if isinstance(columns, str):
        return names.index(columns)
    if isinstance(columns, slice):
        start = names.index(columns.start) if isinstance(columns.start, str) else columns.start
        stop = names.index(columns.stop) + 1 if isinstance(columns.stop, str) else columns.stop
        return list(range(width)[start : stop : columns.step])
    if np.ndim(columns) == 1:
        columns = [names.index(column) if isinstance(column, str) else column for column in columns]
    return np.arange(width)[columns].tolist()


def finite_numbers(X: Any) -> Matrix | None:
    """Give `X` as a matrix if it is a table of finite numbers, and otherwise None."""
    try:
        numbers = as_numbers(X)
    except (ValueError, TypeError):
        return None
    return numbers if is_finite(numbers) else None


def only_drops_columns(before: Any, after: Any) -> bool:
    """Whether a narrower table holds nothing but columns of the wider one, by their names or their values."""
    if hasattr(before, "columns") and hasattr(after, "columns"):
        names = set(after.columns)
        if all(isinstance(name, str) for name in names) and names <= set(before.columns):
            return True
    wide = finite_numbers(before)
    narrow = finite_numbers(after)
    if wide is None or narrow is None:
        return False
    known = set(_column_hashes(wide))
    return all(column in known for column in _column_hashes(narrow))


def _column_hashes(matrix: Matrix) -> list[int]:
    columns = sparse.csc_array(matrix, dtype=np.float64)
    bounds = zip(columns.indptr[:-1], columns.indptr[1:], strict=True)
    return [
        hash((columns.indices[a:b].astype(np.int64).tobytes(), columns.data[a:b].tobytes())) for a, b in bounds
    ]


def is_selector(step: Any) -> bool:
    """Whether a step is one of scikit-learn's kind that chooses columns, and may leave out informative ones."""
    return hasattr(step, "get_support") and not (isinstance(step, VarianceThreshold) and step.threshold == 0)


def has_number_to_tune(step: Any, n_kept: int) -> bool:
    """Whether a step that drops columns has a count or a threshold, rather than a list of them."""
    if isinstance(step, FunctionTransformer):  # Another number is likely the position of a column to drop.
        return n_kept in _numbers_in(step.kw_args or {})
    return (
        not hasattr(step, "get_support") and hasattr(step, "get_params") and bool(_numbers_in(step.get_params()))
    )


def _numbers_in(settings: dict[str, Any]) -> list[Any]:
    return [value for value in settings.values() if isinstance(value, Real) and not isinstance(value, bool)]
