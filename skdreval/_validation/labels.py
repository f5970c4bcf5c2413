"""Users' labels, as numbered classes."""

import numbers
import re
import warnings
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from skdreval._validation import data as checks

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\D*)")
_PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "\u00b5": 1e-6, "\u03bc": 1e-6, "m": 1e-3, "k": 1e3}
_SECONDS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 604_800),
    **dict.fromkeys(("mo", "month", "months"), 2_629_800),
    **dict.fromkeys(("y", "yr", "year", "years"), 31_557_600),
}


class Labels(NamedTuple):
    """Row `i` is of class `names[codes[i]]`, or is left out if its code is -1."""

    codes: np.ndarray
    names: list[Any]
    ordered: bool  # The order was declared, or is that of numbers or quantities; it is not just the alphabet's.


def encode_labels(y: Any, X: Any) -> np.ndarray:
    """Number the classes in their own order, with -1 for a label that is left out."""
    return read_labels(y, X).codes


def read_labels(y: Any, X: Any = None, name: str = "y") -> Labels:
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
        names, ordered = _sorted(names)
    else:
        names = sorted(names, key={value: place for place, value in enumerate(declared)}.__getitem__)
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


def _as_series(y: Any, X: Any, name: str) -> Any:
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


def _from_other_library(y: Any) -> Any:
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


def _stripped(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _declared_order(column: Any) -> list[Any] | None:
    if column.dtype.name != "category":
        return None
    categories = column.cat.categories
    if not column.cat.ordered and categories.is_monotonic_increasing:
        return None  # pandas sorted them, not the user.
    return list(dict.fromkeys(_stripped(value) for value in categories.tolist()))


def _without_noise(names: list[Any]) -> list[Any]:
    """Drop -1 where the labels could be a clusterer's: whole numbers, none lower, and not just -1 and 1."""
    try:
        values = [float(name) for name in names]
    except (TypeError, ValueError):
        return [name for name in names if name not in (-1, "-1")]  # Clusters that were given names.
    if set(values) == {-1, 1} or not all(value >= -1 and value.is_integer() for value in values):
        return names
    return [name for name, value in zip(names, values, strict=True) if value != -1]


def _sorted(names: list[Any]) -> tuple[list[Any], bool]:
    """Sort by value, with words such as "control" before the amounts. Say whether all have a value."""
    if not any(isinstance(name, str) for name in names):
        try:
            return sorted(names), True
        except TypeError:
            return sorted(names, key=_natural_key), False
    amounts = _amounts(names)
    words = sorted((name for name in names if name not in amounts), key=_natural_key)
    return words + sorted(amounts, key=lambda name: (amounts[name], str(name))), not words


def _natural_key(name: Any) -> tuple[list[Any], str]:
    """Put "day 2" before "day 10"."""
    parts: list[Any] = re.split(r"(\d+(?:\.\d+)?)", str(name))
    parts[1::2] = map(float, parts[1::2])
    return parts, str(name)


def _amounts(names: list[Any]) -> dict[Any, float]:
    """Give the values of the names that are numbers, in one unit; none if their units cannot be compared."""
    quantities = {}
    for name in names:
        if isinstance(name, numbers.Real):
            quantities[name] = (float(name), "")
        elif match := _QUANTITY.fullmatch(str(name)):
            quantities[name] = (float(match[1]), match[2])
    factors = _unit_factors({unit for value, unit in quantities.values() if value != 0})
    if factors is None:
        return {}
    return {name: value * factors.get(unit, 1) for name, (value, unit) in quantities.items()}


def _unit_factors(units: set[str]) -> dict[str, float] | None:
    if len(units) < 2:
        return {}
    if all(unit.lower() in _SECONDS for unit in units):
        return {unit: _SECONDS[unit.lower()] for unit in units}
    shortest = min(sorted(units), key=len)
    for base in (shortest, shortest[1:]):
        factors = {base: 1.0} | {prefix + base: factor for prefix, factor in _PREFIXES.items()}
        if base and units <= factors.keys():
            return factors
    return None


def _warn_of_case(names: list[Any], name: str) -> None:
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
