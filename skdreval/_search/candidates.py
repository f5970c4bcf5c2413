"""Laying out each candidate with many seeds."""

import time
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skdreval._adapters.refit import fit_fresh
from skdreval._distances.neighbors import Neighbors
from skdreval._distances.spaces import CheckedData
from skdreval._runtime.jobs import Jobs
from skdreval._search.grid import Candidate
from skdreval._umap.graph import curve_parameters, find_neighbors, fuzzy_graph
from skdreval._umap.runs import Plan, make_plan, run_blocks
from skdreval._umap.start import MOST_ROWS_WITH_FIXED_SIGNS
from skdreval._validation.data import Matrix
from skdreval._validation.seeds import run_seed


class Pass(NamedTuple):
    """What the candidates in the lanes of one pass have in common."""

    metric: str
    n_neighbors: int
    n_components: int
    geometry: str


class Layouts(NamedTuple):
    """One candidate's runs, or why there are none."""

    points: np.ndarray | None  # (seeds, rows, dimensions)
    seconds: float = np.nan  # For each run.
    error: str = ""


def lay_out_all(
    data: CheckedData, candidates: list[Candidate], n_seeds: int, seed: int, jobs: Jobs
) -> list[Layouts]:
    passes: dict[Pass, list[int]] = defaultdict(list)
    others = []
    for i, candidate in enumerate(candidates):
        if candidate.is_fast:
            key = Pass(candidate.metric, candidate.n_neighbors, candidate.n_components, candidate.geometry.name)
            passes[key].append(i)
        else:
            others.append(i)

    found = _kernel_layouts(data, passes, candidates, n_seeds, seed, jobs)
    tasks = [(candidates[i], run_seed(seed, run)) for i in others for run in range(n_seeds)]
    runs = jobs.run("Embedding with umap-learn", _library_run, tasks, shared=data, prefer="processes")
    found |= {i: _joined(runs[j * n_seeds : (j + 1) * n_seeds]) for j, i in enumerate(others)}
    return [found[i] for i in range(len(candidates))]


def _kernel_layouts(
    data: CheckedData,
    passes: dict[Pass, list[int]],
    candidates: list[Candidate],
    n_seeds: int,
    seed: int,
    jobs: Jobs,
) -> dict[int, Layouts]:
    """Run the candidates that differ only in their curve side by side, in the lanes of one pass."""
    found: dict[int, Layouts] = {}
    tasks = []
    owners = []
    first_candidates = {key: candidates[members[0]] for key, members in passes.items()}
    for key, plan in _plans(data, first_candidates, n_seeds, seed, jobs).items():
        if isinstance(plan, ValueError):
            found |= dict.fromkeys(passes[key], Layouts(None, error=repr(plan)))
            continue
        curves = np.repeat(
            [curve_parameters(candidates[i].min_dist, candidates[i].spread) for i in passes[key]], n_seeds, 0
        )
        for runs in run_blocks(len(curves), key.n_components):
            tasks.append((plan, runs, curves[runs], key.geometry))
            owners.append(key)

    blocks = jobs.run("Embedding", _kernel_block, tasks, sizes=[len(task[1]) for task in tasks])
    for key in dict.fromkeys(owners):
        points, seconds, _ = _joined([block for block, owner in zip(blocks, owners, strict=True) if owner == key])
        parts = np.split(np.asarray(points), len(passes[key]))
        found |= {i: Layouts(part, seconds) for i, part in zip(passes[key], parts, strict=True)}
    return found


def _plans(
    data: CheckedData, candidates: dict[Pass, Candidate], n_seeds: int, seed: int, jobs: Jobs
) -> dict[Pass, Plan | ValueError]:
    """Prepare each pass, or say why not. The longest come first, so that workers end together."""
    plans: dict[Pass, Plan | ValueError] = {}
    searched: dict[str, Neighbors] = {}
    tasks = {}
    for key in sorted(candidates, key=lambda key: -key.n_neighbors):
        try:
            if key.metric not in searched:
                with jobs.step("Finding neighbours"):
                    searched[key.metric] = find_neighbors(data.space(key.metric), key.n_neighbors)
            neighbors = Neighbors(*(part[:, : key.n_neighbors] for part in searched[key.metric]))
            tasks[key] = key, _graph(data.matrix, neighbors, candidates[key]), n_seeds, seed
        except ValueError as error:
            plans[key] = error
    return plans | dict(zip(tasks, jobs.run("Starting", _plan, [*tasks.values()], shared=data), strict=True))


def _plan(data: CheckedData, key: Pass, graph: sparse.csr_array, n_seeds: int, seed: int) -> Plan | ValueError:
    try:
        return make_plan(data.space(key.metric), graph, key.n_components, n_seeds, seed)
    except ValueError as error:
        return error


def _graph(X: Matrix, neighbors: Neighbors, candidate: Candidate) -> sparse.csr_array:
    """Give the candidate's graph, to umap-learn's last digit where that matters.

    Its digits decide the signs of the spectral start. A mirror image scores the same, but not if the
    graph falls into parts that are mirrored one by one, or in a curved space.
    """
    if X.shape[0] > MOST_ROWS_WITH_FIXED_SIGNS:
        return fuzzy_graph(neighbors)
    if not candidate.geometry.curved and connected_components(graph := fuzzy_graph(neighbors))[0] == 1:
        return graph
    return sparse.csr_array(candidate.fit_quietly(X, transform_mode="graph").graph_).sorted_indices()


def _kernel_block(_: None, plan: Plan, runs: np.ndarray, curves: np.ndarray, geometry: str) -> Layouts:
    start = time.perf_counter()
    return Layouts(plan.lay_out(runs, curves, geometry), (time.perf_counter() - start) / len(runs))


def _library_run(data: CheckedData, candidate: Candidate, seed: int) -> Layouts:
    start = time.perf_counter()
    try:
        return Layouts(fit_fresh(candidate.make_umap(), data.matrix, seed)[None], time.perf_counter() - start)
    except Exception as error:
        return Layouts(None, error=repr(error))


def _joined(parts: list[Layouts]) -> Layouts:
    if failed := [part for part in parts if part.points is None]:
        return failed[0]
    points, seconds, _ = zip(*parts, strict=True)
    return Layouts(np.concatenate(points), float(np.mean(seconds)))
