"""From a neighbour graph to finished layouts."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from skdreval._distances.space import Space
from skdreval._geometry import FLAT, Geometry
from skdreval._runtime.threads import one_blas_thread
from skdreval._umap.graph import curve_parameters
from skdreval._umap.optimizer import optimize
from skdreval._umap.pool import LANES_PER_VECTOR
from skdreval._umap.start import spectral_start
from skdreval._validation.limits import check_fits_memory


class UMAPRuns:
    """Many runs of UMAP on one graph.

    Making the object computes what all runs share. The runs themselves come in `batches`, which can
    be laid out anywhere and in any order.

    Parameters
    ----------
    graph : sparse array of shape (n_samples, n_samples)
        As from `fuzzy_graph`.
    space : Space
        The graph's rows. Their distances arrange the components of a graph that is not connected.
    n_runs, n_components : int
    geometry : Geometry
    min_dist, spread : float or array-like of shape (n_runs,)
        For all runs, or for each.
    n_epochs : int, default=None
        None is umap-learn's number: 500, or 200 above 10,000 rows.
    cooling : float, default=1
        The power of the learning rate's fall. 1 is umap-learn's straight line.
    n_starts : int, default=None
        Runs that lie this far apart share an arrangement of the components. None gives each its own.
    fewest_batches : int, default=1
        Narrow batches take more work in all, but more threads can share it.
    seed : int

    Attributes
    ----------
    batches : list of ndarray
        The numbers of the runs that are made side by side.
    connected : ndarray of shape (n_samples,)
        Which rows have a neighbour. `graph` and `start` hold only those.
    """

    def __init__(
        self,
        graph: sparse.csr_array,
        space: Space,
        *,
        n_runs: int,
        n_components: int = 2,
        geometry: Geometry = FLAT,
        min_dist: ArrayLike = 0.1,
        spread: ArrayLike = 1.0,
        n_epochs: int | None = None,
        cooling: float = 1,
        n_starts: int | None = None,
        fewest_batches: int = 1,
        seed: int,
    ) -> None:
        if n_epochs is None:
            n_epochs = _default_epochs(space.n)
        self.n_epochs = n_epochs
        self.cooling = cooling
        self.geometry = geometry
        self.seed = seed
        self.batches = _batches(n_runs, n_components, fewest_batches)
        self._curves = _curves(min_dist, spread, n_runs)

        self.graph = _without_idle_edges(graph, n_epochs)
        self.connected = np.diff(self.graph.indptr) > 0
        if not self.connected.any():
            raise ValueError(f"No two rows of X have anything in common under metric={space.metric!r}.")
        if not self.connected.all():
            self.graph = self.graph[self.connected][:, self.connected]
            space = space.take(np.flatnonzero(self.connected))

        rng = np.random.default_rng([seed, 0])
        with one_blas_thread():
            self.start = spectral_start(self.graph, space, n_components, n_starts or n_runs, rng)

    def lay_out(self) -> np.ndarray:
        """Make all the runs here, one batch after another."""
        return np.concatenate([self.lay_out_batch(batch) for batch in self.batches])

    def lay_out_batch(self, batch: np.ndarray) -> np.ndarray:
        """Make the runs of one of `batches`.

        The result is (runs, rows, dimensions), with NaN for rows that have no neighbour, as in umap-learn.
        """
        rng = np.random.default_rng([self.seed, 1, batch[0]])
        starts = self.start.draw(batch, rng)
        layouts = optimize(
            self.graph, starts, self._curves[batch], self.geometry, self.n_epochs, rng, self.cooling
        )
        if self.connected.all():
            return layouts
        padded = np.full((len(batch), len(self.connected), layouts.shape[2]), np.nan, np.float32)
        padded[:, self.connected] = layouts
        return padded


def check_room_for_runs(n_runs: int, n_rows: int, dimensions: int, name: str) -> None:
    """Refuse runs that cannot fit the memory. Layouts and labels are held twice while batches are joined."""
    n_bytes = 8 * n_runs * n_rows * (dimensions + 1)
    check_fits_memory(n_bytes, f"{n_runs:,} layouts of {n_rows:,} rows", f"Lower {name}.")


def _default_epochs(n_rows: int) -> int:
    if n_rows <= 10_000:
        return 500
    return 200


def _without_idle_edges(graph: sparse.csr_array, n_epochs: int) -> sparse.csr_array:
    """Drop the edges that are too weak ever to be due."""
    if n_epochs <= 10:  # Too little would be left for the start. umap-learn does the same.
        n_epochs = _default_epochs(graph.shape[0])
    graph = graph.copy()
    graph.data[graph.data < 1 / n_epochs] = 0
    graph.eliminate_zeros()
    return graph


def _curves(min_dist: ArrayLike, spread: ArrayLike, n_runs: int) -> np.ndarray:
    """Give each run's `(a, b)`."""
    min_dists = np.broadcast_to(min_dist, n_runs).tolist()
    spreads = np.broadcast_to(spread, n_runs).tolist()
    return np.array(list(map(curve_parameters, min_dists, spreads)))


def _batches(n_runs: int, dimensions: int, fewest: int) -> list[np.ndarray]:
    """Cut the runs into batches of whole vectors. A run depends on its batch, so nothing else may decide them."""
    n_batches = math.ceil(n_runs / (_vectors_per_batch(dimensions) * LANES_PER_VECTOR))
    vector_starts = np.arange(0, n_runs, LANES_PER_VECTOR)
    n_batches = min(max(n_batches, fewest), len(vector_starts))
    batch_starts = [starts[0] for starts in np.array_split(vector_starts, n_batches)]
    return np.split(np.arange(n_runs), batch_starts[1:])


def _vectors_per_batch(dimensions: int) -> int:
    """With more vectors, points no longer fit the registers; fewer leave the processor waiting."""
    if dimensions <= 3:
        return 4
    if dimensions <= 6:
        return 2
    return 1
