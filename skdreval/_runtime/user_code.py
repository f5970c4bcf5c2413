"""Telling when users' code has changed. A pickle names a class or function, and says nothing of what it does."""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType

import numpy as np
from joblib import hash as joblib_hash

from skdreval._runtime.user_modules import file_of, is_users_file, is_users_module, source_digest

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
# What Python, copy and scikit-learn note on a class while it is in use, and where its text stands in the file.
_CLASS_NOTES = {
    "__dict__",
    "__weakref__",
    "__slotnames__",
    "_abc_impl",
    "__firstlineno__",
    "__annotations__",
    "__annotations_cache__",
    "__annotate_func__",
}


def digest_with_code(value: object) -> str:
    """Hash any object, with the code of the users' classes and functions in it and the globals that those read.

    The digest is the same in every process. An installed library counts by its version.
    """
    return _Digester().digest(value)


class _Digester:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[object, str]] = {}  # Holds each object, so that its id is not used again.

    def digest(self, value: object) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"cycle to {type(value).__name__}"
            parts = [type(value).__name__, *map(self.digest, self._parts(value))]
            self._seen[id(value)] = value, hashlib.sha256(repr(parts).encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: object) -> Sequence[object]:
        if type(value) is list or type(value) is tuple:
            return value
        if type(value) is dict:
            return list(value.items())
        if type(value) is set or type(value) is frozenset:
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


def _module_parts(name: str) -> list[object]:
    module = sys.modules.get(name)
    if is_users_module(name):
        return [name, source_digest(file_of(module))]  # Workers import the file, whatever this process has loaded.
    package = sys.modules.get(name.partition(".")[0], module)
    if package is None:
        return [name, None]
    return [name, str(vars(package).get("__version__"))]


def _class_parts(kind: type) -> list[object]:
    parts: list[object] = [kind.__qualname__, _module_parts(kind.__module__)]
    if is_users_module(kind.__module__):
        members = {name: member for name, member in sorted(vars(kind).items()) if name not in _CLASS_NOTES}
        parts += [kind.__bases__, members]
    return parts


def _function_parts(function: FunctionType) -> list[object]:
    # A decorator's wrapper has the `__module__` of what it wraps.
    module = function.__globals__.get("__name__", "")
    parts: list[object] = [function.__qualname__, _module_parts(module)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell is empty.
            parts.append(cell.cell_contents)
    if not is_users_module(module):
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


def _members_used(module: object, attributes: list[str]) -> list[object]:
    """Give what `module.a` and `module.a.b` may stand for, if the module is the user's."""
    if not (isinstance(module, ModuleType) and is_users_module(module.__name__)):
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
        if package and is_users_file(package.origin or "") and (spec := find_spec(name)):
            return source_digest(spec.origin or "")
    return None


def _code_parts(code: CodeType) -> list[object]:
    """Leave out the file and the line numbers, which change each time that a notebook's cell runs."""
    signature = code.co_argcount, code.co_kwonlyargcount, code.co_varnames
    return [code.co_code, code.co_consts, code.co_names, code.co_exceptiontable, signature]


def _object_parts(value: object) -> list[object]:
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
    parts: list[object] = [type(value)]
    for part in recipe:
        if isinstance(part, Iterator):  # The items of a list or a dict.
            part = list(part)
        parts.append(part)
    return parts
