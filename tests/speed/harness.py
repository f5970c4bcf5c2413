"""What the benchmarks share. Run one from the repository root as `python -m tests.speed.NAME`."""

import subprocess
import sys
import time
import warnings

import numpy as np
from sklearn.datasets import make_blobs

from skdreval._distances.inputs import data_space
from skdreval._runtime.memo import forget
from skdreval._umap.graph import find_neighbors

warnings.simplefilter("ignore")


def seconds(function, repeats=3):
    """Give the best time, with nothing remembered from one repeat to the next."""
    times = []
    for _ in range(repeats):
        forget()
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def report(work, ours, theirs):
    print(f"| {work} | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.1f}x |", flush=True)


def clustered(n, d, seed=0):
    """Give overlapping groups, a rough 2-D embedding of them, and their labels."""
    X, y = make_blobs(n, d, centers=8, cluster_std=4, random_state=seed)
    return X, X[:, :2] + np.random.default_rng(seed).normal(size=(n, 2)), y


def blended(X, n):
    """Give `n` rows, each a blend of three among the 50 nearest of some row of `X`, with a little noise."""
    rng = np.random.default_rng(0)
    nearest = find_neighbors(data_space(X, "euclidean"), 50).indices
    around = rng.integers(len(X), size=n)
    rows = rng.standard_normal((n, X.shape[1]), np.float32) * (0.1 * X.std(axis=0))
    for shares in rng.dirichlet([3, 3, 3], n).T.astype(np.float32):
        rows += shares[:, None] * X[nearest[around, rng.integers(50, size=n)]]
    return rows


def in_new_process(setup, work, **options):
    """Give the seconds of `work`, the process's peak memory in MB, and the peak before `work`."""
    script = f"""
import resource, time
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
{setup}
before, start = peak(), time.perf_counter()
{work}
print(time.perf_counter() - start, peak(), before)
"""
    # Through a shell, since a child forked straight from us would inherit our peak.
    command = ["sh", "-c", '"$0" -W ignore -c "$1"; exit $?', sys.executable, script]
    *lines, last = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, **options
    ).stdout.splitlines()
    if lines:
        print(*lines, sep="\n")
    return tuple(map(float, last.split()))
