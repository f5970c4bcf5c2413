"""The consensus clusterer."""

import copy
import itertools
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, clone
from sklearn.cluster import HDBSCAN
from sklearn.utils.validation import check_is_fitted, validate_data

from skdreval._adapters.refit import unfitted_copy
from skdreval._adapters.steps import geometry_of
from skdreval._base import checks
from skdreval._base.jobs import Jobs, Store
from skdreval._base.parameters import check_choice, check_count, check_number, check_size
from skdreval._base.pickling import VersionedPickle
from skdreval._clustering.clusterers import MOST_ROWS_WITH_MATRIX, WaryHDBSCAN, check_clusterer
from skdreval._consensus.coassociation import NOISE_RULES, Coassociation, shares
from skdreval._consensus.ensemble import Ensemble, Recipe, drawn_count, with_random_start
from skdreval._consensus.verdict import Verdict, agreement, count_clusters, noise_frequency
from skdreval._layout.runs import MOST_DIMENSIONS, check_room_for_runs
from skdreval._space.geometry import GEOMETRIES
from skdreval._space.neighbors import Placement
from skdreval._space.space import Space
from skdreval._space.spaces import data_space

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
    min_cluster_size : int, default=None
        For the default clusterer only. None is the square root of the rows, and at least 15
        where a third of the rows allows. With this and `min_samples` at None, a layout whose
        clusters barely stand out from the whole is all noise; set either for plain HDBSCAN.
    min_samples : int, default=None
        For the default clusterer only; counts the row itself. None is `min_cluster_size`.
    n_clusters : int, default=None
        Number of consensus clusters. None is the most frequent count among the runs, raised to
        the number of groups that no run ever links. If fewer than those groups are asked for,
        the nearest in the layouts are merged. Rows that no run tells apart are never split.
    noise : {"exclude", "cluster"}, default="exclude"
        "exclude": two noise rows never count as together, and a row that is noise in most runs
        is labelled -1. "cluster": noise is one more cluster, as in the paper.
    reducer : estimator, default=None
        Any other embedding estimator, fitted once per run with another seed. It replaces
        `n_neighbors`, `min_dist`, `n_components` and `output_metric`. t-SNE is started at random,
        since its PCA start ignores the seed.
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
        Each run's adjusted Rand index with `labels_`.
    noise_frequency_ : ndarray of shape (n_samples,)
        Share of its runs in which a row was noise.
    confidence_ : ndarray of shape (n_samples,)
        A row's mean co-association with the rest of its cluster, from 0 to 1; 0 for noise.
    cluster_stability_ : ndarray of shape (n_clusters,)
        Mean co-association of the pairs within each cluster.
    ambiguity_ : float
        Proportion of pairs whose co-association lies strictly between 0.1 and 0.9. Lower is better.
    memberships_ : ndarray of shape (n_samples, n_clusters)
        What `predict_proba` gives for the training rows.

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
        data = checks.check_matrix(X, min_rows=_FEWEST_ROWS).copy()
        space, store = data_space(data, self._input_metric()), Store(self.memory)
        recipe = self._recipe(space, store)
        clusterer = self._run_clusterer(drawn_count(space.n, recipe.row_fraction), recipe.geometry)
        self._check_cut(space.n)
        checks.check_varied(space.is_varied)
        runs = Ensemble(space, recipe, store, Jobs(self.n_jobs, self.verbose)).run(clusterer)

        validate_data(self, X, skip_check_array=True)
        self._data, self._metric, self.output_metric_ = data, space.metric, recipe.geometry
        self.run_embeddings_, self.run_labels_ = runs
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

        `X` must be dense here, even after a sparse fit: scikit-learn's estimator checks take
        whatever gives probabilities for sparse rows to be a classifier.
        """
        if sparse.issparse(X):
            raise TypeError(
                "predict_proba takes no sparse input. Pass X.toarray(), in batches if it is large; "
                "memberships_ holds the result for the training rows."
            )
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
        """Give the adjusted Rand index of each two runs, as an (n_runs, n_runs) matrix."""
        check_is_fitted(self)
        matrix = np.eye(len(self.run_labels_))
        for i, j in itertools.combinations(range(len(matrix)), 2):
            matrix[i, j] = matrix[j, i] = agreement(self.run_labels_[i], self.run_labels_[j])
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
            apart = np.mean([agreement(*pair) for pair in itertools.combinations(cuts, 2)] or np.nan)
            with_final = np.mean([agreement(labels, self.labels_) for labels in cuts])
            table.append((count, cuts[0].max() + 1, with_final, apart))
        return pd.DataFrame(table, columns=["n_runs", "n_clusters", "with_final", "with_other_runs"])

    def _input_metric(self) -> Any:
        return "precomputed" if getattr(self.reducer, "metric", None) == "precomputed" else self.metric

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
        reducer = None if self.reducer is None else with_random_start(unfitted_copy(self.reducer))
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
        if self.n_clusters_ == 0:
            warnings.warn(
                "Every row was noise in most runs, so all labels are -1. The data may be one cloud with no "
                "clusters. To look for smaller ones, lower min_cluster_size, min_samples or n_neighbors.",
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
        return Placement.find(data_space(self._data, self._metric), checks.check_new_rows(self, X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._input_metric() == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags


def _summing_to_one(weights: np.ndarray) -> np.ndarray:
    weights = weights + ~weights.any(axis=1, keepdims=True)
    return weights / weights.sum(axis=1, keepdims=True)
