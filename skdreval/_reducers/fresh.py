"""Fitting a fresh, properly seeded copy of any embedding estimator.

`clone` is not enough. PaCMAP and TriMap keep the pairs of their last fit among their parameters,
and reusing those on other rows corrupts memory. PaCMAP's seed is a module global that only its
constructor writes, and TriMap has no seed at all.
"""

import logging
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
from sklearn.pipeline import Pipeline

from skdreval._base.checks import dense
from skdreval._space.geometry import Geometry, get_geometry

_STALE_PARAMETERS = {"pacmap": ("pair_neighbors", "pair_MN", "pair_FP"), "trimap": ("triplets", "weights")}
_DEFAULT_SEED = 0
# These libraries share module state, and run numba's thread pool, which one thread may use at a time.
_EXCLUSIVE = {"pacmap", "trimap", "umap"}
_exclusive_lock = threading.RLock()


def library_of(estimator: Any) -> str:
    """Name the package that an estimator comes from, seeing through users' subclasses."""
    packages = [kind.__module__.partition(".")[0] for kind in type(estimator).__mro__]
    return next((package for package in packages if package in _EXCLUSIVE), packages[0])


def exclusive_use(estimator: Any) -> Any:
    return _exclusive_lock if library_of(estimator) in _EXCLUSIVE else nullcontext()


def steps_of(estimator: Any) -> list[tuple[str, Any]]:
    """Give the named steps that do something, with nested pipelines and fitted searches opened."""
    if hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [("", estimator)]
    return [
        (f"{name}__{inner}" if inner else name, leaf)
        for name, step in estimator.steps
        if step is not None and step != "passthrough"
        for inner, leaf in steps_of(step)
    ]


def geometry_of(estimator: Any) -> Geometry:
    """Give the space that an estimator's output lives in."""
    last = steps_of(estimator)[-1][1]
    if getattr(last, "reducer", None) is not None:
        return geometry_of(last.reducer)
    name = getattr(last, "output_metric", "euclidean")
    return get_geometry("euclidean" if name == "l2" else name)


def unfitted_copy(estimator: Any) -> Any:
    with _pacmap_contained(estimator):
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
    library = library_of(estimator)
    with ExitStack() as stack:
        stack.enter_context(exclusive_use(estimator))
        stack.enter_context(_pacmap_contained(estimator))
        fresh = unfitted_copy(estimator)
        if seed is not None:
            _set_seeds(fresh, seed)
        if library in _STALE_PARAMETERS:
            X = np.array(dense(X), np.float32)
        elif sparse.issparse(X) or isinstance(X, np.ndarray | pd.DataFrame):
            X = X.copy()  # Some steps work in place.
        if library == "pacmap":
            fresh = clone(fresh)  # Only now does the constructor see the seed.
        if library == "trimap":
            stack.enter_context(_globally_seeded(_DEFAULT_SEED if seed is None else seed))
        return fresh, fresh.fit_transform(X)


def _set_seeds(estimator: Any, seed: int) -> None:
    if hasattr(estimator, "get_params"):
        names = [name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"]
        estimator.set_params(**dict.fromkeys(names, int(seed)))
    elif hasattr(estimator, "random_state"):
        estimator.random_state = int(seed)
    if library_of(estimator) == "umap":
        estimator.n_jobs = 1  # Otherwise a seed brings a warning.


@contextmanager
def _pacmap_contained(estimator: Any) -> Iterator[None]:
    """Undo what PaCMAP does to the process, and silence the warning that it logs for every seed."""
    if all(library_of(step) != "pacmap" for _, step in steps_of(estimator)):
        yield
        return
    import faiss

    state, logger = vars(sys.modules["pacmap.pacmap"]), logging.getLogger("pacmap.pacmap")
    with _exclusive_lock:
        seed, level, threads = state.get("_RANDOM_STATE"), logger.level, faiss.omp_get_max_threads()
        logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            state["_RANDOM_STATE"] = seed
            logger.setLevel(level)
            faiss.omp_set_num_threads(threads)


@cache
def _numba_seeder() -> Any:
    import numba

    return numba.njit(lambda seed: np.random.seed(seed))  # noqa: NPY002


@contextmanager
def _globally_seeded(seed: int) -> Iterator[None]:
    """Seed NumPy's and numba's global generators for a while. numba has one for each thread."""
    import numba

    state, threads = np.random.get_state(), numba.get_num_threads()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    numba.set_num_threads(1)
    _numba_seeder()(seed)
    try:
        yield
    finally:
        _numba_seeder()(int(np.random.default_rng().integers(2**31)))
        numba.set_num_threads(threads)
        np.random.set_state(state)  # noqa: NPY002
