import dataclasses
import inspect

import pytest

from skdreval import HDBSCANessScorer, SaturnScorer, metrics
from skdreval.metrics._options import Options

DEFAULTS = dataclasses.asdict(Options())
FUNCTIONS = [name for name in metrics.__all__ if name not in ("Estimate", "list_measures")]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_keyword_is_documented_and_has_the_shared_default(name):
    function = getattr(metrics, name)
    parameters = inspect.signature(function).parameters
    assert {"metric", "output_metric", "random_state"} <= set(parameters)
    for keyword, parameter in parameters.items():
        assert f"{keyword} : " in function.__doc__
        if keyword in DEFAULTS:
            assert parameter.default == DEFAULTS[keyword]
    assert "\nReturns\n" in function.__doc__
    assert f"{name}(" in function.__doc__.split("\nExamples\n")[1]


@pytest.mark.parametrize("function", [metrics.evaluate, metrics.estimate])
def test_functions_of_any_measure_take_all_options(function):
    assert set(DEFAULTS) <= set(inspect.signature(function).parameters)


@pytest.mark.parametrize("scorer", [SaturnScorer(), HDBSCANessScorer()], ids=repr)
def test_scorers_show_the_defaults_that_they_use(scorer):
    used = DEFAULTS | {"reference": "auto", "on_mismatch": "penalize", "metric": None, "output_metric": None}
    assert scorer.get_params().items() <= used.items()
