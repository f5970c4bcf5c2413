"""Scorers for scikit-learn's searches."""

import copy
import inspect
import sys
import warnings
from collections.abc import Callable, Sequence
from enum import Enum
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest

from skdreval import metrics
from skdreval._adapters.embedding import ScoringInput, embedding_stages, scoring_input_of_stages
from skdreval._adapters.reference import Reference, find_reference
from skdreval._adapters.table import Table
from skdreval._distances.arguments import bind_metric
from skdreval._distances.families import Metric
from skdreval._distances.inputs import CheckedData
from skdreval._runtime.pickling import FIRST_RELEASE, Release, VersionedPickle
from skdreval._validation.data import check_embedding, check_same_index, count_rows
from skdreval._validation.seeds import RandomState
from skdreval.metrics._catalog import MEASURES, check_measures
from skdreval.metrics._options import ClusterSizes, Data, MetricArguments, Options, SampleSize

MeasureFunction: TypeAlias = Callable[..., float]
Measures: TypeAlias = str | Sequence[str] | MeasureFunction
Score: TypeAlias = float | dict[str, float]


class Unset(Enum):
    """The value of an option that was not given. None cannot say so: it is a value of several options."""

    UNSET = "unset"

    def __repr__(self) -> str:
        return "<unset>"


UNSET = Unset.UNSET


class _Option:
    """A keyword as an attribute. Its value is in the scorer's `options`, and only if it was given."""

    def __init__(self, not_given: Unset | None = UNSET) -> None:
        self.not_given = not_given

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, scorer: "EmbeddingScorer | None", owner: type) -> Any:
        if scorer is None:
            return self
        if self.name in scorer.options:
            return scorer.options[self.name]
        return _defaults(owner).get(self.name, self.not_given)

    def __set__(self, scorer: "EmbeddingScorer", value: object) -> None:
        scorer.options = scorer.options | {self.name: value}  # A shallow copy of the scorer keeps the old dict.
        if value is self.not_given:
            del scorer.options[self.name]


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
    n_neighbors : int, optional
        How many neighbours of each row count. This and the options below are as in
        `skdreval.metrics.evaluate`. One that is not given keeps the default of the measure or the function.
    standardize : bool, optional
        Whether Saturn scales each column to unit variance.
    min_cluster_size : int or list of int, optional
        The sizes that HDBSCANess tries.
    on_mismatch : {"penalize", "ari", "nan"}, optional
        See `HDBSCANessScorer`. It is "penalize" unless given.
    clusterer : estimator, optional
        What clusters the embedding for "ari", "nmi" and "homogeneity".
    metric : str or callable, default=None
        Distance between rows of the reference. None is what `find_reference` shows: "precomputed"
        for an estimator that takes distances, and otherwise as a rule Euclidean.
    metric_kwds : dict, default=None
        The arguments of the `metric` that is given here, such as `{"p": 3}` for "minkowski".
    output_metric : {"euclidean", "haversine", "hyperboloid"}, default=None
        The embedding's geometry. None reads it from the estimator.
    sample_size : "auto", int or None, optional
        The number of rows to estimate from.
    random_state : int, RandomState, Generator or None, optional
        Seeds that sample.
    **options
        Further keywords of a function of your own. All options are checked at once.

    Attributes
    ----------
    options : dict
        The options that were given.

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

    n_neighbors = _Option()
    standardize = _Option()
    min_cluster_size = _Option()
    on_mismatch = _Option()
    clusterer = _Option()
    metric = _Option(not_given=None)
    metric_kwds = _Option(not_given=None)
    output_metric = _Option(not_given=None)
    sample_size = _Option()
    random_state = _Option()

    _main_options: tuple[str, ...] = ()  # The repr shows them first.

    def __init__(
        self,
        measure: Measures,
        *,
        reference: str = "auto",
        n_neighbors: int | Unset | None = UNSET,
        standardize: bool | Unset = UNSET,
        min_cluster_size: ClusterSizes | Unset = UNSET,
        on_mismatch: str | Unset = UNSET,
        clusterer: BaseEstimator | Unset | None = UNSET,
        metric: Metric | None = None,
        metric_kwds: MetricArguments = None,
        output_metric: str | None = None,
        sample_size: SampleSize | Unset = UNSET,
        random_state: RandomState | Unset = UNSET,
        **options: Any,
    ) -> None:
        self.measure = measure
        self.reference = reference
        self.options = options
        self.n_neighbors = n_neighbors
        self.standardize = standardize
        self.min_cluster_size = min_cluster_size
        self.on_mismatch = on_mismatch
        self.clusterer = clusterer
        self.metric = metric
        self.metric_kwds = metric_kwds
        self.output_metric = output_metric
        self.sample_size = sample_size
        self.random_state = random_state
        self._check_params()
        self._warn_if_it_cannot_rank()

    def _check_params(self) -> None:
        if not isinstance(self.reference, str):
            raise TypeError(f"reference must be 'auto', 'raw' or a step's name, not {self.reference!r}.")
        measure, options = self._resolved()
        if callable(measure):
            _check_function(measure, options)
        else:
            check_measures(measure)
            Options.of(options)

    def _warn_if_it_cannot_rank(self) -> None:
        names = self.measure_names
        if names and all(MEASURES[name].cannot_rank for name in names):
            reasons = " ".join(f"As for {name!r}, {MEASURES[name].cannot_rank}." for name in names)
            warnings.warn(f"Do not choose between embeddings by this scorer alone. {reasons}", stacklevel=3)

    def __call__(
        self, estimator: BaseEstimator, X: Table, y: ArrayLike | None = None, *, labels: ArrayLike | None = None
    ) -> Any:
        """Score a fitted estimator on the rows of `X`.

        Parameters
        ----------
        estimator : estimator
            A fitted estimator that embeds, or a pipeline with such a step.
        X : array-like, sparse matrix or whatever the estimator takes
            The rows to embed and judge.
        y, labels : array-like of shape (n_samples,), default=None
            For label measures. `labels` is the name under which a search routes them.

        Returns
        -------
        float or dict
            A dict if `measure` is a list.
        """
        if labels is not None:
            y = labels
        try:
            stages = embedding_stages(estimator, X)
            if any(MEASURES[name].needs_labels for name in self.measure_names):
                check_same_index(X, y, "y")
        except ValueError as error:
            return _stop_search(error)
        embedding = stages[-1].output  # An error in this is the candidate's own.
        try:
            found = scoring_input_of_stages(stages, self.reference, self._resolved()[1].get("output_metric"))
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

    def score_embedding(
        self,
        X: Data,
        X_embedded: ArrayLike,
        y: ArrayLike | None = None,
        *,
        metric: Metric | None = None,
        output_metric: str | None = None,
    ) -> Score:
        """Score a finished embedding, with no estimator.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data to judge the embedding against.
        X_embedded : array-like of shape (n_samples, n_components)
            The embedding of the same rows, in the same order.
        y : array-like of shape (n_samples,), default=None
            For label measures.
        metric : str or callable, default=None
            The metric of `X`, for a scorer that was given none of its own.
        output_metric : str, default=None
            The embedding's geometry, likewise.

        Returns
        -------
        float or dict
            Greater is better. A dict if `measure` is a list.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> round(EmbeddingScorer("davies_bouldin").score_embedding(X, X[:, 2:], y), 2)
        -0.5
        """
        spaces = {"metric": metric, "output_metric": output_metric}
        known: dict[str, Any] = {name: value for name, value in spaces.items() if value is not None}
        measure, options = self._resolved()
        if callable(measure):
            if isinstance(X, CheckedData):
                X = X.matrix
            offered = _wanted_by(measure, known | {"y": y})
            return float(measure(X, X_embedded, **offered | options))
        options = {"on_mismatch": "penalize"} | known | options
        values = metrics.evaluate(X, X_embedded, measure, y, **options)
        scores = {name: MEASURES[name].as_score(value) for name, value in values.items()}
        if isinstance(measure, str):
            return scores[measure]
        return scores

    def find_reference(self, estimator: BaseEstimator, X: Table) -> Reference:
        """Give the data that this scorer judges a fitted estimator's embedding of `X` against.

        Parameters
        ----------
        estimator : estimator
            A fitted estimator that embeds, or a pipeline with such a step.
        X : array-like, sparse matrix or whatever the estimator takes
            The rows to embed and judge.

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
        _, options = self._resolved()
        return found._replace(metric=bind_metric(options.get("metric", found.metric), options.get("metric_kwds")))

    @property
    def measure_names(self) -> list[str]:
        """The names of the measures; none if the measure is a function of your own."""
        measure, _ = self._resolved()
        if callable(measure):
            return []
        if isinstance(measure, str):
            return [measure]
        return list(measure)

    @property
    def leaves_metric_open(self) -> bool:
        """Whether the measure takes a `metric`, and was given none."""
        measure, options = self._resolved()
        if "metric" in options:
            return False
        return not callable(measure) or "metric" in _signature(measure).parameters

    def _resolved(self) -> tuple[Measures, dict[str, Any]]:
        """Give the measure, by name if it is one of ours so that its direction is known, and all its options."""
        function = self.measure
        options = self.options
        while isinstance(function, partial) and not function.args:
            options = function.keywords | options
            function = function.func
        return _name_of(function) or function, options

    def _score(self, found: ScoringInput, y: ArrayLike | None = None) -> Score:
        return self.score_embedding(found.reference, found.embedding, y, **found.options)

    def _fails_on_any_embedding(self, found: ScoringInput, y: ArrayLike | None, error: Exception) -> bool:
        """Whether a harmless embedding meets the same error, which then lies in the rows, labels or options."""
        harmless = np.random.default_rng(0).normal(size=(count_rows(found.embedding), 2))
        try:
            self._score(found._replace(embedding=harmless, output_metric="euclidean"), y)
        except Exception as again:
            return repr(again) == repr(error)
        return False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give all keywords, and any further options.

        Parameters
        ----------
        deep : bool, default=True
            Whether to give the parameters of a `clusterer` too.

        Returns
        -------
        dict
            The values by name.
        """
        return super().get_params(deep) | self.options

    def set_params(self, **params: Any) -> Self:
        """Set keywords or further options. If one is refused, the scorer stays as it was.

        Parameters
        ----------
        **params : dict
            Names as `get_params` gives them, or further options.

        Returns
        -------
        self
            The changed scorer.
        """
        nested = {name: value for name, value in params.items() if "__" in name}
        own = {name: value for name, value in params.items() if name not in nested}
        self.__dict__ = type(self)(**self.get_params(deep=False) | own).__dict__
        return super().set_params(**nested)

    def with_metric(self, metric: Metric) -> Self:
        """Give a copy of this scorer that reads the data under a metric.

        Parameters
        ----------
        metric : str or callable
            Distance between rows of the data.

        Returns
        -------
        EmbeddingScorer
            The copy, of this scorer's class.
        """
        changed = copy.copy(self)
        changed.metric = metric
        changed._check_params()
        return changed

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask a search for `labels`, which then reach this scorer and no estimator.

        Returns
        -------
        MetadataRequest
            The request, as scikit-learn's searches read it.
        """
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="labels", alias=True)
        return request

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        shown = {}
        for name, default in sorted(_defaults(type(self)).items()):
            is_option = isinstance(getattr(type(self), name, None), _Option)
            if (name in self._main_options or not is_option) and repr(getattr(self, name)) != repr(default):
                shown[name] = getattr(self, name)
        arguments = ", ".join(f"{name}={value!r}" for name, value in (shown | self.options).items())
        return f"{type(self).__name__}({arguments})"


class SaturnScorer(EmbeddingScorer):
    """`saturn_score` as a scorer: how well the embedding keeps the pattern of all distances.

    Saturn scales each of the embedding's columns to unit variance, so a weak component counts as
    much as the first. Compare embeddings of one size by it, or pass `standardize=False`.

    Parameters
    ----------
    standardize : bool, default=True
        Whether to scale each column to unit variance, as the paper does.
    reference : str, default="auto"
        See `EmbeddingScorer`.
    metric : str or callable, default=None
        Distance between rows of the data. None reads it from the estimator; see `EmbeddingScorer`.
    metric_kwds : dict, default=None
        The arguments of the `metric` that is given here, such as `{"p": 3}` for "minkowski".
    output_metric : {"euclidean", "haversine", "hyperboloid"}, default=None
        The embedding's geometry. None reads it from the estimator.
    sample_size : "auto", int or None, default="auto"
        The number of rows to estimate from; see `skdreval.metrics.evaluate`.
    random_state : int, RandomState, Generator or None, default=0
        Seeds that sample.
    **options
        The other options of `skdreval.metrics.evaluate`, which are checked and have no effect here.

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

    def __init__(
        self,
        *,
        standardize: bool = True,
        reference: str = "auto",
        metric: Metric | None = None,
        metric_kwds: MetricArguments = None,
        output_metric: str | None = None,
        sample_size: SampleSize = "auto",
        random_state: RandomState = 0,
        **options: Any,
    ) -> None:
        given = _without_defaults(
            SaturnScorer,
            standardize=standardize,
            metric=metric,
            metric_kwds=metric_kwds,
            output_metric=output_metric,
            sample_size=sample_size,
            random_state=random_state,
        )
        super().__init__("saturn", reference=reference, **given, **options)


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
    metric : str or callable, default=None
        Distance between rows of the data. None reads it from the estimator; see `EmbeddingScorer`.
    metric_kwds : dict, default=None
        The arguments of the `metric` that is given here, such as `{"p": 3}` for "minkowski".
    output_metric : {"euclidean", "haversine", "hyperboloid"}, default=None
        The embedding's geometry. None reads it from the estimator.
    sample_size : "auto", int or None, default="auto"
        The number of rows to estimate from; see `skdreval.metrics.evaluate`.
    random_state : int, RandomState, Generator or None, default=0
        Seeds that sample.
    **options
        The other options of `skdreval.metrics.evaluate`, which are checked and have no effect here.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.decomposition import PCA
    >>> X, _ = make_blobs(200, n_features=10, random_state=0)
    >>> HDBSCANessScorer()(PCA(2).fit(X), X)
    1.0
    """

    _main_options = ("min_cluster_size", "on_mismatch")

    def __init__(
        self,
        *,
        min_cluster_size: ClusterSizes = None,
        on_mismatch: str = "penalize",
        reference: str = "auto",
        metric: Metric | None = None,
        metric_kwds: MetricArguments = None,
        output_metric: str | None = None,
        sample_size: SampleSize = "auto",
        random_state: RandomState = 0,
        **options: Any,
    ) -> None:
        given = _without_defaults(
            HDBSCANessScorer,
            min_cluster_size=min_cluster_size,
            on_mismatch=on_mismatch,
            metric=metric,
            metric_kwds=metric_kwds,
            output_metric=output_metric,
            sample_size=sample_size,
            random_state=random_state,
        )
        super().__init__("hdbscaness", reference=reference, **given, **options)

    def _migrate(self, release: Release) -> None:
        if release == FIRST_RELEASE:
            for name in self._main_options:  # It stored them twice, whether they were given or not.
                self.__dict__.pop(name, None)
                if repr(self.options.get(name)) == repr(_defaults(HDBSCANessScorer)[name]):
                    self.options.pop(name, None)


def _defaults(scorer_class: type) -> dict[str, object]:
    """Give the default of each parameter that a class spells out."""
    parameters = inspect.signature(scorer_class).parameters.values()
    return {one.name: one.default for one in parameters if one.kind is not one.VAR_KEYWORD}


def _without_defaults(scorer_class: type, **options: object) -> dict[str, Any]:
    """Compare by identity, as `clone` wants back the very objects that it passed."""
    defaults = _defaults(scorer_class)
    return {name: value for name, value in options.items() if value is not defaults[name]}


def _name_of(function: object) -> str | None:
    """Name the measure of which this is the very function."""
    name = getattr(function, "__name__", "").removesuffix("_score")
    if name in MEASURES and getattr(metrics, f"{name}_score", None) is function:
        return name
    return None


def _signature(function: MeasureFunction) -> inspect.Signature:
    """Give what a function takes. A wrapper takes the keywords of what it wraps only if it can pass them on."""
    own = inspect.signature(function, follow_wrapped=False)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.parameters.values()):
        return inspect.signature(function)
    return own


def _wanted_by(function: MeasureFunction, offered: dict[str, Any]) -> dict[str, Any]:
    """Keep what a function names, after the data and the embedding."""
    wanted = list(_signature(function).parameters)[2:]
    return {name: value for name, value in offered.items() if name in wanted}


def _check_function(function: MeasureFunction, options: dict[str, Any]) -> None:
    name = _name_of(inspect.unwrap(function))
    if name is not None and MEASURES[name].best != "high":
        raise ValueError(
            f"This function wraps {name}_score, in which greater is not better, and may or may not turn it "
            f"around. Pass {name!r}, with its options as keywords."
        )
    offered = _wanted_by(function, dict.fromkeys(("y", "output_metric", "metric")))
    try:
        _signature(function).bind(None, None, **offered | options)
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
