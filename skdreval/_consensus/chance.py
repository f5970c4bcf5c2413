"""How far the clusters of a layout must stand out before they are more than lumps of a shapeless cloud.

The constants were chosen on simulated clouds and mixtures; `tests/chance_rates.py` tries them on others.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from skdreval._distances.neighbors import Neighbors

_FAINT = 0.05
_MOST_NEIGHBORS, _FEWEST_NEIGHBORS = 40, 4
_LINKS = 8  # Few enough not to bridge a narrow gap.
_CHANCE_DEPTH = 1.45


def least_mass(neighbors: Neighbors, geometry: str) -> float:
    """Give the share of the whole's stability that a layout's clusters must have."""
    n = len(neighbors.indices)
    k = min(round(1.5 * n**0.5), _MOST_NEIGHBORS, neighbors.indices.shape[1] - 1)
    indices, distances = (part[:, 1 : k + 1] for part in neighbors)
    dimension = intrinsic_dimension(distances) if k >= _FEWEST_NEIGHBORS else np.nan
    shapeless = not (np.isnan(dimension) or _has_valley(indices, distances, dimension))
    if geometry == "haversine":  # Even real groups have little room to part there.
        return _FAINT if shapeless else 0.0
    # UMAP tears a cloud further the fewer directions it spreads in, unless its rows are few.
    return max(_FAINT, min(4 / dimension**2, n / 200, 1.0)) if shapeless else _FAINT


def intrinsic_dimension(distances: np.ndarray) -> float:
    """Estimate it from the growth of the outer half of each neighbourhood, which replicates leave alone.

    NaN if copies, ties or unrelated rows hide it.
    """
    k = distances.shape[1]
    inner, outer = distances[:, k // 2 - 1], distances[:, -1]
    if not (inner.min() > 0 and outer.max() < np.inf and (growth := np.median(outer / inner)) > 1):
        return np.nan
    return float(np.log(k / (k // 2)) / np.log(growth))


def _has_valley(indices: np.ndarray, distances: np.ndarray, dimension: float) -> bool:
    n, k = distances.shape
    log_density = -dimension / 2 * np.log(np.square(distances / distances.max()).mean(axis=1))
    # Its error is 1 / sqrt(k), and the deepest of n / k chance dips grows as the root of their logarithm.
    return deepest_valley(log_density, indices[:, :_LINKS]) > _CHANCE_DEPTH * np.sqrt(np.log(n / k) / k)


def deepest_valley(heights: np.ndarray, links: np.ndarray) -> float:
    """Give the most that any row must descend on its best way to the summit; infinite if one has no way."""
    n, summit = len(heights), int(heights.argmax())
    depths = heights[summit] - heights
    rows, others = np.repeat(np.arange(n, dtype=np.int32), links.shape[1]), links.ravel().astype(np.int32)
    costs = 1 + np.maximum(depths[rows], depths[others])  # A cost of 0 would be no link.
    tree = minimum_spanning_tree(sparse.csr_array((costs, (rows, others)), (n, n)))
    reached, ahead = breadth_first_order(tree, summit, directed=False)
    if len(reached) < n:
        return np.inf
    ahead[summit], lowest = summit, depths
    while (ahead != summit).any():
        lowest, ahead = np.maximum(lowest, lowest[ahead]), ahead[ahead]
    return float((lowest - depths).max())
