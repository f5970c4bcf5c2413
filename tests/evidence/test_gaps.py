"""The test for a gap, on labels that did not come from the consensus."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import skew
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import nearest_rows
from skdreval._evidence.borders import find_borders
from skdreval._evidence.coordinates import axes_of, without_skew
from skdreval._evidence.gaps import GapTest
from skdreval._evidence.line import Line


def verdicts(X, labels, metric="euclidean"):
    space = data_space(X, metric)
    return [border.verdict for border in find_borders(GapTest(space, nearest_rows(space, 15)), labels)[0]]


@given(st.integers(0, 2**31), st.integers(1, 30))
def test_positions_are_those_of_a_ridge_regression_without_each_row(seed, d):
    rng = np.random.default_rng(seed)
    first = rng.normal(size=(7, d))
    second = rng.normal(1, 1, (12, d))
    line = Line.between(first, second)
    ridge = (7 * first.var(axis=0).sum() + 12 * second.var(axis=0).sum()) / 19
    groups = np.repeat([0, 1], [7, 12]) - 12 / 19
    expected = cross_val_predict(Ridge(ridge), np.vstack([first, second]), groups, cv=LeaveOneOut())
    np.testing.assert_allclose(line.first, np.sort(expected[:7]), atol=1e-5)
    np.testing.assert_allclose(line.second, np.sort(expected[7:]), atol=1e-5)


@pytest.mark.parametrize("kind", ["normal", "random", "exponential"])
def test_a_cloud_cut_by_k_means_seldom_has_a_gap(kind):
    found = []
    for seed in range(20):
        X = getattr(np.random.default_rng(seed), kind)(size=(300, 2 + 2 * seed))
        found.append("gap" in verdicts(X, KMeans(3, random_state=0).fit_predict(X)))
    assert sum(found) <= 2


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_two_groups_have_a_gap_and_a_few_rows_cannot_tell(metric):
    labels = np.arange(400) % 2
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(400, 20))
        assert verdicts(X, labels, metric) == ["no gap"]
        assert verdicts(X[:40], labels[:40], metric) == ["too few rows"]
        X += labels[:, None] * 4.5 / 20**0.5
        assert verdicts(X, labels, metric) == ["gap"]


def test_a_third_group_between_two_fills_their_gap():
    points = np.random.default_rng(0).random((900, 1))
    left, middle, right = (points[(points[:, 0] * 3).astype(int) == third] for third in range(3))
    assert Line.between(left, right).valley().p_value < 1e-9
    assert Line.between(left, right, middle).valley().p_value > 0.05


def test_wide_rows_keep_their_distances_in_few_coordinates():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 6)) @ rng.normal(size=(6, 150))
    ratios = pdist(axes_of(data_space(X, "euclidean")).points) / pdist(X)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-5)


def test_skewed_columns_become_nearly_symmetric():
    X = np.random.default_rng(0).gamma(3, size=(1000, 2)) * [1, -5]
    assert np.abs(skew(X)).min() > 0.9
    assert np.abs(skew(without_skew(X))).max() < 0.3
