import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from skdreval import EmbeddingScorer, UMAPSearch
from skdreval.metrics import misplaced_share_score, row_scores


def remoteness_by_sorting(here, there, k):
    """Give the rule's value from two matrices of distances without ties."""
    n = len(here)
    neighbors = here.argsort(axis=1)[:, 1 : k + 1]
    ranks = np.take_along_axis(there.argsort(axis=1).argsort(axis=1), neighbors, axis=1)
    deciding = np.sort(ranks, axis=1)[:, -(-3 * k // 10) - 1]
    return np.maximum(deciding - k, 0) / (n - 1 - k)


@given(st.integers(5, 150), st.integers(0, 2**31))
def test_rows_follow_the_stated_rule(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    Y = X[:, :2] + 0.3 * rng.normal(size=(n, 2))
    k = int(rng.integers(1, min(n - 1, 31)))
    D, E = cdist(X, X), cdist(Y, Y)
    expected = np.maximum(remoteness_by_sorting(E, D, k), remoteness_by_sorting(D, E, k)) > 0.1
    np.testing.assert_array_equal(row_scores(X, Y, "misplaced_share", n_neighbors=k), expected)
    assert misplaced_share_score(X, Y, n_neighbors=k) == pytest.approx(expected.mean())


@given(st.integers(3, 200), st.integers(1, 6), st.integers(0, 2**31))
def test_data_with_ties_are_a_perfect_picture_of_themselves(n, d, seed):
    X = np.random.default_rng(seed).integers(2, size=(n, d))
    X[0] = 2
    assert misplaced_share_score(X, X) == 0


def test_copies_may_be_spread_out_but_not_shuffled():
    rng = np.random.default_rng(0)
    X = np.repeat([[0.0, 0], [10, 0], [0, 20]], 200, axis=0)
    assert misplaced_share_score(X, X + rng.normal(size=X.shape)) == 0
    assert misplaced_share_score(X, rng.normal(size=X.shape)) > 0.25  # A third of any rows are its copies.


def test_rows_that_share_nothing_do_not_excuse_a_random_picture():
    X = np.repeat(np.eye(100), 3, axis=0)
    assert misplaced_share_score(X, np.random.default_rng(0).normal(size=(300, 2))) > 0.9


def test_a_search_minimises_it(blobs):
    X, _ = blobs
    assert EmbeddingScorer(misplaced_share_score).score_embedding(X, X[::-1]) == -misplaced_share_score(X, X[::-1])
    search = UMAPSearch({"n_neighbors": [2, 15]}, scoring="misplaced_share", n_seeds=2, random_state=0).fit(X)
    assert search.best_params_ == {"n_neighbors": 15}
