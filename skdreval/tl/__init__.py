"""Tools that read an AnnData and write their results into it, as those of `scanpy.tl` do."""

from skdreval.tl._assessments import assess_clusters, assess_embedding
from skdreval.tl._consensus import consensus

__all__ = ["assess_clusters", "assess_embedding", "consensus"]
