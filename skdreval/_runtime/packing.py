"""Arrays in the narrowest type that holds their values exactly, for pickles."""

from collections.abc import Callable
from typing import Any

import numpy as np

_MARK = "narrowed from"
_SMALLEST_ARRAY = 1000
_NARROW_TYPES: dict[str, tuple[type[np.number], ...]] = {
    "i": (np.int8, np.int16, np.int32),
    "f": (np.int8, np.float32),
}


def packed(state: Any) -> Any:
    """Narrow the arrays in nested dicts and tuples."""
    if type(state) is np.ndarray and state.size >= _SMALLEST_ARRAY and state.flags.c_contiguous:
        return _narrowed(state)
    return _on_parts(packed, state)


def unpacked(state: Any) -> Any:
    if type(state) is dict and _MARK in state:
        return state["values"].astype(state[_MARK])
    return _on_parts(unpacked, state)


def _on_parts(function: Callable[[Any], Any], state: Any) -> Any:
    if type(state) is dict:
        return {name: function(value) for name, value in state.items()}
    if type(state) is tuple:
        return tuple(map(function, state))
    return state


def _narrowed(array: np.ndarray) -> np.ndarray | dict[str, Any]:
    for narrow in _NARROW_TYPES.get(array.dtype.kind, ()):
        if np.dtype(narrow).itemsize < array.itemsize:
            with np.errstate(all="ignore"):
                values = array.astype(narrow)
            if np.array_equal(values, array, equal_nan=True):
                return {_MARK: array.dtype.str, "values": values}
    return array
