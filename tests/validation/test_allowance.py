"""The limits of containers, batch jobs and platforms."""

import sys
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

from skdreval import UMAPSearch
from skdreval._runtime import threads
from skdreval._validation import allowance

UNLIMITED = 2**63 - 4096  # As version 1 writes it.


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": 10**8}),
        ("0::/slurm/job/task", {"slurm/job/memory.max": 10**8, "slurm/job/task/memory.max": "max"}),
        ("0::/a:b", {"a:b/memory.max": 10**8, "memory.max": 10**9, "other/memory.max": 1}),
        ("5:cpu,cpuacct:/docker/x\n4:memory:/docker/x\n0::/", {"memory/memory.limit_in_bytes": 10**8}),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": 10**8, "memory/memory.limit_in_bytes": UNLIMITED}),
    ],
    ids=["container", "slurm", "nested", "container, version 1", "slurm, version 1"],
)
def test_a_control_groups_limit_is_the_guards(groups, files, tmp_path, monkeypatch):
    for name, content in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(allowance, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(allowance, "_GROUPS_ROOT", tmp_path)
    X = np.random.default_rng(0).normal(size=(1000, 3))
    with pytest.raises(ValueError, match=r"would take 0\.2 GB; .* 0\.1 GB"):
        UMAPSearch({}, n_seeds=10_000, refit=False).fit(X)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces these limits.")
@pytest.mark.parametrize("name", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_ulimit_is_the_guards_limit(name, tmp_path, monkeypatch):
    import resource

    def limits(kind):
        soft = 10**8 if kind == getattr(resource, name) else resource.RLIM_INFINITY
        return soft, resource.RLIM_INFINITY

    monkeypatch.setattr(allowance, "_OWN_GROUPS", tmp_path / "absent")
    monkeypatch.setattr(resource, "getrlimit", limits)
    assert allowance.allowed_bytes() == 10**8


@pytest.mark.parametrize(
    ("environment", "most"),
    [
        ({}, 10**6),
        ({"VECLIB_MAXIMUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"OMP_NUM_THREADS": ""}, 10**6),
    ],
)
def test_all_allowed_cores_are_used_where_no_blas_can_be_seen(environment, most, monkeypatch):
    monkeypatch.setattr(threads, "_blas", lambda: SimpleNamespace(lib_controllers=[]))
    for name in "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert threads.thread_count() == min(joblib.cpu_count(), most)
