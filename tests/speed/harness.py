"""What the benchmarks share. Run one from the repository root as `python -m tests.speed.NAME`."""

import subprocess
import sys
import time
import warnings

import numpy as np
from sklearn.datasets import make_blobs

from skdreval._runtime.memo import forget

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
