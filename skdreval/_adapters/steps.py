"""The steps of an estimator, and what they say of its embedding: from which space, in which geometry and size."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import minkowski
from sklearn.base import OneToOneFeatureMixin
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer

from skdreval._adapters.refit import unfitted_copy
from skdreval._adapters.wrappers import NamedSteps, branches_of, chain_of, does_nothing, join_names, thawed
from skdreval._geometry.geometry import FLAT, Geometry, get_geometry

_SIZE_NAMES = ("n_components", "n_dims", "embedding_dims")
# The first that a step has counts: the `distance` of ivis is its loss.
_DISTANCE_NAMES = ("dissimilarity", "metric", "knn_distance_metric", "distance", "knn_dist")
_SYNONYMS = {
    "angular": "cosine",
    "l2": "euclidean",
    "precomputed_distance": "precomputed",
    "precomputed_affinity": "precomputed",
}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


def steps_of(estimator: Any) -> NamedSteps:
    """Give the named steps that do something, with every wrapper around a single line of steps opened.

    They are for reading, and may be a frozen estimator's own. `chain_of` gives steps that can be run.
    """
    steps = []
    for name, step in chain_of(estimator):
        step = thawed(step)
        branches = branches_of(step)
        if len(branches) == 1 and branches[0].weight == 1 and not does_nothing(branches[0].transformer):
            prefix = join_names(name, branches[0].name)
            steps += [(join_names(prefix, inner), leaf) for inner, leaf in steps_of(branches[0].transformer)]
        else:
            steps.append((name, step))
    return steps


def embeds(step: Any, alone: bool = True) -> bool:
    """Whether a last step's output is an embedding, rather than clusters or predictions."""
    step = thawed(step)
    if not (hasattr(step, "transform") or hasattr(step, "fit_transform")):
        return type(step).__module__.startswith("openTSNE.")  # Its `fit` returns the embedding.
    if hasattr(step, "fit_predict"):  # The transform of k-means gives distances to centres; ours a layout.
        return hasattr(step, "output_metric")
    return alone or not hasattr(step, "predict")


def is_reducer(step: Any) -> bool:
    """Whether a step says that it makes an embedding: it has a size, or is a search over UMAP."""
    return is_umap_search(step) or any(hasattr(step, name) for name in _SIZE_NAMES)


def makes_graph(step: Any) -> bool:
    """Whether a step turns rows into a graph of their neighbours."""
    has_graph = hasattr(step, "kneighbors_graph") or hasattr(step, "radius_neighbors_graph")
    return has_graph or type(step).__name__ == "PyNNDescentTransformer"


def geometry_of(estimator: Any) -> Geometry:
    """Give the space that an estimator's output lives in, or refuse if that cannot be known."""
    steps = [step for _, step in steps_of(estimator)]
    if len(steps) > 1 and not embeds(steps[-1], alone=False):
        steps.pop()
    later = None
    for step in reversed(steps):
        geometry = _stated_geometry(step)
        if geometry is None:
            later = step
        elif geometry.curved and later is not None:
            raise ValueError(
                f"{type(later).__name__} changes coordinates that are in output_metric={geometry.name!r}, so the "
                "geometry of the result is unknown. End with the step that embeds, or give a scorer or a display "
                "output_metric=."
            )
        else:
            return geometry
    return FLAT


def geometry_named(output_metric: Any) -> Geometry:
    """Give the geometry that an estimator means by a value of `output_metric`."""
    return get_geometry(_canonical(output_metric))


def _stated_geometry(step: Any) -> Geometry | None:
    if getattr(step, "reducer", None) is not None:
        return geometry_of(step.reducer)
    for branch in branches_of(step):
        if not does_nothing(branch.transformer) and geometry_of(branch.transformer).curved:
            raise ValueError(
                f"{type(step).__name__} weights the curved embedding of {branch.name!r}, or joins it to other "
                "columns, so the result has no geometry. Use that embedding alone."
            )
    if is_umap_search(step):
        names = _searched_values(step, "output_metric", chosen=True)
        if len(names) > 1:
            raise ValueError("This search's candidates differ in output_metric, and it has chosen none of them.")
        return get_geometry(names[0])
    if hasattr(step, "output_metric"):
        return geometry_named(step.output_metric)
    return FLAT if is_reducer(step) else None


def input_metric(step: Any) -> Any:
    """Give the metric under which a step reads its input, or None if it states none. A pipeline's is its first's.

    Any matrix of pairs is "precomputed"; `reads_similarities` tells kernels from distances. A name is the
    step's own, and may be one that only its library knows.
    """
    step = _first_step(step)
    if getattr(step, "reducer", None) is not None and input_metric(step.reducer) == "precomputed":
        return "precomputed"
    if is_umap_search(step):
        metrics = _searched_values(step, "metric", chosen=True)
        return metrics[0] if len(metrics) == 1 else None
    settings = _settings(step)
    for name in "kernel", "affinity":
        if _text(settings, name).startswith("precomputed"):
            return "precomputed"
        if _text(settings, name) == "cosine":
            return "cosine"
    if settings.get("use_dist_matrix"):  # TriMap
        return "precomputed"
    for name in _DISTANCE_NAMES:
        metric = settings.get(name)
        if _text(settings, name) == "minkowski":
            power = metric_arguments(step).get("p", settings.get("p") or 2)
            return _MINKOWSKI.get(power) or partial(minkowski, p=power)
        # MDS has had a boolean `metric`, and a `dissimilarity` of "deprecated".
        if callable(metric) or _text(settings, name) not in ("", "deprecated"):
            return _canonical(metric)
    return None


def metric_arguments(step: Any) -> dict[str, Any]:
    """Give the keywords that a step passes to its metric."""
    return dict(getattr(step, "metric_kwds", None) or getattr(step, "metric_params", None) or {})


def reads_similarities(step: Any) -> bool:
    """Whether a step's input is a kernel or an affinity matrix, in which greater is nearer."""
    step = _first_step(step)
    if getattr(step, "reducer", None) is not None:
        return reads_similarities(step.reducer)
    settings = _settings(step)
    if _text(settings, "knn_dist") == "precomputed_affinity":
        return True
    return "precomputed" in (_text(settings, "kernel"), _text(settings, "affinity"))


def shared_metric(step: Any) -> Any:
    """Give the metric of a search over UMAP whose candidates all have the same one, and otherwise None."""
    metrics = _searched_values(step, "metric") if is_umap_search(step) else []
    return metrics[0] if len(metrics) == 1 else None


def with_size(estimator: Any, n_components: int | None) -> Any:
    """Give an unfitted copy that embeds in `n_components` dimensions; with None, in its own number."""
    copy = unfitted_copy(estimator)
    if n_components is not None and not _set_size(copy, n_components):
        raise ValueError(
            f"{estimator!r} cannot be set to n_components={n_components}: no parameter is known to decide the "
            "width of its output. Set its size yourself, and pass n_components=None."
        )
    return copy


def _set_size(estimator: Any, size: int) -> bool:
    """Set the size of the last step that decides the width, and tell whether there is one."""
    for _, step in reversed(chain_of(estimator)):
        names = [name for name in _size_names(step) if hasattr(step, name)]
        branches = branches_of(step)
        if isinstance(thawed(step), OneToOneFeatureMixin | FunctionTransformer):
            continue
        if isinstance(step, FrozenEstimator):
            return bool(names) and getattr(step, names[0]) == size
        if branches:
            return len(branches) == 1 and _set_size(branches[0].transformer, size)
        if getattr(step, "reducer", None) is not None:
            return _set_size(step.reducer, size)
        if is_umap_search(step):
            step.param_grid = [{**grid, "n_components": [size]} for grid in _grids(step)]
            return True
        if names:
            setattr(step, names[0], size)
        return bool(names)
    return False


def _size_names(step: Any) -> tuple[str, ...]:
    if hasattr(step, "get_support"):
        return "k", "n_features_to_select"
    return *_SIZE_NAMES, "n_clusters"


def _first_step(estimator: Any) -> Any:
    steps = steps_of(estimator)
    return steps[0][1] if steps else None


def _settings(step: Any) -> Mapping[str, Any]:
    if isinstance(step, FunctionTransformer):
        return step.kw_args or {}
    if isinstance(step, np.ndarray):  # What openTSNE's `fit` returns keeps its metric in its neighbour index.
        index = getattr(getattr(step, "affinities", None), "knn_index", None)
        if type(index).__name__ == "PrecomputedDistanceMatrix":
            return {"metric": "precomputed"}
        return {"metric": getattr(index, "metric", None)}
    if hasattr(step, "get_params"):
        return step.get_params()
    return getattr(step, "__dict__", {})


def _text(settings: Mapping[str, Any], name: str) -> str:
    value = settings.get(name)
    return value if isinstance(value, str) else ""


def _canonical(metric: Any) -> Any:
    return _SYNONYMS.get(metric, metric) if isinstance(metric, str) else metric


def is_umap_search(step: Any) -> bool:
    return hasattr(step, "param_grid") and hasattr(step, "n_seeds")


def _grids(search: Any) -> list[Mapping[str, Any]]:
    return [search.param_grid] if isinstance(search.param_grid, Mapping) else list(search.param_grid)


def _searched_values(search: Any, name: str, chosen: bool = False) -> list[Any]:
    """Give the distinct metrics that the candidates have for a parameter; with `chosen`, the winner's if any."""
    if chosen and hasattr(search, "best_params_"):
        values = [search.best_params_.get(name, "euclidean")]
    else:
        values = [value for grid in _grids(search) for value in grid.get(name, ["euclidean"])]
    return list(dict.fromkeys(map(_canonical, values))) or ["euclidean"]
