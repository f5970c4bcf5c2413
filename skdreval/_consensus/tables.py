"""The tables of a consensus: its levels, and its clusters."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdreval._consensus.core import Core
from skdreval._consensus.hierarchy import largest_first
from skdreval._evidence.gaps import GAP, TOO_FEW_ROWS, GapTest, groups_of, verdict_of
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
    """Describe each cluster. Only rows of the core take part in the tests for gaps."""
    members = groups_of(labels)
    nearest = np.full(len(members), -1)
    p_values = np.full(len(members), np.nan)
    verdicts = np.array([GAP if core.lone_groups[rows[0]] >= 0 else TOO_FEW_ROWS for rows in members], object)
    typical_rows = [rows[:_N_TYPICAL_ROWS].tolist() for rows in members]

    in_core = {label: places for label, places in enumerate(groups_of(labels[core.rows])) if len(places)}
    tested = np.array(list(in_core), np.intp)
    if len(tested) > 1:
        rivals = evidence.rivals(list(in_core.values()))
        nearest[tested] = tested[rivals.nearest]
        p_values[tested] = rivals.p_values
        verdicts[tested] = rivals.verdicts
        if core.heaps is not None and np.array_equal(largest_first(core.heaps), largest_first(labels[core.rows])):
            verdicts[tested] = GAP  # The copies showed it, which this test leaves out.
            p_values[tested] = np.nan
    elif len(tested) == 1:
        is_apart = (core.lone_groups >= 0).any()
        verdicts[tested] = GAP if is_apart else verdict_of(1.0, len(in_core[tested[0]]))
    for label, places in in_core.items():
        rows = core.rows[places]
        typical_rows[label] = rows[_typical(evidence.coordinates[places], confidence[rows])].tolist()

    return {
        "size": np.array([len(rows) for rows in members], np.intp),
        "stability": stability,
        "nearest_cluster": nearest,
        "verdict": verdicts,
        "p_value": p_values,
        "typical_rows": typical_rows,
    }


def _typical(points: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Give the rows nearest the centre, from the more confident half."""
    offsets = points - points.mean(axis=0)
    is_doubtful = confidence < np.median(confidence)
    return np.lexsort((np.vecdot(offsets, offsets), is_doubtful))[:_N_TYPICAL_ROWS]
