"""Fitting a fresh, properly seeded copy of any embedding estimator.

`clone` is not enough. PaCMAP and TriMap keep the pairs of their last fit among their parameters,
and reusing those on other rows corrupts memory. PaCMAP's seed is a module global that only its
constructor writes, and TriMap, ivis and Isomap have no seed at all.
"""

import copy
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
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import SparsePCA
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import MDS, TSNE, Isomap

from skdreval._adapters.wrappers import chain_of, refitted_steps, thawed
from skdreval._validation.data import dense

_STALE_PARAMETERS = {"pacmap": ("pair_neighbors", "pair_MN", "pair_FP"), "trimap": ("triplets", "weights")}
_DEFAULT_SEED = 0
# These libraries share module state, and run numba's thread pool, which one thread may use at a time.
_EXCLUSIVE = {"ivis", "pacmap", "trimap", "umap"}
_exclusive_lock = threading.RLock()


def library_of(estimator: Any) -> str:
    """Name the package that an estimator comes from, seeing through users' subclasses."""
    packages = [kind.__module__.partition(".")[0] for kind in type(thawed(estimator)).__mro__]
    return next((package for package in packages if package in _EXCLUSIVE), packages[0])


def exclusive_use(estimator: Any) -> Any:
    return _exclusive_lock if _EXCLUSIVE.intersection(_libraries_in(thawed(estimator))) else nullcontext()


def _libraries_in(estimator: Any) -> list[str]:
    return [library_of(step) for step in refitted_steps(estimator)]


def construct(kind: type, settings: dict[str, Any]) -> Any:
    with _pacmap_contained([kind.__module__.partition(".")[0]]):
        return kind(**settings)


def unfitted_copy(estimator: Any) -> Any:
    with _pacmap_contained(_libraries_in(estimator)):
        fresh = clone(estimator, safe=False)
    for step in refitted_steps(fresh):
        for name in _STALE_PARAMETERS.get(library_of(step), ()):
            setattr(step, name, None)
    return fresh


def fit_fresh(estimator: Any, X: Any, seed: int | None = None) -> np.ndarray:
    """Embed `X` with a copy of `estimator`, which never sees labels. A `seed` replaces its own."""
    for _, step in chain_of(estimator):
        X = fit_copy(step, X, seed)[1]
    return dense(X)


def fit_copy(estimator: Any, X: Any, seed: int | None = None) -> tuple[Any, Any]:
    """Give a fitted copy of one step, and its output. A frozen step only transforms."""
    if isinstance(estimator, FrozenEstimator):
        return estimator, transform_with(estimator, X)
    library = library_of(estimator)
    fresh = unfitted_copy(estimator)
    if seed is not None:
        set_seeds(fresh, seed)
    if library in _STALE_PARAMETERS:
        X = np.array(dense(X), np.float32)
    with ExitStack() as stack:
        stack.enter_context(exclusive_use(fresh))
        stack.enter_context(_pacmap_contained(_libraries_in(fresh)))
        if not hasattr(X, "columns"):  # Only a user's own frame has names that a later step may need.
            stack.enter_context(config_context(transform_output="default"))
        if library == "phate" and not fresh.verbose:
            stack.enter_context(_silenced("graphtools"))  # It prints notes even when told to be quiet.
        if library == "pacmap":
            fresh = clone(fresh)  # Only now does the constructor see the seed.
        if library in ("trimap", "ivis") or isinstance(fresh, Isomap | SparsePCA):
            stack.enter_context(_globally_seeded(library, _DEFAULT_SEED if seed is None else seed))
        copies = library == "sklearn" and any(vars(fresh).get(name) is True for name in ("copy", "copy_X"))
        if library == "openTSNE" and not hasattr(fresh, "fit_transform"):
            embedding = fresh.fit(dense(X))
            return embedding, np.array(embedding)
        return fresh, fresh.fit_transform(X if copies else own_copy(X))


def can_transform(step: Any) -> bool:
    """Whether a step, once fitted, can place rows."""
    if library_of(step) == "pacmap":
        return bool(step.save_tree)
    return hasattr(step, "transform") and not getattr(step, "densmap", False)


def transform_with(step: Any, X: Any) -> Any:
    """Transform with a fitted step, and change neither it nor `X`."""
    step = thawed(step)
    with exclusive_use(step):
        if isinstance(step, np.ndarray):  # What openTSNE's `fit` returns. Its `transform` moves it.
            twin: Any = step.copy()
            vars(twin).update(vars(step))
            return np.array(twin.transform(X if sparse.issparse(X) else np.array(X)))
        return copy.copy(step).transform(own_copy(X))  # Some steps keep notes of a transform.


def own_copy(X: Any) -> Any:
    """Copy data for a step, since some work in place."""
    return X.copy() if sparse.issparse(X) or isinstance(X, np.ndarray | pd.DataFrame) else X


def set_seeds(estimator: Any, seed: int, *, only_unset: bool = False) -> Any:
    """Seed an unfitted copy at every depth, in place, and give it. `only_unset` keeps the seeds that it has."""
    if hasattr(estimator, "get_params"):
        params = estimator.get_params()
        names = [name for name in params if name.rpartition("__")[2] == "random_state"]
        names.sort(key=lambda name: name.count("__"))
        # Each gets another seed, since two random projections side by side must differ.
        seeds = {name: (int(seed) + position) % 2**32 for position, name in enumerate(names)}
        estimator.set_params(**{name: seeds[name] for name in names if not only_unset or params[name] is None})
    elif hasattr(estimator, "random_state") and (not only_unset or estimator.random_state is None):
        estimator.random_state = int(seed)
    for step in refitted_steps(estimator):
        if library_of(step) == "umap":
            step.n_jobs = 1  # Otherwise a seed brings a warning.
    return estimator


def with_random_start(estimator: Any) -> Any:
    """Give an unfitted copy whose seed matters. From their usual starts, t-SNE and MDS ignore it."""
    fresh = unfitted_copy(estimator)
    for step in refitted_steps(fresh):
        if library_of(step) == "openTSNE":
            name = "initialization"
        elif isinstance(step, TSNE | MDS) or (library_of(step) == "skdreval" and vars(step).get("name") == "tsne"):
            name = "init"
        else:
            continue
        if isinstance(step.get_params().get(name), str):  # An array is the user's own start.
            step.set_params(**{name: "random"})
    return fresh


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
