"""The measures that come from ZADU."""

import inspect
from collections.abc import Callable

from scipy import sparse

from skdreval._distances.families import EUCLIDEAN_METRICS
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._validation.optional import require
from skdreval.metrics._comparison import Comparison

# Our name, as in ZADU's result: its module, the best value, and whether it needs labels.
MEASURES = {
    "ca_trustworthiness": ("class_aware_trustworthiness_continuity", "high", True),
    "ca_continuity": ("class_aware_trustworthiness_continuity", "high", True),
    "label_trustworthiness": ("label_trustworthiness_and_continuity", "high", True),
    "label_continuity": ("label_trustworthiness_and_continuity", "high", True),
    "distance_consistency": ("distance_consistency", "high", True),
    "class_angular_distortion_index": ("class_angular_distortion_index", "low", True),
    "steadiness": ("steadiness_cohesiveness", "high", False),
    "cohesiveness": ("steadiness_cohesiveness", "high", False),
    "neighbor_dissimilarity": ("neighbor_dissimilarity", "low", False),
    "distance_to_measure": ("distance_to_measure", "low", False),
    "kl_divergence": ("kl_divergence", "low", False),
    "topographic_product": ("topographic_product", "zero", False),
    "procrustes": ("procrustes", "low", False),
    "stress": ("stress", "low", False),
    "non_metric_stress": ("non_metric_stress", "low", False),
    "gap_index": ("gap_index", "low", False),
}

CANNOT_RANK = {
    "procrustes": "it changes with the embedding's scale, and shuffled rows can tie with a faithful picture",
    "stress": "it changes with the embedding's scale, so shuffled rows can beat a faithful picture",
    "label_continuity": "it punishes only classes drawn too far apart, so shuffled rows get its best value",
    "distance_to_measure": "it compares only how crowded each row is, so shuffled rows can beat a good picture",
    "kl_divergence": "it compares only how crowded each row is, so shuffled rows can beat a faithful picture",
}


def zadu_measure(name: str) -> Callable[[Comparison], float]:
    module = MEASURES[name][0]

    def compute(comparison: Comparison) -> dict[str, float]:
        original = comparison.original
        embedded = comparison.embedded
        if original.metric not in EUCLIDEAN_METRICS or embedded.geometry.curved or sparse.issparse(original.data):
            raise ValueError(
                f"{name} comes from ZADU, which needs dense data and Euclidean distances in both spaces."
            )
        if isinstance(original, IncompleteSpace):
            raise ValueError(f"{name} comes from ZADU, which takes no missing values. Fill them in first.")
        function = require(f"zadu.measures.{module}", "zadu").measure
        wanted = inspect.signature(function).parameters
        most = (comparison.n - 1) // 2
        # ZADU settles ties between neighbours by row order, which must not follow the classes.
        shown = comparison
        if "k" in wanted:
            shown = comparison.take(comparison.shuffled_rows())
        offered: dict[str, object] = {"orig": shown.original.data, "emb": shown.embedded.data, "label": None}
        if shown.has_labels:
            offered["label"] = shown.labels
        offered |= dict.fromkeys(["random_state", "random_seed"], comparison.seed)
        if "k" in wanted and (wanted["k"].default or comparison.options.n_neighbors):
            offered["k"] = comparison.n_neighbors(most)
        return function(**{argument: value for argument, value in offered.items() if argument in wanted})

    return lambda comparison: comparison.once(module, lambda: compute(comparison))[name]
