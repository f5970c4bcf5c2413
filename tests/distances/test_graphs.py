import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph

from skdreval._distances.inputs import check_data, data_space
from skdreval._distances.neighbors import nearest_rows, nearest_to
from skdreval._umap.graph import find_neighbors, fuzzy_graph

X = np.random.default_rng(0).normal(size=(80, 4))
GRAPH = kneighbors_graph(X, 9, mode="distance")


def graph_space(graph):
    return data_space(check_data(graph, "precomputed", allow_graph=True), "precomputed")


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("with_itself", [False, True])
def test_a_graph_gives_the_neighbours_that_the_rows_give(form, with_itself):
    graph = form(KNeighborsTransformer(n_neighbors=9).fit_transform(X) if with_itself else GRAPH.copy())
    before = graph.data.copy()
    space = graph_space(graph)
    assert space.n_neighbors == 10
    expected = nearest_rows(data_space(X, "euclidean"), 10)
    found = find_neighbors(space, 10)
    np.testing.assert_array_equal(found.indices, expected.indices)
    np.testing.assert_allclose(found.distances, expected.distances)
    np.testing.assert_array_equal(graph.data, before)


@given(st.integers(0, 2**31), st.integers(1, 12))
def test_ragged_unsorted_graphs_with_stored_zeros(seed, k):
    rng = np.random.default_rng(seed)
    full = rng.random((20, 20)) * (rng.random((20, 20)) < 0.9)
    np.fill_diagonal(full, 0)
    is_stored = rng.random((20, 20)) < rng.random((20, 1))
    rows, columns = rng.permutation(np.argwhere(is_stored)).T
    space = graph_space(sparse.coo_array((full[rows, columns], (rows, columns)), (20, 20)))
    known = np.where(is_stored, full, np.inf)
    np.fill_diagonal(known, 0)
    indices, distances = nearest_rows(space, k)
    np.testing.assert_array_equal(indices[:, 0], np.arange(20))
    np.testing.assert_array_equal(distances, np.sort(known)[:, :k])
    found = np.isfinite(distances)
    np.testing.assert_array_equal(np.take_along_axis(known, indices, 1)[found], distances[found])


def test_new_rows_come_as_a_graph_or_with_all_their_distances():
    new = X[:7] + 0.1
    expected = np.sort(cdist(new, X))
    queries = sparse.csr_array(KNeighborsTransformer(n_neighbors=4).fit(X).transform(new))
    distances = nearest_to(graph_space(GRAPH), queries, 8).distances
    np.testing.assert_allclose(distances[:, :5], expected[:, :5])
    assert np.isinf(distances[:, 5:]).all()
    np.testing.assert_allclose(nearest_to(graph_space(GRAPH), cdist(new, X), 8).distances, expected[:, :8])


def test_a_long_graph_stays_sparse_and_says_what_it_lacks():
    n = 200_000
    space = graph_space(sparse.diags_array([2.0, 3.0], offsets=[-1, 1], shape=(n, n)))
    assert nearest_rows(space, 3).indices[5].tolist() == [5, 4, 6]
    for ask in space.key_matrix, lambda: space.distances(np.arange(3)):
        with pytest.raises(ValueError, match="distances of all pairs"):
            ask()
    with pytest.raises(ValueError, match="the most is 3"):
        space.check_holds(4)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (kneighbors_graph(X, 9), "connectivities"),
        (kneighbors_graph(X, 9, include_self=True), "connectivities"),
        (fuzzy_graph(nearest_rows(data_space(X, "euclidean"), 10)), "connectivities"),
        (GRAPH + sparse.eye_array(80), "similarities"),
        (-GRAPH, "similarities"),
        (GRAPH * np.nan, "NaN"),
        (GRAPH[:20], "square"),
        (sparse.triu(GRAPH), "one triangle"),
        (sparse.csr_array((9, 9)), "no distance"),
        (kneighbors_graph(np.repeat(X, 5, axis=0), 3, mode="distance"), "only its own copies"),
    ],
)
def test_what_is_no_graph_of_distances_is_refused(graph, message):
    with pytest.raises(ValueError, match=message):
        graph_space(graph)


def test_a_graph_is_refused_where_none_is_allowed():
    with pytest.raises(ValueError, match="dense matrix of all distances"):
        check_data(GRAPH, "precomputed")


@given(st.integers(0, 2**32 - 1))
def test_the_graph_among_distinct_rows_holds_true_distances_and_every_known_link(seed):
    rng = np.random.default_rng(seed)
    sources = np.append(np.arange(30), rng.integers(3, size=25))
    graph = kneighbors_graph(X[sources], 6, mode="distance")
    among = graph_space(graph).take(np.arange(30)).data.tocoo()
    np.testing.assert_allclose(among.data, cdist(X, X)[among.coords])
    listed = {(i, j) for i, j in sources[np.transpose(graph.nonzero())].tolist()}
    held = set(zip(*among.coords, strict=True))
    assert listed <= held <= listed | {(j, i) for i, j in listed}


def test_copies_that_rounding_has_parted_are_at_zero():
    graph = kneighbors_graph(np.vstack([X, X[:1]]), 9, mode="distance")
    graph.data[graph.data == 0] = 1e-7
    assert (nearest_rows(graph_space(graph), 2).distances[:, 1] == 0).nonzero()[0].tolist() == [0, 80]
