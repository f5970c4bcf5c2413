"""From run labels to the consensus, on labels that are made up."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score

from skdreval._consensus import diagnostics
from skdreval._consensus.coassociation import Coassociation
from skdreval._consensus.paper import cut_consensus
from skdreval._geometry import FLAT
from tests import oracles

pytestmark = pytest.mark.filterwarnings("error")


def cut(run_labels, n_clusters=None, noise="exclude", places=None):
    run_labels = np.asarray(run_labels)
    places = np.zeros(run_labels.shape[1]) if places is None else places
    return cut_consensus(run_labels, np.tile(places[:, None], (len(run_labels), 1, 1)), FLAT, noise, n_clusters)


def noisy_runs(n, k, error, seed, lowest=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8)))
    return np.where(rng.random((20, n)) < error, rng.integers(lowest, k, (20, n)), truth)


@pytest.mark.parametrize("lowest", [0, -2], ids=["whole", "resampled"])
@pytest.mark.parametrize(("n", "k", "error"), [(150, 2, 0.3), (300, 5, 0.02), (700, 4, 0.3), (700, 9, 0.4)])
def test_the_cut_agrees_with_spectral_clustering(n, k, error, lowest):
    runs = noisy_runs(n, k, error, 0, lowest)
    labels = cut(runs, k)
    dense = oracles.coassociation(runs)[np.ix_(labels >= 0, labels >= 0)]
    expected = SpectralClustering(k, affinity="precomputed", random_state=0).fit_predict(dense)
    assert adjusted_rand_score(labels[labels >= 0], expected) > 0.99


@given(st.sampled_from(["exclude", "cluster"]), st.sampled_from([-2, -1]), st.integers(0, 2**31))
def test_diagnostics_equal_their_definitions(noise, lowest, seed):
    runs = noisy_runs(60, 3, 0.4, seed, lowest)
    labels = cut(runs, noise=noise)
    shared = Coassociation.of(runs, noise)
    P = oracles.coassociation(runs, noise)
    pairs = P[np.triu_indices(60, 1)]
    assert diagnostics.ambiguity(*shared) == pytest.approx(np.mean((pairs > 0.1) & (pairs < 0.9)))
    others = (labels == np.arange(labels.max() + 1)[:, None, None]) & ~np.eye(60, dtype=bool)
    np.testing.assert_allclose(
        diagnostics.affinities(labels, *shared).toarray(),
        (np.where(others.any(axis=2), (P * others).sum(axis=2) / others.sum(axis=2).clip(1), P.diagonal())).T,
        atol=1e-12,
    )


BLOCKS = np.repeat([0, 1, 2], [500, 300, 3])


def test_identical_runs_give_their_blocks_whatever_their_numbering():
    np.testing.assert_array_equal(cut([BLOCKS, 2 - BLOCKS, (BLOCKS + 1) % 3]), BLOCKS)


def test_one_switch_changes_nothing_and_the_rare_group_survives():
    runs = np.tile(BLOCKS, (50, 1))
    runs[0, 0] = 1
    np.testing.assert_array_equal(cut(runs), BLOCKS)
    runs[1, -3:] = 0
    np.testing.assert_array_equal(cut(runs), BLOCKS)


def test_blocks_are_never_split_and_merge_by_distance():
    np.testing.assert_array_equal(cut([BLOCKS] * 3, 5), BLOCKS)
    places = np.array([0.0, 10, 9])[BLOCKS]
    np.testing.assert_array_equal(cut([BLOCKS] * 3, 2, places=places), np.minimum(BLOCKS, 1))
    assert not cut([BLOCKS] * 3, 1, places=places).any()


def test_the_count_is_the_mode():
    merged = np.minimum(BLOCKS, 1)
    assert cut([BLOCKS, merged, merged]).max() == 1
    assert cut([BLOCKS, BLOCKS, merged]).max() == 2


def test_the_two_noise_rules():
    noisy = np.where(BLOCKS == 2, -1, BLOCKS)
    runs = [noisy, noisy, np.minimum(BLOCKS, 1)]
    np.testing.assert_array_equal(cut(runs), noisy)
    np.testing.assert_array_equal(cut(runs, noise="cluster"), BLOCKS)
    assert cut([*runs, runs[2]]).min() == 0  # Half of the runs is not most.


def test_a_cluster_that_its_neighbour_nearly_always_joins_is_not_stable():
    runs = np.array([BLOCKS] + [np.minimum(BLOCKS, 1)] * 9)
    assert diagnostics.stability(BLOCKS, runs, "exclude") == pytest.approx([1, 0.991, 0.109], abs=1e-3)


def test_pooled_affinities_are_near_the_exact_ones(monkeypatch):
    runs = noisy_runs(300, 3, 0.4, 0, lowest=-2)
    labels = cut(runs)
    exact = diagnostics.affinities(labels, *Coassociation.of(runs, "exclude")).toarray()
    monkeypatch.setattr(diagnostics, "_MOST_PATTERNS_WITH_MATRIX", 0)
    pooled = diagnostics.affinities(labels, *Coassociation.of(runs, "exclude")).toarray()
    np.testing.assert_allclose(pooled, exact, atol=0.01)
