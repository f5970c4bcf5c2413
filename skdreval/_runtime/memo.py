"""Work on the original data, remembered between the candidates of a search."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from skdreval._runtime.threads import fork_safe_lock
from skdreval._validation.data import Matrix

BUDGET_BYTES = 256 * 2**20
_ENTRY_BYTES = 2**16  # Charged for each entry, which bounds their number too.

Value = TypeVar("Value")
_entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
_lock = fork_safe_lock()


def fingerprint(X: Matrix) -> str:
    """Name a matrix by its content. Its identity says nothing: folds are copies, and arrays change."""
    digest = hashlib.sha256(repr((X.shape, X.dtype.str, sparse.issparse(X))).encode())
    for part in (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,):
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


def remember(key: Hashable, compute: Callable[[], Value]) -> Value:
    """Give the value stored under `key`, computing it if need be. The least recently used go first."""
    with _lock:
        if key in _entries:
            _entries.move_to_end(key)
            return _entries[key][0]
    value = compute()
    size = _ENTRY_BYTES + _bytes_in(value)
    if size <= BUDGET_BYTES:
        with _lock:
            _entries[key] = value, size
            while remembered_bytes() > BUDGET_BYTES:
                _entries.popitem(last=False)
    return value


def remembered_bytes() -> int:
    return sum(size for _, size in _entries.values())


def forget() -> None:
    with _lock:
        _entries.clear()


def _bytes_in(value: Any) -> int:
    return sum(map(_bytes_in, value)) if isinstance(value, tuple | list) else getattr(value, "nbytes", 0)
