"""The parts of the tree, each against a slow direct formula or SciPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from skdreval._consensus.ballot import Ballot
from skdreval._consensus.choice import critical_thresholds
from skdreval._consensus.eigenvector import second_eigenvector
from skdreval._consensus.hierarchy import ward_merges
from skdreval._consensus.splits import split_repeatedly
from skdreval._consensus.votes import Votes
from skdreval._geometry import FLAT

seeds = st.integers(0, 2**31)


def some_votes(seed, n=60, absent=0.0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 2)) * [3, 1]
    neighbors = NearestNeighbors(n_neighbors=14).fit(points).kneighbors()[1].astype(np.int32)
    layouts = points + rng.normal(0, 0.3, (5, n, 2))
    layouts[rng.random((5, n)) < absent] = np.nan
    ballot = Ballot(neighbors, np.ones(n, np.int64), 4, 5, 4, FLAT)
    return Votes.join([ballot.vote(layout) for layout in layouts])


def members_of(votes):
    members = np.zeros((len(votes.leaves), len(votes.parents)))
    for (row, _), group in np.ndenumerate(votes.leaves):
        while group >= 0:
            members[row, group] = 1
            group = votes.parents[group]
    return members


def dense(votes):
    members = members_of(votes)
    return members / members.sum(axis=0) @ members.T


@given(seeds, st.sampled_from([0, 0.2]))
def test_products_and_cuts_equal_those_of_the_whole_matrix(seed, absent):
    votes = some_votes(seed, absent=absent)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(60)[:40]
    matrix = dense(votes)[np.ix_(rows, rows)]
    part = votes.take(rows)
    vector = rng.normal(size=40)
    np.testing.assert_allclose(part.times(vector), matrix @ vector, atol=1e-12)
    order = rng.permutation(40)
    cuts = [matrix[np.ix_(order[:i], order[i:])].sum() for i in range(1, 41)]
    np.testing.assert_allclose(part.cuts_along(order), cuts, atol=1e-10)


@given(seeds)
def test_the_eigenvector_is_as_slow_as_scipys(seed):
    votes = some_votes(seed)
    matrix = dense(votes)
    degrees = matrix.sum(axis=1)
    vector = second_eigenvector(votes, degrees)
    second_value = linalg.eigh(matrix, np.diag(degrees), eigvals_only=True)[-2]
    assert vector @ matrix @ vector / (vector**2 @ degrees) == pytest.approx(second_value, abs=1e-3)


@given(seeds)
def test_each_split_states_its_normalised_cut_and_keeps_the_least_size(seed):
    votes = some_votes(seed, n=120)
    matrix = dense(votes)
    splits = split_repeatedly(votes, np.ones(120, np.int64), 4)
    assert len(splits.starts) > 3
    for split, stated in enumerate(splits.normalized_cuts):
        first, second = splits.sides(split)
        cut = matrix[np.ix_(first, second)].sum()
        volumes = [matrix[np.ix_(side, np.r_[first, second])].sum() for side in (first, second)]
        assert stated == pytest.approx(cut / volumes[0] + cut / volumes[1], abs=1e-9)
        assert min(len(first), len(second)) >= 4


@given(seeds, st.floats(0.1, 0.9))
def test_the_thresholds_give_the_best_of_all_cuts_of_the_tree(seed, threshold):
    splits = split_repeatedly(some_votes(seed, n=40), np.ones(40, np.int64), 4)
    chances = np.random.default_rng(seed).random(len(splits.starts))
    gains = (threshold - chances) * (splits.middles - splits.starts) * (splits.stops - splits.middles)
    all_choices = map(np.array, itertools.product([False, True], repeat=len(chances)))
    best = max(gains[made].sum() for made in all_choices if made[splits.parents[1:]][made[1:]].all())
    assert gains[critical_thresholds(splits, chances) < threshold].sum() == pytest.approx(best)


@given(seeds)
def test_wards_merges_of_groups_are_scipys_of_their_copies(seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(9, 3))
    sizes = rng.integers(1, 6, 9)
    merges, costs = ward_merges(centres, sizes.astype(float))
    expected = linkage(np.repeat(centres, sizes, axis=0), "ward")
    np.testing.assert_allclose(np.sqrt(2 * costs), expected[-8:, 2])
    groups = [{group} for group in range(9)]
    groups += [None] * 8
    for merge, (first, second) in enumerate(merges):
        groups[9 + merge] = groups[first] | groups[second]
    halves = np.repeat([group in groups[merges[-1, 0]] for group in range(9)], sizes)
    assert adjusted_rand_score(halves, cut_tree(expected, 2).ravel()) == 1
