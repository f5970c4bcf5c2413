"""How every compiled function of the package is built."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from skdreval._simd.compile_cache import PackageCache, sources_stamp


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, cached on disk, free of the GIL.

    Kernels are serial and are spread over Python threads. numba's own thread pools abort
    after a fork or, without OpenMP, when two threads enter them.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable.
        if stamp := sources_stamp():
            compiled._cache = PackageCache(function, stamp)
        else:
            compiled.enable_caching()  # numba then watches the whole archive or program.
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into each kernel that calls it."""
    return numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True)(function)
