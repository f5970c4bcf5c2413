"""Equal distances help no picture, and leave nothing to the order of the rows."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from skdreval.metrics import evaluate, neighbor_curves, row_scores
from skdreval.metrics._neighbors import may_tie_at
from tests import oracles

N = 600
K = 15
BY_NEIGHBORS = [
    "trustworthiness",
    "continuity",
    "neighbors_kept",
    "lcmc",
    "mrre_false",
    "mrre_missing",
    "rnx_area",
]
BY_RANKS = [*BY_NEIGHBORS, "triplet_accuracy"]
KINDS = ["sparse", "words", "one-hot", "binary", "counts", "copies"]


def tied_data(kind, rng):
    """Give data, their metric, and points whose Euclidean distances are in the same order."""
    if kind in ("sparse", "words"):
        X = sparse.csr_array((rng.random((N, 1500)) < 0.003) * 1.0)
        if kind == "sparse":
            X.data = rng.random(X.nnz)
        is_empty = X.sum(axis=1) == 0
        X = sparse.hstack([X, sparse.eye_array(N, format="csr")[:, is_empty]], "csr")
        return X, "cosine", normalize(X).toarray()
    X = {
        "one-hot": np.eye(12)[rng.integers(12, size=N)],
        "binary": rng.integers(2, size=(N, 4)),
        "counts": rng.poisson(0.3, (N, 6)),
        "copies": rng.normal(size=(20, 5))[rng.integers(20, size=N)],
    }[kind]
    return X, "euclidean", X


@pytest.mark.parametrize("kind", KINDS)
def test_a_random_picture_scores_chance(kind):
    rng = np.random.default_rng(0)
    X, metric, _ = tied_data(kind, rng)
    noise = rng.normal(size=(N, 2))
    chance = evaluate(rng.normal(size=(N, 5)), noise, BY_RANKS)
    assert chance["trustworthiness"] == pytest.approx(0.5, abs=0.02)
    for picture in noise, noise.round():
        assert evaluate(X, picture, BY_RANKS, metric=metric) == pytest.approx(chance, abs=0.03)
    assert neighbor_curves(X, noise, metric=metric).r_nx.loc[: N // 2].abs().max() < 0.06


@pytest.mark.parametrize("kind", KINDS)
def test_the_identity_is_perfect_and_no_row_does_better(kind):
    rng = np.random.default_rng(1)
    X, metric, points = tied_data(kind, rng)
    perfect = dict.fromkeys(BY_RANKS, 1) | {"lcmc": 1 - K / (N - 1)}
    assert evaluate(X, points, BY_RANKS, metric=metric) == pytest.approx(perfect, abs=1e-9)
    points = points[:100]
    shaken = points + rng.normal(size=points.shape) / 20
    for name in BY_RANKS:
        assert row_scores(points, shaken, name).max() <= 1 + 1e-9


@pytest.mark.parametrize("kind", KINDS)
def test_row_order_does_not_matter(kind):
    rng = np.random.default_rng(2)
    X, metric, points = tied_data(kind, rng)
    picture = (points @ rng.normal(size=(points.shape[1], 2))).round()
    y = np.sort(rng.integers(3, size=N))
    names = [*BY_NEIGHBORS, "neighborhood_hit", "knn_accuracy", "silhouette", "ari", "nmi", "label_order"]
    order = rng.permutation(N)
    expected = evaluate(X, picture, names, y, metric=metric)
    assert evaluate(X[order], picture[order], names, y[order], metric=metric) == pytest.approx(expected, abs=1e-9)


def test_the_oracle_averages_over_all_orders_of_the_ties():
    distances = np.array([2.0, 1, 2, 3, 2])
    ranks = [np.argsort(np.lexsort((order, distances))) for order in itertools.permutations(range(5))]
    np.testing.assert_allclose(oracles.rank_probabilities(distances), np.eye(5)[ranks].mean(axis=0))


@pytest.mark.parametrize(("n", "k"), [(3, 1), (4, 1), (12, 5), (40, 3), (190, 4), (190, 90)])
@pytest.mark.parametrize("levels", [2, 4])
def test_each_row_follows_the_rule(n, k, levels):
    rng = np.random.default_rng(n)
    X, Y = (np.append(rng.integers(levels, size=n - 2), [0, 1])[:, None] for _ in range(2))
    if n > 100:
        Y = Y + (rng.normal(size=Y.shape) * 64).round() / 64
    expected, _ = oracles.rank_scores(cdist(X, X), cdist(Y, Y), k)
    for name, values in expected.items():
        np.testing.assert_allclose(row_scores(X, Y, name, n_neighbors=k), values, atol=1e-9, err_msg=name)


def test_rows_sorted_by_class_do_not_sway_the_vote():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 200)
    X = rng.random((600, 4)) < np.array([[0.8, 0.2, 0.2, 0.5], [0.2, 0.8, 0.2, 0.5], [0.2, 0.2, 0.8, 0.5]])[y]
    Y = PCA(2).fit_transform(X * 1.0)
    jittered = Y + rng.normal(size=Y.shape) * 1e-6
    names = ["knn_accuracy", "neighborhood_hit"]
    assert evaluate(X, Y, names, y) == pytest.approx(evaluate(X, jittered, names, y), abs=0.04)


def test_a_tied_vote_shares_the_credit_whatever_the_classes_are_called():
    Y = np.array([[0.0], [1], [2.5], [10], [11], [12.5]])
    for y in list("aabbba"), list("bbaaab"):
        np.testing.assert_array_equal(row_scores(Y, Y, "knn_accuracy", y, n_neighbors=2), [0.5, 0.5, 0] * 2)


def test_copies_are_not_split_along_sorted_classes():
    y = np.repeat(np.arange(6), 20)
    Y = (np.arange(120) % 2)[:, None]
    assert evaluate(Y, Y, "nmi", y)["nmi"] == pytest.approx(0, abs=1e-12)


def test_screening_misses_no_tie_at_the_last_neighbour():
    rng = np.random.default_rng(0)
    for _ in range(300):
        n = int(rng.integers(4, 700))
        k = int(rng.integers(1, min((n + 1) // 2, 40)))
        keys = rng.random((3, n))
        keys[:, rng.integers(n)] = -np.inf
        if n > 20:
            assert not may_tie_at(keys, k)
        order = np.argsort(keys[1])
        keys[1, order[k + 1]] = keys[1, order[k]]
        assert may_tie_at(keys, k)
