"""The space that a search's layouts are judged against."""

import copy
from collections.abc import Callable
from functools import partial

import joblib
import numpy as np

from skdreval._distances.families import Metric
from skdreval._distances.graph import GraphSpace, is_graph
from skdreval._distances.inputs import CheckedData, check_data
from skdreval._scorers import EmbeddingScorer
from skdreval._search.grid import Candidate, Params
from skdreval._search.scoring import AgainstDistances, Scorers
from skdreval._validation.data import Matrix, dense
from skdreval._validation.limits import check_fits_memory
from skdreval._validation.optional import import_compiled
from skdreval.metrics._graphs import PaddedGraph, neighbors_for_measures

_ADVICE = "Give the scorer a metric of its own, as in EmbeddingScorer('neighbors_kept', metric='euclidean')."


def under_shared_metric(scorers: Scorers, candidates: list[Candidate], X: Matrix) -> Scorers:
    """Give the metric that all candidates share to the scorers that name none.

    Candidates that differ in their metric compare only in one space, which then stays the scorer's default.
    """
    first = candidates[0]
    if is_graph(X, first.metric):
        return _against_graph(scorers, GraphSpace(X, first.metric))
    open_scorers = {
        name: scorer
        for name, scorer in scorers.items()
        if isinstance(scorer, EmbeddingScorer) and scorer.leaves_metric_open
    }
    if not open_scorers or not all(_same_metric(first, other) for other in candidates[1:]):
        return scorers
    if first.own_metric is not None:
        return scorers | {name: scorer.with_metric(first.own_metric) for name, scorer in open_scorers.items()}
    distances = CheckedData(_umap_distances(X, first))
    return scorers | {
        name: AgainstDistances(scorer.with_metric("precomputed"), distances)
        for name, scorer in open_scorers.items()
    }


def _against_graph(scorers: Scorers, graph: GraphSpace) -> Scorers:
    """Let our measures read the graph, or refuse those that need more. A user's own scorer gets it as it is."""
    adapted = dict(scorers)
    for name, scorer in scorers.items():
        if not (isinstance(scorer, EmbeddingScorer) and scorer.measure_names):
            continue
        if scorer.metric not in (None, "precomputed"):
            raise ValueError(f"X is a graph of distances, which cannot be scored under metric={scorer.metric!r}.")
        given = (getattr(scorer.measure, "keywords", {}) | scorer.options).get("n_neighbors")
        changed = copy.copy(scorer)
        changed.n_neighbors = neighbors_for_measures(graph, scorer.measure_names, given)
        adapted[name] = AgainstDistances(changed, PaddedGraph(graph.data))
    return adapted


def _same_metric(one: Candidate, other: Candidate) -> bool:
    return one.metric == other.metric and joblib.hash(one.metric_kwds) == joblib.hash(other.metric_kwds)


def _umap_distances(X: Matrix, candidate: Candidate) -> np.ndarray:
    """Give all distances under a metric that only umap-learn knows."""
    n_rows, n_columns = X.shape
    what = f"Scoring {n_rows:,} rows under metric={candidate.metric!r}"
    check_fits_memory(16 * n_rows * (n_rows + n_columns), what, _ADVICE)
    library = import_compiled("umap.distances")
    rows = np.array(dense(X), np.float32)
    try:
        function = umap_function(candidate.metric, candidate.metric_kwds, rows)
        distances = library.numba_aware_pairwise_distances(rows, function)
        return check_data(distances, "precomputed")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} failed: {error} {_ADVICE}") from error


def umap_function(metric: Metric, metric_kwds: Params | None, X: Matrix) -> Callable[..., float]:
    """Give the distance between two rows of `X`, under a metric that only umap-learn knows."""
    if isinstance(metric, str):
        named = import_compiled("pynndescent.distances").named_distances
        function = (named | import_compiled("umap.distances").named_distances)[metric]
    else:
        function = metric
    if metric_kwds:
        function = partial(function, **metric_kwds)
    if isinstance(function(*np.array(dense(X[:2]), np.float32)), tuple):
        return partial(_without_gradient, function)
    return function


def _without_gradient(function: Callable[..., tuple[float, np.ndarray]], x: np.ndarray, y: np.ndarray) -> float:
    return function(x, y)[0]
