"""Users can free what outlives a call."""

import tracemalloc

import numpy as np

import skdreval
from skdreval._runtime.buffers import held_bytes
from skdreval._runtime.memo import remembered_bytes


def test_clearing_frees_the_memory_and_changes_no_result():
    X = np.random.default_rng(0).normal(size=(400, 40))
    expected = skdreval.saturn_score(X, X[:, :2])
    skdreval.clear_cache()
    assert remembered_bytes() == held_bytes() == 0

    tracemalloc.start()
    try:
        assert skdreval.saturn_score(X, X[:, :2]) == expected
        before, _ = tracemalloc.get_traced_memory()
        skdreval.clear_cache()
        after, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert before - after >= 4 * len(X) ** 2  # The data's distances, in float32 at the least.
