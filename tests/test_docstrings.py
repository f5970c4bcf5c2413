"""Every public name and method passes numpydoc's validation."""

import inspect
from importlib import import_module

import pytest
from numpydoc.validate import validate

MODULES = ["skdreval", "skdreval.metrics", "skdreval.benchmark", "skdreval.plot", "skdreval.tl"]
OPTIONAL_SECTIONS = {"ES01", "SA01", "EX01"}  # An extended summary, See Also and Examples.
NAMED_RETURN = "RT02"  # Like scikit-learn, we name a single returned value.
NO_RETURNS = "RT01"  # A property reads as an attribute, so its summary is enough.


def is_ours(member):
    return getattr(member, "__module__", "").startswith("skdreval")


def public_members(cls):
    """Give the methods and properties that this package wrote, with the checks that each may skip."""
    for name in dir(cls):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        if name.startswith("_") or not is_ours(owner):
            continue
        member = getattr(cls, name)
        if isinstance(member, property):
            yield name, {NO_RETURNS}
        elif inspect.isroutine(member) and is_ours(member):
            yield name, set()


def public_objects():
    found = {"skdreval._reducers.reducer.Reducer": import_module("skdreval._reducers.reducer").Reducer}
    for module in map(import_module, MODULES):
        found.update({f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__})
    for path, value in found.items():
        if inspect.isclass(value) or inspect.isfunction(value):
            yield pytest.param(path, set(), id=path)
        if inspect.isclass(value):
            for name, skipped in public_members(value):
                yield pytest.param(f"{path}.{name}", skipped, id=f"{path}.{name}")


@pytest.mark.parametrize(("path", "skipped"), list(public_objects()))
def test_a_docstring_is_complete(path, skipped):
    allowed = {*OPTIONAL_SECTIONS, NAMED_RETURN, *skipped}
    faults = [f"{code}: {message}" for code, message in validate(path)["errors"] if code not in allowed]
    assert not faults, "; ".join(faults)
