"""Scorers for scikit-learn's searches."""

import inspect
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest

from skdreval import metrics
from skdreval._adapters.dissect import Dissection, dissect_stages, embedding_stages
from skdreval._adapters.reference import Reference, find_reference
from skdreval._runtime.pickling import VersionedPickle
from skdreval._validation.data import check_embedding, check_same_index, count_rows
from skdreval.metrics._catalog import MEASURES, check_measures
from skdreval.metrics._options import Options


class EmbeddingScorer(VersionedPickle, BaseEstimator):
    """Any measure, or several, as a scorer for `GridSearchCV`, `cross_validate` and the like.

    Called as `scorer(estimator, X, y=None)`. Greater is always better, so measures in which lower is
    better are negated.

    The embedding is the output of the last step that embeds; a final clusterer or predictor is
    passed over. A step that cannot place rows, such as t-SNE, is fitted afresh, as a copy and
    without labels, on the rows being scored. The estimator is never changed.

    Parameters
    ----------
    measure : str, list of str or callable
        A name from `skdreval.metrics.list_measures`. A list gives a dict of scores from one
        embedding. A function of `skdreval.metrics`, also in a `functools.partial`, stands for its
        name. Any other function `f(X, X_embedded)` must return a greater-is-better number; it also
        gets `y`, `output_metric` and a `metric` of "precomputed" if it has parameters of those names.
    reference : str, default="auto"
        The data to judge a pipeline's embedding against. "auto" is the input of the first step that
        reduces: imputing, encoding, scaling and dropping named columns count as preparation. Neither
        an earlier PCA nor a feature selector can shrink its own reference. "raw" is the pipeline's
        input, and a step's name is that step's input. `find_reference` shows what is taken.
    **options
        Those of `skdreval.metrics.evaluate`, or of the function. `output_metric` is read from the
        estimator unless given, and `on_mismatch` defaults to "penalize". They are checked at once.

    Notes
    -----
    Label measures take `y`. But a search hands `y` to `fit` too, which makes UMAP supervised. With
    metadata routing enabled, `search.fit(X, labels=y)` gives the labels to this scorer alone.

    If rows cannot be scored whatever their embedding, as in a fold with one class, a search stops
    with a ValueError under any `error_score`. Otherwise its first candidate would win.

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
        resolved, all_options = self._resolved()
        if callable(resolved):
            _check_function(resolved, all_options)
            return
        names = check_measures(resolved)
        Options.of(all_options)
        if all(MEASURES[name].cannot_rank for name in names):
            reasons = " ".join(f"As for {name!r}, {MEASURES[name].cannot_rank}." for name in names)
            warnings.warn(f"Do not choose between embeddings by this scorer alone. {reasons}", stacklevel=2)

    def __call__(self, estimator: Any, X: Any, y: Any = None, *, labels: Any = None) -> Any:
        """Score a fitted estimator on the rows of `X`.

        Parameters
        ----------
        estimator : estimator
        X : array-like, sparse matrix or whatever the estimator takes
        y, labels : array-like of shape (n_samples,), default=None
            For label measures. `labels` is the name under which a search routes them.

        Returns
        -------
        float or dict
            A dict if `measure` is a list.
        """
        y = y if labels is None else labels
        try:
            stages = embedding_stages(estimator, X)
            if any(MEASURES[name].needs_labels for name in self._measure_names()):
                check_same_index(X, y, "y")
        except ValueError as error:
            return _stop_search(error)
        embedding = stages[-1].output  # An error in this is the candidate's own.
        try:
            found = dissect_stages(stages, self.reference, self._resolved()[1].get("output_metric"))
        except ValueError as error:
            return _stop_search(error)

        if not (isinstance(self.measure, str) or callable(self.measure)):
            try:
                check_embedding(embedding, embedding)
            except ValueError as error:
                # A search dies if a scorer of dicts raises for only some of its candidates.
                warnings.warn(f"The scores of this candidate are NaN: {error}", stacklevel=2)
                return dict.fromkeys(self.measure, np.nan)
        try:
            return self._score(found, y)
        except Exception as error:
            if self._fails_on_any_embedding(found, y, error):
                return _stop_search(error)
            raise

    def find_reference(self, estimator: Any, X: Any) -> Reference:
        """Give the data that this scorer judges a fitted estimator's embedding of `X` against.

        Parameters
        ----------
        estimator : estimator
        X : array-like, sparse matrix or whatever the estimator takes

        Returns
        -------
        named tuple
            `data`, the `metric` under which they are read, the name of the `step` whose input they
            are, and the names of the selectors that were `skipped` to keep all their columns.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.decomposition import PCA
        >>> from sklearn.pipeline import make_pipeline
        >>> from sklearn.preprocessing import StandardScaler
        >>> X = load_wine().data
        >>> pipeline = make_pipeline(StandardScaler(), PCA(2)).fit(X)
        >>> reference = EmbeddingScorer("lcmc").find_reference(pipeline, X)
        >>> reference.step, reference.data.shape
        ('pca', (178, 13))
        """
        found = find_reference(embedding_stages(estimator, X), self.reference)
        return found._replace(metric=self._resolved()[1].get("metric", found.metric))

    def _resolved(self) -> tuple[Any, dict[str, Any]]:
        """Give the measure, by name if it is one of ours so that its direction is known, and all its options."""
        function = self.measure
        options = self.options
        while isinstance(function, partial) and not function.args:
            options = function.keywords | options
            function = function.func
        return _name_of(function) or function, options

    def _measure_names(self) -> list[str]:
        """Name the measures; none if the measure is a user's own function."""
        measure = self._resolved()[0]
        if callable(measure):
            return []
        return [measure] if isinstance(measure, str) else list(measure)

    def _score(self, found: Dissection, y: Any = None) -> Any:
        measure, options = self._resolved()
        if callable(measure):
            offered = _wanted_by(measure, found.options | {"y": y})
            return float(measure(found.reference, found.embedding, **offered | options))
        options = {"on_mismatch": "penalize"} | found.options | options
        values = metrics.evaluate(found.reference, found.embedding, measure, y, **options)
        scores = {name: MEASURES[name].as_score(value) for name, value in values.items()}
        return scores[measure] if isinstance(measure, str) else scores

    def _fails_on_any_embedding(self, found: Dissection, y: Any, error: Exception) -> bool:
        """Whether a harmless embedding meets the same error, which then lies in the rows, labels or options."""
        harmless = np.random.default_rng(0).normal(size=(count_rows(found.embedding), 2))
        try:
            self._score(found._replace(embedding=harmless, output_metric="euclidean"), y)
        except Exception as again:
            return repr(again) == repr(error)
        return False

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

    Saturn scales each of the embedding's columns to unit variance, so a weak component counts as
    much as the first. Compare embeddings of one size by it, or pass `standardize=False`.

    Parameters
    ----------
    reference : str, default="auto"
        See `EmbeddingScorer`.
    **options
        `standardize`, `metric`, `output_metric`, `sample_size` and `random_state`; see
        `skdreval.metrics.evaluate`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.manifold import Isomap
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.preprocessing import scale
    >>> from skdreval import WholeDataSplit
    >>> search = GridSearchCV(Isomap(), {"n_neighbors": [5, 50]}, scoring=SaturnScorer(), cv=WholeDataSplit())
    >>> search.fit(scale(load_wine().data)).best_params_
    {'n_neighbors': 50}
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


def _name_of(function: Any) -> str | None:
    """Name the measure of which this is the very function."""
    name = getattr(function, "__name__", "").removesuffix("_score")
    return name if name in MEASURES and getattr(metrics, f"{name}_score", None) is function else None


def _wanted_by(function: Callable[..., float], offered: dict[str, Any]) -> dict[str, Any]:
    """Keep what a function names, after the data and the embedding."""
    wanted = list(inspect.signature(function).parameters)[2:]
    return {name: value for name, value in offered.items() if name in wanted}


def _check_function(function: Callable[..., float], options: dict[str, Any]) -> None:
    name = _name_of(inspect.unwrap(function))
    if name is not None and MEASURES[name].best != "high":
        raise ValueError(
            f"This function wraps {name}_score, in which greater is not better, and may or may not turn it "
            f"around. Pass {name!r}, with its options as keywords."
        )
    offered = _wanted_by(function, dict.fromkeys(("y", "output_metric", "metric")))
    try:
        inspect.signature(function).bind(None, None, **offered | options)
    except TypeError as error:
        raise ValueError(
            f"{getattr(function, '__name__', function)} cannot be called with the data, an embedding and the "
            f"options {list(options)}: {error}."
        ) from None


class _NoScore:
    """Stands in for a score, and reads as the reason why there is none."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def __repr__(self) -> str:
        return (
            f"none, because no candidate can be scored on these rows. {self.error} If the fold is to blame, "
            "shuffle the folds or use cv=WholeDataSplit()."
        )


def _stop_search(error: Exception) -> _NoScore:
    """Raise the error, in a way that the scorer's caller cannot swallow.

    scikit-learn's searches turn every exception into NaN, and with all scores NaN crown the first
    candidate. But they do refuse a score that is no number, and quote it.
    """
    caller = sys._getframe(2).f_globals.get("__name__", "")
    if caller.startswith(("sklearn.model_selection.", "sklearn.metrics.")):
        return _NoScore(error)
    raise error
