"""Imports that may fail: packages that come with an extra, and those that need a place for compiled code."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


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

    enable_caching = Dispatcher.enable_caching
    refusals = []

    def cache_if_possible(dispatcher: Any) -> None:
        try:
            enable_caching(dispatcher)
        except RuntimeError as error:
            if "no locator available" not in str(error):
                raise
            refusals.append(error)

    Dispatcher.enable_caching = cache_if_possible
    try:
        return import_module(module)
    finally:
        if not refusals:  # Otherwise it must stay, since these packages make further functions as they run.
            Dispatcher.enable_caching = enable_caching
