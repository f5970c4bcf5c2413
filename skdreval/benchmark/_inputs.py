"""Checking what `compare_reducers` is given, before any method runs."""

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn import cluster

from skdreval._adapters.refit import unfitted_copy
from skdreval._adapters.steps import input_metric, reads_similarities, with_size
from skdreval._distances.space import Metric
from skdreval._distances.spaces import METRICS, as_rows, check_data, check_metric, data_space
from skdreval._reducers.methods import METHODS, list_methods, method_name
from skdreval._reducers.reducer import Reducer, make_reducer
from skdreval._runtime.memo import fingerprint
from skdreval._validation import data as checks
from skdreval._validation.labels import check_classes, read_labels
from skdreval._validation.optional import install_line, require
from skdreval._validation.parameters import check_choice, check_count
from skdreval.metrics._catalog import MEASURES, check_measures

LABEL_FREE_MEASURES = ("saturn", "trustworthiness", "continuity", "spearman")
INTERNAL_MEASURES = ("silhouette", "davies_bouldin", "variance_ratio")
CLUSTER_MEASURES = ("ari", "nmi")
_MOST_ROWS_FOR_ALL_CLUSTERERS = 2000

# The paper's five, from the number of classes and a seed.
CLUSTERERS: dict[str, Callable[[int, int], Any]] = {
    "ward": lambda k, seed: None,  # The measures' own default, which suits the geometry.
    "kmeans": lambda k, seed: cluster.KMeans(k, random_state=seed),
    "kmedoids": lambda k, seed: require("kmedoids", "kmedoids").KMedoids(k, metric="euclidean", random_state=seed),
    "hdbscan": lambda k, seed: import_module("hdbscan").HDBSCAN(min_cluster_size=5),
    "affinity_propagation": lambda k, seed: cluster.AffinityPropagation(random_state=seed),
}


class Labels(NamedTuple):
    codes: np.ndarray  # Floats, NaN where missing.
    ordered: bool  # Whether the order means something, as that of doses does.


class DataSet(NamedTuple):
    name: str
    X: checks.Matrix
    labels: dict[str, Labels]
    key: str


def check_data_sets(X: Any, y: Any, metric: Metric) -> list[DataSet]:
    if not isinstance(X, Mapping):
        return [_data_set("data", X, y, metric)]
    if not X or not (y is None or (isinstance(y, Mapping) and set(y) <= set(X))):
        raise ValueError("With several data sets, X is a dict of them, and y a dict under the same names.")
    return [_data_set(name, data, (y or {}).get(name), metric) for name, data in X.items()]


def _data_set(name: str, X: Any, y: Any, metric: Metric) -> DataSet:
    title = "X" if name == "data" else f"X[{name!r}]"
    X = as_rows(X, metric, title)
    data = check_data(X, metric, title, min_rows=3)
    checks.check_varied(data_space(data, metric).is_varied)
    labels = {}
    for column, values in _label_columns(y):
        if column in labels:
            raise ValueError(f"y has two columns called {column!r}. Give them different names.")
        labels[column] = _read_column(values, X, f"y[{column!r}]")
    return DataSet(name, data, labels, fingerprint(data))


def _label_columns(y: Any) -> list[tuple[Any, Any]]:
    if y is None:
        return []
    if isinstance(y, Mapping | pd.DataFrame):
        return list(y.items())
    if nw.dependencies.is_into_dataframe(y):
        return [(column.name, column.to_native()) for column in nw.from_native(y, eager_only=True).iter_columns()]
    return [(getattr(y, "name", None) or "labels", y)]


def _read_column(values: Any, X: Any, title: str) -> Labels:
    codes, names, ordered = read_labels(values, X, title)
    check_classes(codes, title)
    # Whole numbers mostly just name classes, so they are taken for amounts only if their order was declared.
    are_class_numbers = all(str(name).removeprefix("-").removesuffix(".0").isdigit() for name in names)
    if are_class_numbers or all(isinstance(name, bool) for name in names):
        ordered = _declares_order(values)
    return Labels(np.where(codes < 0, np.nan, codes), ordered)


def _declares_order(values: Any) -> bool:
    if getattr(getattr(values, "dtype", None), "ordered", False):
        return True
    column = nw.from_native(values, series_only=True, pass_through=True)
    return isinstance(column, nw.Series) and nw.is_ordered_categorical(column)


def choose_metric(metric: Metric | None, estimators: dict[str, Any]) -> Metric:
    """Give the metric of the data, under which all methods are scored."""
    if metric is not None:
        check_metric(metric)
    stated = dict.fromkeys(estimators, "euclidean")
    for name, estimator in estimators.items():
        if isinstance(estimator, Reducer) and not estimator.has_settings:
            continue  # Asking would import its library here.
        if reads_similarities(estimator):
            raise ValueError(
                f"The method {name!r} reads X as a kernel or as affinities, but the measures need features or "
                "distances. Pass those, and put the step that makes the matrix before the method, in a Pipeline."
            )
        stated[name] = input_metric(estimator) or "euclidean"
    matrix_readers = [name for name, own in stated.items() if own == "precomputed"]
    if matrix_readers and len(matrix_readers) < len(stated) and metric is None:
        raise ValueError(
            f"Only the methods {checks.listing(matrix_readers)} read X as distances. Compare methods that take "
            "the same input, or pass metric='precomputed' if the others read distances too."
        )
    if matrix_readers and metric not in (None, "precomputed"):
        raise ValueError(
            f"The methods {checks.listing(matrix_readers)} read X as distances, but metric={metric!r}."
        )
    if metric is not None:
        return metric
    first, *others = stated.values()
    if any(other != first for other in others):
        return "euclidean"
    if not callable(first) and first not in METRICS:
        raise ValueError(
            f"The methods use the metric {first!r}, which the measures lack. Choose one with metric=."
        )
    return first


def check_methods(methods: Any) -> tuple[dict[str, Any], dict[str, str]]:
    """Give the estimators by name, and the install line of each default method that is missing."""
    if methods is None:
        installed = list_methods(installed=True)
        missing = {name: install_line(method.extra) for name, method in METHODS.items() if name not in installed}
        return {name: Reducer(name) for name in installed}, missing
    entries = methods.items() if isinstance(methods, Mapping) else _listed(methods)
    chosen: dict[str, Any] = {}
    for entry in entries:
        name, method = entry if isinstance(entry, tuple) else (None, entry)
        if isinstance(method, str):
            if not METHODS[method_name(method)].is_installed():
                make_reducer(method)  # Raises, with the install line.
            name, estimator = method if name is None else name, Reducer(method_name(method))
        elif isinstance(method, type) or not hasattr(method, "fit_transform"):
            raise TypeError(f"A method must be a name or an estimator with fit_transform, not {method!r}.")
        else:
            own_name = method.name if isinstance(method, Reducer) else type(method).__name__
            name, estimator = own_name if name is None else name, unfitted_copy(method)
        if name in chosen:
            raise ValueError(f"Two methods are called {name!r}. Name them, in a dict or as (name, method) pairs.")
        chosen[name] = estimator
    if not chosen:
        raise ValueError("methods is empty.")
    return chosen, {}


def sized(estimator: Any, n_components: int | None) -> Any:
    """Give a copy that embeds in `n_components` dimensions, if it can be told. Its fit shows whether it does."""
    try:
        return with_size(estimator, n_components)
    except ValueError:
        return unfitted_copy(estimator)  # The size may be its own.


def check_sizes(n_components: Any) -> list[int | None]:
    if n_components is None:
        return [None]
    if not (sizes := _listed(n_components)):
        raise ValueError("n_components is empty.")
    return list(dict.fromkeys(check_count(size, "n_components") for size in sizes))


def choose_measures(measures: Any, data_sets: list[DataSet]) -> list[str] | None:
    if measures is None:
        return None
    names = check_measures(measures)
    if (needy := [name for name in names if MEASURES[name].needs_labels]) and not any(d.labels for d in data_sets):
        raise ValueError(f"The measures {checks.listing(needy)} need labels: pass y.")
    return names


def default_measures(labels: Labels | None) -> list[str]:
    if labels is None:
        return list(LABEL_FREE_MEASURES)
    return [*LABEL_FREE_MEASURES, *INTERNAL_MEASURES, *CLUSTER_MEASURES, *["label_order"] * labels.ordered]


def check_clusterers(clusterers: Any, data_sets: list[DataSet]) -> dict[str, Any]:
    """Give each clusterer as a name from the table or as an estimator."""
    if clusterers is None:
        small = max(data.X.shape[0] for data in data_sets) <= _MOST_ROWS_FOR_ALL_CLUSTERERS
        usable = {"kmedoids": small and find_spec("kmedoids"), "affinity_propagation": small}
        return {name: name for name in CLUSTERERS if usable.get(name, True)}
    if not isinstance(clusterers, Mapping):
        clusterers = _named_clusterers(_listed(clusterers))
    for clusterer in clusterers.values() or [None]:
        if not hasattr(clusterer, "fit_predict"):
            check_choice(clusterer, "clusterers", CLUSTERERS)
            CLUSTERERS[clusterer](2, 0)
    return dict(clusterers)


def _named_clusterers(clusterers: list[Any]) -> dict[str, Any]:
    """Name estimators by their class, and number those that share one."""
    classes = [type(clusterer).__name__ for clusterer in clusterers]
    named = {}
    for position, (name, clusterer) in enumerate(zip(classes, clusterers, strict=True)):
        if isinstance(clusterer, str):
            name = clusterer
        elif classes.count(name) > 1 or name in CLUSTERERS:
            name = f"{name}_{classes[: position + 1].count(name)}"
        named[name] = clusterer
    return named


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
