"""The consensus clusterer."""

import copy
import itertools
import os
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Memory
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdreval._adapters.metric import checking_metric
from skdreval._consensus import diagnostics
from skdreval._consensus.ballot import Ballot
from skdreval._consensus.coassociation import NOISE_RULES, Coassociation, shares
from skdreval._consensus.completion import completed_layout
from skdreval._consensus.core import Core, find_core
from skdreval._consensus.ensemble import Ensemble, collect_votes
from skdreval._consensus.hierarchy import Hierarchy
from skdreval._consensus.paper import count_clusters, cut_consensus
from skdreval._consensus.picture import PictureMixin
from skdreval._consensus.recipe import (
    DEFAULT_MIN_CLUSTER_SIZE,
    FEWEST_ROWS,
    check_beside_reducer,
    check_own_clusterer,
    check_recipe,
    check_sizes,
    drawn_count,
)
from skdreval._consensus.repeats import runs_repeat
from skdreval._consensus.score import ScoreMixin
from skdreval._consensus.tables import cluster_columns, level_table
from skdreval._consensus.tree import grow_tree, over_all_rows, run_clusterings, tree_above
from skdreval._consensus.view import reducer_space
from skdreval._consensus.votes import Votes
from skdreval._distances.arguments import bind_metric
from skdreval._distances.families import Metric
from skdreval._distances.inputs import as_rows, check_data, data_space
from skdreval._distances.neighbors import Neighbors
from skdreval._distances.space import Space
from skdreval._evidence.gaps import N_NEIGHBORS, GapTest
from skdreval._geometry import GEOMETRIES
from skdreval._runtime.jobs import Jobs
from skdreval._runtime.packing import packed, unpacked
from skdreval._runtime.pickling import FIRST_RELEASE, Release, State, VersionedPickle
from skdreval._runtime.store import Store
from skdreval._umap.graph import find_neighbors
from skdreval._validation.data import check_columns, check_varied
from skdreval._validation.limits import MOST_ROWS_WITH_MATRIX
from skdreval._validation.parameters import check_choice, check_count, check_size

_SETTLING_REPEATS = 6


class ConsensusUMAPClusterer(VersionedPickle, PictureMixin, ScoreMixin, BaseEstimator):
    """Clusters that survive a change of UMAP's seed.

    Embeds the data many times, lets each layout vote on which rows belong together, and cuts the
    votes by spectral clustering (after Bollon et al., 2022). By default each run votes at several
    scales and the cut is repeated, so that one fit gives a tree of clusters, and `labels_` is its
    best level. Data with no gap in their density are one cluster.

    Parameters
    ----------
    n_runs : int, default=None
        Number of layouts. None is 128 up to 4,000 rows, 64 up to 16,000, 32 up to 48,000 and then 16;
        with a `clusterer` it is 100. `settling` tells whether it was enough.
    n_neighbors : int, default=None
        Size of UMAP's neighbourhoods, the row itself included. None is 15, or 40 with a `clusterer`,
        and at most half the rows. On a graph of neighbours, None is as many as it holds.
    min_dist : float, default=0.0
        UMAP's minimum distance, from 0 to 1. Tight packing suits density clustering.
    n_components : int, default=None
        Dimension of the layouts. None is 3 in flat space and 2 in a curved one, as in the paper.
    metric : str or callable, default="euclidean"
        Distance between rows of X: one of scikit-learn's names, "hellinger", or "precomputed". With
        the last, X holds all distances, or is a sparse graph of each row's distances to its neighbours.
    metric_kwds : dict, default=None
        The metric's own arguments, such as `{"p": 3}` for "minkowski".
    output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
        Geometry of the layouts: flat, spherical or hyperbolic, in umap-learn's coordinates.
        Layouts are always clustered by their geodesic distances.
    n_epochs : int, default=None
        Length of each run, as in umap-learn. None is 32 epochs (more in a curved space) with a learning rate
        that falls faster, or with a `clusterer` umap-learn's number: 500, or 200 above 10,000 rows.
    clusterer : estimator, default=None
        None is the tree. An estimator gives the paper's procedure: it clusters each layout once, and
        their co-association is cut once. In a curved space it must accept distances. Each
        `random_state` in it that is None gets the run's seed.
    min_cluster_size : int, default=None
        The fewest rows in a cluster, at any level. None is 4. Refused beside a `clusterer`.
    min_samples : int, default=None
        As in HDBSCAN, the neighbourhood that gives a row's density in a layout, the row itself
        included. None is 9. Refused beside a `clusterer`.
    n_clusters : int, default=None
        Number of clusters. None is the tree's best level, or with a `clusterer` the most frequent
        count among the runs. Rows that no run tells apart are never split, so there may be fewer.
    noise : {"exclude", "cluster"}, default="exclude"
        "exclude" labels noise -1: the rows that are far from everything, or with a `clusterer` those
        that are noise in most runs. "cluster" makes noise one more cluster, as in the paper.
    novelty_rate : float, default=0.01
        The share of ordinary new rows that `predict` may wrongly reject as unlike the training rows.
        0 rejects none.
    reducer : estimator, default=None
        Any other embedding estimator, fitted once per run with another seed. It decides `n_neighbors`,
        `min_dist`, `n_components`, `n_epochs`, `metric` and `output_metric`; others here are refused.
        t-SNE and MDS are started at random, since their other starts ignore the seed. New rows are
        placed after the reducer's steps of preparation, under its metric.
    row_fraction, feature_fraction : float, default=1.0
        Share of the rows and of the columns that each run draws, without replacement. A pair
        counts only the runs that drew both rows. Such runs share no graph, and are far slower.
    memory : str, path or joblib.Memory, default=None
        Where to keep layouts and their labels, for other candidates of a search and for a restart.
        With `random_state=None` the first seed drawn for some data is kept there too.
    n_jobs : int, default=None
        Number of joblib workers. With None, our own runs take as many threads as BLAS may, and a
        `reducer` or `clusterer` gets one. The result does not depend on it.
    random_state : int, RandomState or None, default=None
        The master seed.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Consensus clusters, 0 being the largest, and -1 for noise.
    n_clusters_ : int
        The number of clusters in `labels_`.
    level_labels_ : ndarray of shape (n_levels, n_samples)
        At most eight nested clusterings, from coarse to fine. `labels_` is one of them.
    linkage_ : ndarray of shape (n_finest - 1, 4)
        The tree over the clusters of the finest level, in SciPy's format. The best level is at height 1.
    probabilities_ : ndarray of shape (n_samples,)
        Each row's membership of its own cluster, from 0 to 1; 0 for noise.
    embedding_ : ndarray of shape (n_samples, n_components)
        The layout of the run that agrees best with `labels_`. NaN for a row with no neighbour.
    representative_run_ : int
        That run's number.
    output_metric_ : str
        The layouts' geometry.
    run_embeddings_ : ndarray of shape (n_runs, n_samples, n_components)
        NaN for the rows that a run left out. The tree's runs leave out the far ones.
    run_labels_ : ndarray of shape (n_runs, n_samples)
        Each run's own clustering; for the tree, at the scales that are nearest to `labels_`.
        -1 is noise; -2 is a row that the run did not draw, or that has no neighbour.
    run_n_clusters_ : ndarray of shape (n_runs,)
    run_scores_ : ndarray of shape (n_runs,)
        Each run's adjusted Rand index with `labels_`; 0 for a run that is all noise.
    noise_frequency_ : ndarray of shape (n_samples,)
        Share of its runs in which a row was noise.
    confidence_ : ndarray of shape (n_samples,)
        A row's mean co-association with the rest of its cluster, from 0 to 1; 0 for noise.
    cluster_stability_ : ndarray of shape (n_clusters,)
        Mean Jaccard index of each cluster with the most similar cluster of a run, from 0 to 1.
    ambiguity_ : float
        Proportion of pairs whose co-association lies strictly between 0.1 and 0.9. Lower is better.
        NaN if no run found a cluster.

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
    >>> model.clusters_[["size", "stability", "verdict"]].values.tolist()
    [[100, 1.0, 'gap'], [100, 1.0, 'gap'], [100, 1.0, 'gap']]
    """

    def __init__(
        self,
        n_runs: int | None = None,
        *,
        n_neighbors: int | None = None,
        min_dist: float = 0.0,
        n_components: int | None = None,
        metric: Metric = "euclidean",
        metric_kwds: dict[str, Any] | None = None,
        output_metric: str = "euclidean",
        n_epochs: int | None = None,
        clusterer: BaseEstimator | None = None,
        min_cluster_size: int | None = None,
        min_samples: int | None = None,
        n_clusters: int | None = None,
        noise: str = "exclude",
        novelty_rate: float = 0.01,
        reducer: BaseEstimator | None = None,
        row_fraction: float = 1.0,
        feature_fraction: float = 1.0,
        memory: str | os.PathLike[str] | Memory | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_runs = n_runs
        self.n_neighbors = n_neighbors
        self.min_dist = min_dist
        self.n_components = n_components
        self.metric = metric
        self.metric_kwds = metric_kwds
        self.output_metric = output_metric
        self.n_epochs = n_epochs
        self.clusterer = clusterer
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.n_clusters = n_clusters
        self.noise = noise
        self.novelty_rate = novelty_rate
        self.reducer = reducer
        self.row_fraction = row_fraction
        self.feature_fraction = feature_fraction
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Make the runs and their consensus.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data. With `metric="precomputed"`, all their distances or a sparse graph of neighbours.
        y : ignored
            Labels never reach a layout.

        Returns
        -------
        self
            The fitted clusterer.
        """
        metric = self._input_metric()
        if self.reducer is None:
            metric = bind_metric(metric, self.metric_kwds)
        X = as_rows(X, metric)
        data = check_data(X, metric, min_rows=FEWEST_ROWS, allow_graph=self.reducer is None)
        space = data_space(data.copy(), metric)
        store = Store(self.memory)
        jobs = Jobs(self.n_jobs, self.verbose)
        recipe = check_recipe(self, space, store)
        n_drawn = drawn_count(space.n, recipe.row_fraction)
        clusterer = None
        if self.clusterer is not None:
            clusterer = check_own_clusterer(self, recipe.geometry, n_drawn)
        min_cluster_size, min_samples = check_sizes(self, n_drawn)
        self._check_cut(space.n)
        preparation, view = reducer_space(recipe.reducer, space, recipe.seed)
        if self.reducer is not None:
            check_beside_reducer(self, view.metric, recipe.geometry)
        check_varied(view.is_varied)

        runs = Ensemble(space, view, recipe, store, jobs).run(clusterer, min_cluster_size, min_samples)
        evidence = GapTest(runs.core.space_in(view), runs.core.neighbors)
        tree = None
        if runs.votes is not None:
            with jobs.step("Cutting the tree"):
                tree = grow_tree(runs.votes, runs.core, evidence, min_cluster_size)._asdict()

        check_columns(self, X, reset=True)
        self._remember_rows(metric, preparation, view, runs.core)
        self._min_cluster_size = min_cluster_size
        self._min_samples = min_samples
        # As plain dicts, so that a pickle names no private class, and no class of pandas or SciPy.
        self._core = runs.core._asdict()
        self._tree = tree
        self.output_metric_ = recipe.geometry.name
        self.run_embeddings_ = runs.layouts
        if runs.labels is not None:
            self.run_labels_ = runs.labels
        # Our own runs always follow their seed, even where two or three points leave them no choice.
        self._runs_repeat = self.reducer is not None and runs_repeat(runs.layouts, runs.labels, recipe.geometry)
        if self._runs_repeat:
            warnings.warn(
                f"All {recipe.n_runs} runs gave the same layout, since the seed does not change this reducer. "
                "labels_ comes from that one layout, and the measures of agreement are NaN. Give the reducer a "
                "random start, or vary the data with row_fraction or feature_fraction.",
                stacklevel=2,
            )
        with jobs.step("Describing the clusters"):
            return self._cut(evidence, runs.votes)

    def fit_transform(self, X: ArrayLike, y: object = None) -> np.ndarray:
        """Fit, and give the representative embedding.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data. With `metric="precomputed"`, all their distances or a sparse graph of neighbours.
        y : ignored
            Labels never reach a layout.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            A copy of `embedding_`.
        """
        return self.fit(X).embedding_.copy()

    @property
    def n_runs_(self) -> int:
        """The number of layouts that were made."""
        return len(self.run_embeddings_)

    @property
    def levels_(self) -> pd.DataFrame:
        """A row for each level: its `n_clusters`, their sizes, and whether it is the `chosen` one."""
        return level_table(self.level_labels_, self.labels_)

    @property
    def clusters_(self) -> pd.DataFrame:
        """A row for each cluster: its `size`, `stability`, `nearest_cluster`, `verdict` and `typical_rows`.

        The verdict is "gap" if the data thin out between the cluster and its nearest (see `p_value`),
        "no gap" if it is a cut through a continuum, or "too few rows" to tell.
        """
        return pd.DataFrame(copy.deepcopy(self._clusters)).rename_axis("cluster")

    def recut(self, *, n_clusters: int | None = None, noise: str | None = None) -> Self:
        """Give a fitted copy with another cluster count or noise rule, from the same runs.

        Parameters
        ----------
        n_clusters : int, default=None
            None is the count that a fit would choose.
        noise : {"exclude", "cluster"}, default=None
            None keeps the present rule.

        Returns
        -------
        ConsensusUMAPClusterer
            The copy. This model stays as it is.
        """
        check_is_fitted(self)
        model = type(self).__new__(type(self))
        model.__dict__ = vars(self).copy()  # `copy.copy` would pack every array, and unpack it again.
        model.n_clusters = n_clusters
        if noise is not None:
            model.noise = noise
        model._check_cut(len(self.labels_))
        model._core = self._fitted_core()._asdict()
        return model._cut(model._evidence(), model._votes())

    def coassociation_matrix(self, rows: ArrayLike | None = None) -> np.ndarray:
        """Give the share of runs in which each two rows fall in one cluster.

        Parameters
        ----------
        rows : array-like, default=None
            Positions or a mask, which select and order at most 20,000 rows. None is all.

        Returns
        -------
        ndarray of shape (n_rows, n_rows)
            The diagonal is the share of runs in which a row was in a cluster at all.
        """
        check_is_fitted(self)
        labels = self.run_labels_
        if rows is not None:
            labels = labels[:, np.asarray(rows)]
        n = labels.shape[1]
        if n > MOST_ROWS_WITH_MATRIX:
            raise ValueError(
                f"A {n:,} x {n:,} matrix would take {8 * n * n / 1e9:,.0f} GB. Pass rows= with at most "
                f"{MOST_ROWS_WITH_MATRIX:,} of them, or use confidence_ and cluster_stability_."
            )
        shared, pattern_of = Coassociation.of(labels, self.noise)
        return shares(shared.votes[pattern_of])

    def run_agreement(self) -> np.ndarray:
        """Give the adjusted Rand index of each two runs.

        Returns
        -------
        ndarray of shape (n_runs, n_runs)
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

        For several numbers of runs, makes a consensus of each of up to six disjoint sets of that many.

        Parameters
        ----------
        n_steps : int, default=10
            The most numbers of runs to try.

        Returns
        -------
        DataFrame
            For each `n_runs`, the first set's `n_clusters`, and the sets' mean adjusted Rand index
            `with_final` consensus and with each other (`with_other_runs`). The last is the one to
            trust, since the other must end at 1. Near 1, more runs would change little.
        """
        check_is_fitted(self)
        n_runs = len(self.run_labels_)
        steps = np.geomspace(1, max(n_runs // 2, 1), check_count(n_steps, "n_steps", 2) - 1)
        votes = self._votes()
        evidence = None if votes is None else self._evidence()
        table = []
        for count in sorted({*steps.round().astype(int).tolist(), n_runs}):
            starts = range(0, min(n_runs // count, _SETTLING_REPEATS) * count, count)
            cuts = [self._labels_of(slice(start, start + count), votes, evidence) for start in starts]
            with_others = [self._agreement(*pair) for pair in itertools.combinations(cuts, 2)]
            with_final = [self._agreement(labels, self.labels_) for labels in cuts]
            table.append((count, cuts[0].max() + 1, np.mean(with_final), np.mean(with_others or np.nan)))
        return pd.DataFrame(table, columns=["n_runs", "n_clusters", "with_final", "with_other_runs"])

    def _input_metric(self) -> Metric:
        """Give the metric that says what X may be. A reducer's own is checked on the rows that it reads."""
        if self.reducer is None:
            return self.metric
        return checking_metric(self.reducer, precomputed=self.metric == "precomputed")

    def _check_cut(self, n: int) -> None:
        check_choice(self.noise, "noise", NOISE_RULES)
        self._check_novelty_rate()
        if self.n_clusters is not None:
            check_size(self.n_clusters, "n_clusters", 1, n, n)

    def _fitted_core(self) -> Core:
        if self._core is None:  # The first release kept none.
            return find_core(self._space(), _nearest, DEFAULT_MIN_CLUSTER_SIZE)
        return Core(**self._core)

    def _votes(self) -> Votes | None:
        """Let the runs of a tree vote again, as their votes are larger than their layouts, and are not kept."""
        if self._tree is None:
            return None
        core = self._fitted_core()
        ballot = Ballot.of(core, self._min_cluster_size, self._min_samples, GEOMETRIES[self.output_metric_])
        return collect_votes(ballot, self.run_embeddings_[:, core.rows], Jobs(self.n_jobs, 0))

    def _evidence(self) -> GapTest:
        core = Core(**self._core)
        return GapTest(core.space_in(self._space()), core.neighbors)

    def _labels_of(self, runs: slice, votes: Votes | None, evidence: GapTest | None) -> np.ndarray:
        """Give the consensus of some runs. Only the tree has `votes` and needs `evidence`."""
        if votes is None or evidence is None:
            geometry = GEOMETRIES[self.output_metric_]
            layouts = self.run_embeddings_[runs]
            return cut_consensus(self.run_labels_[runs], layouts, geometry, self.noise, self.n_clusters)
        core = Core(**self._core)
        votes = votes.take(np.arange(len(core.rows)), runs)
        tree = over_all_rows(grow_tree(votes, core, evidence, self._min_cluster_size), core, self.noise)
        return tree.cut(self.n_clusters or tree.n_chosen)

    def _cut(self, evidence: GapTest, votes: Votes | None) -> Self:
        core = Core(**self._core)
        if self._tree is None or votes is None:
            self.labels_ = self._labels_of(slice(None), None, None)
            tree = tree_above(self.labels_, core, evidence)
        else:
            tree = over_all_rows(Hierarchy(**self._tree), core, self.noise)
            self.labels_ = tree.cut(self.n_clusters or tree.n_chosen)
            self.run_labels_ = run_clusterings(votes, core, self.labels_)
        self.n_clusters_ = int(self.labels_.max()) + 1
        level_sizes = tree.level_sizes(self.n_clusters_)
        self.level_labels_ = np.array([tree.cut(size) for size in level_sizes], np.int32)
        self.linkage_ = tree.linkage(level_sizes[-1])
        self._describe_runs(core)
        self._describe_rows()
        self._clusters = cluster_columns(self.labels_, self.cluster_stability_, self.confidence_, core, evidence)
        if self.n_clusters_ == 0 or self._only_noise:
            warnings.warn(
                "Every row was noise in most runs. The data may be one cloud with no clusters. "
                "To look for smaller ones, lower the clusterer's sizes, or leave clusterer at None.",
                stacklevel=3,
            )
        return self

    def _describe_runs(self, core: Core) -> None:
        self.run_n_clusters_ = count_clusters(self.run_labels_, self.noise)
        self.run_scores_ = np.array([diagnostics.agreement(run, self.labels_) for run in self.run_labels_])
        self.representative_run_ = int(self.run_scores_.argmax())
        layout = self.run_embeddings_[self.representative_run_]
        self.embedding_ = completed_layout(layout, self._space(), core, GEOMETRIES[self.output_metric_])
        self._n_features_out = self.embedding_.shape[1]
        if self._runs_repeat:
            self.run_scores_[:] = np.nan

    def _describe_rows(self) -> None:
        self._noise_rule = self.noise
        shared, pattern_of = Coassociation.of(self.run_labels_, self.noise)
        affinities = diagnostics.affinities(self.labels_, shared, pattern_of)
        self._memberships = _csr_parts(diagnostics.memberships(affinities))
        clustered = np.flatnonzero(self.labels_ >= 0)
        self.confidence_ = np.zeros(len(self.labels_))
        if len(clustered):
            self.confidence_[clustered] = affinities[clustered, self.labels_[clustered]]
        self.probabilities_ = self.confidence_ / diagnostics.row_totals(affinities)
        self.noise_frequency_ = diagnostics.noise_frequency(self.run_labels_)
        self.cluster_stability_ = diagnostics.stability(self.labels_, self.run_labels_, self.noise)
        self.ambiguity_ = diagnostics.ambiguity(shared, pattern_of)
        if self._runs_repeat or self._only_noise:  # Then the runs cannot but agree.
            self.ambiguity_ = np.nan
            self.confidence_[clustered] = np.nan
            self.cluster_stability_[:] = np.nan

    @property
    def _only_noise(self) -> bool:
        return bool(self.run_labels_.max() < 0)

    def _agreement(self, a: np.ndarray, b: np.ndarray) -> float:
        if self._runs_repeat:
            return np.nan
        if self._only_noise:  # With noise="cluster", a consensus of such runs is one cluster.
            return 0.0
        return diagnostics.agreement(a, b)

    def __getstate__(self) -> State:
        state = super().__getstate__()
        if "_noise_rule" in state:  # Then the memberships follow quickly from the labels.
            del state["_memberships"]
        return packed(state)

    def __setstate__(self, state: State) -> None:
        super().__setstate__(unpacked(state))
        if "_noise_rule" in state:
            affinities = diagnostics.affinities(
                self.labels_, *Coassociation.of(self.run_labels_, self._noise_rule)
            )
            self._memberships = _csr_parts(diagnostics.memberships(affinities))

    def _migrate(self, release: Release) -> None:
        if release != FIRST_RELEASE:
            return
        self.n_epochs = None
        self.metric_kwds = None
        self.novelty_rate = 0.0  # So that it answers as it did.
        if hasattr(self, "labels_"):
            self.__dict__.update(_core=None, _tree=None)
            self._runs_repeat = False
            self._migrate_first_release_rows()
            self._memberships = _csr_parts(self.__dict__.pop("memberships_"))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._input_metric() == "precomputed"
        tags.input_tags.sparse = self.reducer is None or not tags.input_tags.pairwise
        tags.input_tags.allow_nan = self._input_metric() == "nan_euclidean"
        return tags


def _nearest(space: Space) -> Neighbors:
    return find_neighbors(space, min(N_NEIGHBORS, space.n))


def _csr_parts(matrix: np.ndarray | sparse.sparray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    compressed = sparse.csr_array(matrix)
    return compressed.data, compressed.indices, compressed.indptr
