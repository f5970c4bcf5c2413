import os

os.environ["SCIPY_ARRAY_API"] = "1"  # Without it, one of scikit-learn's checks skips. Must precede SciPy.

import pytest
from hypothesis import settings
from sklearn.datasets import make_blobs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI every extra and data set is there, so a skip is a failure. pytest counts an xfail as a skip."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def blobs():
    return make_blobs(150, n_features=6, centers=3, random_state=1)
