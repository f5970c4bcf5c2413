"""Trying every candidate with every seed: all of a search but the choice."""

import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import FitFailedWarning

from skdreval._distances.inputs import CheckedData
from skdreval._runtime.jobs import Jobs
from skdreval._search.grid import Candidate
from skdreval._search.layouts import Layouts, lay_out_all
from skdreval._search.reference import under_shared_metric
from skdreval._search.scoring import Scorers, Scores, score_layouts
from skdreval._search.together import can_score_together, score_together
from skdreval._search.unplaced import keep_rows, rows_to_score
from skdreval._umap.runs import check_room_for_runs
from skdreval._validation.data import Matrix


class Trials(NamedTuple):
    """What became of each candidate."""

    layouts: list[Layouts]
    scores: dict[str, np.ndarray]  # By name, (candidates, seeds); NaN where a candidate failed.
    score_seconds: np.ndarray
    errors: list[str]

    def report_failures(self, name: str) -> None:
        """Warn of candidates that lack the named score, and raise if all do."""
        n_candidates = len(self.layouts)
        n_failed = n_candidates
        if self.scores:
            n_failed = np.isnan(self.scores[name]).any(axis=1).sum()
        reason = "\n".join(dict.fromkeys(self.errors)) or "Each has a score that is NaN."
        if n_failed == n_candidates:
            raise ValueError(f"All {n_candidates} candidates failed. {reason}")
        if n_failed:
            message = f"{n_failed} of {n_candidates} candidates failed. {reason}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)


def run_trials(
    X: Matrix,
    y: ArrayLike | None,
    candidates: list[Candidate],
    scorers: Scorers,
    *,
    n_seeds: int,
    seed: int,
    jobs: Jobs,
) -> Trials:
    """Lay out checked data with each candidate and seed, and score the layouts."""
    n_rows = X.shape[0]
    dimensions = max(candidate.n_components for candidate in candidates)
    check_room_for_runs(n_seeds * len(candidates), n_rows, dimensions, "n_seeds, or shrink the grid")
    scorers = under_shared_metric(scorers, candidates, X)

    data = CheckedData(X)
    layouts = lay_out_all(data, candidates, n_seeds, seed, jobs)

    laid_out = {i: runs.points for i, runs in enumerate(layouts) if runs.points is not None}
    rows = rows_to_score(layouts, n_rows)
    if len(rows) < n_rows:
        data, y, scorers = keep_rows(rows, data, y, scorers, precomputed=candidates[0].metric == "precomputed")
        laid_out = {i: points[:, rows] for i, points in laid_out.items()}
    scored = _score(data, y, scorers, list(laid_out.values()), [candidates[i] for i in laid_out], jobs)

    outcomes = [Scores({}, error=runs.error) for runs in layouts]
    for i, scores in zip(laid_out, scored, strict=True):
        outcomes[i] = scores
    return Trials(
        layouts,
        scores=_tabulate(outcomes, n_seeds),
        score_seconds=np.array([outcome.seconds for outcome in outcomes]),
        errors=[outcome.error for outcome in outcomes if outcome.error],
    )


def _score(
    data: CheckedData,
    y: ArrayLike | None,
    scorers: Scorers,
    layouts: list[np.ndarray],
    candidates: list[Candidate],
    jobs: Jobs,
) -> list[Scores]:
    if layouts and can_score_together(scorers, data.shape[0]):
        # Layout by layout, it shows whose failure an error is.
        with suppress(ValueError), jobs.step("Scoring"):
            return score_together(data, scorers, layouts, candidates)
    tasks = [
        (y, scorers, points, candidate.metric, candidate.output_metric)
        for points, candidate in zip(layouts, candidates, strict=True)
    ]
    return jobs.run("Scoring", score_layouts, tasks, shared=data, sizes=[len(points) for points in layouts])


def _tabulate(outcomes: list[Scores], n_seeds: int) -> dict[str, np.ndarray]:
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.values)
    missing = [np.nan] * n_seeds
    return {name: np.array([outcome.values.get(name, missing) for outcome in outcomes]) for name in names}
