"""The candidates of a grid: what each stands for, and whether it can be fitted."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sklearn.model_selection import ParameterGrid

from skdreval._adapters.refit import fit_copy
from skdreval._distances.spaces import METRICS
from skdreval._geometry.geometry import get_geometry
from skdreval._umap.runs import MOST_DIMENSIONS
from skdreval._validation.data import Matrix, listing
from skdreval._validation.optional import import_compiled
from skdreval._validation.parameters import check_count, check_number, check_size, plain_values

if TYPE_CHECKING:
    from umap import UMAP

# The parameters that the fast path covers, with umap-learn's defaults.
FAST_DEFAULTS: dict[str, Any] = {
    "n_neighbors": 15,
    "min_dist": 0.1,
    "spread": 1.0,
    "n_components": 2,
    "metric": "euclidean",
    "output_metric": "euclidean",
}
# umap-learn means something else by these.
SHARED_METRICS = set(METRICS) - {"haversine", "mahalanobis", "seuclidean"}
# umap-learn takes these on any data, so it need not be asked.
COMMON_METRICS = ("correlation", "cosine", "euclidean", "jaccard", "manhattan", "precomputed")
_CHECKED_HERE = {"n_neighbors", "min_dist"}  # Candidates that differ only in these need umap-learn's checks once.


class Candidate:
    """One setting of UMAP. Importing umap-learn takes seconds, so that waits until it is needed."""

    def __init__(self, params: dict[str, Any], n_rows: int) -> None:
        self.params = params
        settings: dict[str, Any] = FAST_DEFAULTS | {"n_neighbors": min(FAST_DEFAULTS["n_neighbors"], n_rows - 1)}
        settings |= plain_values(params)
        self.n_neighbors = check_size(settings["n_neighbors"], "n_neighbors", 2, n_rows - 1, n_rows)
        self.spread = check_number(settings["spread"], "spread", 0, 1e6, open_low=True)
        self.min_dist = check_number(settings["min_dist"], "min_dist", 0, self.spread)
        self.n_components = check_count(settings["n_components"], "n_components")
        self.metric = settings["metric"]
        self.metric_kwds = settings.get("metric_kwds") or {}
        self.output_metric = settings["output_metric"]
        self.geometry = get_geometry("euclidean" if self.output_metric == "l2" else self.output_metric)
        self.geometry.check_dimensions(self.n_components)

    @property
    def is_fast(self) -> bool:
        covered = self.params.keys() <= FAST_DEFAULTS.keys()
        return covered and self.metric in SHARED_METRICS and self.n_components <= MOST_DIMENSIONS

    def make_umap(self, **changes: Any) -> "UMAP":
        defaults: dict[str, Any] = {"n_neighbors": self.n_neighbors}
        if "optimizer" not in self.params:
            defaults["compatibility_layout"] = True  # The layout that the fast path reproduces.
        return import_compiled("umap").UMAP(**defaults | plain_values(self.params) | changes)

    def fit_quietly(self, X: Matrix, **changes: Any) -> "UMAP":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return fit_copy(self.make_umap(**changes), X, 0)[0]


def values_in(param_grid: Any, name: str) -> list[Any]:
    """List the values that a parameter of the fast path takes. A malformed grid is left for `fit` to refuse."""
    try:
        parts = ParameterGrid(param_grid).param_grid
    except (TypeError, ValueError):
        return []
    return [value for part in parts for value in part.get(name, [FAST_DEFAULTS[name]])]


def takes_distances(param_grid: Any) -> bool:
    """Whether X is a distance matrix."""
    return "precomputed" in values_in(param_grid, "metric")


def list_settings(param_grid: Any) -> list[dict[str, Any]]:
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


def make_candidates(grid: list[dict[str, Any]], X: Matrix, *, refit: bool) -> list[Candidate]:
    """Give the candidates, or refuse the grid."""
    candidates = [Candidate(params, X.shape[0]) for params in grid]
    if refit or not all(candidate.is_fast and candidate.metric in COMMON_METRICS for candidate in candidates):
        _let_umap_check(candidates, X)
    return candidates


def _let_umap_check(candidates: list[Candidate], X: Matrix) -> None:
    known = import_compiled("umap").UMAP().get_params()
    names = dict.fromkeys(name for candidate in candidates for name in candidate.params)
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"UMAP has no parameter {listing(unknown)}.")
    kinds = {_kind(candidate.params): candidate for candidate in candidates}
    for candidate in kinds.values():
        # On one row umap-learn checks its parameters, and stops. What is bound to the rows must go.
        changes = {"precomputed_knn": known["precomputed_knn"]}
        if not isinstance(candidate.params.get("init", "auto"), str):
            changes["init"] = "auto"
        row = X[:1, :1] if candidate.metric == "precomputed" else X[:1]
        candidate.fit_quietly(row, **changes)


def _kind(params: Mapping[str, Any]) -> tuple[tuple[str, int], ...]:
    return tuple((name, id(value)) for name, value in params.items() if name not in _CHECKED_HERE)
