"""Finding, in a fitted estimator or pipeline, the embedding and the data that it should be judged against."""

import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import validate_data

from skdreval._adapters.refit import exclusive_use, fit_copy, fit_fresh, own_copy
from skdreval._adapters.steps import geometry_of
from skdreval._adapters.wrappers import chain_of
from skdreval._base.checks import as_numbers, dense, is_finite, listing


class Dissection(NamedTuple):
    reference: Any
    embedding: np.ndarray
    output_metric: str
    precomputed: bool  # Whether the step that takes the reference reads it as distances.

    @property
    def options(self) -> dict[str, Any]:
        """What the estimator says of the measures' options."""
        return {"output_metric": self.output_metric} | ({"metric": "precomputed"} if self.precomputed else {})


def dissect(estimator: Any, X: Any, reference: str) -> Dissection:
    steps = _embedding_steps(estimator)
    start = _named_step(steps, reference)
    found = None
    for position, (_, step) in enumerate(steps):
        precomputed = getattr(step, "metric", None) == "precomputed"
        output = _apply(step, X)
        if found is None and (
            position == start or (start is None and (position == len(steps) - 1 or _reduces(X, output)))
        ):
            found = X, precomputed
        X = output
    assert found is not None
    return Dissection(found[0], dense(X), geometry_of(steps[-1][1]).name, found[1])


def embed_afresh(estimator: Any, X: Any) -> tuple[np.ndarray, str]:
    """Fit copies of the steps that make the embedding, and give it with its geometry."""
    steps = [step for _, step in _embedding_steps(estimator)]
    return fit_fresh(make_pipeline(*steps), X), geometry_of(steps[-1]).name


def _embedding_steps(estimator: Any) -> list[tuple[str, Any]]:
    """Give the steps up to the last one that embeds."""
    steps = chain_of(estimator)
    if steps and not _embeds(steps[-1][1], alone=len(steps) == 1):
        steps = steps[:-1]
    if not steps:
        raise ValueError(f"{estimator!r} makes no embedding to score. Put a reducer, such as UMAP, before it.")
    return steps


def _embeds(step: Any, alone: bool) -> bool:
    if not (hasattr(step, "transform") or hasattr(step, "fit_transform")):
        return False
    if hasattr(step, "fit_predict"):  # The transform of k-means gives distances to centres; ours a layout.
        return hasattr(step, "output_metric")
    return alone or not hasattr(step, "predict")


def _named_step(steps: list[tuple[str, Any]], reference: str) -> int | None:
    if reference in ("auto", "raw"):
        return None if reference == "auto" else 0
    for position, (name, _) in enumerate(steps):
        if name == reference or name.startswith(f"{reference}__"):
            return position
    names = ["auto", "raw", *(name for name, _ in steps if name)]
    raise ValueError(f"reference must be one of {listing(names, 50)}; got {reference!r}.")


def _apply(step: Any, X: Any) -> Any:
    """Transform where that works. `embedding_` is never used: it may be of other rows."""
    if not hasattr(step, "transform"):
        return fit_copy(step, X)[1]
    try:
        with exclusive_use(step):
            return copy.copy(step).transform(own_copy(X))  # Some steps keep notes of a transform.
    except NotFittedError:
        raise
    except Exception:
        if not (hasattr(step, "embedding_") and hasattr(step, "fit_transform")):
            raise
    # PaCMAP without its tree, densMAP and others fit well but cannot place rows. Wrong columns are still wrong.
    if hasattr(step, "n_features_in_"):
        validate_data(step, X, reset=False, skip_check_array=True)
    return fit_copy(step, X)[1]


def _reduces(before: Any, after: Any) -> bool:
    """Whether a step lowered the column count of numeric, finite data."""
    if len(getattr(after, "shape", ())) != 2:
        return False
    try:
        numbers = as_numbers(before)
    except (ValueError, TypeError):
        return False
    return after.shape[1] < numbers.shape[1] and is_finite(numbers)
