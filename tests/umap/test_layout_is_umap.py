"""Whole runs against many seeds of umap-learn: the same quality, and the same spread between runs."""

import pytest

from tests.references.cases import CASES, LayoutCase
from tests.references.record import stored
from tests.references.tolerances import assert_same_quality_and_spread

QUICK = ["few_digits-euclidean", "few_digits-haversine", "few_digits-hyperboloid", "tcga_brca-euclidean"]
SLOW = [name for name, case in CASES.items() if isinstance(case, LayoutCase) and name not in QUICK]


@pytest.mark.parametrize("name", QUICK + [pytest.param(name, marks=pytest.mark.slow) for name in SLOW])
def test_runs_are_like_umap_learns(name):
    case = CASES[name]
    theirs = stored()[name]
    layouts = case.our_runs(theirs["orientation"]).lay_out()
    assert_same_quality_and_spread(case.statistics(layouts), theirs)
