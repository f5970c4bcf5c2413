"""Imports that may fail: packages that come with an extra, and those that need a place for compiled code."""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numba.core.dispatcher import Dispatcher

_EnableCaching = Callable[["Dispatcher"], None]


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which could not be imported ({error}). {install_line(extra)}"
        ) from error


def install_line(extra: str) -> str:
    return f'Install it with: pip install "skdreval[{extra}]" (from a clone: pip install ".[{extra}]")'


def import_compiled(module: str) -> ModuleType:
    """Import a package that asks numba to cache its code, such as umap, even if nothing is writable.

    numba raises an error there. Such functions are compiled in each process instead.
    """
    if module in sys.modules:
        return import_module(module)
    from numba.core.dispatcher import Dispatcher
    from numba.np.ufunc.ufuncbuilder import UFuncDispatcher

    originals = {kind: kind.enable_caching for kind in (Dispatcher, UFuncDispatcher)}
    refusals: list[str] = []
    for kind, original in originals.items():
        kind.enable_caching = _if_possible(original, refusals)
    try:
        return import_module(module)
    finally:
        if not refusals:  # Otherwise the leniency must stay, since these packages make functions as they run.
            for kind, original in originals.items():
                kind.enable_caching = original


def _if_possible(enable_caching: _EnableCaching, refusals: list[str]) -> _EnableCaching:
    def try_to_enable(dispatcher: "Dispatcher") -> None:
        try:
            enable_caching(dispatcher)
        except RuntimeError as error:
            if "no locator available" not in str(error):
                raise
            refusals.append(str(error))

    return try_to_enable
