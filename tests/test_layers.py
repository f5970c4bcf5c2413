"""Imports run one way, are declared, and reach only the public part of scikit-learn."""

import ast
import graphlib
import re
import sys
import tomllib
from pathlib import Path

import skdreval
from skdreval._reducers.methods import METHODS

LAYERS = [
    ["_version"],
    ["_validation"],
    ["_runtime"],
    ["_simd"],
    ["_geometry"],
    ["_distances"],
    ["_adapters"],
    ["_density"],
    ["metrics", "_umap", "_reducers"],
    ["_evidence"],
    ["_consensus", "_scorers", "_splitter"],
    ["_clusterer", "_search"],
    ["benchmark"],
    ["plot"],
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}
ROOT = Path(skdreval.__file__).parent
PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
DISTRIBUTIONS = {"faiss": "faiss-cpu", "sklearn": "scikit-learn", "umap": "umap-learn"}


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


def distribution_of(module):
    package = module.partition(".")[0]
    return DISTRIBUTIONS.get(package, package)


def names_in(requirements):
    return {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}


def third_party(modules):
    return {distribution_of(module) for module in modules} - set(sys.stdlib_module_names) - {"skdreval"}


def calls_of(function):
    """Give the leading arguments of each call of `function` in the package, as far as they are spelt out."""
    for path in ROOT.rglob("*.py"):
        yield from re.findall(rf'\b{function}\(\s*f?"([\w.]+)[^"]*"(?:,\s*"(\w+)")?', path.read_text())


def test_every_import_is_declared():
    by_name = [module for module, _ in calls_of("import_(?:module|compiled)")]
    imported = third_party([name for _, name in imports()] + by_name)
    assert {"numpy", "scikit-learn", "umap-learn"} <= imported
    # Only a user who has chosen Dask's backend, and so has it, reaches that import.
    assert imported - names_in(PROJECT["dependencies"]) <= names_in(PROJECT["optional-dependencies"]["dask"])


def test_an_optional_import_names_the_extra_that_brings_it():
    required = set(calls_of("require"))
    assert ("matplotlib.pyplot", "plot") in required
    for module, extra in required:
        assert distribution_of(module) in names_in(PROJECT["optional-dependencies"][extra])


def test_every_dependency_has_a_floor():
    assert [line for line in PROJECT["dependencies"] if not re.fullmatch(r"[a-z-]+>=[\d.]+", line)] == []


def test_the_library_of_every_reduction_method_is_declared():
    for method in METHODS.values():
        declared = PROJECT["dependencies"] + PROJECT["optional-dependencies"].get(method.extra, [])
        assert third_party([method.source.partition(":")[0]]) <= names_in(declared)
