"""Imports run one way, and reach only the public part of scikit-learn."""

import ast
import graphlib
from pathlib import Path

import skdreval

LAYERS = [
    ["_version"],
    ["_base"],
    ["_space"],
    ["_adapters"],
    ["_clustering"],
    ["metrics", "_layout", "_reducers", "_factorizations"],
    ["_consensus", "_scorers", "_splitter"],
    ["_clusterer", "_search"],
    ["benchmark"],
    ["plot"],
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}
ROOT = Path(skdreval.__file__).parent


def imports():
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        module = ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def test_a_module_imports_only_from_lower_layers():
    ours = [(a.split(".")[1], b.split(".")[1]) for a, b in imports() if b.startswith("skdreval.")]
    assert len(ours) > 100
    assert [(a, b) for a, b in ours if a != b and LEVELS[a] <= LEVELS[b]] == []


def test_there_is_no_cycle():
    modules, graph = {module for module, _ in imports()}, {}
    for module, name in imports():
        graph.setdefault(module, set()).add(name if name in modules else name.rpartition(".")[0])
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= modules


def test_only_public_names_of_scikit_learn():
    assert [name for _, name in imports() if name.startswith("sklearn") and "._" in name] == []
