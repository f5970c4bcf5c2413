"""From run labels to the consensus, on labels that are made up."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score

from skdreval._consensus.verdict import Verdict
from skdreval._geometry import FLAT
from tests import oracles

pytestmark = pytest.mark.filterwarnings("error")


def reach(run_labels, n_clusters=None, noise="exclude", places=None):
    run_labels = np.asarray(run_labels)
    places = np.zeros(run_labels.shape[1]) if places is None else places
    return Verdict.reach(run_labels, np.tile(places[:, None], (len(run_labels), 1, 1)), FLAT, noise, n_clusters)


def noisy_runs(n, k, error, seed, lowest=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8)))
    return np.where(rng.random((20, n)) < error, rng.integers(lowest, k, (20, n)), truth)


@pytest.mark.parametrize("lowest", [0, -2], ids=["whole", "resampled"])
@pytest.mark.parametrize(("n", "k", "error"), [(150, 2, 0.3), (300, 5, 0.02), (700, 4, 0.3), (700, 9, 0.4)])
def test_the_cut_agrees_with_spectral_clustering(n, k, error, lowest):
    runs = noisy_runs(n, k, error, 0, lowest)
    labels = reach(runs, k).labels
    dense = oracles.coassociation(runs)[np.ix_(labels >= 0, labels >= 0)]
    expected = SpectralClustering(k, affinity="precomputed", random_state=0).fit_predict(dense)
    assert adjusted_rand_score(labels[labels >= 0], expected) > 0.99


@given(st.sampled_from(["exclude", "cluster"]), st.sampled_from([-2, -1]), st.integers(0, 2**31))
def test_diagnostics_equal_their_definitions(noise, lowest, seed):
    runs = noisy_runs(60, 3, 0.4, seed, lowest)
    verdict, P = reach(runs, noise=noise), oracles.coassociation(runs, noise)
    pairs = P[np.triu_indices(60, 1)]
    assert verdict.ambiguity() == pytest.approx(np.mean((pairs > 0.1) & (pairs < 0.9)))
    others = (verdict.labels == np.arange(verdict.labels.max() + 1)[:, None, None]) & ~np.eye(60, dtype=bool)
    np.testing.assert_allclose(
        verdict.affinities(),
        (np.where(others.any(axis=2), (P * others).sum(axis=2) / others.sum(axis=2).clip(1), P.diagonal())).T,
        atol=1e-12,
    )


BLOCKS = np.repeat([0, 1, 2], [500, 300, 3])


def test_identical_runs_give_their_blocks_whatever_their_numbering():
    np.testing.assert_array_equal(reach([BLOCKS, 2 - BLOCKS, (BLOCKS + 1) % 3]).labels, BLOCKS)


def test_one_switch_changes_nothing_and_the_rare_group_survives():
    runs = np.tile(BLOCKS, (50, 1))
    runs[0, 0] = 1
    np.testing.assert_array_equal(reach(runs).labels, BLOCKS)
    runs[1, -3:] = 0
    np.testing.assert_array_equal(reach(runs).labels, BLOCKS)


def test_blocks_are_never_split_and_merge_by_distance():
    np.testing.assert_array_equal(reach([BLOCKS] * 3, 5).labels, BLOCKS)
    places = np.array([0.0, 10, 9])[BLOCKS]
    np.testing.assert_array_equal(reach([BLOCKS] * 3, 2, places=places).labels, np.minimum(BLOCKS, 1))
    assert not reach([BLOCKS] * 3, 1, places=places).labels.any()


def test_the_count_is_the_mode():
    merged = np.minimum(BLOCKS, 1)
    assert reach([BLOCKS, merged, merged]).labels.max() == 1
    assert reach([BLOCKS, BLOCKS, merged]).labels.max() == 2


def test_the_two_noise_rules():
    noisy = np.where(BLOCKS == 2, -1, BLOCKS)
    runs = [noisy, noisy, np.minimum(BLOCKS, 1)]
    np.testing.assert_array_equal(reach(runs).labels, noisy)
    np.testing.assert_array_equal(reach(runs, noise="cluster").labels, BLOCKS)
    assert reach([*runs, runs[2]]).labels.min() == 0  # Half of the runs is not most.
