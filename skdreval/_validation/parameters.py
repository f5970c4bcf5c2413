"""Checks of users' parameters, and the seeds that come from `random_state`."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_count(value: Any, name: str, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an instance of int, not {type(value).__name__}.")
    if int(value) < minimum:
        raise ValueError(f"{name} == {value}, must be >= {minimum}.")
    return int(value)


def check_size(value: Any, name: str, minimum: int, maximum: int, n_rows: int) -> int:
    """Check a count that the number of rows bounds."""
    size = check_count(value, name, minimum)
    if size > maximum:
        raise ValueError(
            f"{name}={size} is too large for n_samples={n_rows}; the most is {maximum}. In a search, folds have "
            "fewer rows than the data: leave it at its default, which adapts, or use cv=WholeDataSplit()."
        )
    return size


def plain_values(params: dict[str, Any]) -> dict[str, Any]:
    """Unwrap the NumPy scalars of a grid, which some libraries take for neither int nor float."""
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in params.items()}


def check_number(value: Any, name: str, low: float, high: float, *, open_low: bool = False) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be an instance of float, not {type(value).__name__}.")
    number = float(value)
    if not (low <= number <= high) or (open_low and number == low):
        raise ValueError(f"{name} must lie in {'(' if open_low else '['}{low}, {high}], not {value!r}.")
    return number


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
