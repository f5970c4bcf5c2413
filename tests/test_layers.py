"""Imports run one way, are declared, and reach only the public part of scikit-learn."""

import ast
import graphlib
import re
import sys
import tomllib
from functools import cache
from pathlib import Path

import pytest

import skdreval
from skdreval._reducers.methods import METHODS

LAYERS = [
    ["_version"],
    ["_validation"],
    ["_runtime"],
    ["_simd"],
    ["_geometry"],
    ["_distances"],
    ["_adapters", "_colors"],
    ["_density"],
    ["metrics", "_umap", "_reducers"],
    ["_evidence"],
    ["_consensus", "_scorers", "_splitter"],
    ["_clusterer", "_search", "_assessment"],
    ["benchmark"],
    ["plot"],
    ["_report", "tl"],
    ["skdreval"],  # The public names.
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}
ROOT = Path(skdreval.__file__).parent
PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
DISTRIBUTIONS = {"faiss": "faiss-cpu", "sklearn": "scikit-learn", "umap": "umap-learn"}
IMPORTERS = {"import_module", "import_compiled", "require", "__import__"}


def module_name(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


def parse(path):
    return ast.parse(path.read_text().replace("{__name__}", module_name(path)))


TREES = {module_name(path): parse(path) for path in ROOT.rglob("*.py")}


def spelt_out(node):
    """Give a string as far as it is known, with `{}` for each field of an f-string; "" for anything else."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.JoinedStr):
        return "".join(spelt_out(part) or "{}" for part in node.values)
    return ""


def calls_in(tree, functions):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in functions:
            yield [spelt_out(argument) for argument in node.args]


def names_in_text(text):
    """Give the imports of a program for `python -c`, or the module of ours that a dotted name begins with."""
    if match := re.fullmatch(r"(skdreval(?:\.\w+)+)(?:[.:].*)?", text):
        return [match[1]]
    statements = re.findall(r"(?:^|;) *((?:from [\w.]+ )?import [\w., ]+) *(?=$|;|#)", text, re.MULTILINE)
    return [name for statement in statements for name in names_imported(ast.parse(statement))]


def names_imported(tree):
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "Imports are absolute."
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif node not in docstrings:
            yield from names_in_text(spelt_out(node))
    for name, *_ in calls_in(tree, IMPORTERS):
        if known := name.partition("{")[0].rstrip("."):
            yield known


@cache
def imports():
    """Give (importer, imported name) for the statements, the strings and the two tables of lazy imports."""
    found = [(module, name) for module, tree in TREES.items() for name in names_imported(tree)]
    found += [("skdreval", f"skdreval.{home}.{name}") for name, home in skdreval._HOMES.items()]
    sources = {method.source.partition(":")[0] for method in METHODS.values()}
    found += [("skdreval._reducers.methods", source) for source in sources - {"skdreval"}]  # Ours have statements.
    return found


def home_of(name):
    """Give the module of ours that `name` is, or that it lies in."""
    while name not in TREES:
        name = name.rpartition(".")[0]
    return name


def our_imports():
    return [(module, home_of(name)) for module, name in imports() if name.partition(".")[0] == "skdreval"]


def layer_of(module):
    return module.removeprefix("skdreval.").partition(".")[0]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("def f():\n    import a.b", "a.b"),
        ("from a import b", "a.b"),
        ('importlib.import_module("a.b")', "a.b"),
        ('import_compiled(f"a.{b}")', "a"),
        ('require("a", "extra")', "a"),
        ('source = "skdreval.plot:Class"', "skdreval.plot"),
        ('source = f"skdreval.plot.{name}"', "skdreval.plot"),
        ('command = "import sys; from a.b import c; c()"', "a.b.c"),
        ('program = f"x = 1\\nfrom a import b\\nb({x})"', "a.b"),
    ],
)
def test_each_kind_of_import_is_seen(source, name):
    assert name in names_imported(ast.parse(source))


def test_the_imports_in_our_own_strings_are_seen():
    assert ("skdreval._runtime.sandbox", "skdreval._runtime.sandbox") in our_imports()
    assert ("skdreval._reducers.methods", "pacmap") in imports()


def test_the_lazy_names_are_those_that_type_checkers_see():
    stated = set(names_imported(TREES["skdreval"]))
    assert {f"skdreval.{home}.{name}" for name, home in skdreval._HOMES.items()} <= stated
    assert {*skdreval._HOMES, "metrics"} == set(skdreval.__all__)
    assert all(getattr(skdreval, name).__name__ == name for name in skdreval._HOMES)


def test_a_module_imports_only_from_lower_layers():
    ours = [(layer_of(a), layer_of(b)) for a, b in our_imports()]
    assert len(ours) > 100
    assert [(a, b) for a, b in ours if a != b and LEVELS[a] <= LEVELS[b]] == []


def test_there_is_no_cycle():
    graph = {module: set() for module in TREES}
    for module, imported in our_imports():
        if imported != module:  # A module may start itself in another process.
            graph[module].add(imported)
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(TREES)


def test_only_public_names_of_scikit_learn():
    assert [name for _, name in imports() if name.startswith("sklearn") and "._" in name] == []


def distribution_of(module):
    package = module.partition(".")[0]
    return DISTRIBUTIONS.get(package, package)


def names_in(requirements):
    return {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}


def third_party(modules):
    return {distribution_of(module) for module in modules} - set(sys.stdlib_module_names) - {"skdreval"}


def optional_imports():
    """Give (module, extra) for each call of `require` that spells them out."""
    calls = [call for tree in TREES.values() for call in calls_in(tree, {"require"})]
    return {(module.partition("{")[0].rstrip("."), extra) for module, extra in calls if module and extra}


def test_every_import_is_declared():
    imported = third_party(name for _, name in imports())
    assert {"numpy", "scikit-learn", "umap-learn"} <= imported
    # The next tests check these against their extras.
    optional = third_party(module for module, _ in optional_imports())
    optional |= third_party(method.source.partition(":")[0] for method in METHODS.values() if method.extra)
    stated = third_party(name for tree in TREES.values() for name in names_in_running_statements(tree))
    undeclared = (stated | (imported - optional)) - names_in(PROJECT["dependencies"])
    # Only a user who has chosen Dask's backend, and so has it, reaches that import.
    assert undeclared <= names_in(PROJECT["optional-dependencies"]["dask"])


def names_in_running_statements(node):
    """Give what import statements name, less those for type checkers."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield from names_imported(node)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from names_in_running_statements(child)


def test_an_optional_import_names_the_extra_that_brings_it():
    required = optional_imports()
    assert ("matplotlib.pyplot", "plot") in required
    for module, extra in required:
        assert distribution_of(module) in names_in(PROJECT["optional-dependencies"][extra])


def test_every_dependency_has_a_floor():
    assert [line for line in PROJECT["dependencies"] if not re.fullmatch(r"[a-z-]+>=[\d.]+", line)] == []


def test_the_library_of_every_reduction_method_is_declared():
    for method in METHODS.values():
        declared = PROJECT["dependencies"] + PROJECT["optional-dependencies"].get(method.extra, [])
        assert third_party([method.source.partition(":")[0]]) <= names_in(declared)
