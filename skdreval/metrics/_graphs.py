"""A sparse graph of distances to neighbours, for the measures that need no more."""

from dataclasses import replace

from skdreval._distances.families import Metric
from skdreval._distances.graph import GraphSpace, PaddedGraphSpace, clean_graph, graph_error
from skdreval._distances.inputs import CheckedData
from skdreval._distances.space import Space
from skdreval._validation.data import Matrix, check_enough_rows
from skdreval.metrics._catalog import MEASURES
from skdreval.metrics._comparison import DEFAULT_NEIGHBORS, FEWEST_ROWS
from skdreval.metrics._options import Options


class PaddedGraph(CheckedData):
    """A graph as the measures of kept neighbours read it: the rows that it does not list are equally far."""

    def space(self, metric: Metric) -> Space:
        return PaddedGraphSpace(self.matrix, metric)


def read_graph(X: Matrix, names: list[str], options: Options) -> tuple[PaddedGraph, Options]:
    """Check a user's graph for these measures, and give it with the options that suit it."""
    check_enough_rows(X, "X", FEWEST_ROWS)
    graph = GraphSpace(clean_graph(X, "X"), options.metric)
    n_neighbors = neighbors_for_measures(graph, names, options.n_neighbors)
    return PaddedGraph(graph.data), replace(options, n_neighbors=n_neighbors)


def neighbors_for_measures(graph: GraphSpace, names: list[str], n_neighbors: int | None) -> int | None:
    """Refuse the measures that need more than the graph, and ask it for no more neighbours than it holds."""
    for name in names:
        if not MEASURES[name].reads_graph:
            able = [other for other, measure in MEASURES.items() if measure.reads_neighbors_only]
            raise graph_error(f"Unlike {' and '.join(able)}, {name}")
    if not any(MEASURES[name].reads_neighbors_only for name in names):
        return n_neighbors
    if n_neighbors is None:
        return max(1, min(DEFAULT_NEIGHBORS, graph.n // 4, graph.n_neighbors - 1))
    graph.check_holds(n_neighbors, counts_itself=False)
    return n_neighbors
