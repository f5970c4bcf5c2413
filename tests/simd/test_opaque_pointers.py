"""llvmlite is to drop pointers that know what they point at."""

import ast
import os
import subprocess
import sys
from pathlib import Path

from skdreval import _simd


def test_no_instruction_takes_its_type_from_a_pointer():
    source = "\n".join(path.read_text() for path in Path(_simd.__file__).parent.glob("*.py"))
    nodes = list(ast.walk(ast.parse(source)))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert not attributes & {"as_pointer", "pointee", "PointerType"}
    methods = [node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)]
    for method, keyword in [("load", "typ"), ("gep", "source_etype")]:
        calls = [call for call in methods if call.func.attr == method]
        assert calls
        assert all(keyword in [given.arg for given in call.keywords] for call in calls)


def test_memory_is_read_and_written_with_opaque_pointers():
    script = """
import numpy as np
from llvmlite import ir
from tests.simd import test_interleaving, test_lanes
test_lanes.test_loads_and_stores_touch_only_their_entries_at_any_offset(np.float32)
test_interleaving.test_a_copy_leaves_the_entries_after_it_alone(3)
print(ir.PointerType(ir.FloatType()))
"""
    switches = {
        "LLVMLITE_ENABLE_OPAQUE_POINTERS": "1",  # llvmlite 0.44
        "LLVMLITE_ENABLE_IR_LAYER_TYPED_POINTERS": "0",  # Later releases
    }
    command = [sys.executable, "-c", script]
    root = Path(__file__).parents[2]
    assert subprocess.check_output(command, text=True, cwd=root, env=os.environ | switches) == "ptr\n"
