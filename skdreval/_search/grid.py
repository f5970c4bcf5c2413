"""The candidates of a grid: what each stands for, and whether it can be fitted."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sklearn.model_selection import ParameterGrid

from skdreval._adapters.geometry import geometry_named
from skdreval._adapters.refit import fit_copy
from skdreval._distances.families import Metric
from skdreval._distances.inputs import METRICS, check_data, data_space
from skdreval._geometry import FLAT
from skdreval._reducers.conditioning import check_single_precision
from skdreval._validation.data import Matrix, UserData, check_varied, listing
from skdreval._validation.limits import MOST_DIMENSIONS
from skdreval._validation.optional import import_compiled
from skdreval._validation.parameters import check_count, check_number, check_size, plain_values

if TYPE_CHECKING:
    from umap import UMAP

Params = dict[str, Any]  # One setting, by the names of the parameters.
ParamGrid = Mapping[str, Iterable[object]] | Sequence[Mapping[str, Iterable[object]]]

# The parameters that the fast path covers, with umap-learn's defaults.
FAST_DEFAULTS: Params = {
    "n_neighbors": 15,
    "min_dist": 0.1,
    "spread": 1.0,
    "n_components": 2,
    "metric": "euclidean",
    "output_metric": FLAT.name,
}
# umap-learn means something else by these.
SHARED_METRICS = set(METRICS) - {"haversine", "mahalanobis", "seuclidean"}
# umap-learn takes these on any data, so it need not be asked.
COMMON_METRICS = ("correlation", "cosine", "euclidean", "jaccard", "manhattan", "precomputed")
_CHECKED_HERE = {"n_neighbors", "min_dist"}  # Candidates that differ only in these need umap-learn's checks once.


class Candidate:
    """One setting of UMAP. Importing umap-learn takes seconds, so that waits until it is needed."""

    def __init__(self, params: Params, n_rows: int) -> None:
        self.params = params
        settings = dict(FAST_DEFAULTS)
        settings["n_neighbors"] = min(settings["n_neighbors"], n_rows - 1)
        settings |= plain_values(params)
        self.n_neighbors = check_size(settings["n_neighbors"], "n_neighbors", 2, n_rows - 1, n_rows)
        self.spread = check_number(settings["spread"], "spread", 0, 1e6, open_low=True)
        self.min_dist = check_number(settings["min_dist"], "min_dist", 0, self.spread)
        self.n_components = check_count(settings["n_components"], "n_components")
        self.metric = settings["metric"]
        self.metric_kwds = settings.get("metric_kwds") or {}
        self.output_metric = settings["output_metric"]
        self.geometry = geometry_named(self.output_metric)
        self.geometry.check_dimensions(self.n_components)

    @property
    def is_fast(self) -> bool:
        """Whether our own runs can stand for umap-learn's."""
        covered = self.params.keys() <= FAST_DEFAULTS.keys()
        return covered and self.metric in SHARED_METRICS and self.n_components <= MOST_DIMENSIONS

    def make_umap(self, **changes: object) -> "UMAP":
        defaults: Params = {"n_neighbors": self.n_neighbors}
        if "optimizer" not in self.params:
            defaults["compatibility_layout"] = True  # The layout that the fast path reproduces.
        params = defaults | plain_values(self.params) | changes
        return import_compiled("umap").UMAP(**params)

    def fit_quietly(self, X: Matrix, **changes: object) -> "UMAP":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return fit_copy(self.make_umap(**changes), X, 0)[0]


def values_in(param_grid: ParamGrid, name: str) -> list[Any]:
    """List the values that a parameter of the fast path takes. A malformed grid is left for `fit` to refuse."""
    try:
        parts = ParameterGrid(param_grid).param_grid
    except (TypeError, ValueError):
        return []
    return [value for part in parts for value in part.get(name, [FAST_DEFAULTS[name]])]


def takes_distances(param_grid: ParamGrid) -> bool:
    """Whether X is a distance matrix."""
    return "precomputed" in values_in(param_grid, "metric")


def list_settings(param_grid: ParamGrid) -> list[Params]:
    """Spell out a grid, or refuse it."""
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
        data = check_data(X, metric, min_rows=3)
    check_varied(data_space(data, "euclidean").is_varied)
    check_single_precision(data, "umap-learn")
    return data.copy()


def checked_as(metric: Metric) -> Metric:
    """Name the metric whose checks apply. The others ask only for finite numbers."""
    if metric in ("precomputed", "haversine"):
        return metric
    return "euclidean"


def make_candidates(grid: list[Params], X: Matrix, *, refit: bool) -> list[Candidate]:
    """Give the candidates, or refuse the grid."""
    candidates = [Candidate(params, X.shape[0]) for params in grid]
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
            row = row[:, :1]
        candidate.fit_quietly(row, **changes)


def _kind(params: Params) -> tuple[tuple[str, int], ...]:
    """Tell settings apart by the identity of their values, which need not be hashable."""
    return tuple((name, id(value)) for name, value in params.items() if name not in _CHECKED_HERE)
