"""Whether anyone's clusters are apart in the data."""

import textwrap
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdreval._consensus.core import find_core
from skdreval._consensus.recipe import DEFAULT_MIN_CLUSTER_SIZE, FEWEST_ROWS
from skdreval._consensus.verdicts import judge_clusters
from skdreval._distances.arguments import bind_metric
from skdreval._distances.families import Metric
from skdreval._distances.inputs import as_rows, check_data, data_space
from skdreval._distances.neighbors import Neighbors
from skdreval._distances.space import Space
from skdreval._evidence.borders import GAP, NO_GAP, TOO_FEW_ROWS, Border
from skdreval._evidence.gaps import N_NEIGHBORS, GapTest, groups_of
from skdreval._runtime.pickling import VersionedPickle
from skdreval._runtime.threads import one_blas_thread
from skdreval._umap.graph import find_neighbors
from skdreval._validation.data import UserData, check_varied
from skdreval._validation.labels import read_labels
from skdreval._validation.messages import count, listing

_LINE_WIDTH = 88
_MOST_LISTED_GROUPS = 8


class ClusterAssessment(VersionedPickle):
    """The verdicts of `assess_clusters`. It prints as a summary.

    Parameters
    ----------
    pairs, clusters : dict of lists
        The columns of the two tables.
    labels : array-like of shape (n_samples,)
        A copy of the labels that were assessed.
    merged_labels : array-like of shape (n_samples,)
        The labels, with the clusters that have no gap between them joined.

    Attributes
    ----------
    labels : array-like of shape (n_samples,)
        The labels as they were given.
    merged_labels : array-like of shape (n_samples,)
        Joined clusters take the name of the largest of them. Noise and missing labels stay as they were.
        A column of pandas or polars gives such a column, and anything else an array.
    """

    def __init__(
        self, pairs: dict[str, list], clusters: dict[str, list], labels: UserData, merged_labels: UserData
    ) -> None:
        self._pairs = pairs
        self._clusters = clusters
        self.labels = labels
        self.merged_labels = merged_labels

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each two neighbouring clusters, `first` and `second`.

        The `verdict` is "gap" if `p_value`, which is corrected for the number of pairs, is under 0.05. It is
        "no gap" for the pairs that `merged_labels` joins, and otherwise "too few rows", with a `reason`.
        `depth` is the share of the lower peak's density that the valley between them lacks, from 0 to 1.
        `separation` is the distance between their medians, in standard deviations.
        """
        return pd.DataFrame(self._pairs)

    @property
    def clusters(self) -> pd.DataFrame:
        """A row for each cluster: its `size`, `nearest_cluster`, `verdict`, `p_value` and `merged_into`.

        The nearest is the neighbour from which it is least clearly apart, so "gap" holds for all its neighbours.
        """
        table = pd.DataFrame(self._clusters)
        if None in self._clusters["nearest_cluster"]:  # pandas would make floats of whole numbers.
            table["nearest_cluster"] = pd.Series(self._clusters["nearest_cluster"], dtype=object)
        return table.set_index("cluster")

    def __repr__(self) -> str:
        names = self._clusters["cluster"]
        verdicts = self._pairs["verdict"]
        lines = [
            f"{len(names):,} clusters, with {count(len(verdicts), 'pair')} of neighbours.",
            f"Gap: {verdicts.count(GAP):,}. No gap: {verdicts.count(NO_GAP):,}. "
            f"Too few rows to tell: {verdicts.count(TOO_FEW_ROWS):,}.",
        ]
        for verdict, heading in (GAP, "Apart from all their neighbours"), (TOO_FEW_ROWS, "Undecided"):
            chosen = [name for name, own in zip(names, self._clusters["verdict"], strict=True) if own == verdict]
            if chosen:
                lines.append(f"{heading}: {listing(chosen)}.")
        if NO_GAP in verdicts:
            lines += self._describe_joins()
        return "\n".join(textwrap.fill(line, _LINE_WIDTH, subsequent_indent="  ") for line in lines)

    def _describe_joins(self) -> list[str]:
        groups: dict[object, list] = {}
        for name, target in zip(self._clusters["cluster"], self._clusters["merged_into"], strict=True):
            groups.setdefault(target, []).append(name)
        joins = [f"No gap, so joined: {listing(names)}." for names in groups.values() if len(names) > 1]
        if len(joins) > _MOST_LISTED_GROUPS:
            joins[_MOST_LISTED_GROUPS:] = [f"Further joined groups: {len(joins) - _MOST_LISTED_GROUPS:,}."]
        meaning = '"No gap" means a cut through a continuum, which may still be useful.'
        return [*joins, f"merged_labels has {count(len(groups), 'cluster')}.", meaning]


def assess_clusters(
    X: ArrayLike, labels: ArrayLike, *, metric: Metric = "euclidean", metric_kwds: Mapping[str, Any] | None = None
) -> ClusterAssessment:
    """Test whether the data thin out between neighbouring clusters, and join those where they do not.

    The test allows for the clusters' having been found on the same data. "No gap" means a cut through a
    continuum, which may still be useful. Copies of a row count once, and far outliers not at all.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data that were clustered, such as principal components, or their distances with
        `metric="precomputed"`: all of them, or a sparse graph of those to each row's neighbours. A graph shows
        more false gaps, so prefer the data. Not a UMAP or t-SNE layout, which makes gaps of its own.
    labels : array-like of shape (n_samples,)
        Numbers or names from any clusterer. Rows with -1 or a missing label are in no cluster, but they
        still count where they fill the space between two.
    metric : str or callable, default="euclidean"
        The distance between rows, as for `ConsensusUMAPClusterer`.
    metric_kwds : dict, default=None
        The metric's own arguments, such as `{"p": 3}` for "minkowski".

    Returns
    -------
    ClusterAssessment
        With the tables `pairs` and `clusters`, and `merged_labels`.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(900, n_features=10, centers=3, random_state=0)
    >>> labels = KMeans(7, random_state=0).fit_predict(X)
    >>> len(set(assess_clusters(X, labels).merged_labels))
    3
    """
    metric = bind_metric(metric, metric_kwds)
    X = as_rows(X, metric)
    space = data_space(check_data(X, metric, min_rows=FEWEST_ROWS, allow_graph=True), metric)
    codes, names, _ = read_labels(labels, X, "labels")
    _check_clusters(codes)
    check_varied(space.is_varied)
    with one_blas_thread():
        core = find_core(space, _search, DEFAULT_MIN_CLUSTER_SIZE)
        found = judge_clusters(codes, core, GapTest(core.space_in(space), core.neighbors))

    members = groups_of(codes)
    sizes = pd.Series([len(rows) for rows in members])
    targets = sizes.groupby(found.joined).transform("idxmax").to_numpy()
    sources = np.arange(space.n)  # The row whose label each row takes.
    for rows, target in zip(members, targets, strict=True):
        sources[rows] = members[target][0]

    pairs = {field: [getattr(border, field) for border in found.borders] for field in Border._fields}
    del pairs["n_links"]
    for end in "first", "second":
        pairs[end] = [names[cluster] for cluster in pairs[end]]
    clusters = {
        "cluster": names,
        "size": sizes.tolist(),
        "nearest_cluster": [names[rival] if rival >= 0 else None for rival in found.rivals],
        "verdict": found.verdicts.tolist(),
        "p_value": found.p_values.tolist(),
        "merged_into": [names[target] for target in targets],
    }
    own_labels = _labels_from(labels, np.arange(space.n))
    return ClusterAssessment(pairs, clusters, own_labels, _labels_from(labels, sources))


def _search(space: Space) -> Neighbors:
    return find_neighbors(space, min(N_NEIGHBORS, space.n))


def _check_clusters(codes: np.ndarray) -> None:
    n_clusters = codes.max() + 1
    if n_clusters < 2:
        raise ValueError(
            f"A gap needs at least 2 clusters, but labels has {n_clusters}. Missing labels and -1 for noise "
            "do not count."
        )
    if n_clusters == (codes >= 0).sum():
        raise ValueError(f"All {n_clusters:,} labels differ, so they name no clusters. Give each row's cluster.")


def _labels_from(labels: UserData, rows: np.ndarray) -> UserData:
    """Give the labels of `rows`, in the user's own kind of column."""
    if isinstance(labels, pd.DataFrame):
        labels = labels.iloc[:, 0]
    elif nw.dependencies.is_into_dataframe(labels):
        labels = nw.from_native(labels, eager_only=True)[:, 0].to_native()
    if isinstance(labels, pd.Series):
        return pd.Series(_labels_from(labels.array, rows), labels.index, name=labels.name)
    if isinstance(labels, pd.Categorical):
        return labels[rows].remove_unused_categories()
    if isinstance(labels, pd.api.extensions.ExtensionArray):
        return labels[rows]
    if nw.dependencies.is_into_series(labels):
        return nw.from_native(labels, series_only=True)[rows].to_native()
    values = np.asanyarray(labels)
    if values.dtype.kind == "U" and not isinstance(labels, np.ndarray):
        values = np.array(labels, object)  # NumPy has turned a NaN or -1 among names into text.
    return values.ravel()[rows]
