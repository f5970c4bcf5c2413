"""Work on the original data, remembered between calls, as for the candidates of a search."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar, cast

import numpy as np
from scipy import sparse

from skdreval._runtime.buffers import release_buffers
from skdreval._runtime.threads import fork_safe_lock
from skdreval._validation.data import Matrix

BUDGET_BYTES = 256 * 2**20
_ENTRY_BYTES = 2**16  # Charged for each entry, which bounds their number too.

Value = TypeVar("Value")


class _Entry(NamedTuple):
    value: object
    n_bytes: int


_entries: OrderedDict[Hashable, _Entry] = OrderedDict()
_lock = fork_safe_lock()


def fingerprint(X: Matrix) -> str:
    """Name a matrix by its content. Its identity says nothing: folds are copies, and arrays change."""
    digest = hashlib.sha256(repr((X.shape, X.dtype.str, sparse.issparse(X))).encode())
    parts = [X]
    if sparse.issparse(X):
        parts = [X.data, X.indices, X.indptr]
    for part in parts:
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


def remember(cache_key: Hashable, compute: Callable[[], Value]) -> Value:
    """Give the value stored under `cache_key`, computing it if need be. The least recently used go first."""
    with _lock:
        if cache_key in _entries:
            _entries.move_to_end(cache_key)
            return cast(Value, _entries[cache_key].value)
    value = compute()
    n_bytes = _ENTRY_BYTES + _bytes_in(value)
    if n_bytes <= BUDGET_BYTES:
        with _lock:
            _entries[cache_key] = _Entry(value, n_bytes)
            while remembered_bytes() > BUDGET_BYTES:
                _entries.popitem(last=False)
    return value


def remembered_bytes() -> int:
    return sum(entry.n_bytes for entry in _entries.values())


def forget() -> None:
    with _lock:
        _entries.clear()


def clear_cache() -> None:
    """Free the memory that skdreval keeps between calls in this process.

    The measures remember up to 256 MB of their work on the original data, so that the next embedding of the same
    data is scored sooner. They find it by the data's content, so no result depends on this call. Use it to get
    the memory back, or before timing a measure. Workers in other processes keep their own cache, and a
    ``memory=`` folder is left alone.

    Examples
    --------
    >>> import skdreval
    >>> skdreval.clear_cache()
    """
    forget()
    release_buffers()


def _bytes_in(value: object) -> int:
    if isinstance(value, tuple | list):
        return sum(_bytes_in(part) for part in value)
    return getattr(value, "nbytes", 0)
