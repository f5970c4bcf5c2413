"""Tells whether an embedding can be trusted, and finds clusters that survive a change of seed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from skdreval._version import __version__ as __version__

if TYPE_CHECKING:
    from skdreval import metrics
    from skdreval._assessment.clusters import ClusterAssessment, assess_clusters
    from skdreval._assessment.embedding import EmbeddingAssessment, assess_embedding
    from skdreval._clusterer import ConsensusUMAPClusterer
    from skdreval._reducers.reducer import make_reducer
    from skdreval._report.entry import report
    from skdreval._report.page import Report
    from skdreval._runtime.memo import clear_cache
    from skdreval._scorers import EmbeddingScorer, HDBSCANessScorer, SaturnScorer
    from skdreval._search.search import UMAPSearch
    from skdreval._splitter import WholeDataSplit
    from skdreval.metrics import hdbscaness_score, saturn_score

__all__ = [
    "ClusterAssessment",
    "ConsensusUMAPClusterer",
    "EmbeddingAssessment",
    "EmbeddingScorer",
    "HDBSCANessScorer",
    "Report",
    "SaturnScorer",
    "UMAPSearch",
    "WholeDataSplit",
    "assess_clusters",
    "assess_embedding",
    "clear_cache",
    "hdbscaness_score",
    "make_reducer",
    "metrics",
    "report",
    "saturn_score",
]

# Names are imported when first used, so that a quick score does not wait for numba.
_HOMES = {
    "ClusterAssessment": "_assessment.clusters",
    "ConsensusUMAPClusterer": "_clusterer",
    "EmbeddingAssessment": "_assessment.embedding",
    "EmbeddingScorer": "_scorers",
    "HDBSCANessScorer": "_scorers",
    "Report": "_report.page",
    "SaturnScorer": "_scorers",
    "UMAPSearch": "_search.search",
    "WholeDataSplit": "_splitter",
    "assess_clusters": "_assessment.clusters",
    "assess_embedding": "_assessment.embedding",
    "clear_cache": "_runtime.memo",
    "hdbscaness_score": "metrics",
    "make_reducer": "_reducers.reducer",
    "report": "_report.entry",
    "saturn_score": "metrics",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"skdreval.{_HOMES[name]}"), name)
    if name in ("benchmark", "metrics", "plot", "tl"):
        return import_module(f"skdreval.{name}")
    raise AttributeError(f"module 'skdreval' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
