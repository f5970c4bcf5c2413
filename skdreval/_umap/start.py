"""Where runs start: umap-learn's spectral layout, with what is random in it drawn for each run."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import ArpackError, eigsh
from scipy.spatial import KDTree

from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.space import PrecomputedSpace, Space
from skdreval._distances.spaces import data_space

# The signs of eigenvectors hang on the graph's last digits. Above this size umap-learn's
# approximate neighbours change those, and so the signs, with each seed.
MOST_ROWS_WITH_FIXED_SIGNS = 4095
_MOST_ARRANGED_PARTS = 1000  # Arranging more would cost more than the runs; they are scattered.
_TIED_EIGENVALUES = 1e-14


class Start(NamedTuple):
    """Each connected part of the graph has a fixed shape, set around a centre."""

    part_of: np.ndarray
    shapes: np.ndarray  # Within [-1, 1]; NaN where a part has no spectral layout.
    centres: np.ndarray  # (starts, parts, dimensions); further runs go through them again.

    def draw(self, runs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        starts = np.empty((len(runs), *self.shapes.shape), np.float32)
        shapes, shapeless = self.shapes.copy(), np.isnan(self.shapes)
        for start, centres in zip(starts, self.centres[runs % len(self.centres)], strict=True):
            shapes[shapeless] = rng.uniform(-1, 1, shapeless.sum())
            signs = rng.choice([-1, 1], centres.shape) if len(shapes) > MOST_ROWS_WITH_FIXED_SIGNS else 1
            points = centres[self.part_of] + shapes * (signs * _radii(centres)[:, None])[self.part_of]
            points = points * (10 / np.abs(points).max()) + rng.normal(0, 1e-4, points.shape)
            start[:] = 10 * (points - points.min(axis=0)) / np.ptp(points, axis=0)
        return starts


def spectral_start(
    graph: sparse.csr_array, space: Space, dimensions: int, n_starts: int, rng: np.random.Generator
) -> Start:
    n_parts, part_of = connected_components(graph, directed=False)
    order, bounds = np.argsort(part_of, kind="stable"), np.cumsum([0, *np.bincount(part_of)])
    grouped = graph[order][:, order]
    shapes = np.full((graph.shape[0], dimensions), np.nan)
    for part in np.flatnonzero(np.diff(bounds) >= max(2 * dimensions, dimensions + 2)):
        span = slice(bounds[part], bounds[part + 1])
        shapes[order[span]] = _spectral_shape(grouped[span, span], dimensions)

    if n_parts <= 2 * dimensions:
        axes = np.eye(-(-n_parts // 2), dimensions)
        centres = np.tile(np.vstack([axes, -axes])[:n_parts], (n_starts, 1, 1)) * (n_parts > 1)
    elif n_parts <= _MOST_ARRANGED_PARTS:
        centres = _arrange(_part_distances(space, part_of), dimensions, n_starts, rng)
    else:
        centres = rng.normal(size=(n_starts, n_parts, dimensions))
    return Start(part_of, shapes, centres)


def _spectral_shape(graph: sparse.csr_array, dimensions: int) -> np.ndarray:
    n, k = graph.shape[0], dimensions + 1
    scale = sparse.diags_array(1 / np.sqrt(graph.sum(axis=0)))
    matrix = (sparse.eye_array(n) - scale @ graph @ scale).tocsr()
    # umap-learn's solver settings, which decide the signs. In a curved space those matter.
    lanczos_vectors = max(2 * k + 1, min(int(np.sqrt(n)), 100))
    try:
        values, vectors = eigsh(
            matrix, k, which="SM", ncv=lanczos_vectors, tol=1e-4, v0=np.ones(n), maxiter=5 * n, rng=0
        )
    except ArpackError:
        return np.full((n, dimensions), np.nan)
    shape = vectors[:, np.argsort(values)[1:]]
    return shape / np.abs(shape).max()


def _part_distances(space: Space, part_of: np.ndarray) -> np.ndarray:
    means = sparse.csr_array((1 / np.bincount(part_of)[part_of], (part_of, np.arange(space.n))))
    if isinstance(space, PrecomputedSpace):
        return means @ (means @ space.data).T
    data = space.data
    if isinstance(space, IncompleteSpace):  # One gap would leave its whole part without that column.
        data = space.filled()
    centroids = data_space(means @ data, space.metric)
    return centroids.distances(np.arange(centroids.n))


def _arrange(distances: np.ndarray, dimensions: int, n_starts: int, rng: np.random.Generator) -> np.ndarray:
    """Lay out the parts' centres by the eigenvectors of their affinities, as umap-learn does.

    Far parts have affinity 0, so eigenvalues tie. Its iterative solver then ends, slowly, on any
    mixture of their vectors. Here one dense solve serves all starts, and each draws its mixture.
    """
    matrix, scales = laplacian(np.exp(-np.square(np.minimum(distances, 1e3))), normed=True, return_diag=True)
    np.fill_diagonal(matrix, 1)
    values, vectors = np.linalg.eigh(matrix)
    ties = np.cumsum(np.diff(values, prepend=0) > _TIED_EIGENVALUES)
    mixes = np.equal.outer(ties, ties[: dimensions + 1])
    centres = np.empty((n_starts, len(matrix), dimensions))
    for points in centres:
        chosen = vectors @ np.linalg.qr(mixes * rng.normal(size=mixes.shape)).Q[:, 1:]
        # The solver's rounding matters too: it throws a nearly unlinked part as far as 1e140.
        chosen = (chosen + rng.normal(0, 1e-16, chosen.shape)) / scales[:, None]
        signs = np.sign(chosen[np.abs(chosen).argmax(axis=0), np.arange(dimensions)])
        points[:] = chosen * signs / np.abs(chosen).max()
    return centres


def _radii(centres: np.ndarray) -> np.ndarray:
    """Give each centre half the way to the nearest other one."""
    distinct = np.unique(centres, axis=0)
    return KDTree(distinct).query(centres, k=2)[0][:, 1] / 2 if len(distinct) > 1 else np.ones(len(centres))
