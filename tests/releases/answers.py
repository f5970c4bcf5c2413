"""What a stored object tells its user, through its public names alone."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV

import skdreval
from skdreval.benchmark import ComparisonResult
from skdreval.plot import EmbeddingDisplay


def answers(stored, rows):
    """Give plain values by name."""
    if isinstance(stored, skdreval.metrics.Estimate):
        return stored._asdict()
    if isinstance(stored, EmbeddingDisplay):
        return {"embedding": stored.embedding, "color": stored.color}
    if isinstance(stored, ComparisonResult):
        return _comparison_answers(stored)
    if isinstance(stored, skdreval.EmbeddingScorer):
        scores = stored(PCA(2).fit(rows), rows)
        return {"repr": repr(stored).split("<")[0]} | (scores if isinstance(scores, dict) else {"score": scores})
    if isinstance(stored, GridSearchCV):
        return {
            "best_params_": stored.best_params_,
            "score": stored.score(rows),
            "n_splits": stored.cv.get_n_splits(),
        }
    return _estimator_answers(stored, rows)


def _comparison_answers(result):
    return {
        "results": result.results[result.measures].to_numpy(),
        "ranking": list(result.ranking().index),
        "concordance": result.concordance().kendall_w.to_numpy(),
        "embeddings": np.array(list(result.embeddings.values())),
    }


def _estimator_answers(estimator, rows):
    fitted = {name: value for name, value in vars(estimator).items() if name.endswith("_")}
    found = {name: value for name, value in fitted.items() if not hasattr(value, "fit")}
    for name, value in estimator.get_params(deep=False).items():
        if not hasattr(value, "fit"):
            found[f"parameter {name}"] = value
    if rows is None:
        return found
    for method in "transform", "predict", "predict_proba", "score_samples":
        if hasattr(estimator, method) and not sparse.issparse(rows):
            found[method] = getattr(estimator, method)(rows)
    if isinstance(estimator, skdreval.ConsensusUMAPClusterer):
        found["coassociation_matrix"] = estimator.coassociation_matrix(np.arange(0, 90, 5))
        found["memberships_"] = estimator.memberships_
        found["run_agreement"] = estimator.run_agreement()
        found["recut"] = estimator.recut(n_clusters=2).labels_
        found["settling"] = pd.DataFrame(estimator.settling()).to_numpy(float)
    return found
