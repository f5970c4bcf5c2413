"""Ctrl-C during compiled code ends in KeyboardInterrupt.

numba calls back into Python to hand over each array of a returned tuple. A pending signal makes that call fail,
and numba goes on with a null pointer. A lone array and plain numbers are handed over safely.
"""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import skdreval

SCALAR = "(int|float|bool)"
SAFE_RESULT = re.compile(rf"None|np\.ndarray|{SCALAR}|tuple\[{SCALAR}(, {SCALAR})*\]")


def kernels():
    for path in Path(skdreval.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.FunctionDef) and "kernel" in map(ast.unparse, node.decorator_list):
                yield node


def test_no_kernel_returns_a_tuple_that_holds_arrays():
    """mypy holds each function to its annotation."""
    results = [(kernel.name, ast.unparse(kernel.returns)) for kernel in kernels()]
    assert len(results) > 15
    assert [(name, result) for name, result in results if not SAFE_RESULT.fullmatch(result)] == []


SCRIPT = """
import signal
import numpy as np
from skdreval._density.hdbscan import hdbscan_at_sizes
from skdreval._distances.inputs import data_space
from skdreval._density.kdtree import build_tree, core_keys
from skdreval._density.prim import prim_walk

space = data_space(np.random.default_rng(0).normal(size=(3000, 3)), "euclidean")
tree = build_tree(space)
cores = core_keys(tree, 10)
hdbscan_at_sizes(space, [10])
signal.signal(signal.SIGALRM, signal.default_int_handler)
caught = 0
for work in lambda: prim_walk(tree, cores, cores, np.inf), lambda: hdbscan_at_sizes(space, [10]):
    for delay in np.linspace(0.002, 0.03, 12):
        try:
            signal.setitimer(signal.ITIMER_REAL, delay)
            while True:
                work()
        except KeyboardInterrupt:
            caught += 1
print(caught)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no timer signal.")
def test_an_interrupt_during_clustering_is_a_keyboard_interrupt():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stdout) == (0, "24\n"), done.stderr
