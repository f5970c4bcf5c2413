"""The stored statistics are still what umap-learn gives, within seed noise.

The cheap cases are fitted in full, and the others with fewer seeds.
"""

import numpy as np
import pytest

from tests.references.cases import CASES, N_SEEDS, LayoutCase
from tests.references.record import stored
from tests.references.tolerances import assert_same_quality_and_spread

FEW_SEEDS = 8
SMALL = [name for name in CASES if name.startswith("few_digits")]
LARGE = [name for name, case in CASES.items() if isinstance(case, LayoutCase) and name not in SMALL]


def assert_same_means(found, expected, deviations, n_found, n_expected):
    standard_errors = np.multiply(deviations, np.sqrt(1 / n_found + 1 / n_expected))
    np.testing.assert_array_less(np.abs(np.subtract(found, expected)), 4 * standard_errors)


def assert_same_scores(found, expected):
    """Compare scores whose last axis is the seed."""
    expected = np.array(expected)
    deviations = np.concatenate([found, expected], axis=-1).std(axis=-1, ddof=1)
    assert_same_means(found.mean(axis=-1), expected.mean(axis=-1), deviations, found.shape[-1], expected.shape[-1])


@pytest.mark.refit
@pytest.mark.parametrize("name", SMALL)
def test_a_small_layout(name):
    case = CASES[name]
    expected = stored()[name]
    layouts = case.fit(expected["orientation"])[0]
    assert_same_quality_and_spread(case.statistics(layouts), expected)


@pytest.mark.refit
@pytest.mark.parametrize("name", LARGE)
def test_a_large_layout(name):
    case = CASES[name]
    expected = stored()[name]
    found = case.statistics(case.fit(expected["orientation"], FEW_SEEDS)[0])
    n_stored = N_SEEDS * case.sets_of_seeds
    assert_same_means(
        found["score_means"], expected["score_means"], expected["score_deviations"], FEW_SEEDS, n_stored
    )
    # A quarter of the seeds have twice the noise, and cannot resolve the other two spreads.
    assert found["neighbor_spread"] == pytest.approx(expected["neighbor_spread"], rel=0.16)


@pytest.mark.refit
def test_the_scores_of_a_grid():
    case = CASES["choice"]
    found = case.statistics(case.fit(FEW_SEEDS)[0])
    assert_same_scores(found["scores"], stored()["choice"]["scores"])


@pytest.mark.refit
@pytest.mark.parametrize("name", ["signs-parts", "signs-curved"])
def test_the_scores_where_signs_matter(name):
    case = CASES[name]
    expected = stored()[name]
    layouts = case.fit(expected["orientation"])[0]
    assert_same_scores(case.statistics(layouts)["scores"], expected["scores"])
