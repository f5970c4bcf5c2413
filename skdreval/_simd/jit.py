"""How every compiled function of the package is built."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numba

from skdreval._simd.compile_cache import PackageCache, sources_stamp

Compiled: TypeAlias = Callable[..., Any]  # Its hints need not hold, since numba infers the types anew.


def kernel(function: Callable[..., object]) -> Compiled:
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


def inlined(function: Callable[..., object]) -> Compiled:
    """Compile a small helper into each kernel that calls it."""
    return numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True)(function)
