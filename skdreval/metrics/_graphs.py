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

GRAPH_MEASURES = ("neighbors_kept", "lcmc")


class PaddedGraph(CheckedData):
    """A graph as the measures of kept neighbours read it: the rows that it does not list are equally far."""

    def space(self, metric: Metric) -> Space:
        return PaddedGraphSpace(self.matrix, metric)


def read_graph(X: Matrix, names: list[str], options: Options) -> tuple[PaddedGraph, Options]:
    """Refuse the measures that need more than the graph, and ask it for no more neighbours than it holds."""
    for name in names:
        ignores_data = MEASURES[name].needs_labels and not MEASURES[name].extra
        if not (ignores_data or name in GRAPH_MEASURES):
            raise graph_error(f"Unlike {' and '.join(GRAPH_MEASURES)}, {name}")
    check_enough_rows(X, "X", FEWEST_ROWS)
    graph = GraphSpace(clean_graph(X, "X"), options.metric)
    if set(names).intersection(GRAPH_MEASURES):
        if options.n_neighbors is None:
            held = max(1, min(DEFAULT_NEIGHBORS, graph.n // 4, graph.n_neighbors - 1))
            options = replace(options, n_neighbors=held)
        else:
            graph.check_holds(options.n_neighbors, counts_itself=False)
    return PaddedGraph(graph.data), options
