"""Comparing reduction methods on your data, and the Saturn paper's protocol."""

from skdreval._reducers.methods import list_methods
from skdreval.benchmark._compare import compare_reducers
from skdreval.benchmark._protocol import saturn_protocol
from skdreval.benchmark._result import ComparisonResult

__all__ = ["ComparisonResult", "compare_reducers", "list_methods", "saturn_protocol"]
