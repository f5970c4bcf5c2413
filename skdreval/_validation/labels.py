"""Users' labels, as numbered classes."""

import warnings
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skdreval._validation import data as checks
from skdreval._validation.data import UserData
from skdreval._validation.label_order import Label, sort_labels

if TYPE_CHECKING:
    import pandas as pd


class Labels(NamedTuple):
    """Row `i` is of class `names[codes[i]]`, or is left out if its code is -1."""

    codes: np.ndarray
    names: list[Label]
    ordered: bool  # The order was declared, or is that of numbers or quantities; it is not just the alphabet's.


def encode_labels(y: UserData, X: UserData) -> np.ndarray:
    """Number the classes in their own order, with -1 for a label that is left out."""
    return read_labels(y, X).codes


def read_labels(y: UserData, X: UserData = None, name: str = "y") -> Labels:
    """Find the classes of `y`, which must have one label for each row of `X` if that is given.

    Missing, masked and blank labels are left out, and so is a clusterer's -1 for noise.
    """
    import pandas as pd

    checks.check_same_index(X, y, name)
    column = _as_series(y, X, name)
    codes, uniques = pd.factorize(column)
    found = [_stripped(value) for value in uniques.tolist()]
    names = [value for value in dict.fromkeys(found) if value != ""]

    declared = _declared_order(column)
    if declared is None:
        names, ordered = sort_labels(names)
    else:
        present = set(names)
        names = [value for value in declared if value in present]
        ordered = bool(column.cat.ordered)
    if declared is None or not ordered:
        names = _without_noise(names)
    _warn_of_case(names, name)
    places = {value: place for place, value in enumerate(names)}
    renumbered = np.array([*(places.get(value, -1) for value in found), -1], np.intp)
    return Labels(renumbered[codes], names, ordered)


def check_classes(codes: np.ndarray, name: str = "y") -> None:
    classes = codes.max() + 1
    known = (codes >= 0).sum()
    if not 2 <= classes < known:
        raise ValueError(
            f"Label measures need at least 2 classes and more rows than classes, but {name} has {classes} "
            f"class{'' if classes == 1 else 'es'} in {known} labelled rows. Missing labels and -1 for noise do "
            "not count."
        )


def _as_series(y: UserData, X: UserData, name: str) -> "pd.Series":
    import pandas as pd

    y = _from_other_library(y)
    if np.ma.isMaskedArray(y):
        y = np.where(np.ma.getmaskarray(y), np.array(None), y.data.astype(object))
    elif not hasattr(y, "shape"):
        y = np.array(y, dtype=object)  # NumPy would turn a NaN among names into "nan".
    shape = y.shape
    if len(shape) == 2 and shape[1] == 1:
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else np.asarray(y)[:, 0]
    if len(y.shape) != 1 or (X is not None and len(y) != checks.count_rows(X)):
        rows = "row" if X is None else f"of {checks.count_rows(X)} rows"
        raise ValueError(f"{name} must hold one label for each {rows}; its shape is {shape}.")
    return pd.Series(y)


def _from_other_library(y: UserData) -> UserData:
    """Give a column of polars or Arrow as pandas would hold it, and anything else as it is."""
    if isinstance(y, np.ndarray | list | tuple) or checks.is_pandas(y):
        return y
    import narwhals as nw
    import pandas as pd

    column = nw.from_native(y, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(column, nw.DataFrame) and column.shape[1] == 1:
        column = column[:, 0]
    if not isinstance(column, nw.Series):
        return y
    if isinstance(column.dtype, nw.Enum):
        return pd.Categorical(column.to_list(), list(column.dtype.categories), ordered=True)
    return pd.Series(column.to_list(), dtype=object)


def _stripped(value: Label) -> Label:
    if isinstance(value, str):
        return value.strip()
    return value


def _declared_order(column: "pd.Series") -> list[Label] | None:
    if column.dtype.name != "category":
        return None
    categories = column.cat.categories
    if not column.cat.ordered and categories.is_monotonic_increasing:
        return None  # pandas sorted them, not the user.
    return list(dict.fromkeys(_stripped(value) for value in categories.tolist()))


def _without_noise(names: list[Label]) -> list[Label]:
    """Drop -1 where the labels could be a clusterer's: whole numbers, none lower, and not just -1 and 1."""
    try:
        values = [float(name) for name in names]
    except (TypeError, ValueError):
        return [name for name in names if name not in (-1, "-1")]  # Clusters that were given names.
    if set(values) == {-1, 1} or not all(value >= -1 and value.is_integer() for value in values):
        return names
    return [name for name, value in zip(names, values, strict=True) if value != -1]


def _warn_of_case(names: list[Label], name: str) -> None:
    spellings = defaultdict(list)
    for value in names:
        if isinstance(value, str):
            spellings[value.casefold()].append(value)
    alike = [value for group in spellings.values() if len(group) > 1 for value in group]
    if alike:
        warnings.warn(
            f"{name} has labels that differ only in case, and they count as different classes: "
            f"{checks.listing(alike)}. Give them one spelling if they mean the same.",
            stacklevel=3,
        )
