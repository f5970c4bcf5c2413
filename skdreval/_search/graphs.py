"""A search on a sparse graph of distances, and the measures that can score it."""

import copy

from skdreval._distances.families import Metric
from skdreval._distances.graph import GraphSpace, PaddedGraphSpace
from skdreval._distances.inputs import CheckedData
from skdreval._distances.space import Space
from skdreval._scorers import EmbeddingScorer
from skdreval._search.scoring import AgainstDistances, Scorers
from skdreval._validation.data import listing
from skdreval.metrics._catalog import MEASURES

_GRAPH_MEASURES = ("neighbors_kept", "lcmc")
_MEASURES_NEIGHBORS = 15  # Their default, on all but the smallest data.


class PaddedGraph(CheckedData):
    """A graph as the measures of kept neighbours read it: the rows that it does not list are equally far."""

    def space(self, metric: Metric) -> Space:
        return PaddedGraphSpace(self.matrix, metric)


def against_graph(scorers: Scorers, graph: GraphSpace) -> Scorers:
    """Let our measures read the graph, or refuse those that need more. A user's own scorer gets it as it is."""
    adapted = dict(scorers)
    for name, scorer in scorers.items():
        if isinstance(scorer, EmbeddingScorer) and scorer.measure_names:
            _check_needs_only_graph(scorer)
            adapted[name] = AgainstDistances(_with_held_neighbors(scorer, graph), PaddedGraph(graph.data))
    return adapted


def _check_needs_only_graph(scorer: EmbeddingScorer) -> None:
    for name in scorer.measure_names:
        ignores_data = MEASURES[name].needs_labels and not MEASURES[name].extra
        if not (ignores_data or name in _GRAPH_MEASURES):
            raise ValueError(
                f"{name} needs the distances of all pairs of rows, but a sparse graph holds only those to each "
                f"row's neighbours. Score by {listing(_GRAPH_MEASURES)} or a label measure, or pass the data."
            )
    if scorer.metric not in (None, "precomputed"):
        raise ValueError(f"X is a graph of distances, which a scorer cannot read under metric={scorer.metric!r}.")


def _with_held_neighbors(scorer: EmbeddingScorer, graph: GraphSpace) -> EmbeddingScorer:
    if set(scorer.measure_names).isdisjoint(_GRAPH_MEASURES):
        return scorer
    given = (getattr(scorer.measure, "keywords", {}) | scorer.options).get("n_neighbors")
    if given is not None:
        graph.check_holds(given, counts_itself=False)
        return scorer
    changed = copy.copy(scorer)
    changed.n_neighbors = max(1, min(_MEASURES_NEIGHBORS, graph.n // 4, graph.n_neighbors - 1))
    return changed
