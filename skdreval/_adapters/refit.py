"""Fitting a fresh, properly seeded copy of any embedding estimator.

`clone` is not enough. PaCMAP and TriMap keep the pairs of their last fit among their parameters,
and reusing those on other rows corrupts memory. PaCMAP's seed is a module global that only its
constructor writes, and TriMap, ivis and Isomap have no seed at all.
"""

import logging
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import SparsePCA
from sklearn.manifold import Isomap

from skdreval._adapters.steps import steps_of
from skdreval._base.checks import dense

_STALE_PARAMETERS = {"pacmap": ("pair_neighbors", "pair_MN", "pair_FP"), "trimap": ("triplets", "weights")}
_DEFAULT_SEED = 0
# These libraries share module state, and run numba's thread pool, which one thread may use at a time.
_EXCLUSIVE = {"ivis", "pacmap", "trimap", "umap"}
_exclusive_lock = threading.RLock()


def library_of(estimator: Any) -> str:
    """Name the package that an estimator comes from, seeing through users' subclasses."""
    packages = [kind.__module__.partition(".")[0] for kind in type(estimator).__mro__]
    return next((package for package in packages if package in _EXCLUSIVE), packages[0])


def exclusive_use(estimator: Any) -> Any:
    return _exclusive_lock if library_of(estimator) in _EXCLUSIVE else nullcontext()


def construct(kind: type, settings: dict[str, Any]) -> Any:
    with _pacmap_contained([kind.__module__.partition(".")[0]]):
        return kind(**settings)


def unfitted_copy(estimator: Any) -> Any:
    with _pacmap_contained([library_of(step) for _, step in steps_of(estimator)]):
        fresh = clone(estimator, safe=False)
    for _, step in steps_of(fresh):
        for name in _STALE_PARAMETERS.get(library_of(step), ()):
            setattr(step, name, None)
    return fresh


def fit_fresh(estimator: Any, X: Any, seed: int | None = None) -> np.ndarray:
    """Embed `X` with a copy of `estimator`, which never sees labels. A `seed` replaces its own."""
    for _, step in steps_of(estimator):
        X = fit_copy(step, X, seed)[1]
    return dense(X)


def fit_copy(estimator: Any, X: Any, seed: int | None = None) -> tuple[Any, Any]:
    """Give a fitted copy of one step, and its output."""
    library, fresh = library_of(estimator), unfitted_copy(estimator)
    if seed is not None:
        _set_seeds(fresh, seed)
    if library in _STALE_PARAMETERS:
        X = np.array(dense(X), np.float32)
    with ExitStack() as stack:
        stack.enter_context(exclusive_use(fresh))
        stack.enter_context(_pacmap_contained([library]))
        if library == "phate" and not fresh.verbose:
            stack.enter_context(_silenced("graphtools"))  # It prints notes even when told to be quiet.
        if library == "pacmap":
            fresh = clone(fresh)  # Only now does the constructor see the seed.
        if library in ("trimap", "ivis") or isinstance(fresh, Isomap | SparsePCA):
            stack.enter_context(_globally_seeded(library, _DEFAULT_SEED if seed is None else seed))
        copies = library == "sklearn" and any(vars(fresh).get(name) is True for name in ("copy", "copy_X"))
        return fresh, fresh.fit_transform(X if copies else own_copy(X))


def own_copy(X: Any) -> Any:
    """Copy data for a step, since some work in place."""
    return X.copy() if sparse.issparse(X) or isinstance(X, np.ndarray | pd.DataFrame) else X


def _set_seeds(estimator: Any, seed: int) -> None:
    if hasattr(estimator, "get_params"):
        names = [name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"]
        estimator.set_params(**dict.fromkeys(names, int(seed)))
    elif hasattr(estimator, "random_state"):
        estimator.random_state = int(seed)
    if library_of(estimator) == "umap":
        estimator.n_jobs = 1  # Otherwise a seed brings a warning.


@contextmanager
def _pacmap_contained(libraries: list[str]) -> Iterator[None]:
    """Undo what PaCMAP does to the process, and silence the warning that it logs for every seed."""
    if "pacmap" not in libraries:
        yield
        return
    import faiss

    state = vars(sys.modules["pacmap.pacmap"])
    with _exclusive_lock, _silenced("pacmap.pacmap"):
        seed, threads = state.get("_RANDOM_STATE"), faiss.omp_get_max_threads()
        try:
            yield
        finally:
            state["_RANDOM_STATE"] = seed
            faiss.omp_set_num_threads(threads)


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    def only_errors(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    logging.getLogger(name).addFilter(only_errors)
    try:
        yield
    finally:
        logging.getLogger(name).removeFilter(only_errors)


@cache
def _numba_seeder() -> Any:
    import numba

    return numba.njit(lambda seed: np.random.seed(seed))  # noqa: NPY002


@contextmanager
def _globally_seeded(library: str, seed: int) -> Iterator[None]:
    """Seed, for a while, the global generators that a method without a seed draws from."""
    with _exclusive_lock, ExitStack() as stack:
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        stack.callback(random.setstate, random.getstate())
        np.random.seed(seed)  # noqa: NPY002
        if library == "ivis":
            sys.modules["tensorflow"].keras.utils.set_random_seed(int(seed))
        if library == "trimap":
            import numba

            stack.callback(numba.set_num_threads, numba.get_num_threads())
            stack.callback(_numba_seeder(), int(np.random.default_rng().integers(2**31)))
            numba.set_num_threads(1)  # Each thread has a generator of its own.
            _numba_seeder()(seed)
        yield
