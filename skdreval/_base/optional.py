"""Imports of the packages that come with an extra."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which could not be imported ({error}). {install_line(extra)}"
        ) from error


def install_line(extra: str) -> str:
    return f'Install it with: pip install "skdreval[{extra}]" (from a clone: pip install ".[{extra}]")'
