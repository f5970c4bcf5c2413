"""From neighbours to finished layouts, in blocks of runs that can be computed anywhere."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdreval._distances.space import Space
from skdreval._runtime.threads import one_blas_thread
from skdreval._umap.optimizer import optimize
from skdreval._umap.pool import LANES_PER_VECTOR
from skdreval._umap.start import Start, spectral_start
from skdreval._validation.limits import check_fits_memory

MOST_DIMENSIONS = 200  # The loop is unrolled over them, and compiling it takes ever longer.


def check_room_for_runs(n_runs: int, n_rows: int, dimensions: int, name: str) -> None:
    """Layouts and labels are held twice while their blocks are joined."""
    check_fits_memory(
        8 * n_runs * n_rows * (dimensions + 1), f"{n_runs:,} layouts of {n_rows:,} rows", f"Lower {name}."
    )


def run_blocks(n_runs: int, dimensions: int) -> list[np.ndarray]:
    """Cut the runs into blocks of whole vectors. A run depends on its block, so nothing else may decide them."""
    # With more vectors, points no longer fit the registers; fewer leave the processor waiting.
    vectors = 4 if dimensions <= 3 else 2 if dimensions <= 6 else 1
    firsts = np.array_split(np.arange(0, n_runs, LANES_PER_VECTOR), -(-n_runs // (vectors * LANES_PER_VECTOR)))
    return np.split(np.arange(n_runs), [block[0] for block in firsts[1:]])


class Plan(NamedTuple):
    """What all the runs on one graph share."""

    connected: np.ndarray  # Which rows have a neighbour. The graph holds only those.
    graph: sparse.csr_array
    start: Start
    n_epochs: int
    seed: int

    def lay_out(self, runs: np.ndarray, curves: np.ndarray, geometry: str) -> np.ndarray:
        """Give (runs, rows, dimensions), with NaN for rows that have no neighbour, as umap-learn does."""
        rng = np.random.default_rng([self.seed, 1, runs[0]])
        layouts = optimize(self.graph, self.start.draw(runs, rng), curves, geometry, self.n_epochs, rng)
        if self.connected.all():
            return layouts
        padded = np.full((len(runs), len(self.connected), layouts.shape[2]), np.nan, np.float32)
        padded[:, self.connected] = layouts
        return padded


def make_plan(space: Space, graph: sparse.csr_array, dimensions: int, n_starts: int, seed: int) -> Plan:
    n_epochs = 500 if space.n <= 10_000 else 200
    graph = graph.copy()
    graph.data[graph.data < 1 / n_epochs] = 0  # Such an edge would never be due.
    graph.eliminate_zeros()
    connected = np.diff(graph.indptr) > 0
    if not connected.any():
        raise ValueError(f"No two rows of X have anything in common under metric={space.metric!r}.")
    if not connected.all():
        graph, space = graph[connected][:, connected], space.take(np.flatnonzero(connected))
    rng = np.random.default_rng([seed, 0])
    with one_blas_thread():
        start = spectral_start(graph, space, dimensions, n_starts, rng)
    return Plan(connected, graph, start, n_epochs, seed)
