"""A cache of compiled code that depends on all the package's sources.

numba looks only at a kernel's own file. But a kernel holds helpers and constants from other files, so
after an upgrade that changed only those, the old code would run.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler import CompileResult
from numba.core.typing import Signature

_PACKAGE = Path(__file__).parents[1]


@cache
def sources_stamp() -> str | None:
    """Name the sources by their content, or give None if they are not files, as in a frozen program."""
    paths = sorted(path for path in _PACKAGE.rglob("*.py") if path.is_file())
    if not paths:
        return None
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.relative_to(_PACKAGE).as_posix().encode())
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]


class PackageCache(FunctionCache):
    """numba's cache, in its usual folder, with the stamp in place of the one file's."""

    def __init__(self, function: Callable[..., object], stamp: str) -> None:
        super().__init__(function)
        self.stamp = stamp
        # With the stamp in each name, a process that still runs older sources overwrites none of these files.
        self._cache_file = IndexDataCacheFile(self.cache_path, f"{self._impl.filename_base}.{stamp}", stamp)

    def save_overload(self, signature: Signature, compiled: CompileResult) -> None:
        super().save_overload(signature, compiled)
        # numba gives each source folder a cache folder of its own, so all of these are ours.
        for path in Path(self.cache_path).glob("*.nb[ic]"):
            if self.stamp not in path.name:
                with suppress(OSError):
                    path.unlink()
