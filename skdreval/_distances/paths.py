"""Shortest paths through a graph of neighbours, which stand in for the distances that it lacks."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from skdreval._distances.graph import GraphSpace
from skdreval._distances.space import unit_scale
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.cancelling import stop_if_abandoned


def path_lengths(graph: GraphSpace, sources: np.ndarray) -> np.ndarray:
    """Give the length of the shortest path from each source to each row, in units of about the longest link.

    Links lead both ways. A row that no path reaches is as far away as the longest path is long.
    """
    links = graph.data * unit_scale(graph.data.data.max(initial=0))
    lengths = np.empty((len(sources), graph.n), np.float32)
    for block in row_blocks(np.arange(len(sources)), graph.n, fewest=16):
        stop_if_abandoned()
        lengths[block] = dijkstra(links, directed=False, indices=sources[block])
    return np.minimum(lengths, lengths.max(where=np.isfinite(lengths), initial=0) or 1, out=lengths)
