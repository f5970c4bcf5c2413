"""When two sets of runs count as alike."""

import numpy as np
import pytest


def assert_same_quality_and_spread(found, expected):
    """Mean scores differ by less than one run does from another, and runs differ as much in both sets."""
    variances = np.square([found["score_deviations"], expected["score_deviations"]])
    gaps = np.abs(np.subtract(found["score_means"], expected["score_means"]))
    np.testing.assert_array_less(gaps, np.sqrt(variances.mean(axis=0)))
    assert found["distance_spread"] == pytest.approx(expected["distance_spread"], rel=0.35)
    assert found["neighbor_spread"] == pytest.approx(expected["neighbor_spread"], rel=0.08)
    assert found["cluster_spread"] == pytest.approx(expected["cluster_spread"], abs=0.08)
