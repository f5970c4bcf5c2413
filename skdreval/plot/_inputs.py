"""Finding what to draw in the estimators and tables that a display is given."""

import itertools

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skdreval._adapters.wrappers import last_step, steps_of
from skdreval._validation.data import UserData, is_pandas
from skdreval._validation.parameters import check_choice


def stored_embedding(estimator: BaseEstimator) -> np.ndarray:
    if isinstance(estimator, np.ndarray):  # What openTSNE's `fit` returns.
        return np.array(estimator)
    for name in ("embedding_", "best_embedding_"):
        if hasattr(estimator, name):
            return getattr(estimator, name)
    raise ValueError(f"This {type(estimator).__name__} stores no embedding. Fit it, or pass X.")


def is_consensus(step: BaseEstimator) -> bool:
    return hasattr(step, "coassociation_matrix")


def fitted_consensus(estimator: BaseEstimator) -> BaseEstimator:
    model = last_step(estimator)
    if not is_consensus(model):
        raise TypeError(f"This needs a ConsensusUMAPClusterer, or a pipeline that ends in one; got {model!r}.")
    check_is_fitted(model)
    return model


def fitted_search(estimator: BaseEstimator) -> BaseEstimator:
    # A pipeline's own steps come first, as `steps_of` opens a search to give its winner.
    named_steps = [*getattr(estimator, "steps", []), *steps_of(estimator)]
    for candidate in [estimator, *(step for _, step in named_steps)]:
        if hasattr(candidate, "cv_results_"):
            return candidate
    raise ValueError("This needs a fitted search: a UMAPSearch, a GridSearchCV or the like.")


def score_name(search: BaseEstimator, score: str | None) -> str:
    """Check the name of one of a search's scores. None is the one that it refits by, or else its first."""
    names = [column.removeprefix("mean_test_") for column in search.cv_results_ if column.startswith("mean_test_")]
    if score is not None:
        check_choice(score, "score", names)
        return score
    if search.refit in names:
        return search.refit
    return names[0]


def check_paired(**tables: UserData) -> None:
    """Refuse pandas objects whose rows would be paired by position, against their indexes."""
    indexes = {name: table.index for name, table in tables.items() if is_pandas(table)}
    for first, second in itertools.pairwise(indexes):
        if not indexes[first].equals(indexes[second]):
            raise ValueError(
                f"{first} and {second} have different row indexes. Align them with {second}.loc[{first}.index], "
                f"or pass {second}.to_numpy() to pair the rows by position."
            )
