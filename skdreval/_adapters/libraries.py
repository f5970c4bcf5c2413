"""The process-wide state of other libraries, and how to keep a fit from racing on it or changing it."""

import logging
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache

import numpy as np
from sklearn.base import BaseEstimator

from skdreval._adapters.wrappers import refitted_steps, thawed

# These libraries share module state, and run numba's thread pool, which one thread may use at a time.
_EXCLUSIVE = {"ivis", "pacmap", "trimap", "umap"}
_exclusive_lock = threading.RLock()


def package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def library_of(estimator: BaseEstimator) -> str:
    """Name the package that an estimator comes from, seeing through users' subclasses."""
    packages = [package_of(kind) for kind in type(thawed(estimator)).__mro__]
    return next((package for package in packages if package in _EXCLUSIVE), packages[0])


def libraries_in(estimator: BaseEstimator) -> list[str]:
    return [library_of(step) for step in refitted_steps(estimator)]


def exclusive_use(estimator: BaseEstimator) -> AbstractContextManager[object]:
    """Give the lock that the estimator's libraries need, if any."""
    if _EXCLUSIVE.isdisjoint(libraries_in(thawed(estimator))):
        return nullcontext()
    return _exclusive_lock


@contextmanager
def pacmap_contained(libraries: list[str]) -> Iterator[None]:
    """Undo what PaCMAP does to the process, and silence the warning that it logs for every seed."""
    if "pacmap" not in libraries:
        yield
        return
    import faiss

    module_state = vars(sys.modules["pacmap.pacmap"])
    with _exclusive_lock, silenced("pacmap.pacmap"):
        seed = module_state.get("_RANDOM_STATE")
        n_threads = faiss.omp_get_max_threads()
        try:
            yield
        finally:
            module_state["_RANDOM_STATE"] = seed
            faiss.omp_set_num_threads(n_threads)


@contextmanager
def silenced(logger_name: str) -> Iterator[None]:
    def only_errors(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    logger = logging.getLogger(logger_name)
    logger.addFilter(only_errors)
    try:
        yield
    finally:
        logger.removeFilter(only_errors)


@contextmanager
def globally_seeded(library: str, seed: int) -> Iterator[None]:
    """Seed, for a while, the global generators that a method without a seed draws from."""
    with _exclusive_lock, ExitStack() as stack:
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        stack.callback(random.setstate, random.getstate())
        np.random.seed(seed)  # noqa: NPY002
        if library == "ivis":
            sys.modules["tensorflow"].keras.utils.set_random_seed(int(seed))
        if library == "trimap":
            import numba

            seed_numba = _numba_seeder()
            stack.callback(numba.set_num_threads, numba.get_num_threads())
            stack.callback(seed_numba, int(np.random.default_rng().integers(2**31)))
            numba.set_num_threads(1)  # Each thread has a generator of its own.
            seed_numba(seed)
        yield


@cache
def _numba_seeder() -> Callable[[int], None]:
    import numba

    return numba.njit(lambda seed: np.random.seed(seed))  # noqa: NPY002
