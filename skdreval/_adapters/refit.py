"""Running fresh, properly seeded copies of any embedding estimator, so that the user's own never changes.

`clone` is not enough. PaCMAP and TriMap keep the pairs of their last fit among their parameters,
and reusing those on other rows corrupts memory. PaCMAP's seed is a module global that only its
constructor writes, and TriMap, ivis and Isomap have no seed at all.
"""

import copy
from collections.abc import Mapping
from contextlib import ExitStack

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import SparsePCA
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import MDS, TSNE, Isomap

from skdreval._adapters.libraries import (
    exclusive_use,
    globally_seeded,
    libraries_in,
    library_of,
    package_of,
    pacmap_contained,
    silenced,
)
from skdreval._adapters.table import Table
from skdreval._adapters.wrappers import chain_of, refitted_steps, thawed
from skdreval._validation.data import dense

_STALE_PARAMETERS = {"pacmap": ("pair_neighbors", "pair_MN", "pair_FP"), "trimap": ("triplets", "weights")}


def construct(kind: type, settings: Mapping[str, object]) -> BaseEstimator:
    with pacmap_contained([package_of(kind)]):
        return kind(**settings)


def unfitted_copy(estimator: BaseEstimator) -> BaseEstimator:
    with pacmap_contained(libraries_in(estimator)):
        fresh = clone(estimator, safe=False)
    for step in refitted_steps(fresh):
        for name in _STALE_PARAMETERS.get(library_of(step), ()):
            setattr(step, name, None)
    return fresh


def with_random_start(estimator: BaseEstimator) -> BaseEstimator:
    """Give an unfitted copy whose seed matters. From their usual starts, t-SNE and MDS ignore it."""
    fresh = unfitted_copy(estimator)
    for step in refitted_steps(fresh):
        library = library_of(step)
        if library == "openTSNE":
            parameter = "initialization"
        elif isinstance(step, TSNE | MDS) or (library == "skdreval" and vars(step).get("name") == "tsne"):
            parameter = "init"
        else:
            continue
        if isinstance(step.get_params().get(parameter), str):  # An array is the user's own start.
            step.set_params(**{parameter: "random"})
    return fresh


def set_seeds(estimator: BaseEstimator, seed: int, *, only_unset: bool = False) -> BaseEstimator:
    """Seed an unfitted copy at every depth, in place, and give it. `only_unset` keeps the seeds that it has."""
    if hasattr(estimator, "get_params"):
        params = estimator.get_params()
        names = [name for name in params if name.rpartition("__")[2] == "random_state"]
        names.sort(key=lambda name: name.count("__"))
        seeds = {}
        for position, name in enumerate(names):
            if not only_unset or params[name] is None:
                # Each gets another seed, since two random projections side by side must differ.
                seeds[name] = (int(seed) + position) % 2**32
        estimator.set_params(**seeds)
    elif hasattr(estimator, "random_state") and (not only_unset or estimator.random_state is None):
        estimator.random_state = int(seed)
    for step in refitted_steps(estimator):
        if library_of(step) == "umap":
            step.n_jobs = 1  # Otherwise a seed brings a warning.
    return estimator


def fit_fresh(estimator: BaseEstimator, X: Table, seed: int | None = None) -> np.ndarray:
    """Embed `X` with a copy of `estimator`, which never sees labels. A `seed` replaces its own."""
    for _, step in chain_of(estimator):
        _, X = fit_copy(step, X, seed)
    return dense(X)


def fit_copy(estimator: BaseEstimator, X: Table, seed: int | None = None) -> tuple[BaseEstimator, Table]:
    """Give a fitted copy of one step, and its output. A frozen step only transforms."""
    if isinstance(estimator, FrozenEstimator):
        return estimator, transform_with(estimator, X)
    library = library_of(estimator)
    fresh = unfitted_copy(estimator)
    if seed is not None:
        set_seeds(fresh, seed)
    if library in ("pacmap", "trimap"):
        X = np.array(dense(X), np.float32)
    with ExitStack() as stack:
        stack.enter_context(exclusive_use(fresh))
        stack.enter_context(pacmap_contained(libraries_in(fresh)))
        if not hasattr(X, "columns"):  # Only a user's own frame has names that a later step may need.
            stack.enter_context(config_context(transform_output="default"))
        if library == "phate" and not fresh.verbose:
            stack.enter_context(silenced("graphtools"))  # It prints notes even when told to be quiet.
        if library == "pacmap":
            fresh = clone(fresh)  # Only now does the constructor see the seed.
        if library in ("trimap", "ivis") or isinstance(fresh, Isomap | SparsePCA):
            stack.enter_context(globally_seeded(library, seed or 0))
        if library == "openTSNE" and not hasattr(fresh, "fit_transform"):
            embedding = fresh.fit(dense(X))
            return embedding, np.array(embedding)
        copies_input = library == "sklearn" and any(vars(fresh).get(name) is True for name in ("copy", "copy_X"))
        if not copies_input:
            X = _own_copy(X)
        return fresh, fresh.fit_transform(X)


def can_transform(step: BaseEstimator) -> bool:
    """Whether a step, once fitted, can place rows."""
    if library_of(step) == "pacmap":
        return bool(step.save_tree)
    return hasattr(step, "transform") and not getattr(step, "densmap", False)


def transform_with(step: BaseEstimator, X: Table) -> Table:
    """Transform with a fitted step, and change neither it nor `X`."""
    step = thawed(step)
    with exclusive_use(step):
        if isinstance(step, np.ndarray):
            return _transform_with_open_tsne(step, X)
        return copy.copy(step).transform(_own_copy(X))  # Some steps keep notes of a transform.


def _transform_with_open_tsne(embedding: BaseEstimator, X: Table) -> np.ndarray:
    """openTSNE's `fit` returns an array with a `transform`, which moves that array."""
    twin = embedding.copy()
    vars(twin).update(vars(embedding))
    if not sparse.issparse(X):
        X = np.array(X)
    return np.array(twin.transform(X))


def _own_copy(X: Table) -> Table:
    """Copy data for a step, since some work in place."""
    if sparse.issparse(X) or isinstance(X, np.ndarray | pd.DataFrame):
        return X.copy()
    return X
