"""HDBSCANess: whether HDBSCAN finds the same clusters in the data and in the embedding."""

import warnings
from typing import NamedTuple

import numpy as np

from skdreval._base.memo import remember
from skdreval._base.parameters import check_size
from skdreval.metrics._comparison import Comparison

LOWEST_INDEX = -0.5  # No adjusted Rand index is lower.


class Match(NamedTuple):
    """The best minimum cluster size, and the embedding's clustering there."""

    score: float
    defined: bool = False
    min_cluster_size: float = np.nan
    n_clusters: float = np.nan
    noise_share: float = np.nan


def best_match(comparison: Comparison) -> Match:
    from skdreval._clustering.agreement import adjusted_rand
    from skdreval._clustering.hdbscan import hdbscan_at_sizes

    options, n, original = comparison.options, comparison.n, comparison.original
    if options.min_cluster_size is not None:
        check_size(options.cluster_sizes[0], "min_cluster_size", 2, n, n)
    sizes = tuple(size for size in options.cluster_sizes if 2 * size <= n)  # Clusters come in twos or more.
    found = (
        remember(("hdbscan", original.identity, sizes), lambda: hdbscan_at_sizes(original, sizes)) if sizes else []
    )
    references = {size: labels for size, labels in zip(sizes, found, strict=True) if labels.max() >= 0}
    if not references:
        warnings.warn(
            f"HDBSCAN finds no cluster in the {n} rows of X at any min_cluster_size tried, so HDBSCANess cannot "
            "tell embeddings apart. Try a smaller size, more rows (cv=WholeDataSplit()), or Saturn.",
            stacklevel=2,
        )
        return Match({"nan": np.nan, "penalize": -1.0, "ari": 0.0}[options.on_mismatch])

    matches, defined = [], []
    embedded = hdbscan_at_sizes(comparison.embedded, list(references))
    for (size, reference), labels in zip(references.items(), embedded, strict=True):
        matches.append(Match(adjusted_rand(reference, labels), False, size, labels.max() + 1, (labels < 0).mean()))
        if options.on_mismatch == "ari" or labels.max() == reference.max():
            defined.append(matches[-1])
    best = max(defined or matches, key=lambda match: match.score)
    if defined:
        return best._replace(defined=True)
    return best._replace(score=best.score - 1) if options.on_mismatch == "penalize" else Match(np.nan)
