"""UMAP's weighted neighbour graph and its similarity curve.

The tests hold both equal to umap-learn's. Its own functions are not called because they start
OpenMP, after which a forked process aborts, and because importing it compiles for half a minute
after each install and fails where nothing is writable.
"""

from functools import cache

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components

from skdreval._distances.approximate import approximate_neighbors, approximation_pays
from skdreval._distances.dense import PointSpace
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.neighbors import Neighbors, nearest_rows
from skdreval._distances.space import Space, unit_scale
from skdreval._distances.sparse import SparseSpace
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads
from skdreval._validation.limits import check_fits_memory

_LAST_STEP = 1e-4  # Of a rate. Newton's method then leaves an error of about its square.
_BYTES_PER_NEIGHBOR = 100  # At the peak, with the schedule of a batch of runs.


def find_neighbors(space: Space, k: int) -> Neighbors:
    """Find each row's `k` nearest rows, itself first: exactly, unless that would take long."""
    n_bytes = space.n * k * _BYTES_PER_NEIGHBOR
    check_fits_memory(n_bytes, f"A graph of {space.n:,} rows with n_neighbors={k:,}", "Use fewer.")
    if isinstance(space, PointSpace | SparseSpace) and approximation_pays(space, k):
        return approximate_neighbors(space, k)
    if isinstance(space, IncompleteSpace):  # The search allows pairs with no distance, which cannot be stored.
        return nearest_rows(space, k)
    return nearest_rows(space.remembered(), k)


def first_copies(neighbors: Neighbors) -> np.ndarray:
    """Give for each row the first of its copies: the rows with the same distances, which alone are at 0."""
    n = len(neighbors.indices)
    rows, slots = np.nonzero(neighbors.distances == 0)
    links = sparse.coo_array((np.ones(len(rows)), (rows, neighbors.indices[rows, slots])), (n, n))
    component_of = connected_components(links, directed=False)[1]
    first_rows = np.unique(component_of, return_index=True)[1]
    return first_rows[component_of]


def fuzzy_graph(neighbors: Neighbors) -> sparse.csr_array:
    """Weigh each row's neighbours so that they sum to log2(k), and join both directions as a fuzzy union."""
    indices, distances = neighbors
    n, k = indices.shape
    related = np.isfinite(distances)
    scale = unit_scale(distances.max(where=related, initial=0))
    blocks = row_blocks(np.arange(n), 8 * k)
    weights = np.vstack(map_threads(lambda rows: _weights(distances[rows] * scale), blocks))
    is_link = related & (indices != np.arange(n)[:, None])
    starts = np.append(0, np.cumsum(is_link.sum(axis=1))).astype(np.int32 if n * k < 2**31 else np.int64)
    forward = sparse.csr_array((weights[is_link], indices[is_link], starts), (n, n))
    forward.sort_indices()  # Sums of sorted matrices are quicker, and come out sorted.
    backward = forward.T.tocsr()
    return forward + backward - forward * backward


def _weights(distances: np.ndarray) -> np.ndarray:
    related = np.isfinite(distances)
    nearest = np.where(related & (distances > 0), distances, np.inf).min(axis=1, keepdims=True)
    nearest[np.isinf(nearest)] = 0
    gaps = np.maximum(distances - nearest, 0)
    least_widths = 1e-3 * distances.mean(axis=1, where=related, keepdims=True) + 1e-300
    gaps /= least_widths
    rates = _rates(np.ascontiguousarray(gaps[:, 1:].T), np.log2(distances.shape[1]))
    return np.where(related, np.exp(-np.where(related, gaps, 0) * rates[:, None]), 0).astype(np.float32)


def _rates(gaps: np.ndarray, target: float) -> np.ndarray:
    """Solve sum(exp(-gaps * rate)) = target in each column, for a rate from 0 to 1.

    The sum's logarithm is convex in the rate, so Newton's steps rise from 0 to the root and never pass it.
    """
    related = np.isfinite(gaps)
    gaps = np.where(related, gaps, 0)
    rates = np.zeros(gaps.shape[1])
    rates[(related & (gaps == 0)).sum(axis=0) >= target] = 1  # No rate brings the sum down to the target.
    unsolved = np.flatnonzero((rates == 0) & (related.sum(axis=0) > target))
    while len(unsolved):
        open_gaps = gaps[:, unsolved]
        terms = np.exp(open_gaps * -rates[unsolved]) * related[:, unsolved]
        sums = terms.sum(axis=0)
        steps = np.log(sums / target) * sums / (terms * open_gaps).sum(axis=0)
        rates[unsolved] = np.minimum(rates[unsolved] + steps, 1)
        unsolved = unsolved[(steps > _LAST_STEP * rates[unsolved]) & (rates[unsolved] < 1)]
    return rates


@cache
def curve_parameters(min_dist: float, spread: float) -> tuple[float, float]:
    """Fit 1 / (1 + a d^2b) to a similarity that is 1 up to `min_dist` and then decays over `spread`."""
    distances = np.linspace(0, 3, 300)[1:]
    target = np.minimum(np.exp(min_dist / spread - distances), 1)
    a, b = optimize.curve_fit(_similarity, distances, target)[0]
    return a / spread ** (2 * b), b


def _similarity(distances: np.ndarray, a: float, b: float) -> np.ndarray:
    return 1 / (1 + a * distances ** (2 * b))
