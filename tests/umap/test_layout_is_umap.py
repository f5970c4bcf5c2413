"""Whole runs against many seeds of umap-learn: the same quality, and the same spread between runs."""

import numpy as np
import pytest

from skdreval._umap.graph import curve_parameters
from tests.references.cases import CASES, LayoutCase
from tests.references.record import stored
from tests.references.tolerances import assert_same_quality_and_spread

QUICK = ["few_digits-euclidean", "few_digits-haversine", "few_digits-hyperboloid", "tcga_brca-euclidean"]
SLOW = [name for name, case in CASES.items() if isinstance(case, LayoutCase) and name not in QUICK]


@pytest.mark.parametrize("name", QUICK + [pytest.param(name, marks=pytest.mark.slow) for name in SLOW])
def test_runs_are_like_umap_learns(name):
    case = CASES[name]
    theirs = stored()[name]
    plan = case.plan(theirs["orientation"])
    blocks = np.arange(case.sets_of_seeds * 64).reshape(-1, 64)
    curves = np.tile(curve_parameters(0, 1), (64, 1))
    layouts = np.concatenate([plan.lay_out(runs, curves, case.geometry) for runs in blocks])
    assert_same_quality_and_spread(case.statistics(layouts), theirs)
