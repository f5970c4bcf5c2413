"""How every compiled function of the package is built."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, cached on disk, free of the GIL.

    Kernels are serial and are spread over Python threads. numba's own thread pools abort
    after a fork or, without OpenMP, when two threads enter them.
    """
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return numba.njit(nogil=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into each kernel that calls it."""
    return numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True)(function)
