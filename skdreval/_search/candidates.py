"""Checking the settings of a grid, and laying each out with many seeds."""

import time
import warnings
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skdreval._adapters.refit import fit_copy, fit_fresh
from skdreval._adapters.steps import geometry_of
from skdreval._base.checks import Matrix, listing
from skdreval._base.jobs import Jobs
from skdreval._base.parameters import check_count, check_number, check_size, plain_values, run_seed
from skdreval._layout.graph import curve_parameters, find_neighbors, fuzzy_graph
from skdreval._layout.runs import MOST_DIMENSIONS, Plan, make_plan, run_blocks
from skdreval._layout.start import MOST_ROWS_WITH_FIXED_SIGNS
from skdreval._space.neighbors import Neighbors
from skdreval._space.spaces import METRICS, CheckedData, data_space

_CHECKED_HERE = {"n_neighbors", "min_dist"}  # Candidates that differ only in these need umap-learn's checks once.
_KERNEL_PARAMETERS = {"n_neighbors", "min_dist", "spread", "n_components", "metric", "output_metric"}
# umap-learn means something else by these.
SHARED_METRICS = set(METRICS) - {"haversine", "mahalanobis", "seuclidean"}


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


def make_umaps(grid: list[dict[str, Any]], X: Matrix) -> list[Any]:
    """Give the UMAP that each candidate stands for, or refuse the grid."""
    from umap import UMAP

    known, names = UMAP().get_params(), dict.fromkeys(name for params in grid for name in params)
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"UMAP has no parameter {listing(unknown)}.")
    if "random_state" in names:
        raise ValueError("random_state cannot be searched, as the search averages over it. Set n_seeds.")
    models = [_make_umap(params, X.shape[0]) for params in grid]
    kinds = {
        tuple((name, id(value)) for name, value in params.items() if name not in _CHECKED_HERE): model
        for params, model in zip(grid, models, strict=True)
    }
    for model in kinds.values():
        _let_umap_check(model, X, known["precomputed_knn"])
    return models


def _make_umap(params: dict[str, Any], n: int) -> Any:
    from umap import UMAP

    # The layout that the kernel reproduces, unless the candidate chooses another.
    defaults = {"n_neighbors": min(15, n - 1)} | ({} if "optimizer" in params else {"compatibility_layout": True})
    model = UMAP(**defaults | plain_values(params))
    check_size(model.n_neighbors, "n_neighbors", 2, n - 1, n)
    check_number(model.min_dist, "min_dist", 0, check_number(model.spread, "spread", 0, 1e6, open_low=True))
    geometry_of(model).check_dimensions(check_count(model.n_components, "n_components"))
    return model


def _let_umap_check(model: Any, X: Matrix, no_neighbors: Any) -> None:
    """On one row umap-learn checks its parameters, and stops."""
    if model.metric == "precomputed":
        X = data_space(X, model.metric).data[:, :1]
    bound_to_rows = {"precomputed_knn": no_neighbors} | ({} if isinstance(model.init, str) else {"init": "auto"})
    _fit_quietly(model, X[:1], bound_to_rows)


def _fit_quietly(model: Any, X: Matrix, changes: dict[str, Any]) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return fit_copy(type(model)(**model.get_params() | changes), X, 0)[0]


def lay_out_all(
    data: CheckedData, grid: list[dict[str, Any]], models: list[Any], n_seeds: int, seed: int, jobs: Jobs
) -> list[Layouts]:
    passes: dict[Pass, list[int]] = defaultdict(list)
    others = []
    for i, (params, model) in enumerate(zip(grid, models, strict=True)):
        if (
            set(params) <= _KERNEL_PARAMETERS
            and model.metric in SHARED_METRICS
            and model.n_components <= MOST_DIMENSIONS
        ):
            passes[Pass(model.metric, model.n_neighbors, model.n_components, geometry_of(model).name)].append(i)
        else:
            others.append(i)

    found = _kernel_layouts(data, passes, models, n_seeds, seed, jobs)
    tasks = [(models[i], run_seed(seed, run)) for i in others for run in range(n_seeds)]
    runs = jobs.run("Embedding with umap-learn", _library_run, tasks, shared=data, prefer="processes")
    found |= {i: _joined(runs[j * n_seeds : (j + 1) * n_seeds]) for j, i in enumerate(others)}
    return [found[i] for i in range(len(grid))]


def _kernel_layouts(
    data: CheckedData, passes: dict[Pass, list[int]], models: list[Any], n_seeds: int, seed: int, jobs: Jobs
) -> dict[int, Layouts]:
    """Run the candidates that differ only in their curve side by side, in the lanes of one pass."""
    found: dict[int, Layouts] = {}
    tasks, owners = [], []
    first_models = {key: models[members[0]] for key, members in passes.items()}
    for key, plan in _plans(data, first_models, n_seeds, seed, jobs).items():
        if isinstance(plan, ValueError):
            found |= dict.fromkeys(passes[key], Layouts(None, error=repr(plan)))
            continue
        curves = np.repeat(
            [curve_parameters(models[i].min_dist, models[i].spread) for i in passes[key]], n_seeds, 0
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
    data: CheckedData, models: dict[Pass, Any], n_seeds: int, seed: int, jobs: Jobs
) -> dict[Pass, Plan | ValueError]:
    """Prepare each pass, or say why not. The longest come first, so that workers end together."""
    plans: dict[Pass, Plan | ValueError] = {}
    searched: dict[str, Neighbors] = {}
    tasks = {}
    for key in sorted(models, key=lambda key: -key.n_neighbors):
        try:
            if key.metric not in searched:
                with jobs.step("Finding neighbours"):
                    searched[key.metric] = find_neighbors(data.space(key.metric), key.n_neighbors)
            neighbors = Neighbors(*(part[:, : key.n_neighbors] for part in searched[key.metric]))
            tasks[key] = key, _graph(data.matrix, neighbors, models[key]), n_seeds, seed
        except ValueError as error:
            plans[key] = error
    return plans | dict(zip(tasks, jobs.run("Starting", _plan, [*tasks.values()], shared=data), strict=True))


def _plan(data: CheckedData, key: Pass, graph: sparse.csr_array, n_seeds: int, seed: int) -> Plan | ValueError:
    try:
        return make_plan(data.space(key.metric), graph, key.n_components, n_seeds, seed)
    except ValueError as error:
        return error


def _graph(X: Matrix, neighbors: Neighbors, model: Any) -> sparse.csr_array:
    """Give the candidate's graph, to umap-learn's last digit where that matters.

    Its digits decide the signs of the spectral start. A mirror image scores the same, but not if the
    graph falls into parts that are mirrored one by one, or in a curved space.
    """
    if X.shape[0] > MOST_ROWS_WITH_FIXED_SIGNS:
        return fuzzy_graph(neighbors)
    if not geometry_of(model).curved and connected_components(graph := fuzzy_graph(neighbors))[0] == 1:
        return graph
    return sparse.csr_array(_fit_quietly(model, X, {"transform_mode": "graph"}).graph_).sorted_indices()


def _kernel_block(_: None, plan: Plan, runs: np.ndarray, curves: np.ndarray, geometry: str) -> Layouts:
    start = time.perf_counter()
    return Layouts(plan.lay_out(runs, curves, geometry), (time.perf_counter() - start) / len(runs))


def _library_run(data: CheckedData, model: Any, seed: int) -> Layouts:
    start = time.perf_counter()
    try:
        return Layouts(fit_fresh(model, data.matrix, seed)[None], time.perf_counter() - start)
    except Exception as error:
        return Layouts(None, error=repr(error))


def _joined(parts: list[Layouts]) -> Layouts:
    if failed := [part for part in parts if part.points is None]:
        return failed[0]
    points, seconds, _ = zip(*parts, strict=True)
    return Layouts(np.concatenate(points), float(np.mean(seconds)))
