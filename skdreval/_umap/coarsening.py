"""The slowest modes of a random walk on a large graph, from those of a small graph of groups of its rows.

A start needs only their broad shape. An eigensolver on the whole graph would take longer than the runs.
"""

import numpy as np
from scipy import linalg, sparse

from skdreval._runtime.cancelling import stop_if_abandoned

_MOST_GROUPS = 600
_SMOOTHING_STEPS = 8
_LAZINESS = 0.25  # Without it a walk could swing between two sets of rows, and not settle.


def slow_modes(graph: sparse.csr_array, n_modes: int, rng: np.random.Generator) -> np.ndarray:
    """Give the `n_modes` slowest modes of a connected graph, less the constant one, as (rows, modes)."""
    stop_if_abandoned()
    degrees = graph.sum(axis=1)
    if graph.shape[0] <= max(_MOST_GROUPS, 20 * n_modes):
        return _exact_modes(graph, degrees, n_modes, rng)
    group_of = _groups(graph, rng)
    n = len(group_of)
    members = sparse.csr_array((np.ones(n, graph.dtype), group_of, np.arange(n + 1, dtype=np.int32)))
    modes = slow_modes(members.T.tocsr() @ (graph @ members), n_modes, rng)[group_of]
    for _ in range(_SMOOTHING_STEPS):
        modes = _LAZINESS * modes + (1 - _LAZINESS) * (graph @ modes) / degrees[:, None]
    return modes


def _exact_modes(
    graph: sparse.csr_array, degrees: np.ndarray, n_modes: int, rng: np.random.Generator
) -> np.ndarray:
    n = len(degrees)
    scale = 1 / np.sqrt(degrees.astype(np.float64))[:, None]
    wanted = max(n - 1 - n_modes, 0), n - 1
    vectors = linalg.eigh(scale * graph.toarray() * scale.T, subset_by_index=wanted)[1]
    modes = scale * vectors[:, -2::-1]
    missing = rng.normal(0, scale.mean() / np.sqrt(n), (n, n_modes - modes.shape[1]))  # As around one hub.
    return np.hstack([modes, missing]).astype(graph.dtype)


def _groups(graph: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Let each row draw a leader from itself and its neighbours, by weight, and number the leaders.

    The draws share their lots, so that rows with similar neighbours draw the same leader.
    """
    n = graph.shape[0]
    firsts = graph.indptr[:-1]
    heads = np.repeat(np.arange(n, dtype=np.int32), np.diff(graph.indptr))
    weights = np.where(heads == graph.indices, 0, graph.data)
    luck = 1 / (rng.standard_exponential(n, np.float32) + np.float32(1e-12))
    bids = weights * luck[graph.indices]
    best_bids = np.maximum.reduceat(bids, firsts)
    winners = np.flatnonzero(bids == best_bids[heads])
    leaders = np.empty(n, np.int32)
    leaders[heads[winners]] = graph.indices[winners]
    leads_itself = luck * np.maximum.reduceat(weights, firsts) > best_bids
    leaders[leads_itself] = np.flatnonzero(leads_itself)
    return np.unique(leaders, return_inverse=True)[1].astype(np.int32)
