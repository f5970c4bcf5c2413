"""Where runs start: umap-learn's spectral layout, with what is random in it drawn for each run."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import ArpackError, eigsh
from scipy.spatial import KDTree

from skdreval._distances.graph import GraphSpace
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.inputs import data_space
from skdreval._distances.precomputed import PrecomputedSpace
from skdreval._distances.space import Space
from skdreval._umap.coarsening import slow_modes

# The signs of eigenvectors hang on the graph's last digits. Above this size umap-learn's
# approximate neighbours change those, and so the signs, with each seed.
MOST_ROWS_WITH_FIXED_SIGNS = 4095
_MOST_ARRANGED_COMPONENTS = 1000  # Arranging more would cost more than the runs; they are scattered.
_MOST_ROWS_FOR_EXACT_SHAPE = 10_000
_FEWEST_SHAPED_SHARE = 1e-3  # Of the rows, if the components are scattered.
_TIED_EIGENVALUES = 1e-14
_EXTENT = 10  # Each coordinate of a start runs from 0 to this.
_JITTER = 1e-4


class Start(NamedTuple):
    """Each connected component of the graph has a fixed shape, set around a centre."""

    component_of: np.ndarray
    shapes: np.ndarray  # Within [-1, 1]; NaN where a component has no spectral layout.
    centres: np.ndarray  # (starts, components, dimensions); further runs go through them again.

    def draw(self, runs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Give the starts of `runs`, as (runs, rows, dimensions)."""
        starts = np.empty((len(runs), *self.shapes.shape), np.float32)
        shapes = self.shapes.copy()
        shapeless = np.isnan(shapes)
        for start, run in zip(starts, runs, strict=True):
            centres = self.centres[run % len(self.centres)]
            shapes[shapeless] = rng.uniform(-1, 1, shapeless.sum())
            scales = _radii(centres)[:, None]
            if len(shapes) > MOST_ROWS_WITH_FIXED_SIGNS:
                scales = rng.choice([-1, 1], centres.shape) * scales
            points = centres.take(self.component_of, axis=0) + shapes * scales.take(self.component_of, axis=0)
            points *= _EXTENT / np.abs(points).max()
            points += rng.normal(0, _JITTER, points.shape)
            axes = np.ascontiguousarray(points.T)  # NumPy is slow along a few columns.
            axes -= axes.min(axis=1, keepdims=True)
            start.T[:] = _EXTENT * axes / axes.max(axis=1, keepdims=True)
        return starts


def spectral_start(
    graph: sparse.csr_array, space: Space, dimensions: int, n_starts: int, rng: np.random.Generator
) -> Start:
    """Give each component of the graph its shape, and `n_starts` arrangements of their centres."""
    component_of = connected_components(graph, directed=False)[1]
    shapes = _shapes(graph, component_of, dimensions)
    centres = _centres(space, component_of, dimensions, n_starts, rng)
    return Start(component_of, shapes, centres)


def _shapes(graph: sparse.csr_array, component_of: np.ndarray, dimensions: int) -> np.ndarray:
    if not component_of.any() and len(component_of) > _MOST_ROWS_FOR_EXACT_SHAPE:
        return _rough_shape(graph, dimensions)
    order = np.argsort(component_of, kind="stable")
    sorted_graph = graph[order][:, order]
    sizes = np.bincount(component_of)
    bounds = np.cumsum([0, *sizes])
    fewest_rows = max(2 * dimensions, dimensions + 2)
    if len(sizes) > _MOST_ARRANGED_COMPONENTS:
        fewest_rows = max(fewest_rows, int(_FEWEST_SHAPED_SHARE * len(order)))
    shapes = np.full((graph.shape[0], dimensions), np.nan)
    for component in np.flatnonzero(sizes >= fewest_rows):
        rows = slice(bounds[component], bounds[component + 1])
        if sizes[component] > _MOST_ROWS_FOR_EXACT_SHAPE:
            shapes[order[rows]] = _rough_shape(sorted_graph[rows, rows], dimensions)
        else:
            shapes[order[rows]] = _spectral_shape(sorted_graph[rows, rows], dimensions)
    return shapes


def _rough_shape(graph: sparse.csr_array, dimensions: int) -> np.ndarray:
    shape = slow_modes(graph, dimensions, np.random.default_rng(0))
    shape *= np.sqrt(graph.sum(axis=1))[:, None]  # Then they are the Laplacian's eigenvectors.
    return shape / np.abs(shape).max()


def _spectral_shape(graph: sparse.csr_array, dimensions: int) -> np.ndarray:
    n = graph.shape[0]
    n_vectors = dimensions + 1
    scale = sparse.diags_array(1 / np.sqrt(graph.sum(axis=0)))
    matrix = (sparse.eye_array(n) - scale @ graph @ scale).tocsr()
    # umap-learn's solver settings, which decide the signs. In a curved space those matter.
    lanczos_vectors = max(2 * n_vectors + 1, min(int(np.sqrt(n)), 100))
    try:
        values, vectors = eigsh(
            matrix, n_vectors, which="SM", ncv=lanczos_vectors, tol=1e-4, v0=np.ones(n), maxiter=5 * n, rng=0
        )
    except ArpackError:
        return np.full((n, dimensions), np.nan)
    shape = vectors[:, np.argsort(values)[1:]]
    return shape / np.abs(shape).max()


def _centres(
    space: Space, component_of: np.ndarray, dimensions: int, n_starts: int, rng: np.random.Generator
) -> np.ndarray:
    count = int(component_of.max()) + 1
    if count == 1:
        return np.zeros((n_starts, 1, dimensions))
    if count <= 2 * dimensions:
        axes = np.eye(math.ceil(count / 2), dimensions)
        ends_of_axes = np.vstack([axes, -axes])[:count]
        return np.tile(ends_of_axes, (n_starts, 1, 1))
    if count <= _MOST_ARRANGED_COMPONENTS:
        return _arrange(_component_distances(space, component_of), dimensions, n_starts, rng)
    return rng.normal(size=(n_starts, count, dimensions))


def _component_distances(space: Space, component_of: np.ndarray) -> np.ndarray:
    if isinstance(space, GraphSpace):  # It does not say how far apart its components are, so all count alike.
        return np.zeros((component_of.max() + 1,) * 2)
    shares = 1 / np.bincount(component_of)[component_of]
    averaging = sparse.csr_array((shares, (component_of, np.arange(space.n))))
    if isinstance(space, PrecomputedSpace):
        return averaging @ (averaging @ space.data).T
    data = space.data
    if isinstance(space, IncompleteSpace):  # One gap would leave its whole component without that column.
        data = space.filled()
    centroids = data_space(averaging @ data, space.metric)
    return centroids.distances(np.arange(centroids.n))


def _arrange(distances: np.ndarray, dimensions: int, n_starts: int, rng: np.random.Generator) -> np.ndarray:
    """Lay out the components' centres by the eigenvectors of their affinities, as umap-learn does.

    Far components have affinity 0, so eigenvalues tie. Its iterative solver then ends, slowly, on any
    mixture of their vectors. Here one dense solve serves all starts, and each draws its mixture.
    """
    affinities = np.exp(-np.square(np.minimum(distances, 1e3)))
    matrix, scales = laplacian(affinities, normed=True, return_diag=True)
    np.fill_diagonal(matrix, 1)
    values, vectors = np.linalg.eigh(matrix)
    eigenspace_of = np.cumsum(np.diff(values, prepend=0) > _TIED_EIGENVALUES)
    may_mix = np.equal.outer(eigenspace_of, eigenspace_of[: dimensions + 1])
    centres = np.empty((n_starts, len(matrix), dimensions))
    for points in centres:
        mixtures = np.linalg.qr(may_mix * rng.normal(size=may_mix.shape)).Q
        chosen = vectors @ mixtures[:, 1:]
        # The solver's rounding matters too: it throws a nearly unlinked component as far as 1e140.
        chosen += rng.normal(0, 1e-16, chosen.shape)
        chosen /= scales[:, None]
        farthest = np.abs(chosen).argmax(axis=0)
        signs = np.sign(chosen[farthest, np.arange(dimensions)])
        points[:] = chosen * signs / np.abs(chosen).max()
    return centres


def _radii(centres: np.ndarray) -> np.ndarray:
    """Give each centre half the way to the nearest other one."""
    if (centres == centres[0]).all():
        return np.ones(len(centres))
    distances = KDTree(np.unique(centres, axis=0)).query(centres, k=2)[0]
    return distances[:, 1] / 2
