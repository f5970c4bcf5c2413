"""The search itself."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdreval._adapters.geometry import geometry_named
from skdreval._distances.families import Metric
from skdreval._distances.graph import is_graph
from skdreval._distances.inputs import as_rows, check_new_data, data_space
from skdreval._distances.placement import Placement
from skdreval._runtime.jobs import Jobs
from skdreval._runtime.pickling import FIRST_RELEASE, Release, VersionedPickle
from skdreval._search.grid import (
    FAST_DEFAULTS,
    ParamGrid,
    Params,
    checked_as,
    checked_copy,
    list_settings,
    make_candidates,
    own_metric,
    takes_distances,
    values_in,
)
from skdreval._search.reference import umap_function
from skdreval._search.results import Results, median_layouts, results_table
from skdreval._search.scoring import Scorers, Scoring, check_can_rank, known_names, make_scorers
from skdreval._search.trials import Trials, run_trials
from skdreval._validation.data import UserData, check_columns, listing
from skdreval._validation.parameters import check_count
from skdreval._validation.seeds import RandomState, draw_seed


class UMAPSearch(VersionedPickle, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A search over UMAP that averages each candidate over several seeds, on the whole data.

    With one seed for each candidate, a search largely picks noise. Here the seeds cost little:
    there is one neighbour search for each metric, and settings that share a graph run side by side.

    Parameters
    ----------
    param_grid : dict or list of dicts
        As in `GridSearchCV`, over the parameters of `umap.UMAP`. `n_neighbors`, `min_dist`,
        `spread`, `n_components`, `metric`, `metric_kwds` and `output_metric` take the fast path. A candidate
        with any other parameter is fitted by umap-learn, once for each seed. With `"metric": ["precomputed"]`,
        X is a distance matrix, or a sparse graph of distances to neighbours. With `n_iter`, a SciPy
        distribution can stand in place of a list.
    n_iter : int, default=None
        The number of candidates to draw at random, as in `RandomizedSearchCV`. None tries the whole grid.
    scoring : str, scorer, list of str or dict, default="neighbors_kept"
        A name from `skdreval.metrics.list_measures`, any scorer `(estimator, X, y=None)`, or several.
        Greater is better. Measures see the data under the `metric` that all candidates share, or under
        Euclidean distance if the candidates differ in it. A scorer's own `metric` overrides both.
    n_seeds : int, default=8
        Runs of each candidate, whose scores are averaged.
    refit : bool, str or callable, default=True
        Whether to fit `best_estimator_`. With several scores, the name of the one that decides, or a
        function from `cv_results_` to a candidate's index.
    n_jobs : int, default=None
        Number of joblib workers; None is one. The result does not depend on it.
    random_state : int, RandomState or None, default=None
        Decides all the seeds, and the candidates that are drawn.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    cv_results_ : dict of arrays
        As in `GridSearchCV`; `split0_test_score` is the first seed. Also `tied_test_score`, which
        marks the candidates that the seeds cannot tell from the best, and `pareto_optimal`.
    best_index_, best_params_, best_score_
        As in `GridSearchCV`. Absent with several scores and `refit=False`.
    tied_params_ : list of dict
        The candidates that cannot be told from the best, that one first.
    pareto_params_ : list of dict
        The candidates that no other beats on all the mean scores.
    best_estimator_ : umap.UMAP
        Fitted by umap-learn with `best_params_` and `compatibility_layout=True`, the layout for which
        the scores hold. To use the pick on other data, fit `sklearn.base.clone(search.best_estimator_)`.
    best_embedding_ : ndarray of shape (n_samples, n_components)
        Its embedding; with `refit=False`, the best candidate's entry in `embeddings_`.
    embeddings_ : list of ndarray
        For each candidate, the layout of its median seed; None if it failed. A row that is related to no
        other, such as an empty text, holds NaN, and is left out of all scores with a warning.
    metric, output_metric : str
        Those of the best candidate, or those that all candidates share.
    n_splits_ : int
        The number of seeds.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from skdreval import UMAPSearch
    >>> grid = {"n_neighbors": [3, 30], "min_dist": [0.0, 0.5]}
    >>> UMAPSearch(grid, scoring="saturn", random_state=0).fit(scale(load_wine().data)).best_params_
    {'min_dist': 0.5, 'n_neighbors': 30}
    """

    def __init__(
        self,
        param_grid: ParamGrid,
        *,
        n_iter: int | None = None,
        scoring: Scoring = "neighbors_kept",
        n_seeds: int = 8,
        refit: bool | str | Callable[[Results], int] = True,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.param_grid = param_grid
        self.n_iter = n_iter
        self.scoring = scoring
        self.n_seeds = n_seeds
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: UserData, y: ArrayLike | None = None) -> Self:
        """Lay out and score every candidate.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Or distances of shape (n_samples, n_samples), if the grid's metric is "precomputed". A sparse
            matrix is then a graph, and `n_neighbors` is by default as many as it holds.
        y : array-like of shape (n_samples,), default=None
            Labels. They reach the scorers, and never UMAP.

        Returns
        -------
        self
            The fitted search.
        """
        seed = draw_seed(self.random_state)
        grid = list_settings(self.param_grid, self.n_iter, seed)
        if takes_distances(self.param_grid):
            X = as_rows(X, "precomputed")
        data = checked_copy(X, self.param_grid)
        n_seeds = check_count(self.n_seeds, "n_seeds")
        jobs = Jobs(self.n_jobs, self.verbose)
        scorers = make_scorers(self.scoring, X, y)
        self._check_refit(scorers)
        candidates = make_candidates(grid, data, refit=bool(self.refit))

        trials = run_trials(data, y, candidates, scorers, n_seeds=n_seeds, seed=seed, jobs=jobs)
        deciding = self._deciding(list(trials.scores))
        trials.report_failures(deciding)
        self._record(grid, trials, deciding)

        check_columns(self, X, reset=True)
        if self.refit:
            with jobs.step("Refitting the best"):
                self.best_estimator_ = candidates[self.best_index_].fit_umap(data, seed)
            self.best_embedding_ = self.best_estimator_.embedding_
        if hasattr(self, "best_params_"):
            self._data = data
            self._n_features_out = self.best_embedding_.shape[1]
        return self

    def fit_transform(self, X: UserData, y: ArrayLike | None = None) -> np.ndarray:
        """Fit, and give `best_embedding_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data, or their distances, as in `fit`.
        y : array-like of shape (n_samples,), default=None
            Labels. They reach the scorers, and never UMAP.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The best candidate's embedding.
        """
        return self.fit(X, y).transform(X)

    def transform(self, X: UserData) -> np.ndarray:
        """Place rows in `best_embedding_`, among their nearest training rows.

        Unlike `best_estimator_.transform`, this gives a row the same place in any batch, and a training
        row its fitted place. Under a metric that only umap-learn knows, that method is used if there is a refit.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            Or distances to the training rows, dense or as a sparse graph like that of `fit`,
            if the grid's metric is "precomputed".

        Returns
        -------
        ndarray of shape (n_queries, n_components)
            The rows' places.
        """
        message = "This %(name)s must be fitted to transform. With several scores, refit must name one of them."
        check_is_fitted(self, ["best_embedding_", "_data"], msg=message)
        rows = check_new_data(self, X, checked_as(self.metric), allow_graph=is_graph(self._data, self.metric))
        metric_kwds = self._setting("metric_kwds")
        metric = own_metric(self.metric, metric_kwds)
        if metric is None:
            if hasattr(self, "best_estimator_"):
                return self.best_estimator_.transform(rows)
            metric = umap_function(self.metric, metric_kwds, self._data)
        placement = Placement.find(data_space(self._data, metric), rows)
        return placement.locate(self.best_embedding_, geometry_named(self.output_metric))

    @property
    def output_metric(self) -> str:
        """The geometry of `best_embedding_`."""
        return self._setting("output_metric")

    @property
    def metric(self) -> Metric:
        """The metric under which `best_embedding_` sees the data."""
        return self._setting("metric")

    def _setting(self, name: str) -> Any:
        """Give the best candidate's value; until one is chosen, the value that all of them share."""
        if hasattr(self, "best_params_"):
            return self.best_params_.get(name, FAST_DEFAULTS[name])
        values = values_in(self.param_grid, name)
        if not values or any(value != values[0] for value in values):
            raise NotFittedError(f"The candidates differ in {name}, and none has been chosen.")
        return values[0]

    def _check_refit(self, scorers: Scorers) -> None:
        """Refuse a `refit` that cannot choose, if that shows before any score is computed."""
        names = known_names(scorers)
        if not names:
            return
        deciding = self._deciding(names)
        if len(names) == 1 or deciding == self.refit:
            check_can_rank(scorers, deciding)

    def _deciding(self, names: list[str]) -> str:
        """Give the name of the score that decides, or of the first one if none does."""
        if not names:  # Every candidate has failed.
            return ""
        if self.refit in names:
            return str(self.refit)
        if names != ["score"] and self.refit and not callable(self.refit):
            raise ValueError(f"With several scores, refit must be False or one of {listing(names)}.")
        return names[0]

    def _record(self, grid: list[Params], trials: Trials, deciding: str) -> None:
        for name in list(vars(self)):
            if name.startswith(("best_", "tied_", "_data", "_n_features_out")):
                delattr(self, name)
        self.cv_results_ = results_table(grid, trials)
        self.pareto_params_ = [grid[i] for i in np.flatnonzero(self.cv_results_["pareto_optimal"])]
        self.n_splits_ = self.n_seeds
        self.embeddings_: list[Any] = median_layouts(trials, deciding)
        if self.refit or list(trials.scores) == ["score"]:
            self._choose(grid, deciding)

    def _choose(self, grid: list[Params], deciding: str) -> None:
        results = self.cv_results_
        order = np.argsort(results[f"rank_test_{deciding}"], kind="stable")
        if callable(self.refit):
            self.best_index_ = int(self.refit(results))
        else:
            self.best_index_ = int(order[0])
        self.best_params_ = grid[self.best_index_]
        self.best_embedding_ = self.embeddings_[self.best_index_]
        self.best_score_ = float(results[f"mean_test_{deciding}"][self.best_index_])
        self.tied_params_ = [grid[i] for i in order if results[f"tied_test_{deciding}"][i]]

    def _migrate(self, release: Release) -> None:
        if release == FIRST_RELEASE:
            self.n_iter = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = takes_distances(self.param_grid)
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
