import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.metrics import adjusted_rand_score

from skdreval._reducers.factorizations.bayesian import _sweep
from skdreval._reducers.factorizations.solvers import non_negative_least_squares
from skdreval._reducers.methods import METHODS
from tests.reducers import nimfa_oracle

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")


def problem(k, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.exponential(size=(60, 5)) @ rng.exponential(size=(5, 40)) / 20 + rng.random((60, 40)) / 10
    return X, (rng.random((60, k)), rng.random((k, 40)) / 4)


def ours(name, X, k, start=(None, None), **options):
    model = METHODS[name].load()(k, random_state=0, **options)
    W = model.fit_transform(X, W=start[0], H=start[1])
    return W, W @ model.components_


@pytest.mark.parametrize("k", [2, 5])
@pytest.mark.parametrize("name", ["lsnmf", "nsnmf", "snmf", "pmf", "icm"])
def test_steps_equal_nimfas_from_the_same_start(name, k):
    X, start = problem(k)
    # Testing for convergence only at the end keeps nimfa from stopping at its first rise.
    their_w, their_fit = nimfa_oracle.factorize(name, X, k, start, max_iter=12, test_conv=12)
    our_w, our_fit = ours(name, X, k, start, max_iter=12, tol=0)
    np.testing.assert_allclose(our_fit, their_fit, rtol=1e-5)
    np.testing.assert_allclose(our_w / our_w.sum(), their_w / their_w.sum(), atol=1e-7)


@pytest.mark.parametrize("k", [2, 5])
@pytest.mark.parametrize("name", nimfa_oracle.CLASSES)
def test_the_final_fit_is_as_good_as_nimfas(name, k):
    X, start = problem(k)
    theirs = np.linalg.norm(
        X - nimfa_oracle.factorize(name, X, k, start, max_iter=30 if name == "psmf" else 300)[1]
    )
    W, fit = ours(name, X, k, (None, None) if name == "psmf" else start)
    assert W.min() >= 0
    assert np.linalg.norm(X - fit) < 1.01 * theirs


def test_psmf_finds_planted_factors_and_keeps_rows_sparse():
    rng = np.random.default_rng(0)
    owners = rng.integers(6, size=200)
    X = rng.uniform(0.5, 2, (200, 1)) * rng.exponential(size=(6, 80))[owners] + rng.random((200, 80)) / 50
    W, fit = ours("psmf", X, 6, max_factors=2)
    assert adjusted_rand_score(owners, W.argmax(axis=1)) == 1
    assert (W > 0).sum(axis=1).max() <= 2
    assert np.linalg.norm(X - fit) < 0.02 * np.linalg.norm(X)


@given(st.integers(1, 12), st.integers(0, 2**31))
def test_least_squares_equal_scipys(k, seed):
    rng = np.random.default_rng(seed)
    A, B = rng.normal(size=(20, k)) + 2, rng.normal(size=(7, 20)) + 1
    found = non_negative_least_squares(A.T @ A, B @ A, rng.normal(size=(7, k)))
    np.testing.assert_allclose(found, [optimize.nnls(A, b)[0] for b in B], atol=1e-9)


@pytest.mark.parametrize("mean", [3.0, 0.0, -1.0, -40.0])
def test_the_gibbs_step_draws_a_truncated_normal(mean):
    draws = np.zeros((1, 5000))
    _sweep(draws, np.array([[4.0]]), np.full((1, 5000), 4 * mean + 2), 2.0, 1.0, 1, np.random.default_rng(0))
    assert stats.kstest(draws[0], stats.truncnorm(-2 * mean, np.inf, mean, 0.5).cdf).pvalue > 0.01
