"""Former names of what is in `embedding`, until their callers have switched."""

from skdreval._adapters.embedding import ScoringInput as Dissection
from skdreval._adapters.embedding import embed_afresh, embedding_stages, final_geometry
from skdreval._adapters.embedding import scoring_input as dissect
from skdreval._adapters.embedding import scoring_input_of_stages as dissect_stages

__all__ = ["Dissection", "dissect", "dissect_stages", "embed_afresh", "embedding_stages", "final_geometry"]
