"""Shortest paths through a graph of neighbours, which stand in for the distances that it lacks."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from skdreval._distances.graph import GraphSpace


def path_lengths(graph: GraphSpace, sources: np.ndarray) -> np.ndarray:
    """Give the length of the shortest path from each source to each row, or inf. Links lead both ways."""
    return dijkstra(graph.data, directed=False, indices=sources)
