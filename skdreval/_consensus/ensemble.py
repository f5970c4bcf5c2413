"""Making the runs of a consensus: their layouts, and then their votes or labels."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from skdreval._adapters.refit import fit_fresh
from skdreval._consensus.ballot import Ballot
from skdreval._consensus.coassociation import ABSENT
from skdreval._consensus.core import Core, find_core, unrelated_rows
from skdreval._consensus.recipe import DEFAULT_MIN_CLUSTER_SIZE, Recipe, drawn_count
from skdreval._consensus.votes import Votes
from skdreval._density.clusterers import cluster_points
from skdreval._distances.families import Metric
from skdreval._distances.inputs import data_space, embedding_space
from skdreval._distances.neighbors import Neighbors
from skdreval._distances.space import Space
from skdreval._evidence.gaps import N_NEIGHBORS
from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._runtime.jobs import Jobs
from skdreval._runtime.memo import fingerprint
from skdreval._runtime.store import Store
from skdreval._umap.graph import find_neighbors, first_copies, fuzzy_graph
from skdreval._umap.runs import UMAPRuns
from skdreval._validation.data import Matrix
from skdreval._validation.seeds import run_seed

Result = TypeVar("Result")

_RUNS_PER_CLUSTERING_JOB = 8
_MOST_ROWS_FOR_ONE_BATCH = 4000


class Runs(NamedTuple):
    layouts: np.ndarray  # (runs, rows, dimensions)
    core: Core
    labels: np.ndarray | None = None  # (runs, rows), from a user's clusterer.
    votes: Votes | None = None  # On the rows of the core, without one.


@dataclass
class Ensemble:
    space: Space
    view: Space  # The same rows as the reducer reads them, after its steps of preparation.
    recipe: Recipe
    store: Store
    jobs: Jobs

    def run(self, clusterer: BaseEstimator | None, min_cluster_size: int, min_samples: int) -> Runs:
        """Make the layouts, and let `clusterer` label each; without one, each votes at several scales."""
        if clusterer is None:
            return self._vote(min_cluster_size, min_samples)
        return self._label(clusterer)

    def _vote(self, min_cluster_size: int, min_samples: int) -> Runs:
        n_links = max(N_NEIGHBORS, min_samples)
        with self.jobs.step("Building the graph"):
            core = find_core(self.view, self._searcher(max(n_links, self.recipe.n_neighbors)), min_cluster_size)
        if self.recipe.reducer is None:
            cache_key = self._cache_key(), fingerprint(core.rows)
            layouts = self._lay_out(cache_key, core.space_in(self.space), core.neighbors)
        else:  # A user's reducer may have settings that are bound to the rows.
            layouts = self._lay_out(self._cache_key(), self.space, core.neighbors)[:, core.rows]

        core = _in_single_precision(core.with_nearest(n_links))
        ballot = Ballot.of(core, min_cluster_size, min_samples, self.recipe.geometry)
        votes = collect_votes(ballot, layouts, self.jobs)
        return Runs(core.spread(layouts, np.nan), core, votes=votes)

    def _label(self, clusterer: BaseEstimator) -> Runs:
        search = self._searcher(max(N_NEIGHBORS, self.recipe.n_neighbors))
        with self.jobs.step("Building the graph"):
            neighbors = search(self.view)
            core = find_core(self.view, search, DEFAULT_MIN_CLUSTER_SIZE, neighbors)
        layouts = self._lay_out(self._cache_key(), self.space, neighbors)
        layouts[:, unrelated_rows(self.view, neighbors)] = np.nan  # Other reducers put such rows anywhere.

        cache_key = self._cache_key(), self.store.name(clusterer)
        batches = _clustering_batches(len(layouts))
        tasks = [
            (self.store, ("labels", cache_key, number), _cluster_runs, layouts[batch], self.recipe, batch)
            for number, batch in enumerate(batches)
        ]
        parts = self.jobs.run("Clustering", _stored, tasks, shared=clusterer, sizes=[*map(len, batches)])
        labels = np.concatenate(parts)
        originals = first_copies(neighbors)
        for layout, run_labels in zip(layouts, labels, strict=True):
            _unite_copies(layout, run_labels, originals)
        return Runs(layouts, core.with_nearest(N_NEIGHBORS), labels=labels)

    def _cache_key(self) -> Hashable:
        return self.space.identity, self.store.name(self.recipe)

    def _searcher(self, k: int) -> Callable[[Space], Neighbors]:
        def search(space: Space) -> Neighbors:
            n_neighbors = min(k, space.n)
            return self.store.get(("neighbors", space.identity, n_neighbors), find_neighbors, space, n_neighbors)

        return search

    def _lay_out(self, cache_key: Hashable, space: Space, neighbors: Neighbors) -> np.ndarray:
        recipe = self.recipe
        if recipe.shares_graph:
            with self.jobs.step("Finding the start"):
                runs = self.store.get(("start", cache_key), _umap_runs, space, neighbors, recipe)
            tasks = [
                (self.store, ("batch", cache_key, number), _lay_out_batch, batch)
                for number, batch in enumerate(runs.batches)
            ]
            sizes = [*map(len, runs.batches)]
            parts = self.jobs.run("Embedding", _stored, tasks, shared=runs, sizes=sizes, compiled=True)
            return np.concatenate(parts)
        separate = [
            (self.store, ("run", cache_key, run), _separate_run, space.metric, recipe, run)
            for run in range(recipe.n_runs)
        ]
        prefer = "threads" if recipe.reducer is None else "processes"
        return np.stack(self.jobs.run("Embedding", _stored, separate, shared=space.data, prefer=prefer))


def collect_votes(ballot: Ballot, layouts: np.ndarray, jobs: Jobs) -> Votes:
    batches = _clustering_batches(len(layouts))
    tasks = [(layouts[batch[0] : batch[-1] + 1],) for batch in batches]
    sizes = [*map(len, batches)]
    return Votes.join(jobs.run("Clustering", Ballot.vote_all, tasks, shared=ballot, sizes=sizes, compiled=True))


def _in_single_precision(core: Core) -> Core:
    """Round the distances, which then take half the room in a pickle. They keep their range."""
    fractions, exponents = np.frexp(core.distances)
    return core._replace(distances=np.ldexp(fractions.astype(np.float32), exponents, dtype=np.float64))


def _stored(shared: Any, store: Store, cache_key: Hashable, function: Callable[..., Result], *rest: Any) -> Result:
    return store.get(cache_key, function, shared, *rest)


def _clustering_batches(n_runs: int) -> list[np.ndarray]:
    return np.array_split(np.arange(n_runs), math.ceil(n_runs / _RUNS_PER_CLUSTERING_JOB))


def _umap_runs(space: Space, neighbors: Neighbors, recipe: Recipe) -> UMAPRuns:
    nearest = Neighbors(*(part[:, : recipe.n_neighbors] for part in neighbors))
    return UMAPRuns(
        fuzzy_graph(nearest),
        space,
        n_runs=recipe.n_runs,
        n_components=recipe.n_components,
        geometry=recipe.geometry,
        min_dist=recipe.min_dist,
        n_epochs=recipe.n_epochs,
        cooling=recipe.cooling,
        fewest_batches=2 if space.n > _MOST_ROWS_FOR_ONE_BATCH else 1,
        seed=recipe.seed,
    )


def _lay_out_batch(runs: UMAPRuns, batch: np.ndarray) -> np.ndarray:
    return runs.lay_out_batch(batch)


def _separate_run(data: Matrix, metric: Metric, recipe: Recipe, run: int) -> np.ndarray:
    """Make one run that shares no graph with the others: of another reducer, or on a sample."""
    seed = run_seed(recipe.seed, run)
    rng = np.random.default_rng(seed)
    n_rows, n_columns = data.shape
    rows = np.sort(rng.permutation(n_rows)[: max(drawn_count(n_rows, recipe.row_fraction), 2)])
    columns = np.sort(rng.permutation(n_columns)[: drawn_count(n_columns, recipe.feature_fraction)])
    if metric == "precomputed":
        columns = rows
    sample = data[np.ix_(rows, columns)]
    if recipe.reducer is None:
        space = data_space(sample, metric)
        neighbors = find_neighbors(space, min(recipe.n_neighbors, space.n))
        points = _umap_runs(space, neighbors, recipe._replace(n_runs=1, seed=seed)).lay_out()[0]
    else:
        points = fit_fresh(recipe.reducer, sample, seed)
    layout = np.full((n_rows, points.shape[1]), np.nan, points.dtype)
    layout[rows] = points
    return layout


def _cluster_runs(clusterer: BaseEstimator, layouts: np.ndarray, recipe: Recipe, runs: np.ndarray) -> np.ndarray:
    labels = np.full(layouts.shape[:2], ABSENT, np.int32)
    for layout, run_labels, run in zip(layouts, labels, runs, strict=True):
        stop_if_abandoned()
        present = np.isfinite(layout).all(axis=1)
        space = embedding_space(layout[present], recipe.geometry)
        run_labels[present] = cluster_points(clusterer, space, run_seed(recipe.seed, run))
    return labels


def _unite_copies(layout: np.ndarray, labels: np.ndarray, originals: np.ndarray) -> None:
    """Give all copies of a row the place and label of the first copy that the run has."""
    present = np.flatnonzero(labels != ABSENT)
    sources = np.arange(len(labels))
    sources[originals[present[::-1]]] = present[::-1]
    layout[:] = layout[sources[originals]]
    labels[:] = labels[sources[originals]]
    clustered = labels >= 0  # A cluster of copies alone may just have gone.
    labels[clustered] = np.cumsum(np.bincount(labels[clustered]) > 0)[labels[clustered]] - 1
