"""Making the runs of a consensus: their layouts, and then their labels."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skdreval._adapters.refit import fit_fresh
from skdreval._consensus.chance import least_mass
from skdreval._consensus.coassociation import ABSENT
from skdreval._density.clusterers import WaryHDBSCAN, cluster_points
from skdreval._distances.inputs import data_space, embedding_space
from skdreval._distances.space import Space
from skdreval._geometry import GEOMETRIES
from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._runtime.jobs import Jobs
from skdreval._runtime.store import Store
from skdreval._umap.graph import curve_parameters, find_neighbors, first_copies, fuzzy_graph
from skdreval._umap.runs import Plan, make_plan, run_blocks
from skdreval._validation.seeds import run_seed

_RUNS_PER_CLUSTERING_JOB = 8


class Recipe(NamedTuple):
    """All that decides the layouts, given the data."""

    n_runs: int
    n_neighbors: int
    min_dist: float
    n_components: int
    geometry: str
    reducer: Any
    row_fraction: float
    feature_fraction: float
    seed: int

    @property
    def shares_graph(self) -> bool:
        return self.reducer is None and self.row_fraction == self.feature_fraction == 1


class Groundwork(NamedTuple):
    """What the one search for neighbours gives all the runs."""

    plan: Plan | None
    originals: np.ndarray  # For each row, its first copy.
    unrelated: np.ndarray  # Which rows have no neighbour.
    least_mass: float


@dataclass
class Ensemble:
    space: Space
    view: Space  # The same rows as the reducer reads them, after its steps of preparation.
    recipe: Recipe
    store: Store
    jobs: Jobs

    def run(self, clusterer: Any) -> tuple[np.ndarray, np.ndarray]:
        """Give the layouts (runs, rows, dimensions) and labels (runs, rows). Copies of a row share both."""
        key = self.space.identity, self.store.name(self.recipe)
        wary = isinstance(clusterer, WaryHDBSCAN)
        with self.jobs.step("Building the graph"):
            groundwork = self.store.get(("groundwork", key, wary), _prepare, self.view, self.recipe, wary)
        if wary:
            clusterer = clusterer._replace(least_mass=groundwork.least_mass)
        layouts = self._lay_out(key, groundwork.plan)
        layouts[:, groundwork.unrelated] = np.nan  # Other reducers put such rows anywhere.
        labels = self._label((key, self.store.name(clusterer)), layouts, clusterer)
        for layout, run in zip(layouts, labels, strict=True):
            _unite_copies(layout, run, groundwork.originals)
        return layouts, labels

    def _lay_out(self, key: Hashable, plan: Plan | None) -> np.ndarray:
        recipe, store = self.recipe, self.store
        if plan is not None:
            blocks = run_blocks(recipe.n_runs, recipe.n_components)
            tasks = [(store, ("block", key, i), _kernel_runs, recipe, runs) for i, runs in enumerate(blocks)]
            return np.concatenate(self.jobs.run("Embedding", _kept, tasks, shared=plan, sizes=[*map(len, blocks)]))
        runs = [
            (store, ("run", key, i), _separate_run, self.space.metric, recipe, i) for i in range(recipe.n_runs)
        ]
        prefer = "threads" if recipe.reducer is None else "processes"
        return np.concatenate(self.jobs.run("Embedding", _kept, runs, shared=self.space.data, prefer=prefer))

    def _label(self, key: Hashable, layouts: np.ndarray, clusterer: Any) -> np.ndarray:
        n_jobs = -(-len(layouts) // _RUNS_PER_CLUSTERING_JOB)
        blocks, parts = np.array_split(np.arange(len(layouts)), n_jobs), np.array_split(layouts, n_jobs)
        tasks = [
            (self.store, ("labels", key, i), _cluster_runs, parts[i], self.recipe, blocks[i])
            for i in range(n_jobs)
        ]
        return np.concatenate(
            self.jobs.run("Clustering", _kept, tasks, shared=clusterer, sizes=[*map(len, blocks)])
        )


def _kept(shared: Any, store: Store, key: Hashable, function: Callable[..., np.ndarray], *rest: Any) -> np.ndarray:
    return store.get(key, function, shared, *rest)


def drawn_count(total: int, fraction: float) -> int:
    return max(1, round(total * fraction))


def _prepare(space: Space, recipe: Recipe, wary: bool) -> Groundwork:
    neighbors = find_neighbors(space, recipe.n_neighbors)
    unrelated = np.isinf(neighbors.distances[:, 1:]).all(axis=1)
    if unrelated.all():
        raise ValueError(f"No two rows of X have anything in common under metric={space.metric!r}.")
    plan = None
    if recipe.shares_graph:
        plan = make_plan(space, fuzzy_graph(neighbors), recipe.n_components, recipe.n_runs, recipe.seed)
    mass = least_mass(neighbors, recipe.geometry) if wary else 0.0
    return Groundwork(plan, first_copies(neighbors), unrelated, mass)


def _kernel_runs(plan: Plan, recipe: Recipe, runs: np.ndarray) -> np.ndarray:
    return plan.lay_out(runs, np.tile(curve_parameters(recipe.min_dist, 1.0), (len(runs), 1)), recipe.geometry)


def _separate_run(data: Any, metric: Any, recipe: Recipe, run: int) -> np.ndarray:
    """Make one run that shares no graph with the others: of another reducer, or on a sample."""
    seed = run_seed(recipe.seed, run)
    rng = np.random.default_rng(seed)
    rows, columns = (
        np.sort(rng.permutation(total)[: drawn_count(total, fraction)])
        for total, fraction in zip(data.shape, (recipe.row_fraction, recipe.feature_fraction), strict=True)
    )
    sample = data[np.ix_(rows, rows if metric == "precomputed" else columns)]
    if recipe.reducer is None:
        space = data_space(sample, metric)
        plan = make_plan(
            space, fuzzy_graph(find_neighbors(space, recipe.n_neighbors)), recipe.n_components, 1, seed
        )
        points = _kernel_runs(plan, recipe, np.array([0]))[0]
    else:
        points = fit_fresh(recipe.reducer, sample, seed)
    layout = np.full((1, data.shape[0], points.shape[1]), np.nan, points.dtype)
    layout[0, rows] = points
    return layout


def _cluster_runs(clusterer: Any, layouts: np.ndarray, recipe: Recipe, runs: np.ndarray) -> np.ndarray:
    labels = np.full(layouts.shape[:2], ABSENT, np.int32)
    for layout, run_labels, run in zip(layouts, labels, runs, strict=True):
        stop_if_abandoned()
        present = np.isfinite(layout).all(axis=1)
        space = embedding_space(layout[present], GEOMETRIES[recipe.geometry])
        run_labels[present] = cluster_points(clusterer, space, run_seed(recipe.seed, run))
    return labels


def _unite_copies(layout: np.ndarray, labels: np.ndarray, originals: np.ndarray) -> None:
    """Give all copies of a row the place and label of the first copy that the run has."""
    present = np.flatnonzero(labels != ABSENT)
    source = np.arange(len(labels))
    source[originals[present[::-1]]] = present[::-1]
    layout[:], labels[:] = layout[source[originals]], labels[source[originals]]
    clustered = labels >= 0  # A cluster of copies alone may just have gone.
    labels[clustered] = np.cumsum(np.bincount(labels[clustered]) > 0)[labels[clustered]] - 1
