import pytest
from sklearn.neighbors import kneighbors_graph

from skdreval.metrics import evaluate, list_measures, neighbor_curves, neighbors_kept_score, row_scores


@pytest.mark.parametrize("include_self", [False, True])
def test_a_graph_gives_what_the_rows_give(blobs, include_self):
    X, y = blobs
    graph = kneighbors_graph(X, 8 + include_self, mode="distance", include_self=include_self)
    names = ["neighbors_kept", "lcmc", "knn_accuracy"]
    expected = evaluate(X, X[:, :2], names, y, n_neighbors=8)
    assert evaluate(graph, X[:, :2], names, y, metric="precomputed") == pytest.approx(expected)
    found = row_scores(graph, X[:, :2], "lcmc", n_neighbors=5, metric="precomputed")
    assert found == pytest.approx(row_scores(X, X[:, :2], "lcmc", n_neighbors=5))


def test_what_needs_more_than_the_graph_is_refused(blobs):
    X, _ = blobs
    graph = kneighbors_graph(X, 8, mode="distance")
    with pytest.raises(ValueError, match="trustworthiness needs the distances of all pairs"):
        evaluate(graph, X[:, :2], "trustworthiness", metric="precomputed")
    with pytest.raises(ValueError, match="more than the graph holds"):
        neighbors_kept_score(graph, X[:, :2], n_neighbors=9, metric="precomputed")
    with pytest.raises(ValueError, match="neighbor_curves needs the distances of all pairs"):
        neighbor_curves(graph, X[:, :2], metric="precomputed")


@pytest.mark.parametrize("name", list_measures().query("extra == ''").index)
def test_the_list_says_which_measures_read_a_graph(blobs, name):
    X, y = blobs
    graph = kneighbors_graph(X, 15, mode="distance")
    if list_measures().reads_graph[name]:
        expected = evaluate(X, X[:, :2], name, y)
        assert evaluate(graph, X[:, :2], name, y, metric="precomputed") == pytest.approx(expected)
    else:
        with pytest.raises(ValueError, match=f"{name} needs the distances of all pairs"):
            evaluate(graph, X[:, :2], name, y, metric="precomputed")
