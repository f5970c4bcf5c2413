"""Which modules are the user's own, and when their files are edited."""

import hashlib
import os
import site
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

_stamps: dict[str, tuple[int, int]] = {}
_edited: list[str] = []


def count_edits() -> int:
    """Count the edits seen so far to users' modules. A worker that started at a lower count holds old code."""
    files = (file_of(module) for module in list(sys.modules.values()))
    for path in {*_stamps, *filter(is_users_file, files)}:
        _watch(path)
    return len(_edited)


def _watch(path: str) -> None:
    with suppress(OSError):
        status = os.stat(path)
        stamp = (status.st_mtime_ns, status.st_size)
        if _stamps.get(path, stamp) != stamp:
            _edited.append(path)
        _stamps[path] = stamp


def file_of(module: object) -> str:
    """Give "" if there is none, or for a script, whose code travels to workers by value."""
    if not issubclass(type(module), ModuleType):
        return ""
    names = object.__getattribute__(module, "__dict__")  # object other look at a lazy module would load it.
    if names.get("__name__") == "__main__":
        return ""
    return names.get("__file__") or ""


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(os.path.realpath(folder) + os.sep for folder in [*folders, str(Path(__file__).parents[1])])


@cache
def is_users_file(path: str) -> bool:
    return path.endswith(".py") and not os.path.realpath(path).startswith(_library_folders())


def is_users_module(name: str) -> bool:
    if name in sys.builtin_module_names:
        return False
    path = file_of(sys.modules.get(name))
    return not path or is_users_file(path)


def source_digest(path: str) -> bytes | None:
    if is_users_file(path):
        _watch(path)
        with suppress(OSError):
            return hashlib.sha256(Path(path).read_bytes()).digest()
    return None
