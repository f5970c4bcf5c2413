"""The clusters of all levels as the nodes of a tree, with places to draw them at."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skdreval._consensus.verdicts import judge_clusters
from skdreval._runtime.threads import one_blas_thread

_LEAST_ROOM = 0.5  # Beside each cluster of the finest level, in widths of an average one.


@one_blas_thread()
def level_graph(model: BaseEstimator, n_levels: int | None = None) -> pd.DataFrame:
    """Give `tree_nodes` of a fitted consensus, with each cluster's `verdict` and whether its level is `chosen`."""
    core = model._fitted_core()
    evidence = model._evidence()
    levels = model.level_labels_[:n_levels]
    nodes = tree_nodes(levels)
    nodes["verdict"] = np.concatenate([judge_clusters(labels, core, evidence).verdicts for labels in levels])
    nodes["chosen"] = (levels == model.labels_).all(axis=1)[nodes["level"]]
    return nodes


def tree_nodes(level_labels: np.ndarray) -> pd.DataFrame:
    """Give a row for each `cluster` of each `level` of nested clusterings, from coarse to fine.

    `parent` is the row of the cluster that holds it one level up, or -1: the edges, of which none cross.
    `position` runs from 0 to 1 across the page. Discs there of diameter `width` have areas in the ratio of the
    clusters' `size`, and do not overlap within a level.
    """
    clustered = level_labels[:, level_labels[-1] >= 0]
    if clustered.size == 0:
        raise ValueError("There is no tree to show, since every row is noise.")
    _, first_rows, leaf_sizes = np.unique(clustered[-1], return_index=True, return_counts=True)
    order = np.lexsort(clustered[::-1, first_rows])
    ancestors = clustered[:, first_rows[order]]  # (levels, leaves from left to right)
    leaf_sizes = leaf_sizes[order]
    rooms = np.sqrt(leaf_sizes) + _LEAST_ROOM * np.sqrt(leaf_sizes).mean()
    bounds = np.append(0, np.cumsum(rooms)) / rooms.sum()

    tables = []
    parents = np.full(len(order), -1)  # Of each leaf's ancestor at the level in hand.
    n_nodes = 0
    for level, labels in enumerate(ancestors):
        clusters, first_leaves, n_leaves = np.unique(labels, return_index=True, return_counts=True)
        sizes = np.bincount(labels, leaf_sizes).astype(np.intp)
        columns = {
            "level": level,
            "cluster": clusters,
            "size": sizes,
            "parent": parents[first_leaves],
            "position": (bounds[first_leaves] + bounds[first_leaves + n_leaves]) / 2,
            "width": np.sqrt(sizes) / rooms.sum(),
        }
        tables.append(pd.DataFrame(columns))
        parents = n_nodes + labels
        n_nodes += len(clusters)
    return pd.concat(tables, ignore_index=True)


def room_beside(nodes: pd.DataFrame) -> np.ndarray:
    """Give each node's distance from the nearest other one of its level, or infinity if it is alone."""
    positions = nodes["position"].to_numpy()
    rooms = np.empty(len(nodes))
    for rows in nodes.groupby("level").indices.values():
        in_order = rows[np.argsort(positions[rows])]
        steps = np.diff(positions[in_order], prepend=-np.inf, append=np.inf)
        rooms[in_order] = np.minimum(steps[:-1], steps[1:])
    return rooms
