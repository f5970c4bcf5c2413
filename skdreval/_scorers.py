"""Scorers for scikit-learn's searches."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest

from skdreval._adapters.dissect import Dissection, dissect
from skdreval._base.checks import check_embedding, check_matrix
from skdreval._base.pickling import VersionedPickle
from skdreval.metrics import evaluate, saturn_score
from skdreval.metrics._catalog import MEASURES, check_measures
from skdreval.metrics._options import Options


class EmbeddingScorer(VersionedPickle, BaseEstimator):
    """Any measure, or several, as a scorer for `GridSearchCV`, `cross_validate` and the like.

    Called as `scorer(estimator, X, y=None)`. Greater is always better, so measures in which lower is
    better are negated.

    The embedding is the output of the last step that embeds; a final clusterer or predictor is
    passed over. A step whose `transform` is absent or cannot work is fitted afresh, as a copy and
    without labels, on the rows being scored. The estimator is never changed.

    Parameters
    ----------
    measure : str, list of str or callable
        A name from `skdreval.metrics.list_measures`. A list gives a dict of scores from one
        embedding. A function `f(X, X_embedded)` must return a greater-is-better number; it also gets
        `y` and `output_metric` if it has parameters of those names.
    reference : str, default="auto"
        The data to judge a pipeline's embedding against. "auto" is the input of the first step that
        lowers the column count of numeric, finite data, or else of the embedding step: imputing and
        scaling count as preparation, and an earlier PCA cannot shrink its own reference. "raw" is
        the pipeline's input, and a step's name is that step's input.
    **options
        Those of `skdreval.metrics.evaluate`, or of the function. `output_metric` is read from the
        estimator unless given, and `on_mismatch` defaults to "penalize". They are checked at once,
        since a search would turn the error into NaN scores.

    Notes
    -----
    Label measures take `y`. But a search hands `y` to `fit` too, which makes UMAP supervised. With
    metadata routing enabled, `search.fit(X, labels=y)` gives the labels to this scorer alone.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.decomposition import PCA
    >>> X = load_iris().data
    >>> sorted(EmbeddingScorer(["saturn", "continuity"], n_neighbors=10)(PCA(2).fit(X), X))
    ['continuity', 'saturn']
    """

    def __init__(
        self, measure: str | Sequence[str] | Callable[..., float], *, reference: str = "auto", **options: Any
    ) -> None:
        self.measure = measure
        self.reference = reference
        self.options = options
        if not isinstance(reference, str):
            raise TypeError(f"reference must be 'auto', 'raw' or a step's name, not {reference!r}.")
        if not callable(measure):
            check_measures(measure)
            Options.of(options)

    def __call__(self, estimator: Any, X: Any, y: Any = None, *, labels: Any = None) -> Any:
        """Score a fitted estimator on the rows of `X`."""
        found = dissect(estimator, X, self.reference)
        if isinstance(self.measure, str) or callable(self.measure):
            return self._score(found, y if labels is None else labels)
        check_matrix(found.reference)
        try:
            check_embedding(found.embedding, found.reference)
        except ValueError as error:
            # A search dies if a scorer of dicts raises for only some of its candidates.
            warnings.warn(f"The scores of this candidate are NaN: {error}", stacklevel=2)
            return dict.fromkeys(self.measure, np.nan)
        return self._score(found, y if labels is None else labels)

    def _score(self, found: Dissection, y: Any = None) -> Any:
        measure = self.measure
        if getattr(measure, "__module__", None) == saturn_score.__module__:
            measure = cast(Any, measure).__name__.removesuffix("_score")  # So that its direction is known.
        if callable(measure):
            wanted = inspect.signature(measure).parameters
            offered = {key: value for key, value in found.options.items() if key in wanted}
            offered |= {"y": y} if "y" in list(wanted)[2:] else {}
            return float(measure(found.reference, found.embedding, **offered | self.options))
        options = {"on_mismatch": "penalize"} | found.options | self.options
        values = evaluate(found.reference, found.embedding, measure, y, **options)
        scores = {name: MEASURES[name].as_score(value) for name, value in values.items()}
        return scores[measure] if isinstance(measure, str) else scores

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the parameters, the options among them."""
        return super().get_params(deep) | self.options

    def set_params(self, **params: Any) -> Self:
        """Set parameters or options."""
        self.__dict__ = type(self)(**self.get_params(deep=False) | params).__dict__
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask a search for `labels`, which then reach this scorer and no estimator."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="labels", alias=True)
        return request

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        defaults = {name: p.default for name, p in inspect.signature(type(self)).parameters.items()}
        changed = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(defaults.get(name))
        }
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in changed.items())})"


class SaturnScorer(EmbeddingScorer):
    """`saturn_score` as a scorer: how well the embedding keeps the pattern of all distances.

    Parameters
    ----------
    reference : str, default="auto"
        See `EmbeddingScorer`.
    **options
        `metric`, `output_metric`, `sample_size` and `random_state`; see `skdreval.metrics.evaluate`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.decomposition import PCA
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skdreval import WholeDataSplit
    >>> search = GridSearchCV(PCA(), {"n_components": [1, 2, 6]}, scoring=SaturnScorer(), cv=WholeDataSplit())
    >>> search.fit(load_wine().data).best_params_
    {'n_components': 6}
    """

    def __init__(self, *, reference: str = "auto", **options: Any) -> None:
        super().__init__("saturn", reference=reference, **options)


class HDBSCANessScorer(EmbeddingScorer):
    """`hdbscaness_score` as a scorer: whether HDBSCAN finds the data's clusters in the embedding.

    Parameters
    ----------
    min_cluster_size : int or list of int, default=None
        None tries the paper's eight sizes.
    on_mismatch : {"penalize", "ari", "nan"}, default="penalize"
        The cluster counts often differ at every size. "penalize" then gives the best index minus 1,
        which ranks such candidates last but in order. With "nan" a whole search may be NaN.
    reference : str, default="auto"
        See `EmbeddingScorer`.
    **options
        `metric`, `output_metric`, `sample_size` and `random_state`; see `skdreval.metrics.evaluate`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.decomposition import PCA
    >>> X, _ = make_blobs(200, n_features=10, random_state=0)
    >>> HDBSCANessScorer()(PCA(2).fit(X), X)
    1.0
    """

    def __init__(
        self,
        *,
        min_cluster_size: int | Sequence[int] | None = None,
        on_mismatch: str = "penalize",
        reference: str = "auto",
        **options: Any,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.on_mismatch = on_mismatch
        options |= {"min_cluster_size": min_cluster_size, "on_mismatch": on_mismatch}
        super().__init__("hdbscaness", reference=reference, **options)
