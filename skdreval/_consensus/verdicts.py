"""Verdicts on the clusters of all rows, the consensus's own or anyone's. Only the core takes part in the tests."""

from typing import NamedTuple

import numpy as np

from skdreval._consensus.core import Core
from skdreval._consensus.hierarchy import largest_first
from skdreval._evidence.borders import FEWEST_ROWS_FOR_NO_GAP, GAP, NO_GAP, TOO_FEW_ROWS, Border, find_borders
from skdreval._evidence.gaps import GapTest

_CLEAREST_FIRST = (GAP, TOO_FEW_ROWS, NO_GAP)


class Verdicts(NamedTuple):
    """The borders, and for each cluster its least clear one."""

    borders: list[Border]
    rivals: np.ndarray  # -1 for a cluster without a border.
    verdicts: np.ndarray
    p_values: np.ndarray
    joined: np.ndarray  # Equal for clusters that have no gap.


def judge_clusters(labels: np.ndarray, core: Core, evidence: GapTest) -> Verdicts:
    """Judge clusters that are numbered from 0, with -1 for rows of none."""
    n_clusters = labels.max() + 1
    in_core = labels[core.rows]
    tested = np.unique(in_core[in_core >= 0])
    rivals = np.full(n_clusters, -1)
    p_values = np.full(n_clusters, np.nan)
    verdicts = np.full(n_clusters, TOO_FEW_ROWS, object)
    lone = _lone_clusters(labels, core.lone_groups)
    verdicts[lone] = GAP
    joined = np.arange(n_clusters)
    borders = []
    if len(tested) > 1:
        found, groups = find_borders(evidence, np.where(in_core >= 0, np.searchsorted(tested, in_core), -1))
        borders = [border._replace(first=tested[border.first], second=tested[border.second]) for border in found]
        if core.heaps is not None and np.array_equal(largest_first(core.heaps), largest_first(in_core)):
            # The copies showed the gaps, and the test leaves copies out.
            borders = [border._replace(verdict=GAP, p_value=np.nan, depth=np.nan, reason="") for border in borders]
        else:
            joined[tested] = n_clusters + groups
    elif len(np.setdiff1d(lone, tested)):
        verdicts[tested] = GAP
    elif n_clusters == 1 and (in_core >= 0).sum() >= FEWEST_ROWS_FOR_NO_GAP:
        verdicts[tested] = NO_GAP

    for border in sorted(borders, key=_closeness):
        ends = [border.first, border.second]
        rivals[ends] = ends[::-1]
        verdicts[ends] = border.verdict
        p_values[ends] = border.p_value
    return Verdicts(borders, rivals, verdicts, p_values, joined)


def _lone_clusters(labels: np.ndarray, lone_groups: np.ndarray) -> np.ndarray:
    """Give the clusters that have a far group of copies to themselves."""
    is_lone = (lone_groups >= 0) & (labels >= 0)
    groups, clusters = np.unique([lone_groups[is_lone], labels[is_lone]], axis=1)
    return clusters[np.bincount(groups)[groups] == 1]


def _closeness(border: Border) -> tuple[int, int, float]:
    return _CLEAREST_FIRST.index(border.verdict), border.n_links, -np.nan_to_num(border.separation)
