"""UMAP's weighted neighbour graph and its similarity curve.

The tests hold both equal to umap-learn's. Its own functions are not called because they start
OpenMP, after which a forked process aborts, and because importing it compiles for half a minute
after each install and fails where nothing is writable.
"""

from functools import cache

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components

from skdreval._distances.approximate import approximate_neighbors
from skdreval._distances.dense import PointSpace
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.neighbors import Neighbors, nearest_rows
from skdreval._distances.space import Space, unit_scale
from skdreval._validation.limits import check_fits_memory

# Exact search costs rows^2 x (columns + 20) steps. This many take about 20 s on one core.
_MOST_EXACT_STEPS = 8e11
_FEWEST_APPROXIMATE_ROWS = 20_000
_BYTES_PER_NEIGHBOR = 100  # At the peak, with the schedule of a batch of runs.


def find_neighbors(space: Space, k: int) -> Neighbors:
    """Find each row's `k` nearest rows, itself first: exactly, unless that would take long."""
    n_bytes = space.n * k * _BYTES_PER_NEIGHBOR
    check_fits_memory(n_bytes, f"A graph of {space.n:,} rows with n_neighbors={k:,}", "Use fewer.")
    steps = space.n**2 * (space.data.shape[1] + 20)
    if isinstance(space, PointSpace) and space.n > _FEWEST_APPROXIMATE_ROWS and steps > _MOST_EXACT_STEPS:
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
    distances = distances * unit_scale(distances[related].max())
    nearest = np.where(related & (distances > 0), distances, np.inf).min(axis=1, keepdims=True)
    nearest[np.isinf(nearest)] = 0
    gaps = np.maximum(distances - nearest, 0)
    least_widths = 1e-3 * distances.mean(axis=1, where=related, keepdims=True) + 1e-300
    widths = np.maximum(_widths(gaps[:, 1:], np.log2(k)), least_widths)
    weights = np.exp(-gaps / widths)
    weights[indices == np.arange(n)[:, None]] = 0
    rows = np.repeat(np.arange(n, dtype=np.int32), k)[related.ravel()]
    directed = sparse.csr_array((weights[related].astype(np.float32), (rows, indices[related])), (n, n))
    graph = directed + directed.T - directed * directed.T
    graph.sort_indices()
    return graph


def _widths(gaps: np.ndarray, target: float) -> np.ndarray:
    """Solve sum(exp(-gaps / width)) = target in each row, by bisection of the exponent."""
    exponents = np.full((len(gaps), 1), -54.0)
    for step in 32.0 / 2.0 ** np.arange(26):
        sums = np.exp(gaps * -np.exp2(-exponents)).sum(axis=1, keepdims=True)
        exponents += np.where(sums > target, -step, step)
    return np.exp2(exponents)


@cache
def curve_parameters(min_dist: float, spread: float) -> tuple[float, float]:
    """Fit 1 / (1 + a d^2b) to a similarity that is 1 up to `min_dist` and then decays over `spread`."""
    distances = np.linspace(0, 3, 300)[1:]
    target = np.minimum(np.exp(min_dist / spread - distances), 1)
    a, b = optimize.curve_fit(_similarity, distances, target)[0]
    return a / spread ** (2 * b), b


def _similarity(distances: np.ndarray, a: float, b: float) -> np.ndarray:
    return 1 / (1 + a * distances ** (2 * b))
