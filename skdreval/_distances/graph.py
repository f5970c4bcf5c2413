"""A user's sparse graph of distances to neighbours: its space, and its checks.

A stored entry is a distance, and a stored 0 marks a copy. An entry that is not stored is unknown.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skdreval._distances.families import Metric
from skdreval._distances.precomputed import ROUNDING, check_square, similarity_error
from skdreval._distances.space import Space
from skdreval._validation.data import Matrix
from skdreval._validation.parameters import check_size

_NOISE = 1e-5  # Of a long link. Searches that use inner products put copies about 1e-7 apart.
_WEIGHT_TOLERANCE = 1e-5
_LEAST_SHARE_AT_ONE = 0.9  # Of the rows. UMAP gives each row's nearest neighbour a weight of 1.
_FEWEST_ROWS_TO_TELL = 10


def is_graph(X: object, metric: Metric) -> bool:
    return metric == "precomputed" and sparse.issparse(X)


def graph_error(what: str = "This") -> ValueError:
    """Give the error for whatever needs more than a graph holds."""
    return ValueError(
        f"{what} needs the distances of all pairs of rows, but a sparse graph holds only those to each row's "
        "neighbours. Pass the data themselves with their metric, or a dense matrix of all distances."
    )


class GraphSpace(Space):
    """Rows that are known by the distances to their neighbours alone. `data` is as from `clean_graph`.

    `nearest_rows` and `nearest_to` give those neighbours. Asking for keys or distances raises `graph_error`.
    """

    keys_are_cheap = True  # So they are never stored.

    @cached_property
    def n_neighbors(self) -> int:
        """How many neighbours the median row has, counting itself as UMAP does."""
        return int(np.quantile(np.diff(self.data.indptr), 0.5, method="higher")) + 1

    def check_holds(self, n_neighbors: int, *, counts_itself: bool = True) -> None:
        """Refuse a user's `n_neighbors` that is more than the graph holds."""
        most = self.n_neighbors if counts_itself else self.n_neighbors - 1
        if n_neighbors > most:
            raise ValueError(
                f"n_neighbors={n_neighbors} is more than the graph holds: its rows have {self.n_neighbors - 1} "
                f"neighbours besides themselves, so the most is {most}. Lower it, or build a graph with more."
            )

    def neighbors_to_use(self, n_neighbors: int | None, n_rows: int) -> int:
        """Check UMAP's `n_neighbors` for runs on `n_rows` of the rows. None is as many as the graph holds."""
        if n_neighbors is None:
            return max(min(self.n_neighbors, n_rows // 2), 2)
        n_neighbors = check_size(n_neighbors, "n_neighbors", 2, n_rows, n_rows)
        self.check_holds(n_neighbors)
        return n_neighbors

    @cached_property
    def links(self) -> sparse.csr_array:
        """The graph, with copies at exactly 0."""
        lengths = self.data.data
        if not len(lengths):
            return self.data
        lengths = np.where(lengths < _NOISE * np.quantile(lengths, 0.9), 0, lengths)
        return sparse.csr_array((lengths, self.data.indices, self.data.indptr), self.data.shape)

    def stored_neighbors(self, queries: Matrix, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the indices and distances of each query's `k` nearest entries. Of equal ones, the first count.

        Where a query has fewer, the rest are row 0 at an infinite distance.
        """
        if not sparse.issparse(queries):
            queries = _all_stored(queries)
        rows = _row_of_each_entry(queries)
        nearest_first = np.lexsort((queries.data, rows))
        places = np.arange(len(rows)) - queries.indptr[rows]
        wanted = places < k
        slots = rows[wanted], places[wanted]
        indices = np.zeros((queries.shape[0], k), np.int32)
        indices[slots] = queries.indices[nearest_first[wanted]]
        distances = np.full(indices.shape, np.inf)
        distances[slots] = queries.data[nearest_first[wanted]]
        return indices, distances

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        raise graph_error()

    def key_matrix(self) -> np.ndarray:
        raise graph_error()  # Before the matrix is allocated.

    @cached_property
    def is_varied(self) -> bool:
        return bool(self.data.data.any())

    def take(self, rows: np.ndarray) -> Space:
        """Give the graph among these rows. A row that is left out hands its links to a copy that stays.

        A row that still loses neighbours gets the rows that list it, since copies may have filled its own list.
        """
        places = _places_of_copies(self.links, rows)
        heads = places[_row_of_each_entry(self.links)]
        tails = places[self.links.indices]
        kept = (heads >= 0) & (tails >= 0) & (heads != tails)
        graph = _shortest_links(heads[kept], tails[kept], self.links.data[kept], len(rows))

        has_lost = np.diff(graph.indptr) < np.diff(self.links.indptr)[rows]
        heads = _row_of_each_entry(graph)
        turned = has_lost[graph.indices]
        both_ways = np.append(heads, graph.indices[turned]), np.append(graph.indices, heads[turned])
        lengths = np.append(graph.data, graph.data[turned])
        return type(self)(_shortest_links(*both_ways, lengths, len(rows)), self.metric)


class PaddedGraphSpace(GraphSpace):
    """A graph that gives keys, which are infinite for the pairs that it lacks.

    They tell which rows are among the first `n_neighbors`, and must not be asked anything else.
    """

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        keys = np.full(queries.shape, np.inf)
        keys[_row_of_each_entry(queries), queries.indices] = queries.data
        return keys


def clean_graph(X: Matrix, name: str) -> sparse.csr_array:
    """Check a square graph, and give a CSR copy with sorted indices, its stored zeros and no diagonal."""
    check_square(X)
    graph = clean_new_graph(X, name)
    on_diagonal = graph.indices == _row_of_each_entry(graph)
    to_itself = graph.data[on_diagonal].max(initial=0)
    graph = _only_entries(graph, ~on_diagonal)
    if not graph.nnz:
        raise ValueError(f"{name} is a sparse graph that holds no distance between two rows.")
    if not graph.data.any():
        raise ValueError(
            f"{name} is a graph in which all distances are 0, so each row lists only its own copies. "
            "Build the graph from the distinct rows, or with more neighbours."
        )
    if _holds_weights(graph):
        raise ValueError(
            f"{name} looks like connectivities, in which greater is nearer, but metric='precomputed' needs "
            "distances. Pass adata.obsp['distances'], or build the graph with mode='distance'."
        )
    if to_itself > ROUNDING * graph.data.max():
        raise similarity_error()
    _check_both_triangles(graph, name)
    return graph


def clean_new_graph(X: Matrix, name: str) -> sparse.csr_array:
    """Check the distances from new rows to their neighbours, and give a copy without infinite ones."""
    graph = sparse.csr_array(X, dtype=np.float64, copy=True)
    graph.sum_duplicates()
    if np.isnan(graph.data).any():
        raise ValueError(f"{name} has missing (NaN) distances. A sparse graph leaves out the pairs that it lacks.")
    graph = _only_entries(graph, graph.data < np.inf)
    if graph.data.min(initial=0) < -ROUNDING * graph.data.max(initial=0):
        raise similarity_error()
    graph.data = np.maximum(graph.data, 0) + 0.0  # Rounding leaves -1e-16, and -0.0.
    return graph


def _row_of_each_entry(graph: sparse.csr_array) -> np.ndarray:
    return np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))


def _only_entries(graph: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
    """Drop the other entries. SciPy's own ways would drop the stored zeros too."""
    n_kept_before = np.concatenate([[0], np.cumsum(kept)]).astype(graph.indptr.dtype)
    return sparse.csr_array((graph.data[kept], graph.indices[kept], n_kept_before[graph.indptr]), graph.shape)


def _places_of_copies(graph: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """Give each row's place in `rows`, or else that of a copy, or else -1."""
    n_sets, set_of = connected_components(_only_entries(graph, graph.data == 0), directed=False)
    place_of_set = np.full(n_sets, -1)
    place_of_set[set_of[rows]] = np.arange(len(rows))
    places = place_of_set[set_of]
    places[rows] = np.arange(len(rows))
    return places


def _shortest_links(heads: np.ndarray, tails: np.ndarray, lengths: np.ndarray, n: int) -> sparse.csr_array:
    """Make a graph in which a link that is given twice counts once. SciPy would add the two up."""
    pairs = heads.astype(np.int64) * n + tails
    order = np.argsort(pairs, kind="stable")
    firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    heads, tails = np.divmod(pairs[order[firsts]], n)
    shortest = np.minimum.reduceat(lengths[order], firsts)
    return sparse.csr_array((shortest, (heads.astype(np.int32), tails.astype(np.int32))), (n, n))


def _all_stored(distances: np.ndarray) -> sparse.csr_array:
    graph = sparse.csr_array(np.ones(distances.shape))
    graph.data[:] = distances.ravel()
    return graph


def _holds_weights(graph: sparse.csr_array) -> bool:
    """Tell a graph of ones, and UMAP's weights. Other weights, such as Gaussian ones, cannot be told."""
    if (graph.data == 1).all():
        return True
    n = graph.shape[0]
    holds_most_pairs = graph.nnz > 0.9 * n * (n - 1)  # Jaccard's distances then reach 1 in every row too.
    if holds_most_pairs or graph.data.max() > 1 + _WEIGHT_TOLERANCE:
        return False
    share_at_one = (graph.max(axis=1).toarray() > 1 - _WEIGHT_TOLERANCE).mean()
    return bool(share_at_one >= _LEAST_SHARE_AT_ONE and abs(graph - graph.T).max() <= _WEIGHT_TOLERANCE)


def _check_both_triangles(graph: sparse.csr_array, name: str) -> None:
    is_upper = graph.indices > _row_of_each_entry(graph)
    if graph.shape[0] >= _FEWEST_ROWS_TO_TELL and (is_upper.all() or not is_upper.any()):
        raise ValueError(
            f"{name} holds distances in one triangle only, but each row of a graph must list all of its "
            "neighbours. Pass D + D.T."
        )
