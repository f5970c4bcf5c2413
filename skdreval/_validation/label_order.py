"""The order of classes that have no declared one: by number, by amount, or as words."""

import numbers
import re
from typing import Any, TypeAlias

Label: TypeAlias = Any  # Whatever can be hashed.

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


def sort_labels(names: list[Label]) -> tuple[list[Label], bool]:
    """Sort by value, with words such as "control" before the amounts. Say whether all have a value."""
    if not any(isinstance(name, str) for name in names):
        try:
            return sorted(names), True
        except TypeError:
            return sorted(names, key=_natural_order), False
    amounts = _amounts(names)
    words = sorted((name for name in names if name not in amounts), key=_natural_order)
    by_amount = sorted(amounts, key=lambda name: (amounts[name], str(name)))
    return words + by_amount, not words


def _natural_order(name: Label) -> tuple[list[str | float], str]:
    """Put "day 2" before "day 10"."""
    pieces = re.split(r"(\d+(?:\.\d+)?)", str(name))  # Words and numbers take turns.
    parts: list[str | float] = list(pieces)
    parts[1::2] = [float(number) for number in pieces[1::2]]
    return parts, str(name)


def _amounts(names: list[Label]) -> dict[Label, float]:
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
