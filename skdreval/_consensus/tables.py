"""The tables of a consensus: its levels, and its clusters."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdreval._consensus.core import Core
from skdreval._consensus.verdicts import judge_clusters
from skdreval._evidence.gaps import GapTest, groups_of
from skdreval._runtime.threads import one_blas_thread

_N_TYPICAL_ROWS = 3


def level_table(level_labels: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    levels = []
    for level in level_labels:
        sizes = pd.Series(np.bincount(level[level >= 0]))
        levels.append((len(sizes), sizes.min(), sizes.median(), sizes.max(), np.array_equal(level, labels)))
    columns = ["n_clusters", "smallest", "median_size", "largest", "chosen"]
    return pd.DataFrame(levels, columns=columns).rename_axis("level")


@one_blas_thread()
def cluster_columns(
    labels: np.ndarray, stability: np.ndarray, confidence: np.ndarray, core: Core, evidence: GapTest
) -> dict[str, ArrayLike]:
    """Describe each cluster."""
    members = groups_of(labels)
    verdicts = judge_clusters(labels, core, evidence)
    typical_rows = [rows[:_N_TYPICAL_ROWS].tolist() for rows in members]
    for label, places in enumerate(groups_of(labels[core.rows])):
        if len(places):
            rows = core.rows[places]
            typical_rows[label] = rows[_typical(evidence.coordinates[places], confidence[rows])].tolist()

    return {
        "size": np.array([len(rows) for rows in members], np.intp),
        "stability": stability,
        "nearest_cluster": verdicts.rivals,
        "verdict": verdicts.verdicts,
        "p_value": verdicts.p_values,
        "typical_rows": typical_rows,
    }


def _typical(points: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Give the rows nearest the centre, from the more confident half."""
    offsets = points - points.mean(axis=0)
    is_doubtful = confidence < np.median(confidence)
    return np.lexsort((np.vecdot(offsets, offsets), is_doubtful))[:_N_TYPICAL_ROWS]
