"""Checking the methods, sizes, measures and clusterers that `compare_reducers` is given, before any fit."""

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import TypeAlias, TypeVar

from sklearn import cluster
from sklearn.base import BaseEstimator

from skdreval._adapters.metric import input_metric, reads_similarities
from skdreval._adapters.refit import unfitted_copy
from skdreval._distances.families import Metric
from skdreval._distances.inputs import METRICS, check_metric
from skdreval._reducers.methods import METHODS, list_methods, method_name
from skdreval._reducers.reducer import Reducer, make_reducer
from skdreval._validation.data import listing
from skdreval._validation.optional import install_line, require
from skdreval._validation.parameters import check_choice, check_count
from skdreval.benchmark._data_sets import DataSet, Labels
from skdreval.metrics._catalog import MEASURES, check_measures

Item = TypeVar("Item")
NameOrEstimator: TypeAlias = str | BaseEstimator
Methods: TypeAlias = Iterable[NameOrEstimator | tuple[str, NameOrEstimator]] | Mapping[str, NameOrEstimator]
Clusterers: TypeAlias = Iterable[NameOrEstimator] | Mapping[str, NameOrEstimator]

LABEL_FREE_MEASURES = ("saturn", "trustworthiness", "continuity", "spearman")
INTERNAL_MEASURES = ("silhouette", "davies_bouldin", "variance_ratio")
CLUSTER_MEASURES = ("ari", "nmi")
_MOST_ROWS_FOR_ALL_CLUSTERERS = 2000

# The paper's five, from the number of classes and a seed.
CLUSTERERS: dict[str, Callable[[int, int], BaseEstimator | None]] = {
    "ward": lambda k, seed: None,  # The measures' own default, which suits the geometry.
    "kmeans": lambda k, seed: cluster.KMeans(k, random_state=seed),
    "kmedoids": lambda k, seed: require("kmedoids", "kmedoids").KMedoids(k, metric="euclidean", random_state=seed),
    "hdbscan": lambda k, seed: import_module("hdbscan").HDBSCAN(min_cluster_size=5),
    "affinity_propagation": lambda k, seed: cluster.AffinityPropagation(random_state=seed),
}


def check_methods(methods: Methods | None) -> tuple[dict[str, BaseEstimator], dict[str, str]]:
    """Give the estimators by name, and the install line of each default method that is missing."""
    if methods is None:
        installed = list_methods(installed=True)
        missing = {name: install_line(method.extra) for name, method in METHODS.items() if name not in installed}
        return {name: Reducer(name) for name in installed}, missing
    if isinstance(methods, Mapping):
        methods = methods.items()
    entries: list[NameOrEstimator | tuple[str, NameOrEstimator]] = _as_list(methods)
    estimators = {}
    for entry in entries:
        name = None
        method = entry
        if isinstance(entry, tuple):
            name, method = entry
        estimator = _as_estimator(method)
        if name is None:
            name = _default_name(method)
        if name in estimators:
            raise ValueError(f"Two methods are called {name!r}. Name them, in a dict or as (name, method) pairs.")
        estimators[name] = estimator
    if not estimators:
        raise ValueError("methods is empty.")
    return estimators, {}


def _as_estimator(method: NameOrEstimator) -> BaseEstimator:
    if isinstance(method, str):
        name = method_name(method)
        if not METHODS[name].is_installed():
            make_reducer(method)  # Raises, with the install line.
        return Reducer(name)
    if isinstance(method, type) or not hasattr(method, "fit_transform"):
        raise TypeError(f"A method must be a name or an estimator with fit_transform, not {method!r}.")
    return unfitted_copy(method)


def _default_name(method: NameOrEstimator) -> str:
    if isinstance(method, str):
        return method
    if isinstance(method, Reducer):
        return method.name
    return type(method).__name__


def choose_metric(metric: Metric | None, estimators: dict[str, BaseEstimator]) -> Metric:
    """Give the metric of the data, under which all methods are scored."""
    if metric is not None:
        check_metric(metric)
    stated = {name: _stated_metric(name, estimator) for name, estimator in estimators.items()}
    matrix_readers = [name for name, own in stated.items() if own == "precomputed"]
    if metric is not None:
        if matrix_readers and metric != "precomputed":
            raise ValueError(f"The methods {listing(matrix_readers)} read X as distances, but metric={metric!r}.")
        return metric
    if 0 < len(matrix_readers) < len(stated):
        raise ValueError(
            f"Only the methods {listing(matrix_readers)} read X as distances. Compare methods that take "
            "the same input, or pass metric='precomputed' if the others read distances too."
        )
    first, *others = stated.values()
    if any(other != first for other in others):
        return "euclidean"
    if not callable(first) and first not in METRICS:
        raise ValueError(
            f"The methods use the metric {first!r}, which the measures lack. Choose one with metric=."
        )
    return first


def _stated_metric(name: str, estimator: BaseEstimator) -> Metric:
    if isinstance(estimator, Reducer) and not estimator.has_settings:
        return "euclidean"  # Asking would import its library here.
    if reads_similarities(estimator):
        raise ValueError(
            f"The method {name!r} reads X as a kernel or as affinities, but the measures need features or "
            "distances. Pass those, and put the step that makes the matrix before the method, in a Pipeline."
        )
    return input_metric(estimator) or "euclidean"


def check_sizes(n_components: int | Iterable[int] | None) -> list[int | None]:
    if n_components is None:
        return [None]
    sizes = [check_count(size, "n_components") for size in _as_list(n_components)]
    if not sizes:
        raise ValueError("n_components is empty.")
    return list(dict.fromkeys(sizes))


def choose_measures(measures: Iterable[str] | None, data_sets: list[DataSet]) -> list[str] | None:
    if measures is None:
        return None
    names = check_measures(measures)
    label_measures = [name for name in names if MEASURES[name].needs_labels]
    if label_measures and not any(data.labels for data in data_sets):
        raise ValueError(f"The measures {listing(label_measures)} need labels: pass y.")
    return names


def default_label_measures(labels: Labels) -> list[str]:
    names = [*INTERNAL_MEASURES, *CLUSTER_MEASURES]
    if labels.ordered:
        names.append("label_order")
    return names


def check_clusterers(clusterers: Clusterers | None, data_sets: list[DataSet]) -> dict[str, NameOrEstimator]:
    """Give each clusterer as a name from the table or as an estimator."""
    if clusterers is None:
        return {name: name for name in _default_clusterers(data_sets)}
    if not isinstance(clusterers, Mapping):
        clusterers = _name_clusterers(_as_list(clusterers))
    if not clusterers:
        check_choice(None, "clusterers", CLUSTERERS)  # Raises, with the choices.
    for clusterer in clusterers.values():
        if not hasattr(clusterer, "fit_predict"):
            check_choice(clusterer, "clusterers", CLUSTERERS)
            CLUSTERERS[clusterer](2, 0)  # Raises if its package is missing.
    return dict(clusterers)


def _default_clusterers(data_sets: list[DataSet]) -> list[str]:
    left_out = []
    if max(data.X.shape[0] for data in data_sets) > _MOST_ROWS_FOR_ALL_CLUSTERERS:
        left_out = ["kmedoids", "affinity_propagation"]
    elif find_spec("kmedoids") is None:
        left_out = ["kmedoids"]
    return [name for name in CLUSTERERS if name not in left_out]


def _name_clusterers(clusterers: list[NameOrEstimator]) -> dict[str, NameOrEstimator]:
    """Name estimators by their class, and number those that share one."""
    classes = [type(clusterer).__name__ for clusterer in clusterers]
    named = {}
    for position, clusterer in enumerate(clusterers):
        name = classes[position]
        if isinstance(clusterer, str):
            name = clusterer
        elif classes.count(name) > 1 or name in CLUSTERERS:
            number = classes[:position].count(name) + 1
            name = f"{name}_{number}"
        named[name] = clusterer
    return named


def _as_list(value: Item | Iterable[Item]) -> list[Item]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value]
    return list(value)
