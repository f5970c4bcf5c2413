"""Laying out each candidate with many seeds."""

import time
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skdreval._distances.arguments import metric_identity
from skdreval._distances.inputs import CheckedData
from skdreval._distances.neighbors import Neighbors
from skdreval._distances.space import Space
from skdreval._geometry import Geometry
from skdreval._runtime.jobs import Jobs
from skdreval._search.grid import Candidate
from skdreval._umap.graph import find_neighbors, fuzzy_graph
from skdreval._umap.runs import UMAPRuns
from skdreval._umap.start import MOST_ROWS_WITH_FIXED_SIGNS
from skdreval._validation.data import Matrix
from skdreval._validation.seeds import run_seed


class Layouts(NamedTuple):
    """One candidate's runs, or why there are none."""

    points: np.ndarray | None  # (seeds, rows, dimensions)
    seconds: float = np.nan  # For each run.
    error: str = ""


class Group(NamedTuple):
    """What candidates must have in common to share a graph and a start, and so to run side by side."""

    metric: Hashable  # Its identity.
    n_neighbors: int
    n_components: int
    geometry: Geometry


Groups = dict[Group, list[Candidate]]


def lay_out_all(
    data: CheckedData, candidates: list[Candidate], n_seeds: int, seed: int, jobs: Jobs
) -> list[Layouts]:
    """Give each candidate's runs: ours where the fast path covers it, and otherwise umap-learn's."""
    groups: Groups = defaultdict(list)
    others = []
    for candidate in candidates:
        if candidate.is_fast:
            metric = metric_identity(candidate.own_metric or candidate.metric)
            group = Group(metric, candidate.n_neighbors, candidate.n_components, candidate.geometry)
            groups[group].append(candidate)
        else:
            others.append(candidate)

    layouts = _lay_out_groups(data, groups, n_seeds, seed, jobs)
    layouts |= _lay_out_with_umap_learn(data, others, n_seeds, seed, jobs)
    return [layouts[candidate] for candidate in candidates]


def _lay_out_groups(
    data: CheckedData, groups: Groups, n_seeds: int, seed: int, jobs: Jobs
) -> dict[Candidate, Layouts]:
    layouts: dict[Candidate, Layouts] = {}
    ready = {}
    for group, outcome in _prepare_groups(data, groups, n_seeds, seed, jobs).items():
        if isinstance(outcome, ValueError):
            layouts |= dict.fromkeys(groups[group], Layouts(None, error=repr(outcome)))
        else:
            ready[group] = outcome

    tasks = [(runs, batch) for runs in ready.values() for batch in runs.batches]
    sizes = [len(batch) for _, batch in tasks]
    finished = iter(jobs.run("Embedding", _lay_out_batch, tasks, sizes=sizes))
    for group, runs in ready.items():
        joined = _joined([next(finished) for _ in runs.batches])
        shares = np.split(np.asarray(joined.points), len(groups[group]))
        for candidate, points in zip(groups[group], shares, strict=True):
            layouts[candidate] = Layouts(points, joined.seconds)
    return layouts


def _prepare_groups(
    data: CheckedData, groups: Groups, n_seeds: int, seed: int, jobs: Jobs
) -> dict[Group, UMAPRuns | ValueError]:
    """Prepare each group's runs, or say why not."""
    outcomes: dict[Group, UMAPRuns | ValueError] = {}
    neighbors: dict[Hashable, Neighbors] = {}
    tasks = {}
    # The most neighbours come first: one search then serves a metric, and workers end together.
    for group in sorted(groups, key=lambda group: -group.n_neighbors):
        members = groups[group]
        try:
            if group.metric not in neighbors:
                with jobs.step("Finding neighbours"):
                    neighbors[group.metric] = find_neighbors(_space(data, members[0]), group.n_neighbors)
            graph = _graph(data.matrix, neighbors[group.metric], members[0])
        except ValueError as error:
            outcomes[group] = error
        else:
            tasks[group] = (members, graph, n_seeds, seed)
    prepared = jobs.run("Starting", _prepare_runs, list(tasks.values()), shared=data)
    outcomes.update(zip(tasks, prepared, strict=True))
    return outcomes


def _space(data: CheckedData, candidate: Candidate) -> Space:
    return data.space(candidate.own_metric or candidate.metric)


def _graph(X: Matrix, neighbors: Neighbors, candidate: Candidate) -> sparse.csr_array:
    """Give the candidate's graph, to umap-learn's last digit where that matters.

    Its digits decide the signs of the spectral start. A mirror image scores the same, but not if the
    graph falls into components that are mirrored one by one, or in a curved space.
    """
    k = candidate.n_neighbors
    nearest = Neighbors(neighbors.indices[:, :k], neighbors.distances[:, :k])
    if X.shape[0] > MOST_ROWS_WITH_FIXED_SIGNS:
        return fuzzy_graph(nearest)
    if not candidate.geometry.curved:
        graph = fuzzy_graph(nearest)
        if connected_components(graph, return_labels=False) == 1:
            return graph
    model = candidate.fit_quietly(X, transform_mode="graph")
    return sparse.csr_array(model.graph_).sorted_indices()


def _prepare_runs(
    data: CheckedData, members: list[Candidate], graph: sparse.csr_array, n_seeds: int, seed: int
) -> UMAPRuns | ValueError:
    first = members[0]
    try:
        return UMAPRuns(
            graph,
            _space(data, first),
            n_runs=len(members) * n_seeds,
            n_components=first.n_components,
            geometry=first.geometry,
            min_dist=np.repeat([member.min_dist for member in members], n_seeds),
            spread=np.repeat([member.spread for member in members], n_seeds),
            n_starts=n_seeds,
            seed=seed,
        )
    except ValueError as error:
        return error


def _lay_out_batch(_: None, runs: UMAPRuns, batch: np.ndarray) -> Layouts:
    began = time.perf_counter()
    points = runs.lay_out_batch(batch)
    return Layouts(points, (time.perf_counter() - began) / len(batch))


def _lay_out_with_umap_learn(
    data: CheckedData, candidates: list[Candidate], n_seeds: int, seed: int, jobs: Jobs
) -> dict[Candidate, Layouts]:
    tasks = [(candidate, run_seed(seed, run)) for candidate in candidates for run in range(n_seeds)]
    finished = iter(jobs.run("Embedding with umap-learn", _fit_umap_learn, tasks, shared=data, prefer="processes"))
    return {candidate: _joined([next(finished) for _ in range(n_seeds)]) for candidate in candidates}


def _fit_umap_learn(data: CheckedData, candidate: Candidate, seed: int) -> Layouts:
    began = time.perf_counter()
    try:
        points = candidate.fit_umap(data.matrix, seed).embedding_
    except Exception as error:
        return Layouts(None, error=repr(error))
    return Layouts(points[None], time.perf_counter() - began)


def _joined(parts: list[Layouts]) -> Layouts:
    """Give the runs of all parts, or the first failure."""
    points = []
    for part in parts:
        if part.points is None:
            return part
        points.append(part.points)
    seconds = np.mean([part.seconds for part in parts])
    return Layouts(np.concatenate(points), float(seconds))
