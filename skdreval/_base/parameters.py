"""Checks of users' parameters, and the seeds that come from `random_state`."""

from collections.abc import Collection
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from skdreval._base.allowance import allowed_bytes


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


def draw_seed(random_state: Any) -> int:
    """Give a master seed. None is fresh entropy, which leaves NumPy's global generator alone."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    if isinstance(random_state, Integral):
        return _seed_from_number(int(random_state))
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31 - 1))


@lru_cache  # Seeding a RandomState costs as much as a small measure.
def _seed_from_number(number: int) -> int:
    return int(np.random.RandomState(number).randint(2**31 - 1))


def run_seed(master: int, run: int) -> int:
    return int(master + run) % 2**31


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


def check_fits_memory(n_bytes: float, what: str, advice: str) -> None:
    """Refuse work that would fill the machine long after it began."""
    allowed = allowed_bytes()
    if n_bytes > allowed:
        raise ValueError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB; the limit is this machine's allowance for the process, "
            f"{allowed / 1e9:,.1f} GB. {advice}"
        )


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
