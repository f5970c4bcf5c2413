"""Checks of users' parameters."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_count(value: object, name: str, minimum: int = 1) -> int:
    if isinstance(value, bool):  # `check_scalar` would take it for an int.
        raise TypeError(f"{name} must be an instance of int, not bool.")
    if isinstance(value, Integral) and int(value) >= minimum:
        return int(value)  # A small measure must not wait for scikit-learn's import.
    from sklearn.utils import check_scalar

    return int(check_scalar(value, name, Integral, min_val=minimum))


def check_size(value: object, name: str, minimum: int, maximum: int, n_rows: int) -> int:
    """Check a count that the number of rows bounds."""
    size = check_count(value, name, minimum)
    if size > maximum:
        raise ValueError(
            f"{name}={size} is too large for n_samples={n_rows}; the most is {maximum}. In a search, folds have "
            "fewer rows than the data: leave it at its default, which adapts, or use cv=WholeDataSplit()."
        )
    return size


def check_number(value: object, name: str, low: float, high: float, *, open_low: bool = False) -> float:
    from sklearn.utils import check_scalar

    boundaries = "right" if open_low else "both"
    number = float(check_scalar(value, name, Real, min_val=low, max_val=high, include_boundaries=boundaries))
    if math.isnan(number):  # `check_scalar` lets it pass.
        raise ValueError(f"{name} must be a number from {low} to {high}, not NaN.")
    return number


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def plain_values(params: Mapping[str, object]) -> dict[str, Any]:
    """Unwrap the NumPy scalars of a grid, which some libraries take for neither int nor float."""
    plain = dict(params)
    for name, value in params.items():
        if isinstance(value, np.generic):
            plain[name] = value.item()
    return plain
