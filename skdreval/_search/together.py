"""Scoring many layouts by their neighbours, in one pass over the data.

Layout by layout, nearly all the time goes to the distances of all pairs in both spaces. Here those of the data are
computed and sorted once, and a layout's neighbours come from a k-d tree. The values are the measures' own.
"""

import time
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from skdreval._distances.inputs import CheckedData
from skdreval._distances.space import Space
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads
from skdreval._scorers import EmbeddingScorer
from skdreval._search.grid import Candidate
from skdreval._search.scoring import AgainstDistances, Scorer, Scorers, Scores, takes_checked_data
from skdreval.metrics._catalog import MEASURES, ROW_SIZES
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._estimation import row_measures
from skdreval.metrics._options import Options
from skdreval.metrics._rows import EMBEDDED, ORIGINAL, Block, RowMeasure

if TYPE_CHECKING:
    from skdreval.metrics._neighbors import Neighbors, Spans

_MEASURES = {"continuity", "lcmc", "mrre_false", "mrre_missing", "neighbors_kept", "trustworthiness"}
_FEWEST_ROWS = 2500  # Up to there the measures remember the data's distances anyway.
_MOST_TREE_DIMENSIONS = 5
_BLOCK_ROWS = 128  # With fewer, Python's share of the time shows.
_TIE = 1e-9  # Distances that differ by less than this share may have equal keys.


class _Layout(NamedTuple):
    space: Space
    tree: KDTree | None
    measures: dict[str, RowMeasure]


def can_score_together(scorers: Scorers, n_rows: int) -> bool:
    """Whether the scorers allow it, and it pays. On more rows the measures take samples, which cost little."""
    return _FEWEST_ROWS < n_rows <= ROW_SIZES.exact_by_default and all(map(_can_share, scorers.values()))


def score_together(
    data: CheckedData, scorers: Scorers, layouts: list[np.ndarray], candidates: list[Candidate]
) -> list[Scores]:
    """Score each candidate's layouts. One that has collapsed, or is not finite, raises a ValueError."""
    began = time.perf_counter()
    runs = [(run, candidate) for own, candidate in zip(layouts, candidates, strict=True) for run in own]
    values: dict[str, np.ndarray] = {}
    for scorer_name, scorer in scorers.items():
        values |= _scores(scorer_name, scorer, data, runs)
    seconds = (time.perf_counter() - began) / len(runs)
    by_candidate = {name: scores.reshape(len(candidates), -1).tolist() for name, scores in values.items()}
    return [Scores({name: by_candidate[name][i] for name in values}, seconds) for i in range(len(candidates))]


def _can_share(scorer: Scorer | AgainstDistances) -> bool:
    if isinstance(scorer, AgainstDistances):
        return _can_share(scorer.scorer)
    if not takes_checked_data(scorer) or callable(scorer.measure):
        return False
    is_exact = scorer.options.get("sample_size", "auto") in ("auto", None)
    return is_exact and set(scorer.measure_names) <= _MEASURES


def _scores(
    scorer_name: str,
    scorer: Scorer | AgainstDistances,
    data: CheckedData,
    runs: list[tuple[np.ndarray, Candidate]],
) -> dict[str, np.ndarray]:
    """Give one scorer's values for all runs, by the names of its scores."""
    if isinstance(scorer, AgainstDistances):
        return _scores(scorer_name, scorer.scorer, scorer.distances, runs)
    assert isinstance(scorer, EmbeddingScorer)
    layouts = []
    for points, candidate in runs:
        metric = "precomputed" if candidate.metric == "precomputed" else "euclidean"
        options = Options.of({"metric": metric, "output_metric": candidate.geometry.name} | scorer.options)
        comparison = Comparison.of(data, points, None, options)
        layouts.append(_prepared(comparison, scorer.measure_names))

    n = comparison.n
    rows = np.arange(n)
    if layouts[0].tree is not None:
        rows = layouts[0].tree.indices  # Rows that are close in one layout are so in all, which suits the cache.
    blocks = row_blocks(rows, n, fewest=_BLOCK_ROWS)
    totals = np.sum(map_threads(partial(_block_totals, comparison.original, layouts), blocks), axis=0)
    scores = {}
    for column, (name, measure) in enumerate(layouts[0].measures.items()):
        scores[name] = MEASURES[name].as_score(np.maximum(totals[:, column] / n, measure.lowest))
    if isinstance(scorer.measure, str):
        return {scorer_name: scores[scorer.measure]}
    return scores


def _prepared(comparison: Comparison, names: list[str]) -> _Layout:
    space = comparison.embedded
    if not space.is_varied:
        raise ValueError("The layout has collapsed.")
    tree = None
    if not space.geometry.curved and space.data.shape[1] <= _MOST_TREE_DIMENSIONS:
        tree = KDTree(space.data)
    return _Layout(space, tree, row_measures(comparison, names))


def _block_totals(original: Space, layouts: list[_Layout], rows: np.ndarray) -> list[list[float]]:
    """Sum each measure over these rows, for each layout."""
    shared = Block([original], rows, all_rows_come=False)
    totals = []
    for layout in layouts:
        block = _SharingBlock(shared, layout)
        totals.append([measure.values(block).sum() for measure in layout.measures.values()])
    return totals


class _SharingBlock(Block):
    """A block of one layout, which takes all that concerns the data from a block that the layouts share."""

    def __init__(self, shared: Block, layout: _Layout) -> None:
        super().__init__([shared.spaces[ORIGINAL], layout.space], shared.rows, all_rows_come=False)
        self._shared = shared
        self._tree = layout.tree

    def keys(self, side: int) -> np.ndarray:
        if side == ORIGINAL:
            return self._shared.keys(side)
        return super().keys(side)

    def knows_neighbors(self, side: int, k: int) -> bool:
        return side == ORIGINAL or super().knows_neighbors(side, k)

    def neighbors(self, side: int, k: int) -> "Neighbors":
        if side == ORIGINAL:
            return self._shared.neighbors(side, k)
        return self.once(("from the tree", k), partial(self._from_tree, k)) or super().neighbors(side, k)

    def spans(self, side: int, k: int) -> "Spans":
        from skdreval.metrics._neighbors import Spans, search_ranks

        if side == EMBEDDED:
            return super().spans(side, k)
        keys = self.keys(ORIGINAL)
        ordered = self._shared.once("sorted keys", partial(np.sort, keys, axis=1))
        shown = self.neighbors(EMBEDDED, k)
        spans = Spans(np.zeros_like(shown.columns), np.zeros_like(shown.columns))
        search_ranks(keys, ordered, np.arange(len(keys)), shown.starts, shown.columns, *spans)
        return spans

    def _from_tree(self, k: int) -> "Neighbors | None":
        """Give the layout's neighbours, unless some are tied, for which all distances must be seen."""
        from skdreval.metrics._neighbors import Neighbors, Spans

        if self._tree is None or k + 2 > self._tree.n:
            return None
        distances, columns = self._tree.query(self._tree.data[self.rows], k + 2)
        if (np.diff(distances, axis=1) <= _TIE * distances[:, 1:]).any():
            return None
        n_rows = len(self.rows)
        ranks = np.tile(np.arange(1, k + 1), n_rows)
        return Neighbors(
            starts=k * np.arange(n_rows + 1),
            rows=np.repeat(np.arange(n_rows), k),
            columns=columns[:, 1 : k + 1].ravel(),
            spans=Spans(ranks, ranks),
            shares=np.ones(len(ranks)),
        )
