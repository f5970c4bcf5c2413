"""Forests held as one array of parents, in which a root is its own parent."""

import numpy as np

from skdreval._simd.jit import inlined


@inlined
def find_root(parents: np.ndarray, node: int) -> int:
    """Give a node's root, and halve the way there for the next call."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


def all_roots(parents: np.ndarray) -> np.ndarray:
    while not np.array_equal(grandparents := parents[parents], parents):
        parents = grandparents
    return parents
