"""How far the runs agree with a consensus, and with each other."""

import numpy as np
from scipy import sparse

from skdreval._consensus.coassociation import ABSENT, NOISE, Coassociation, shares
from skdreval._density.agreement import adjusted_rand

_LEAST_AMBIGUOUS = 0.1  # The bounds of Senbabaoglu, Michailidis and Li (2014).
_MOST_AMBIGUOUS = 0.9
_MOST_PATTERNS_WITH_MATRIX = 2000


def noise_frequency(run_labels: np.ndarray) -> np.ndarray:
    n_present = (run_labels != ABSENT).sum(axis=0)
    return np.where(n_present > 0, (run_labels == NOISE).sum(axis=0) / np.maximum(n_present, 1), 1.0)


def agreement(a: np.ndarray, b: np.ndarray) -> float:
    """Give the adjusted Rand index on the rows that both labelings have, noise being one more label.

    A labeling without clusters scores chance, 0, even against another such.
    """
    both = (a != ABSENT) & (b != ABSENT)
    a = a[both]
    b = b[both]
    if (a == NOISE).all() or (b == NOISE).all():
        return 0.0
    return adjusted_rand(a, b)


def stability(labels: np.ndarray, run_labels: np.ndarray, noise: str) -> np.ndarray:
    """Give each cluster's mean Jaccard index with the most similar cluster of a run (Hennig, 2007).

    It falls both when runs split the cluster and when they join it to another.
    """
    n_clusters = labels.max() + 1
    totals = np.zeros(n_clusters)
    n_runs = np.zeros(n_clusters)
    for run in run_labels:
        groups = run + 1 if noise == "cluster" else run
        present = (run != ABSENT) & (labels >= 0)
        sizes = np.bincount(labels[present], minlength=n_clusters)
        group_sizes = np.bincount(groups[groups >= 0])
        both = present & (groups >= 0)
        cells, shared = np.unique(groups[both].astype(np.int64) * n_clusters + labels[both], return_counts=True)
        group, cluster = np.divmod(cells, n_clusters)
        best = np.zeros(n_clusters)
        np.maximum.at(best, cluster, shared / (sizes[cluster] + group_sizes[group] - shared))
        totals += best
        n_runs += sizes > 0
    return totals / np.maximum(n_runs, 1)


def affinities(labels: np.ndarray, shared: Coassociation, pattern_of: np.ndarray) -> sparse.csr_array:
    """Give each row's mean co-association with the other rows of each cluster."""
    clustered = np.flatnonzero(labels >= 0)
    shape = len(shared.counts), labels.max() + 1
    members = sparse.csr_array((np.ones(len(clustered)), (pattern_of[clustered], labels[clustered])), shape)
    if shared.factors or len(shared.counts) > _MOST_PATTERNS_WITH_MATRIX:
        sums = shared.pooled_times(members)
    else:
        sums = sparse.csr_array(shared.matrix @ members)
    cells = sums[pattern_of].tocoo()
    rows, clusters = cells.coords
    is_own = clusters == labels[rows]
    with_itself = is_own * shared.diagonal[pattern_of[rows]]
    n_others = members.sum(axis=0)[clusters] - is_own
    means = np.where(n_others > 0, (cells.data - with_itself) / np.maximum(n_others, 1), with_itself)
    return sparse.csr_array((means.clip(0, 1), cells.coords), cells.shape)


def row_totals(affinities: sparse.csr_array) -> np.ndarray:
    """Give each row's sum, or 1 in place of 0."""
    totals = affinities.sum(axis=1)
    return np.where(totals > 0, totals, 1)


def memberships(affinities: sparse.csr_array) -> sparse.sparray:
    return affinities / row_totals(affinities)[:, None]


def ambiguity(shared: Coassociation, pattern_of: np.ndarray) -> float:
    """Give the proportion of ambiguous pairs: exactly, or on a fixed sample of rows if patterns are many."""
    votes = shared.votes
    counts = shared.counts
    if len(counts) > _MOST_PATTERNS_WITH_MATRIX:
        sample = np.random.default_rng(0).choice(pattern_of, _MOST_PATTERNS_WITH_MATRIX, replace=False)
        votes = votes[sample]
        counts = np.ones(len(sample), np.intp)
    matrix = shares(votes)
    ambiguous = (matrix > _LEAST_AMBIGUOUS) & (matrix < _MOST_AMBIGUOUS)
    n_pairs = counts @ ambiguous @ counts - counts @ ambiguous.diagonal()
    return float(n_pairs / (counts.sum() * (counts.sum() - 1)))
