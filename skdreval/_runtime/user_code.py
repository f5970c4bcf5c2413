"""Telling when users' code has changed. A pickle names a class or function, and says nothing of what it does."""

import copyreg
import dis
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from joblib import hash as joblib_hash

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
# What Python, copy and scikit-learn note on a class while it is in use, and where its text stands in the file.
_CLASS_NOTES = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__firstlineno__", "__annotations__"}
_CLASS_NOTES |= {"__annotations_cache__", "__annotate_func__"}

_stamps: dict[str, tuple[int, int]] = {}
_edited: list[str] = []


def count_edits() -> int:
    """Count the edits seen so far to users' modules. A worker that started at a lower count holds old code."""
    files = (_file_of(module) for module in list(sys.modules.values()))
    for path in {*_stamps, *filter(_is_users_file, files)}:
        _watch(path)
    return len(_edited)


def _watch(path: str) -> None:
    with suppress(OSError):
        status = os.stat(path)
        stamp = status.st_mtime_ns, status.st_size
        if _stamps.get(path, stamp) != stamp:
            _edited.append(path)
        _stamps[path] = stamp


def _file_of(module: Any) -> str:
    """Give "" if there is none, or for a script, whose code travels to workers by value."""
    if not issubclass(type(module), ModuleType):
        return ""
    names = object.__getattribute__(module, "__dict__")  # Any other look at a lazy module would load it.
    if names.get("__name__") == "__main__":
        return ""
    return names.get("__file__") or ""


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(os.path.realpath(folder) + os.sep for folder in [*folders, str(Path(__file__).parents[1])])


@cache
def _is_users_file(path: str) -> bool:
    return path.endswith(".py") and not os.path.realpath(path).startswith(_library_folders())


def _is_users_module(name: str) -> bool:
    if name in sys.builtin_module_names:
        return False
    path = _file_of(sys.modules.get(name))
    return not path or _is_users_file(path)


def digest_with_code(value: Any) -> str:
    """Hash any object, with the code of the users' classes and functions in it and the globals that those read.

    The digest is the same in every process. An installed library counts by its version.
    """
    return _Digester().digest(value)


class _Digester:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, str]] = {}  # Holds each object, so that its id is not used again.

    def digest(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"cycle to {type(value).__name__}"
            parts = [type(value).__name__, *map(self.digest, self._parts(value))]
            self._seen[id(value)] = value, hashlib.sha256(repr(parts).encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Sequence[Any]:
        if type(value) in (list, tuple):
            return value
        if type(value) is dict:
            return list(value.items())
        if type(value) in (set, frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [joblib_hash(value, coerce_mmap=True)]
        if isinstance(value, type):
            return _class_parts(value)
        if isinstance(value, FunctionType):
            return _function_parts(value)
        if isinstance(value, CodeType):
            return _code_parts(value)
        if isinstance(value, ModuleType):
            return _module_parts(value.__name__)
        return _object_parts(value)


def _module_parts(name: str) -> list[Any]:
    module = sys.modules.get(name)
    if _is_users_module(name):
        return [name, _source(_file_of(module))]  # Workers import the file, whatever this process has loaded.
    package = sys.modules.get(name.partition(".")[0], module)
    return [name, str(vars(package).get("__version__")) if package else None]


def _source(path: str) -> bytes | None:
    if _is_users_file(path):
        _watch(path)
        with suppress(OSError):
            return hashlib.sha256(Path(path).read_bytes()).digest()
    return None


def _class_parts(kind: type) -> list[Any]:
    parts: list[Any] = [kind.__qualname__, _module_parts(kind.__module__)]
    if _is_users_module(kind.__module__):
        members = {name: member for name, member in sorted(vars(kind).items()) if name not in _CLASS_NOTES}
        parts += [kind.__bases__, members]
    return parts


def _function_parts(function: FunctionType) -> list[Any]:
    module = function.__globals__.get(
        "__name__", ""
    )  # A decorator's wrapper has the `__module__` of what it wraps.
    parts: list[Any] = [function.__qualname__, _module_parts(module)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell is empty.
            parts.append(cell.cell_contents)
    if not _is_users_module(module):
        return parts
    instructions = list(_instructions(function.__code__))
    read = [step.argval for step in instructions if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    used = {name: function.__globals__[name] for name in read if name in function.__globals__}
    attributes = [step.argval for step in instructions if step.opname in ("LOAD_ATTR", "LOAD_METHOD")]
    for value in used.values():
        parts += _members_used(value, attributes)
    parts += [_imported_source(step.argval) for step in instructions if step.opname == "IMPORT_NAME"]
    return [*parts, function.__code__, function.__defaults__, function.__kwdefaults__, used]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _members_used(module: Any, attributes: list[str]) -> list[Any]:
    """Give what `module.a` and `module.a.b` may stand for, if the module is the user's."""
    if not (isinstance(module, ModuleType) and _is_users_module(module.__name__)):
        return []
    members = []
    for name in dict.fromkeys(attributes):
        if name in vars(module):
            others = [other for other in attributes if other != name]
            members += [vars(module)[name], *_members_used(vars(module)[name], others)]
    return members


def _imported_source(name: str) -> bytes | None:
    """Give the source of a user's module that a function imports when it runs."""
    with suppress(ImportError, ValueError):
        package = find_spec(name.partition(".")[0])
        # Looking for a submodule imports its package, which for a library may take seconds.
        if package and _is_users_file(package.origin or "") and (spec := find_spec(name)):
            return _source(spec.origin or "")
    return None


def _code_parts(code: CodeType) -> list[Any]:
    """Leave out the file and the line numbers, which change each time that a notebook's cell runs."""
    signature = code.co_argcount, code.co_kwonlyargcount, code.co_varnames
    return [code.co_code, code.co_consts, code.co_names, code.co_exceptiontable, signature]


def _object_parts(value: Any) -> list[Any]:
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    state = getattr(value, "__dict__", {})
    if "py_func" in state:  # numba's pickle of a function holds a random identifier.
        return [state["py_func"]]
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # A lock, an open file or the like, which only a global can be.
        return [type(value)]
    if isinstance(recipe, str):  # Pickled by name, as a compiled or cached function is.
        return [type(value), str(getattr(value, "__module__", None)), recipe, state.get("__wrapped__")]
    return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in recipe)]
