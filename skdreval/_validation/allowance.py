"""How much of the machine this process may use."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS_ROOT = Path("/sys/fs/cgroup")
_THREAD_VARIABLES = ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")  # joblib sets both in its workers.


def allowed_bytes() -> int:
    """Give the machine's memory, or the lower limit of a container, a batch job or `ulimit`."""
    import psutil

    return min([psutil.virtual_memory().total, *_control_group_limits(), *_resource_limits()])


def _control_group_limits() -> Iterator[int]:
    """Give the limits of our group and of those above it: Slurm limits the job, and runs tasks further down."""
    try:
        lines = _OWN_GROUPS.read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if not controllers:  # Version 2.
            yield from _limits_above(_GROUPS_ROOT, group, "memory.max")
        elif "memory" in controllers.split(","):
            yield from _limits_above(_GROUPS_ROOT / controllers, group, "memory.limit_in_bytes")


def _limits_above(root: Path, group: str, file_name: str) -> Iterator[int]:
    path = PurePosixPath(group.lstrip("/"))
    for folder in path, *path.parents:
        # A container may see its own group as the root and no other. No limit is written "max".
        with suppress(OSError, ValueError):
            yield int((root / folder / file_name).read_text())


def _resource_limits() -> list[int]:
    if sys.platform != "linux":  # Elsewhere these limits are absent, or do not cover large arrays.
        return []
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return [limit for limit in limits if limit != resource.RLIM_INFINITY]


def allowed_cores() -> int:
    """Give the cores that this process may use, or as many threads as its environment asks for."""
    for name in _THREAD_VARIABLES:
        outermost = os.environ.get(name, "").partition(",")[0].strip()
        if outermost.isdecimal() and int(outermost) > 0:
            return min(int(outermost), _usable_cores())
    return _usable_cores()


@cache
def _usable_cores() -> int:
    import joblib

    return joblib.cpu_count()
