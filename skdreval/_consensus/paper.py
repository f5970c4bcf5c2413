"""The paper's consensus: one clustering from each run, and one spectral cut of their co-association."""

import numpy as np

from skdreval._consensus.coassociation import NOISE, Coassociation
from skdreval._consensus.cut import spectral_cut
from skdreval._consensus.hierarchy import largest_first
from skdreval._geometry import Geometry
from skdreval._runtime.threads import one_blas_thread


def count_clusters(run_labels: np.ndarray, noise: str) -> np.ndarray:
    counts = np.maximum(run_labels.max(axis=1) + 1, 0)
    if noise == "cluster":
        return counts + (run_labels == NOISE).any(axis=1)
    return counts


@one_blas_thread()
def cut_consensus(
    run_labels: np.ndarray, layouts: np.ndarray, geometry: Geometry, noise: str, n_clusters: int | None
) -> np.ndarray:
    """Give the consensus labels. With `n_clusters` at None, as many as the runs most often found."""
    shared, pattern_of = Coassociation.of(run_labels, noise)
    kept = np.flatnonzero(shared.diagonal >= 0.5)
    if not len(kept):
        return np.full(len(pattern_of), NOISE)
    clustered = shared.take(kept)
    components = clustered.components()
    if n_clusters is None:
        counts = count_clusters(run_labels, noise)
        n_clusters = max(int(np.bincount(counts[counts > 0]).argmax()), len(components))

    def component_distances() -> np.ndarray:
        rows = [np.flatnonzero(np.isin(pattern_of, kept[component])) for component in components]
        return _mean_distances(rows, layouts, geometry)

    labels = np.full(len(shared.counts), NOISE)
    labels[kept] = spectral_cut(clustered, components, n_clusters, component_distances)
    return largest_first(labels[pattern_of])


def _mean_distances(groups: list[np.ndarray], layouts: np.ndarray, geometry: Geometry) -> np.ndarray:
    """Give the distances between the groups' centres, averaged over the runs, as a condensed matrix."""
    centres = []
    for rows in groups:
        points = layouts[:, rows]
        present = ~np.isnan(points[:, :, 0])
        weights = present / np.maximum(present.sum(axis=1, keepdims=True), 1)
        means = geometry.mean(np.nan_to_num(points), weights)
        centres.append(np.where(present.any(axis=1)[:, None], means, np.nan))
    gaps = np.vstack([geometry.distance(np.array(centres[i + 1 :]), centres[i]) for i in range(len(groups) - 1)])
    return np.ma.masked_invalid(gaps).mean(axis=1).filled(np.nanmax(gaps, initial=0))
