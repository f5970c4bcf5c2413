"""Keeping a forked child able to run what GNU OpenMP ran in its parent.

umap-learn, pynndescent and PaCMAP run numba's thread pool, which on Linux is GNU OpenMP unless TBB is
installed; scikit-learn and faiss bring copies of their own. A child inherits the pool without its
threads and would wait for them for ever, so numba ends such a child instead.

Choosing another of numba's layers would hold for the whole process, and the one that survives a fork
aborts when two threads enter it. So the idle threads are released just before a fork. Parent and child
each start new ones when they need them, and no setting changes.
"""

import ctypes
import os
import sys
import threading
from pathlib import Path

_NUMBA_POOL = "numba.np.ufunc.omppool"
_PAUSE_SOFT = 1  # OpenMP's omp_pause_soft, which keeps the settings.
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC.


class _ForkState(threading.local):
    """Each thread has an OpenMP pool of its own, and only the forking thread lives on in the child."""

    released = False
    numba_released = False


_state = _ForkState()
_may_hold_dead_pool = False  # Releasing such a pool would hang.


def keep_forks_working() -> None:
    """Register the handlers. Call this once."""
    global _may_hold_dead_pool
    if sys.platform != "linux":
        return
    try:
        _may_hold_dead_pool = _was_forked() and bool(_gnu_openmp_libraries())
    except OSError:  # /proc is not mounted.
        return
    os.register_at_fork(before=_release_threads, after_in_child=_adopt_pool)


def _was_forked() -> bool:
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    return bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)


def _gnu_openmp_libraries() -> set[str]:
    # threadpoolctl would hold the loader's lock while it runs Python, which can deadlock with other threads.
    lines = Path("/proc/self/maps").read_bytes().splitlines()
    return {os.fsdecode(line.split(maxsplit=5)[5]) for line in lines if b"/libgomp" in line}


def _release_threads() -> None:
    _state.released = False
    _state.numba_released = False
    if not _may_hold_dead_pool:
        outcomes = [_release(path) for path in _gnu_openmp_libraries()]
        _state.released = all(outcomes)
        # Older wheels of scikit-learn bring a library of their own that cannot be released. numba uses another.
        if pool := sys.modules.get(_NUMBA_POOL):
            _state.numba_released = _release(str(pool.__file__))


def _release(path: str) -> bool:
    try:
        return ctypes.CDLL(path, os.RTLD_NOLOAD).omp_pause_resource_all(_PAUSE_SOFT) == 0
    except (OSError, AttributeError):  # The file was replaced, or is older than GCC 9.
        return False


def _adopt_pool() -> None:
    """Tell numba that the pool now belongs to this process. If it was not released, numba's guard stays."""
    global _may_hold_dead_pool
    if not _state.released:
        _may_hold_dead_pool = True
    if _state.numba_released:
        # With no threads asked for, this only records the process's id.
        ctypes.CFUNCTYPE(None, ctypes.c_int)(sys.modules[_NUMBA_POOL].launch_threads)(0)
