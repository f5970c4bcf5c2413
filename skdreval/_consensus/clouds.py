"""Finding the parts of the tree that are one cloud, which no choice of level may cut.

The runs share one graph, and agree on its chance clumps. Only the data's own density can tell those from groups.
"""

from collections.abc import Iterator

import numpy as np

from skdreval._consensus.splits import NO_SPLIT, Splits
from skdreval._evidence.gaps import SIGNIFICANCE, GapTest, groups_of

_NUMBERS_OF_PIECES = (2, 3, 4, 6, 8, 12, 16)
_MOST_COARSE_PIECES = 4
_FINE_SIGNIFICANCE = 0.02  # Fine pieces are tried many times over, and more of their borders are chance valleys.
_CLEAR_CUT = 0.05
_LEAST_SHARE = 0.1
_FEWEST_ROWS = 60  # With fewer, finding no gap says little.


def inside_clouds(splits: Splits, made: np.ndarray, evidence: GapTest) -> np.ndarray:
    """Mark the splits that would cut a cloud with no gap in it. `made` are those that the tree's model chose.

    The whole is tested, and so is each large part that is clearly apart from the rest.
    """
    children = splits.children()
    sizes = splits.stops - splits.starts
    is_large = sizes >= max(_LEAST_SHARE * len(splits.order), _FEWEST_ROWS)
    inside = np.zeros(len(made), bool)
    pending = [0] if made.any() else []
    while pending:
        split = pending.pop()
        if not _has_gap(splits, children, split, made, evidence):
            inside |= (splits.starts >= splits.starts[split]) & (splits.stops <= splits.stops[split])
        elif splits.normalized_cuts[split] < _CLEAR_CUT:
            pending += [side for side in children[split] if side != NO_SPLIT and made[side] and is_large[side]]
    return inside


def _has_gap(splits: Splits, children: np.ndarray, root: int, made: np.ndarray, evidence: GapTest) -> bool:
    """Test neighbouring pieces, from coarse to fine. The more pieces, the smaller a p-value must be."""
    tests = []
    for pieces, significance in _trials(_ever_finer_pieces(splits, children, root, made)):
        pairs = list(evidence.neighboring_pairs(pieces, all_linked=True)[1].values())
        tests += [(pair, significance / len(pairs)) for pair in pairs]
        if any(evidence.p_value(pair) < level for pair, level in tests[-len(pairs) :]):
            return True
    return any(evidence.p_value(pair, symmetric=True) < level for pair, level in tests)


def _trials(cuts: Iterator[list[np.ndarray]]) -> Iterator[tuple[list[np.ndarray], float]]:
    """Give each cut with its significance. Which of three pieces the runs part first is often a close call."""
    for pieces in cuts:
        yield pieces, SIGNIFICANCE if len(pieces) <= _MOST_COARSE_PIECES else _FINE_SIGNIFICANCE
        if len(pieces) == 3:
            for place, piece in enumerate(pieces):
                yield [piece, np.concatenate(pieces[:place] + pieces[place + 1 :])], _FINE_SIGNIFICANCE


def _ever_finer_pieces(
    splits: Splits, children: np.ndarray, root: int, made: np.ndarray
) -> Iterator[list[np.ndarray]]:
    """Cut the rows of a split where the runs cross least; last, as the model would."""
    rows = np.concatenate(splits.sides(root))
    middles: list[int] = []
    open_splits = [root]
    while open_splits and len(middles) + 1 < _NUMBERS_OF_PIECES[-1]:
        split = min(open_splits, key=splits.normalized_cuts.__getitem__)
        open_splits.remove(split)
        open_splits += [side for side in children[split] if side != NO_SPLIT]
        middles.append(splits.middles[split] - splits.starts[root])
        if len(middles) + 1 in _NUMBERS_OF_PIECES or not open_splits:
            yield np.split(rows, sorted(middles))
    labels = splits.labels(made)[rows]
    yield [rows[places] for places in groups_of(labels - labels.min())]
