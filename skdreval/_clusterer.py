"""The consensus clusterer."""

import copy
import itertools
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, clone
from sklearn.cluster import HDBSCAN
from sklearn.utils.validation import check_is_fitted

from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.metric import input_metric
from skdreval._adapters.refit import with_random_start
from skdreval._adapters.wrappers import steps_of
from skdreval._consensus.coassociation import NOISE_RULES, Coassociation, shares
from skdreval._consensus.ensemble import Ensemble, Recipe, drawn_count
from skdreval._consensus.repeats import runs_repeat
from skdreval._consensus.verdict import Verdict, agreement, count_clusters, noise_frequency
from skdreval._consensus.view import prepared_rows, reducer_space
from skdreval._density.checks import check_clusterer
from skdreval._density.clusterers import WaryHDBSCAN
from skdreval._distances.inputs import as_rows, check_data, check_new_data, data_space
from skdreval._distances.placement import Placement
from skdreval._distances.space import Space
from skdreval._geometry import GEOMETRIES
from skdreval._runtime.jobs import Jobs
from skdreval._runtime.pickling import FIRST_RELEASE, Release, VersionedPickle
from skdreval._runtime.store import Store
from skdreval._umap.runs import check_room_for_runs
from skdreval._validation import data as checks
from skdreval._validation.limits import MOST_DIMENSIONS, MOST_ROWS_WITH_MATRIX
from skdreval._validation.parameters import check_choice, check_count, check_number, check_size

_FEWEST_ROWS = 3
_SETTLING_REPEATS = 6
_DEFAULT_NEIGHBORS = 40
_SMALLEST_DEFAULT_CLUSTER = 15  # UMAP makes clumps of up to about this size out of pure noise.


class ConsensusUMAPClusterer(
    VersionedPickle, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator
):
    """Clusters that survive a change of UMAP's seed.

    Embeds the data many times, clusters each layout, and cuts the share of runs in which two
    rows fall in one cluster by spectral clustering (Bollon et al., 2022). All runs share one
    neighbour graph and move together, so that a hundred cost about as much as two of umap-learn's.

    Parameters
    ----------
    n_runs : int, default=100
        Number of layouts. `settling` tells whether it was enough.
    n_neighbors : int, default=None
        Size of UMAP's neighbourhoods, the row itself included. None is 40, or half the
        rows if that is fewer.
    min_dist : float, default=0.0
        UMAP's minimum distance, from 0 to 1. Tight packing suits density clustering.
    n_components : int, default=None
        Dimension of the layouts. None is 3 in flat space and 2 in a curved one, as in the paper.
    metric : str or callable, default="euclidean"
        Distance between rows of X: one of scikit-learn's names, or "precomputed".
    output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
        Geometry of the layouts: flat, spherical or hyperbolic, in umap-learn's coordinates.
        Layouts are always clustered by their geodesic distances.
    clusterer : estimator, default=None
        Clusters each layout; None is HDBSCAN. In a curved space it must accept distances.
        Each `random_state` in it that is None gets the run's seed.
    min_cluster_size : int, default=None
        For the default clusterer, and refused beside another. None is the square root of the rows, and
        at least 15 where a third of the rows allows. With this and `min_samples` at None, a layout
        whose clusters barely stand out from the whole is all noise; set either for plain HDBSCAN.
    min_samples : int, default=None
        Likewise for the default clusterer; counts the row itself. None is `min_cluster_size`.
    n_clusters : int, default=None
        Number of consensus clusters. None is the most frequent count among the runs, raised to
        the number of groups that no run ever links. If fewer than those groups are asked for,
        the nearest in the layouts are merged. Rows that no run tells apart are never split.
    noise : {"exclude", "cluster"}, default="exclude"
        "exclude": two noise rows never count as together, and a row that is noise in most runs
        is labelled -1. "cluster": noise is one more cluster, as in the paper.
    reducer : estimator, default=None
        Any other embedding estimator, fitted once per run with another seed. It decides `n_neighbors`,
        `min_dist`, `n_components`, `metric` and `output_metric`; other values for them here are refused.
        t-SNE and MDS are started at random, since their other starts ignore the seed. New rows are
        placed after the reducer's steps of preparation, under its metric.
    row_fraction, feature_fraction : float, default=1.0
        Share of the rows and of the columns that each run draws, without replacement. A pair
        counts only the runs that drew both rows. Such runs share no graph, and are far slower.
    memory : str, path or joblib.Memory, default=None
        Where to keep layouts and their labels, for other candidates of a search and for a restart.
        With `random_state=None` the first seed drawn for some data is kept there too.
    n_jobs : int, default=None
        Number of joblib workers; None is one. The result does not depend on it.
    random_state : int, RandomState or None, default=None
        The master seed.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Consensus clusters, 0 being the largest, and -1 for noise.
    n_clusters_ : int
    embedding_ : ndarray of shape (n_samples, n_components)
        The layout of the run that agrees best with `labels_`. NaN for a row with no neighbour.
    representative_run_ : int
        That run's number.
    output_metric_ : str
        The layouts' geometry.
    run_embeddings_ : ndarray of shape (n_runs, n_samples, n_components)
    run_labels_ : ndarray of shape (n_runs, n_samples)
        -1 is noise; -2 is a row that the run did not draw, or that has no neighbour.
    run_n_clusters_ : ndarray of shape (n_runs,)
    run_scores_ : ndarray of shape (n_runs,)
        Each run's adjusted Rand index with `labels_`; 0 for a run that is all noise.
    noise_frequency_ : ndarray of shape (n_samples,)
        Share of its runs in which a row was noise.
    confidence_ : ndarray of shape (n_samples,)
        A row's mean co-association with the rest of its cluster, from 0 to 1; 0 for noise.
    cluster_stability_ : ndarray of shape (n_clusters,)
        Mean co-association of the pairs within each cluster.
    ambiguity_ : float
        Proportion of pairs whose co-association lies strictly between 0.1 and 0.9. Lower is better.
        NaN if no run found a cluster.
    memberships_ : ndarray of shape (n_samples, n_clusters)
        What `predict_proba` gives for the training rows.

    Notes
    -----
    If the seed does not change a `reducer`, as with PCA, the runs are all one. `fit` then warns, and
    `run_scores_`, `confidence_`, `cluster_stability_`, `ambiguity_` and the indices of `run_agreement`
    and `settling` are NaN.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skdreval import ConsensusUMAPClusterer
    >>> X, _ = make_blobs(300, n_features=10, centers=3, random_state=0)
    >>> model = ConsensusUMAPClusterer(random_state=0).fit(X)
    >>> model.n_clusters_, model.ambiguity_
    (3, 0.0)
    """

    def __init__(
        self,
        n_runs: int = 100,
        *,
        n_neighbors: int | None = None,
        min_dist: float = 0.0,
        n_components: int | None = None,
        metric: Any = "euclidean",
        output_metric: str = "euclidean",
        clusterer: Any = None,
        min_cluster_size: int | None = None,
        min_samples: int | None = None,
        n_clusters: int | None = None,
        noise: str = "exclude",
        reducer: Any = None,
        row_fraction: float = 1.0,
        feature_fraction: float = 1.0,
        memory: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_runs = n_runs
        self.n_neighbors = n_neighbors
        self.min_dist = min_dist
        self.n_components = n_components
        self.metric = metric
        self.output_metric = output_metric
        self.clusterer = clusterer
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.n_clusters = n_clusters
        self.noise = noise
        self.reducer = reducer
        self.row_fraction = row_fraction
        self.feature_fraction = feature_fraction
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Make the runs and their consensus. `y` is ignored, so labels never reach a layout."""
        metric = self._input_metric()
        X = as_rows(X, metric)
        data = check_data(X, metric, min_rows=_FEWEST_ROWS).copy()
        space = data_space(data, metric)
        store = Store(self.memory)
        recipe = self._recipe(space, store)
        clusterer = self._run_clusterer(drawn_count(space.n, recipe.row_fraction), recipe.geometry)
        self._check_cut(space.n)
        preparation, view = reducer_space(recipe.reducer, space, recipe.seed)
        if self.reducer is not None:
            self._check_beside_reducer(view.metric, recipe.geometry)
        checks.check_varied(view.is_varied)
        runs = Ensemble(space, view, recipe, store, Jobs(self.n_jobs, self.verbose)).run(clusterer)

        checks.check_columns(self, X, reset=True)
        self._checked_under = metric
        self._preparation = preparation
        self._data = view.data
        self._metric = view.metric
        self.output_metric_ = recipe.geometry
        self.run_embeddings_, self.run_labels_ = runs
        self._runs_repeat = runs_repeat(*runs, GEOMETRIES[recipe.geometry])
        if self._runs_repeat:
            warnings.warn(
                f"All {recipe.n_runs} runs gave the same layout, since the seed does not change this reducer. "
                "labels_ is that one clustering, and the measures of agreement are NaN. Give the reducer a "
                "random start, or vary the data with row_fraction or feature_fraction.",
                stacklevel=2,
            )
        return self._cut()

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and give the representative embedding."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> np.ndarray:
        """Place rows in the representative embedding, among their nearest training rows."""
        return self._place(X).locate(self.embedding_, GEOMETRIES[self.output_metric_])

    def predict(self, X: Any) -> np.ndarray:
        """Label rows by a vote of their nearest training rows, in which nearer rows weigh more."""
        placement = self._place(X)
        votes = self.labels_[placement.indices] + 1
        tally = np.zeros((len(votes), self.n_clusters_ + 1))
        np.add.at(tally, (np.arange(len(votes))[:, None], votes), placement.weights)
        return tally.argmax(axis=1) - 1

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give memberships of shape (n_samples, n_clusters), each row summing to 1.

        A training row's are its mean co-associations with the clusters, rescaled; a new row mixes
        those of its neighbours. They say which cluster, not whether: noise is told by `predict`.
        A row that is related to no training row has equal memberships.
        """
        return _summing_to_one(self._place(X).average(self.memberships_))

    def recut(self, *, n_clusters: int | None = None, noise: str | None = None) -> Self:
        """Give a fitted copy with another cluster count or noise rule, from the same runs.

        `n_clusters=None` is the count that the runs suggest; `noise=None` keeps the present rule.
        """
        check_is_fitted(self)
        model = copy.copy(self)
        model.n_clusters, model.noise = n_clusters, self.noise if noise is None else noise
        model._check_cut(len(self.labels_))
        return model._cut()

    def coassociation_matrix(self, rows: Any = None) -> np.ndarray:
        """Give the share of runs in which each two rows fall in one cluster.

        `rows` (positions or a mask) selects and orders the rows; at most 20,000 are allowed.
        The diagonal is the share of runs in which a row was in a cluster at all.
        """
        check_is_fitted(self)
        labels = self.run_labels_ if rows is None else self.run_labels_[:, rows]
        if (n := labels.shape[1]) > MOST_ROWS_WITH_MATRIX:
            raise ValueError(
                f"A {n:,} x {n:,} matrix would take {8 * n * n / 1e9:,.0f} GB. Pass rows= with at most "
                f"{MOST_ROWS_WITH_MATRIX:,} of them, or use confidence_ and cluster_stability_."
            )
        shared, pattern_of = Coassociation.of(labels, self.noise)
        return shares(shared.votes[pattern_of])

    def run_agreement(self) -> np.ndarray:
        """Give the adjusted Rand index of each two runs, as an (n_runs, n_runs) matrix.

        A run that is all noise scores 0 with every run, itself included.
        """
        check_is_fitted(self)
        runs = self.run_labels_
        matrix = np.empty((len(runs), len(runs)))
        for i, j in itertools.combinations_with_replacement(range(len(runs)), 2):
            matrix[i, j] = matrix[j, i] = self._agreement(runs[i], runs[j])
        return matrix

    def settling(self, n_steps: int = 10) -> pd.DataFrame:
        """Show how the consensus settles as runs are added.

        For up to `n_steps` numbers of runs, makes a consensus of each of up to six disjoint sets of
        that many. Gives the first one's `n_clusters`, and their mean adjusted Rand index `with_final`
        consensus and with each other (`with_other_runs`). The last is the one to trust, since the
        other must end at 1. Near 1, more runs would change little.
        """
        check_is_fitted(self)
        total = len(self.run_labels_)
        steps = np.geomspace(1, max(total // 2, 1), max(check_count(n_steps, "n_steps", 2) - 1, 1))
        table = []
        for count in sorted({*steps.round().astype(int).tolist(), total}):
            starts = range(0, min(total // count, _SETTLING_REPEATS) * count, count)
            cuts = [self._verdict(slice(start, start + count)).labels for start in starts]
            apart = np.mean([self._agreement(*pair) for pair in itertools.combinations(cuts, 2)] or np.nan)
            with_final = np.mean([self._agreement(labels, self.labels_) for labels in cuts])
            table.append((count, cuts[0].max() + 1, with_final, apart))
        return pd.DataFrame(table, columns=["n_runs", "n_clusters", "with_final", "with_other_runs"])

    def _agreement(self, a: np.ndarray, b: np.ndarray) -> float:
        if self._runs_repeat:
            return np.nan
        if self.run_labels_.max() < 0:  # With noise="cluster", a consensus of such runs is one cluster.
            return 0.0
        return agreement(a, b)

    def _input_metric(self) -> Any:
        """Give the metric that says what X may be. A reducer's own is checked on the rows that it reads."""
        if self.reducer is None:
            return self.metric
        stated = input_metric(self.reducer)
        if stated is None and self.metric == "precomputed":
            return "precomputed"
        if stated in ("precomputed", "nan_euclidean"):
            return stated
        imputes = any(hasattr(step, "missing_values") for _, step in steps_of(self.reducer))
        return "nan_euclidean" if imputes else "euclidean"

    def _check_beside_reducer(self, metric: Any, geometry: str) -> None:
        last_step = steps_of(self.reducer)[-1][1]
        in_effect = {name: getattr(last_step, name, None) for name in ("n_neighbors", "min_dist", "n_components")}
        in_effect |= {"metric": metric, "output_metric": geometry}
        defaults = ConsensusUMAPClusterer().get_params()
        for name, value in in_effect.items():
            _refuse_if_overruled(name, getattr(self, name), defaults[name], "reducer", value)

    def _recipe(self, space: Space, store: Store) -> Recipe:
        rows = check_number(self.row_fraction, "row_fraction", 0, 1, open_low=True)
        columns = check_number(self.feature_fraction, "feature_fraction", 0, 1, open_low=True)
        n = drawn_count(space.n, rows)
        if n < _FEWEST_ROWS:
            raise ValueError(f"row_fraction={rows} leaves {n} rows in a run, but it needs {_FEWEST_ROWS}.")
        if rows < 1 and space.n > MOST_ROWS_WITH_MATRIX:
            raise ValueError(
                f"row_fraction below 1 needs a {space.n:,} x {space.n:,} matrix; the limit is "
                f"{MOST_ROWS_WITH_MATRIX:,} rows. Use row_fraction=1."
            )
        if columns < 1 and space.metric == "precomputed":
            raise ValueError("feature_fraction must be 1 with metric='precomputed', which has no features.")
        n_neighbors = min(_DEFAULT_NEIGHBORS, max(n // 2, 2))
        if self.n_neighbors is not None:
            n_neighbors = check_size(self.n_neighbors, "n_neighbors", 2, n, n)
        if self.reducer is not None and not hasattr(self.reducer, "fit_transform"):
            raise TypeError(f"reducer must be an estimator with fit_transform, not {self.reducer!r}.")
        geometry = geometry_of(self)
        n_components = 2 if geometry.curved else 3
        if self.n_components is not None:
            n_components = check_count(self.n_components, "n_components")
        if self.reducer is None:
            geometry.check_dimensions(n_components)
            if n_components > MOST_DIMENSIONS:
                raise ValueError(
                    f"n_components={n_components} is too large; the limit is {MOST_DIMENSIONS}. "
                    "reducer=umap.UMAP(...) takes any number."
                )
        n_runs, min_dist = (
            check_count(self.n_runs, "n_runs"),
            check_number(self.min_dist, "min_dist", 0, 1),
        )
        check_room_for_runs(n_runs, space.n, n_components, "n_runs")
        reducer = None if self.reducer is None else with_random_start(self.reducer)
        seed = store.seed(self.random_state, space.identity)
        return Recipe(n_runs, n_neighbors, min_dist, n_components, geometry.name, reducer, rows, columns, seed)

    def _run_clusterer(self, n: int, geometry: str) -> Any:
        clusterer = self.clusterer
        if clusterer is None:
            size, samples = max(round(n**0.5), min(_SMALLEST_DEFAULT_CLUSTER, n // 3), 2), None
            if self.min_cluster_size is None and self.min_samples is None:
                return WaryHDBSCAN(size)
            if self.min_cluster_size is not None:
                size = check_size(self.min_cluster_size, "min_cluster_size", 2, n, n)
            if self.min_samples is not None:
                samples = check_size(self.min_samples, "min_samples", 1, n, n)
            clusterer = HDBSCAN(min_cluster_size=size, min_samples=samples, copy=True)
        else:
            for name in "min_cluster_size", "min_samples":
                _refuse_if_overruled(name, getattr(self, name), None, "clusterer", getattr(clusterer, name, None))
        check_clusterer(clusterer, GEOMETRIES[geometry], n)
        return clone(clusterer)

    def _check_cut(self, n: int) -> None:
        check_choice(self.noise, "noise", NOISE_RULES)
        if self.n_clusters is not None:
            check_size(self.n_clusters, "n_clusters", 1, n, n)

    def _verdict(self, runs: slice) -> Verdict:
        geometry = GEOMETRIES[self.output_metric_]
        return Verdict.reach(
            self.run_labels_[runs], self.run_embeddings_[runs], geometry, self.noise, self.n_clusters
        )

    def _cut(self) -> Self:
        verdict = self._verdict(slice(None))
        self.labels_ = labels = verdict.labels
        self.n_clusters_ = int(labels.max()) + 1
        self.run_n_clusters_ = count_clusters(self.run_labels_, self.noise)
        self.run_scores_ = np.array([agreement(run, labels) for run in self.run_labels_])
        self.representative_run_ = int(self.run_scores_.argmax())
        self.embedding_ = self._completed(self.run_embeddings_[self.representative_run_].copy())
        self._n_features_out = self.embedding_.shape[1]
        self.noise_frequency_ = noise_frequency(self.run_labels_)
        self.ambiguity_ = verdict.ambiguity()

        affinities, clustered = verdict.affinities(), labels >= 0
        self.memberships_ = _summing_to_one(affinities)
        self.confidence_ = np.zeros(len(labels))
        self.confidence_[clustered] = affinities[clustered, labels[clustered]]
        totals = np.bincount(labels[clustered], self.confidence_[clustered])
        self.cluster_stability_ = totals / np.bincount(labels[clustered])
        only_noise = self.run_labels_.max() < 0
        if self._runs_repeat:
            self.run_scores_[:] = np.nan
        if self._runs_repeat or only_noise:  # Then the runs cannot but agree.
            self.ambiguity_ = np.nan
            self.confidence_[clustered] = np.nan
            self.cluster_stability_ = np.full(self.n_clusters_, np.nan)
        if self.n_clusters_ == 0 or only_noise:
            warnings.warn(
                "Every row was noise in most runs. The data may be one cloud with no clusters. "
                "To look for smaller ones, lower min_cluster_size, min_samples or n_neighbors.",
                stacklevel=3,
            )
        return self

    def _completed(self, layout: np.ndarray) -> np.ndarray:
        """Place the rows that a run did not draw among those that it did."""
        missing = np.isnan(layout[:, 0])
        if missing.any():
            drawn, queries = np.flatnonzero(~missing), self._data[missing]
            space = data_space(self._data, self._metric).take(drawn)
            placement = Placement.find(space, queries[:, drawn] if self._metric == "precomputed" else queries)
            layout[missing] = placement.locate(layout[drawn], GEOMETRIES[self.output_metric_])
        return layout

    def _place(self, X: Any) -> Placement:
        check_is_fitted(self)
        rows = check_new_data(self, X, self._checked_under)
        if self._preparation or self._metric != self._checked_under:
            rows = prepared_rows(self._preparation, rows, self._metric)
        return Placement.find(data_space(self._data, self._metric), rows)

    def _migrate(self, release: Release) -> None:
        if release == FIRST_RELEASE and hasattr(self, "labels_"):
            self._runs_repeat = False
            self._checked_under = self._metric
            self._preparation = []

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._input_metric() == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        tags.input_tags.allow_nan = self._input_metric() == "nan_euclidean"
        return tags


def _refuse_if_overruled(name: str, given: Any, default: Any, part: str, in_effect: Any) -> None:
    """Refuse a setting of ours that the user's own reducer or clusterer would leave without effect."""
    if given != default and given != in_effect:
        theirs = "" if in_effect is None else f", which works with {name}={in_effect!r}"
        raise ValueError(
            f"{name}={given!r} would have no effect beside your own {part}{theirs}. "
            f"Leave it out, and set what you need on the {part}."
        )


def _summing_to_one(weights: np.ndarray) -> np.ndarray:
    weights = weights + ~weights.any(axis=1, keepdims=True)
    return weights / weights.sum(axis=1, keepdims=True)
