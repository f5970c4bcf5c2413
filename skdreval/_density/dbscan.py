"""DBSCAN on the k-d tree, with scikit-learn's labels."""

import numpy as np

from skdreval._density.kdtree import KDTree, new_workspace, query_radius, remove_point
from skdreval._simd.jit import kernel


@kernel
def dbscan_labels(tree: KDTree, is_core: np.ndarray, radius: float) -> np.ndarray:
    """Grow clusters from the core rows in row order. Labelled rows leave the tree, so each is found once."""
    n = len(is_core)
    labels = np.full(n, -1)
    workspace = new_workspace(tree)
    found = workspace[1]
    weights = tree.weights.copy()
    sizes = tree.sizes.copy()
    pending = np.empty(n + 1, np.intp)
    label = 0
    for first_row in range(n):
        if labels[first_row] >= 0 or not is_core[first_row]:
            continue
        pending[0] = first_row
        n_pending = 1
        while n_pending:
            n_pending -= 1
            count, _ = query_radius(tree, weights, sizes, tree.slots[pending[n_pending]], radius, workspace)
            for slot in found[:count]:
                row = tree.rows[slot]
                labels[row] = label
                pending[n_pending] = row
                n_pending += is_core[row]  # Only a core row stays on the stack, and that needs no branch.
                remove_point(weights, sizes, slot)
        label += 1
    return labels
