"""Which rows a map draws, when there are too many for all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_FULLY_KEPT_SIZE = 200


def sample_rows(n_rows: int, most: int, groupings: list[np.ndarray], needed: Sequence[int] = ()) -> np.ndarray:
    """Give at most `most` positions, in a shuffled order so that no class is drawn over another.

    The `needed` rows come first, and then up to 200 of each group, though these take no more than half the room
    once each group has a row. The rest are drawn uniformly, so that large groups keep their proportions.
    """
    shuffled = np.random.default_rng(0).permutation(n_rows)
    if n_rows <= most:
        return shuffled
    turns = np.full(n_rows, _FULLY_KEPT_SIZE)  # How many rows of its group come before a row.
    for codes in groupings:
        groups = pd.Series(codes[shuffled])
        turns = np.minimum(turns, groups.groupby(groups).cumcount())
    n_by_turn = np.bincount(turns, minlength=_FULLY_KEPT_SIZE)[:_FULLY_KEPT_SIZE].cumsum()
    n_turns = max(1, int(np.count_nonzero(n_by_turn <= most // 2)))
    priorities = np.minimum(turns, n_turns)
    priorities[np.isin(shuffled, needed)] = -1
    return shuffled[np.sort(np.argsort(priorities, kind="stable")[:most])]
