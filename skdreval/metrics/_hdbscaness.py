"""HDBSCANess: whether HDBSCAN finds the same clusters in the data and in the embedding."""

import warnings
from typing import NamedTuple

import numpy as np

from skdreval._runtime.memo import remember
from skdreval._validation.parameters import check_size
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._sampling import Estimate, mean_of, subsamples

LOWEST_INDEX = -0.5  # No adjusted Rand index is lower.


class Match(NamedTuple):
    """The best minimum cluster size, and the embedding's clustering there."""

    score: float
    defined: bool = False
    min_cluster_size: float = np.nan
    n_clusters: float = np.nan
    noise_share: float = np.nan


def hdbscaness(comparison: Comparison, size: int) -> Estimate:
    if size == comparison.n:
        return Estimate(float(best_match(comparison).score), 0.0, size)
    # A sample that has lost the data's clusters says nothing against the embedding.
    samples = subsamples(comparison, size)
    telling = [sample for sample in samples if _references(sample)] or samples[:1]
    return mean_of([best_match(sample).score for sample in telling], size)


def _references(comparison: Comparison) -> dict[int, np.ndarray]:
    """Give the data's labels at each size that finds clusters. In a sample, sizes shrink as the clusters do."""
    from skdreval._density.hdbscan import hdbscan_at_sizes

    options = comparison.options
    original = comparison.original
    wanted = sorted({comparison.scaled_count(size) for size in options.cluster_sizes})
    if options.min_cluster_size is not None:
        check_size(wanted[0], "min_cluster_size", 2, comparison.n, comparison.n)
    sizes = tuple(size for size in wanted if 2 * size <= comparison.n)  # Clusters come in twos or more.
    if not sizes:
        return {}
    found = remember(("hdbscan", original.identity, sizes), lambda: hdbscan_at_sizes(original, sizes))
    return {size: labels for size, labels in zip(sizes, found, strict=True) if labels.max() >= 0}


def best_match(comparison: Comparison) -> Match:
    from skdreval._density.agreement import adjusted_rand
    from skdreval._density.hdbscan import hdbscan_at_sizes

    options = comparison.options
    n = comparison.n
    references = _references(comparison)
    if not references:
        warnings.warn(
            f"HDBSCAN finds no cluster in the {n} rows of X at any min_cluster_size tried, so HDBSCANess cannot "
            "tell embeddings apart. Try a smaller size, more rows (cv=WholeDataSplit()), or Saturn.",
            stacklevel=2,
        )
        return Match({"nan": np.nan, "penalize": -1.0, "ari": 0.0}[options.on_mismatch])

    matches = []
    embedded = hdbscan_at_sizes(comparison.embedded, list(references))
    for (size, reference), labels in zip(references.items(), embedded, strict=True):
        matches.append(
            Match(
                score=adjusted_rand(reference, labels),
                defined=bool(options.on_mismatch == "ari" or labels.max() == reference.max()),
                min_cluster_size=size,
                n_clusters=labels.max() + 1,
                noise_share=(labels < 0).mean(),
            )
        )
    best = max(matches, key=lambda match: (match.defined, match.score))
    if best.defined:
        return best
    if options.on_mismatch == "penalize":
        return best._replace(score=best.score - 1)
    return Match(np.nan)
