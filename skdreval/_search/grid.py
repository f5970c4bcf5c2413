"""The candidates of a grid: what each stands for, and whether it can be fitted."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from skdreval._adapters.geometry import geometry_named
from skdreval._adapters.refit import fit_copy
from skdreval._adapters.usable_metric import SHARED_METRICS, in_umap_spelling
from skdreval._distances.arguments import bind_metric, check_argument_shapes
from skdreval._distances.families import Metric
from skdreval._distances.graph import GraphSpace, is_graph
from skdreval._distances.inputs import METRICS, check_data, data_space
from skdreval._distances.neighbors import nearest_rows
from skdreval._geometry import FLAT
from skdreval._reducers.conditioning import check_single_precision
from skdreval._validation.data import Matrix, UserData, check_varied, dense, listing
from skdreval._validation.limits import MOST_DIMENSIONS
from skdreval._validation.optional import import_compiled
from skdreval._validation.parameters import check_count, check_number, check_size, plain_values

if TYPE_CHECKING:
    from umap import UMAP

Params = dict[str, Any]  # One setting, by the names of the parameters.
ParamGrid = Mapping[str, Any] | Sequence[Mapping[str, Any]]  # Lists of values, or SciPy's distributions.

# The parameters that the fast path covers, with umap-learn's defaults.
FAST_DEFAULTS: Params = {
    "n_neighbors": 15,
    "min_dist": 0.1,
    "spread": 1.0,
    "n_components": 2,
    "metric": "euclidean",
    "metric_kwds": None,
    "output_metric": FLAT.name,
}
# umap-learn takes these on any data, so it need not be asked.
COMMON_METRICS = ("correlation", "cosine", "euclidean", "hellinger", "jaccard", "manhattan", "precomputed")
# Candidates that differ only in these need umap-learn's checks once.
_CHECKED_HERE = {"n_neighbors", "min_dist", "spread"}
_NAMED_PARAMETERS = ("metric", "metric_kwds", "output_metric")


class Candidate:
    """One setting of UMAP. Importing umap-learn takes seconds, so that waits until it is needed."""

    def __init__(self, params: Params, n_rows: int, graph: GraphSpace | None = None) -> None:
        self.params = params
        settings = dict(FAST_DEFAULTS)
        if graph is not None:
            settings["n_neighbors"] = graph.n_neighbors
        settings["n_neighbors"] = min(settings["n_neighbors"], n_rows - 1)
        settings |= plain_values(params)
        self.n_neighbors = check_size(settings["n_neighbors"], "n_neighbors", 2, n_rows - 1, n_rows)
        if graph is not None:
            graph.check_holds(self.n_neighbors)
        self.spread = check_number(settings["spread"], "spread", 0, 1e6, open_low=True)
        self.min_dist = check_number(settings["min_dist"], "min_dist", 0, self.spread)
        self.n_components = check_count(settings["n_components"], "n_components")
        self.metric = settings["metric"]
        self.metric_kwds = settings["metric_kwds"] or {}
        self.own_metric = own_metric(self.metric, self.metric_kwds)
        self.output_metric = settings["output_metric"]
        self.geometry = geometry_named(self.output_metric)
        self.geometry.check_dimensions(self.n_components)

    @property
    def is_fast(self) -> bool:
        """Whether our own runs can stand for umap-learn's."""
        covered = self.params.keys() <= FAST_DEFAULTS.keys()
        return covered and self.own_metric is not None and self.n_components <= MOST_DIMENSIONS

    def make_umap(self, **changes: object) -> "UMAP":
        defaults: Params = {"n_neighbors": self.n_neighbors}
        if self.params.get("optimizer") in (None, "compatibility"):
            defaults["compatibility_layout"] = True  # The layout that the fast path reproduces.
        params = defaults | plain_values(self.params)
        if self.metric_kwds and self.own_metric is not None:
            params["metric"], params["metric_kwds"] = in_umap_spelling(self.metric, self.metric_kwds)
        return import_compiled("umap").UMAP(**params | changes)

    def fit_umap(self, X: Matrix, seed: int, **changes: object) -> "UMAP":
        """Give a fit of umap-learn to checked data."""
        if not is_graph(X, self.metric):
            return fit_copy(self.make_umap(**changes), X, seed)[0]
        # umap-learn refuses most graphs, but takes their neighbours beside a symmetric one.
        indices, distances = nearest_rows(GraphSpace(X, self.metric), self.n_neighbors)
        indices[np.isinf(distances)] = -1
        model = self.make_umap(precomputed_knn=(indices, distances.astype(np.float32)), **changes)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"precomputed_knn\[2\]")
            return fit_copy(model, X.maximum(X.T), seed)[0]

    def fit_quietly(self, X: Matrix, **changes: object) -> "UMAP":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self.fit_umap(X, 0, **changes)


def own_metric(metric: Metric, metric_kwds: Params | None) -> Metric | None:
    """Give the metric under which we find the distances that umap-learn does, or None if there is none."""
    if callable(metric):
        bind_metric(metric, metric_kwds)  # For its checks.
        return None
    if metric in SHARED_METRICS or (metric in METRICS and metric_kwds):
        return bind_metric(metric, metric_kwds)
    return None


def values_in(param_grid: ParamGrid, name: str) -> list[Any]:
    """List the values that a parameter of the fast path takes. A malformed grid is left for `fit` to refuse."""
    try:
        parts = ParameterSampler(param_grid, 1).param_distributions
        return [value for part in parts for value in part.get(name, [FAST_DEFAULTS[name]])]
    except (TypeError, ValueError):
        return []


def takes_distances(param_grid: ParamGrid) -> bool:
    """Whether X is a distance matrix."""
    return "precomputed" in values_in(param_grid, "metric")


def list_settings(param_grid: ParamGrid, n_iter: int | None = None, seed: int = 0) -> list[Params]:
    """Spell out a grid or draw `n_iter` settings from it, or refuse it."""
    parts = ParameterSampler(param_grid, 1).param_distributions
    drawn = [name for part in parts for name, values in part.items() if hasattr(values, "rvs")]
    if must_be_listed := [name for name in drawn if name in _NAMED_PARAMETERS]:
        raise ValueError(f"{listing(must_be_listed)} cannot be drawn from a distribution. Give a list.")
    if n_iter is not None:
        sampler = ParameterSampler(param_grid, check_count(n_iter, "n_iter"), random_state=seed)
        grid = [plain_values(params) for params in sampler]
    elif drawn:
        raise ValueError(f"param_grid has a distribution for {listing(drawn)}. Set n_iter, the number of draws.")
    else:
        grid = list(ParameterGrid(param_grid))
    if not grid:
        raise ValueError("param_grid holds no candidate.")
    if any("random_state" in params for params in grid):
        raise ValueError("random_state cannot be searched, as the search averages over it. Set n_seeds.")
    if takes_distances(param_grid) and any(params.get("metric") != "precomputed" for params in grid):
        raise ValueError(
            "metric='precomputed' must hold for all candidates or for none, since X holds either distances or "
            "features. Run two searches."
        )
    return grid


def checked_copy(X: UserData, param_grid: ParamGrid) -> Matrix:
    """Check the data under each metric of a grid, and for umap-learn."""
    metrics = values_in(param_grid, "metric")
    for metric in dict.fromkeys(map(checked_as, metrics)):
        data = check_data(X, metric, min_rows=3, allow_graph=True)
    if is_graph(data, metric):
        check_varied(data_space(data, metric).is_varied)
        return data
    check_varied(data_space(data, "euclidean").is_varied)
    check_single_precision(data, "umap-learn")
    return data.copy()


def checked_as(metric: Metric) -> Metric:
    """Name the metric whose checks apply. The others ask only for finite numbers."""
    if metric in ("precomputed", "haversine", "hellinger"):
        return metric
    return "euclidean"


def make_candidates(grid: list[Params], X: Matrix, *, refit: bool) -> list[Candidate]:
    """Give the candidates, or refuse the grid."""
    graph = None
    if is_graph(X, grid[0].get("metric", "")):
        graph = GraphSpace(X, "precomputed")
    candidates = [Candidate(params, X.shape[0], graph) for params in grid]
    for candidate in candidates:
        check_argument_shapes(candidate.own_metric or "euclidean", X.shape[1])
    all_common = all(candidate.is_fast and candidate.metric in COMMON_METRICS for candidate in candidates)
    if refit or not all_common:
        _let_umap_check(candidates, X)
    return candidates


def _let_umap_check(candidates: list[Candidate], X: Matrix) -> None:
    known = import_compiled("umap").UMAP().get_params()
    names = dict.fromkeys(name for candidate in candidates for name in candidate.params)
    unknown = [name for name in names if name not in known]
    if unknown:
        raise ValueError(f"UMAP has no parameter {listing(unknown)}.")
    kinds = {_kind(candidate.params): candidate for candidate in candidates}
    for candidate in kinds.values():
        # On one row umap-learn checks its parameters, and stops. What is bound to the rows must go.
        changes = {"precomputed_knn": known["precomputed_knn"]}
        if not isinstance(candidate.params.get("init", "auto"), str):
            changes["init"] = "auto"
        row = X[:1]
        if candidate.metric == "precomputed":
            row = dense(row[:, :1])
        candidate.fit_quietly(row, **changes)


def _kind(params: Params) -> tuple[tuple[str, int], ...]:
    """Tell settings apart by the identity of their values, which need not be hashable."""
    return tuple((name, id(value)) for name, value in params.items() if name not in _CHECKED_HERE)
