"""Memory that each thread reuses from one block of rows to the next.

An allocator may hand a large freed array back to the system, and in Dask's workers glibc always does. The next
block would then be paged in anew, which takes longer than filling it.
"""

import math
import threading
import weakref

import numpy as np
from numpy.typing import DTypeLike

_SMALLEST_BYTES = 2**16  # Allocators keep smaller pieces themselves.
MOST_BYTES_PER_THREAD = 2**26


class _Buffer:
    """Memory that is lent to one array at a time."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._memory = np.empty(size, np.uint8)
        self._borrower: weakref.ref[np.ndarray] | None = None

    def is_free(self) -> bool:
        return self._borrower is None or self._borrower() is None

    def lend(self, count: int, dtype: np.dtype) -> np.ndarray:
        # Made from a memoryview, this array is the base of all its views, so it lives as long as any of them.
        array = np.frombuffer(self._memory.data, dtype, count)
        self._borrower = weakref.ref(array)
        return array


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.buffers: list[_Buffer] = []  # The least recently lent comes first.


_state = _ThreadState()


def empty_block(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Do as `np.empty`, in memory that is used again once the array and all its views are gone."""
    dtype = np.dtype(dtype)
    count = int(math.prod(shape) if isinstance(shape, tuple) else shape)
    n_bytes = count * dtype.itemsize
    size = 1 << n_bytes.bit_length()  # Blocks of about one size share buffers. Untouched pages cost nothing.
    if n_bytes < _SMALLEST_BYTES or size > MOST_BYTES_PER_THREAD:
        return np.empty(shape, dtype)
    return _free_buffer(size).lend(count, dtype).reshape(shape)


def _free_buffer(size: int) -> _Buffer:
    buffers = _state.buffers
    for buffer in reversed(buffers):
        if buffer.size == size and buffer.is_free():
            buffers.remove(buffer)
            buffers.append(buffer)
            return buffer
    buffers.append(_Buffer(size))
    while held_bytes() > MOST_BYTES_PER_THREAD:
        del buffers[0]  # An array that still uses it keeps the memory.
    return buffers[-1]


def held_bytes() -> int:
    return sum(buffer.size for buffer in _state.buffers)


def release_buffers() -> None:
    """Let go of the calling thread's buffers. Those of another thread go when it ends."""
    _state.buffers.clear()
