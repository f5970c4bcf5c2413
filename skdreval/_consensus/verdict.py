"""From the runs' labels to the consensus and its diagnostics."""

from typing import NamedTuple

import numpy as np

from skdreval._consensus.coassociation import ABSENT, NOISE, Coassociation, shares
from skdreval._consensus.cut import spectral_cut
from skdreval._density.agreement import adjusted_rand
from skdreval._geometry import Geometry
from skdreval._runtime.threads import one_blas_thread

_AMBIGUOUS = 0.1, 0.9  # The bounds of Senbabaoglu, Michailidis and Li (2014).
_MOST_AMBIGUITY_PATTERNS = 2000


def count_clusters(run_labels: np.ndarray, noise: str) -> np.ndarray:
    counts = np.maximum(run_labels.max(axis=1) + 1, 0)
    return counts + (run_labels == NOISE).any(axis=1) * (noise == "cluster")


def noise_frequency(run_labels: np.ndarray) -> np.ndarray:
    present = (run_labels != ABSENT).sum(axis=0)
    return np.where(present > 0, (run_labels == NOISE).sum(axis=0) / np.maximum(present, 1), 1.0)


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


class Verdict(NamedTuple):
    labels: np.ndarray
    shared: Coassociation
    pattern_of: np.ndarray

    @classmethod
    def reach(
        cls,
        run_labels: np.ndarray,
        layouts: np.ndarray,
        geometry: Geometry,
        noise: str,
        n_clusters: int | None,
    ) -> "Verdict":
        shared, pattern_of = Coassociation.of(run_labels, noise)
        kept = np.flatnonzero(shared.diagonal >= 0.5)
        groups = np.full(len(shared.counts), NOISE)
        if len(kept):
            clustered = shared.take(kept)
            blocks = clustered.blocks()
            counts = count_clusters(run_labels, noise)
            k = n_clusters or max(int(np.bincount(counts[counts > 0]).argmax()), len(blocks))

            def block_distances() -> np.ndarray:
                rows = [np.flatnonzero(np.isin(pattern_of, kept[block])) for block in blocks]
                return _mean_distances(rows, layouts, geometry)

            with one_blas_thread():
                groups[kept] = spectral_cut(clustered, blocks, k, block_distances)
        return cls(_largest_first(groups[pattern_of]), shared, pattern_of)

    def affinities(self) -> np.ndarray:
        """Give each row's mean co-association with the other rows of each cluster."""
        members = np.zeros((len(self.shared.counts), self.labels.max() + 1))
        clustered = self.labels >= 0
        members[self.pattern_of[clustered], self.labels[clustered]] = 1
        weighted = members * self.shared.counts[:, None]
        own = members * self.shared.diagonal[:, None]
        others = weighted.sum(axis=0) - members
        means = np.where(others > 0, (self.shared.times(weighted) - own) / np.maximum(others, 1), own)
        return means.clip(0, 1)[self.pattern_of]

    def ambiguity(self) -> float:
        """Give the proportion of ambiguous pairs: exactly, or on a fixed sample of rows if patterns are many."""
        votes, counts = self.shared.votes, self.shared.counts
        if len(counts) > _MOST_AMBIGUITY_PATTERNS:
            sample = np.random.default_rng(0).choice(self.pattern_of, _MOST_AMBIGUITY_PATTERNS, replace=False)
            votes, counts = votes[sample], np.ones(len(sample), np.intp)
        matrix = shares(votes)
        ambiguous = (matrix > _AMBIGUOUS[0]) & (matrix < _AMBIGUOUS[1])
        pairs = counts @ ambiguous @ counts - counts @ ambiguous.diagonal()
        return float(pairs / (counts.sum() * (counts.sum() - 1)))


def _largest_first(labels: np.ndarray) -> np.ndarray:
    clustered = labels >= 0
    _, first, inverse, sizes = np.unique(labels[clustered], True, True, True)
    labels[clustered] = np.argsort(np.lexsort((first, -sizes)))[inverse]
    return labels


def _mean_distances(groups: list[np.ndarray], layouts: np.ndarray, geometry: Geometry) -> np.ndarray:
    """Give the distances between the groups' centres, averaged over the runs, as a condensed matrix."""
    centres = []
    for rows in groups:
        points = layouts[:, rows]
        present = ~np.isnan(points[:, :, 0])
        weights = present / np.maximum(present.sum(axis=1, keepdims=True), 1)
        centres.append(
            np.where(present.any(axis=1)[:, None], geometry.mean(np.nan_to_num(points), weights), np.nan)
        )
    gaps = np.vstack([geometry.distance(np.array(centres[i + 1 :]), centres[i]) for i in range(len(groups) - 1)])
    return np.ma.masked_invalid(gaps).mean(axis=1).filled(np.nanmax(gaps, initial=0))
