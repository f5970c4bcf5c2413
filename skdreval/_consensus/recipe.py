"""The clusterer's settings, checked and with their defaults filled in."""

import math
from typing import NamedTuple

from sklearn.base import BaseEstimator, clone

from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.refit import with_random_start
from skdreval._adapters.wrappers import last_step
from skdreval._density.checks import check_clusterer
from skdreval._distances.families import Metric
from skdreval._distances.graph import GraphSpace
from skdreval._distances.space import Space
from skdreval._geometry import Geometry
from skdreval._runtime.store import Store
from skdreval._umap.runs import check_room_for_runs
from skdreval._validation.limits import MOST_DIMENSIONS, MOST_ROWS_WITH_MATRIX
from skdreval._validation.parameters import check_count, check_number, check_size

FEWEST_ROWS = 3
_TREE_NEIGHBORS = 15
_PAPER_NEIGHBORS = 40
_PAPER_RUNS = 100
# The tree's runs up to each number of rows. A test of whether they have settled costs as much as it saves.
_TREE_RUNS = {4_000: 128, 16_000: 64, 48_000: 32, math.inf: 16}
_TREE_COOLING = 2  # Short runs keep their neighbours only if the last steps are small.
DEFAULT_MIN_CLUSTER_SIZE = 4
_DEFAULT_MIN_SAMPLES = 9


class Recipe(NamedTuple):
    """All that decides the layouts, given the data."""

    n_runs: int
    n_neighbors: int
    min_dist: float
    n_components: int
    n_epochs: int | None
    cooling: int
    geometry: Geometry
    reducer: BaseEstimator | None
    row_fraction: float
    feature_fraction: float
    seed: int

    @property
    def shares_graph(self) -> bool:
        return self.reducer is None and self.row_fraction == self.feature_fraction == 1


def drawn_count(total: int, fraction: float) -> int:
    return max(1, round(total * fraction))


def check_recipe(model: BaseEstimator, space: Space, store: Store) -> Recipe:
    row_fraction, feature_fraction = _check_fractions(model, space)
    n_drawn = drawn_count(space.n, row_fraction)
    if model.reducer is not None and not hasattr(model.reducer, "fit_transform"):
        raise TypeError(f"reducer must be an estimator with fit_transform, not {model.reducer!r}.")
    geometry = geometry_of(model)
    n_components = _check_n_components(model, geometry)
    n_runs = _check_n_runs(model, space.n)
    n_epochs, cooling = _check_schedule(model, geometry)
    check_room_for_runs(n_runs, space.n, n_components, "n_runs")
    return Recipe(
        n_runs=n_runs,
        n_neighbors=_check_n_neighbors(model, space, n_drawn),
        min_dist=check_number(model.min_dist, "min_dist", 0, 1),
        n_components=n_components,
        n_epochs=n_epochs,
        cooling=cooling,
        geometry=geometry,
        reducer=None if model.reducer is None else with_random_start(model.reducer),
        row_fraction=row_fraction,
        feature_fraction=feature_fraction,
        seed=store.seed(model.random_state, space.identity),
    )


def check_sizes(model: BaseEstimator, n_drawn: int) -> tuple[int, int]:
    """Give the tree's `min_cluster_size` and `min_samples`."""
    min_cluster_size = DEFAULT_MIN_CLUSTER_SIZE
    if model.min_cluster_size is not None:
        min_cluster_size = check_size(model.min_cluster_size, "min_cluster_size", 2, n_drawn, n_drawn)
    min_samples = _DEFAULT_MIN_SAMPLES
    if model.min_samples is not None:
        min_samples = check_size(model.min_samples, "min_samples", 1, n_drawn, n_drawn)
    return min_cluster_size, min_samples


def check_own_clusterer(model: BaseEstimator, geometry: Geometry, n_drawn: int) -> BaseEstimator:
    for name in "min_cluster_size", "min_samples":
        in_effect = getattr(model.clusterer, name, None)
        _refuse_if_overruled(name, getattr(model, name), None, "clusterer", in_effect)
    check_clusterer(model.clusterer, geometry, n_drawn)
    return clone(model.clusterer)


def check_beside_reducer(model: BaseEstimator, metric: Metric, geometry: Geometry) -> None:
    embedder = last_step(model.reducer)
    names = "n_neighbors", "min_dist", "n_components", "n_epochs"
    in_effect = {name: getattr(embedder, name, None) for name in names}
    in_effect |= {"metric": metric, "output_metric": geometry.name}
    defaults = dict.fromkeys(names) | {"min_dist": 0.0, "metric": "euclidean", "output_metric": "euclidean"}
    for name, value in in_effect.items():
        _refuse_if_overruled(name, getattr(model, name), defaults[name], "reducer", value)
    _refuse_if_overruled("metric_kwds", model.metric_kwds or None, None, "reducer", None)


def _check_fractions(model: BaseEstimator, space: Space) -> tuple[float, float]:
    row_fraction = check_number(model.row_fraction, "row_fraction", 0, 1, open_low=True)
    feature_fraction = check_number(model.feature_fraction, "feature_fraction", 0, 1, open_low=True)
    n_drawn = drawn_count(space.n, row_fraction)
    if n_drawn < FEWEST_ROWS:
        raise ValueError(f"row_fraction={row_fraction} leaves a run {n_drawn} rows, but it needs {FEWEST_ROWS}.")
    if row_fraction < 1 and model.clusterer is not None and space.n > MOST_ROWS_WITH_MATRIX:
        raise ValueError(
            f"With a clusterer, row_fraction below 1 needs a {space.n:,} x {space.n:,} matrix; the limit is "
            f"{MOST_ROWS_WITH_MATRIX:,} rows. Use row_fraction=1, or clusterer=None."
        )
    if feature_fraction < 1 and space.metric == "precomputed":
        raise ValueError("feature_fraction must be 1 with metric='precomputed', which has no features.")
    return row_fraction, feature_fraction


def _check_n_neighbors(model: BaseEstimator, space: Space, n_drawn: int) -> int:
    if isinstance(space, GraphSpace):
        return space.neighbors_to_use(model.n_neighbors, n_drawn)
    if model.n_neighbors is not None:
        return check_size(model.n_neighbors, "n_neighbors", 2, n_drawn, n_drawn)
    default = _TREE_NEIGHBORS if model.clusterer is None else _PAPER_NEIGHBORS
    return min(default, max(n_drawn // 2, 2))


def _check_n_runs(model: BaseEstimator, n_rows: int) -> int:
    if model.n_runs is not None:
        return check_count(model.n_runs, "n_runs")
    if model.clusterer is not None:
        return _PAPER_RUNS
    return next(n_runs for most_rows, n_runs in _TREE_RUNS.items() if n_rows <= most_rows)


def _check_schedule(model: BaseEstimator, geometry: Geometry) -> tuple[int | None, int]:
    """Give the number of epochs, and the power of the learning rate's fall."""
    if model.n_epochs is not None:
        return check_count(model.n_epochs, "n_epochs"), 1
    if model.clusterer is None:
        return geometry.short_epochs, _TREE_COOLING
    return None, 1


def _check_n_components(model: BaseEstimator, geometry: Geometry) -> int:
    n_components = geometry.default_dimensions
    if model.n_components is not None:
        n_components = check_count(model.n_components, "n_components")
    if model.reducer is None:
        geometry.check_dimensions(n_components)
        if n_components > MOST_DIMENSIONS:
            raise ValueError(
                f"n_components={n_components} is too large; the limit is {MOST_DIMENSIONS}. "
                "reducer=umap.UMAP(...) takes any number."
            )
    return n_components


def _refuse_if_overruled(name: str, given: object, default: object, part: str, in_effect: object) -> None:
    """Refuse a setting of ours that the user's own reducer or clusterer would leave without effect."""
    if given in (default, in_effect):
        return
    theirs = "" if in_effect is None else f", which works with {name}={in_effect!r}"
    raise ValueError(
        f"{name}={given!r} would have no effect beside your own {part}{theirs}. "
        f"Leave it out, and set what you need on the {part}."
    )
