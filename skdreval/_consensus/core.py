"""The rows that shape the clusters: each distinct row once, less those that are far from everything.

Copies and outliers are set aside before the runs, so that they cannot change the other rows' clusters.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skdreval._distances.graph import GraphSpace
from skdreval._distances.neighbors import Neighbors
from skdreval._distances.space import Space
from skdreval._evidence.gaps import N_NEIGHBORS
from skdreval._evidence.heaps import find_heaps
from skdreval._evidence.links import close_links
from skdreval._umap.graph import first_copies

_FAR = 4.0  # So many times the size of its neighbours' own neighbourhoods.
_ROUNDS_OF_OUTLIERS = 3  # Outliers can hide each other.
_FEWEST_ROWS_FOR_OUTLIERS = 10
_FEWEST_DISTINCT_NEIGHBORS = 3


class Core(NamedTuple):
    rows: np.ndarray  # The positions of the core's rows in the data.
    places: np.ndarray  # For each row of the data, the place of its copy in `rows`, or -1.
    lone_groups: np.ndarray  # For each row of the data, the number of its far group of copies, or -1.
    unrelated: np.ndarray  # Which rows of the data have nothing in common with any other.
    indices: np.ndarray  # The core's own neighbours.
    distances: np.ndarray
    heaps: np.ndarray | None  # The clusters of the core, where the numbers of copies alone decide them.

    @property
    def counts(self) -> np.ndarray:
        """The number of copies of each row of the core."""
        return np.bincount(self.places[self.places >= 0])

    @property
    def neighbors(self) -> Neighbors:
        return Neighbors(self.indices, self.distances)

    @property
    def far(self) -> np.ndarray:
        """Which rows of the data are far from everything, and too few to be a cluster."""
        return (self.places < 0) & (self.lone_groups < 0) & ~self.unrelated

    def with_nearest(self, k: int) -> "Core":
        return self._replace(indices=self.indices[:, :k].copy(), distances=self.distances[:, :k].copy())

    def space_in(self, space: Space) -> Space:
        return _part(space, self.rows)

    def spread(self, values: np.ndarray, fill: float) -> np.ndarray:
        """Give all rows of the data the values (runs, core rows, ...) of their copies in the core."""
        if len(self.rows) == len(self.places):
            return values
        spread = values[:, self.places]
        spread[:, self.places < 0] = fill
        return spread


def find_core(
    space: Space, search: Callable[[Space], Neighbors], min_cluster_size: int, neighbors: Neighbors | None = None
) -> Core:
    """Set copies and outliers aside. `search` gives the neighbours within a space, unless they are at hand."""
    if neighbors is None:
        neighbors = search(space)
    unrelated = unrelated_rows(space, neighbors)
    originals = first_copies(neighbors)
    counts = np.bincount(originals, minlength=space.n)
    rows = np.arange(space.n)
    distinct, among_distinct = _keep(space, rows, neighbors, (counts > 0) & ~unrelated, search)
    if isinstance(space, GraphSpace):
        _warn_if_copies_fill(neighbors, among_distinct)
    if _are_alone(among_distinct).all():  # Only copies are related, so there is nothing else to lay out.
        rows, neighbors = _keep(space, rows, neighbors, ~unrelated, search)
        sets = _renumbered(np.where(counts >= min_cluster_size, np.arange(space.n), -1)[originals[rows]])
        places = np.where(unrelated, -1, np.cumsum(~unrelated) - 1)
        return Core(rows, places, np.full(space.n, -1), unrelated, *neighbors, sets)

    rows = distinct
    neighbors = among_distinct
    heaps = find_heaps(_part(space, rows), neighbors, counts[rows], min_cluster_size)
    if heaps is None:
        for _ in range(_ROUNDS_OF_OUTLIERS):
            kept = ~_outliers(neighbors, counts[rows], min_cluster_size)
            if kept.all() or kept.sum() < _FEWEST_ROWS_FOR_OUTLIERS:
                break
            rows, neighbors = _keep(space, rows, neighbors, kept, search)
    kept = ~_are_alone(neighbors)
    rows, neighbors = _keep(space, rows, neighbors, kept, search)
    if heaps is not None:
        heaps = _renumbered(heaps[kept])

    places = np.full(space.n, -1)
    places[rows] = np.arange(len(rows))
    is_lone = (places < 0) & (counts >= min_cluster_size)
    lone_groups = np.where(is_lone, np.cumsum(is_lone) - 1, -1)
    return Core(rows, places[originals], lone_groups[originals], unrelated, *neighbors, heaps)


def unrelated_rows(space: Space, neighbors: Neighbors) -> np.ndarray:
    unrelated = _are_alone(neighbors)
    if unrelated.all():
        raise ValueError(f"No two rows of X have anything in common under metric={space.metric!r}.")
    return unrelated


def _warn_if_copies_fill(neighbors: Neighbors, among_distinct: Neighbors) -> None:
    """Rows can be searched again without their copies, but a graph has no more than it lists."""
    listed, left = (
        np.median(np.isfinite(part.distances[:, 1:]).sum(axis=1)) for part in (neighbors, among_distinct)
    )
    if left < _FEWEST_DISTINCT_NEIGHBORS < listed and len(among_distinct.indices) > listed:
        warnings.warn(
            f"Copies fill the graph's lists: a typical row has only {left:.0f} distinct neighbours, so groups may "
            "fall apart. Build the graph from the distinct rows, or with more neighbours.",
            stacklevel=6,
        )


def _are_alone(neighbors: Neighbors) -> np.ndarray:
    return np.isinf(neighbors.distances[:, 1:]).all(axis=1)


def _renumbered(heaps: np.ndarray) -> np.ndarray:
    """Number the heaps from 0 without gaps. Where all are too small, they are one cluster."""
    if heaps.max() < 0:
        return np.zeros_like(heaps)
    return np.unique(np.append(heaps, -1), return_inverse=True)[1][:-1] - 1


def _part(space: Space, rows: np.ndarray) -> Space:
    if len(rows) == space.n:
        return space
    return space.take(rows)


def _keep(
    space: Space, rows: np.ndarray, neighbors: Neighbors, kept: np.ndarray, search: Callable[[Space], Neighbors]
) -> tuple[np.ndarray, Neighbors]:
    """Give the kept rows with their neighbours, searching again only if one of those has gone."""
    indices = neighbors.indices[kept]
    if not kept[indices].all():
        return rows[kept], search(space.take(rows[kept]))
    places = np.cumsum(kept, dtype=np.int32) - 1
    return rows[kept], Neighbors(places[indices], neighbors.distances[kept])


def _outliers(neighbors: Neighbors, counts: np.ndarray, min_cluster_size: int) -> np.ndarray:
    """Mark the rows that are far from everything, alone or in a group too small to be a cluster."""
    indices, distances = (part[:, :N_NEIGHBORS] for part in neighbors)
    related = np.isfinite(distances)
    distances = np.maximum.accumulate(np.where(related, distances, 0), axis=1)
    radii = distances[:, -1]
    usual_radii = np.quantile(np.where(related, radii[indices], radii[:, None])[:, 1:], 0.25, axis=1)
    reach = distances[:, min(min_cluster_size, distances.shape[1]) - 1]
    has_own_group = reach < radii / 2
    is_far = (reach > _FAR * usual_radii) & ~has_own_group

    n = len(indices)
    rows, places = np.nonzero(close_links(neighbors)[:, : N_NEIGHBORS - 1])
    links = sparse.coo_array((np.ones(len(rows), bool), (rows, indices[rows, places + 1])), (n, n))
    components = connected_components(links, directed=False)[1]
    return is_far | _are_alone(neighbors) | (np.bincount(components, counts)[components] < min_cluster_size)
