"""Pictures, as Display classes in scikit-learn's manner. They need the `plot` extra.

`from_estimator`, `from_predictions` or `from_result` computes and draws. The constructor only stores
numbers, and `plot(ax=None)` draws them, sets `ax_` and `figure_`, and returns the display.
"""

from skdreval.plot._cluster_assessment import ClusterAssessmentDisplay
from skdreval.plot._comparison import CostDisplay, RankingDisplay, SizeDisplay
from skdreval.plot._consensus import CoassociationDisplay, ContingencyDisplay, RunsDisplay, SettlingDisplay
from skdreval.plot._embedding import EmbeddingDisplay
from skdreval.plot._embedding_assessment import EmbeddingAssessmentDisplay
from skdreval.plot._panel import PanelDisplay
from skdreval.plot._quality import NeighborCurveDisplay, ShepardDisplay
from skdreval.plot._search import SearchDisplay
from skdreval.plot._tree import TreeDisplay

__all__ = [
    "ClusterAssessmentDisplay",
    "CoassociationDisplay",
    "ContingencyDisplay",
    "CostDisplay",
    "EmbeddingAssessmentDisplay",
    "EmbeddingDisplay",
    "NeighborCurveDisplay",
    "PanelDisplay",
    "RankingDisplay",
    "RunsDisplay",
    "SearchDisplay",
    "SettlingDisplay",
    "ShepardDisplay",
    "SizeDisplay",
    "TreeDisplay",
]
