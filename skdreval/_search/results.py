"""The table of a search: ranks, ties and trade-offs."""

from typing import Any

import numpy as np
from scipy import stats

from skdreval._search.grid import Params
from skdreval._search.trials import Trials

Results = dict[str, Any]  # Arrays with an entry for each candidate, and the list "params".

_RISK = 0.05


def results_table(grid: list[Params], trials: Trials) -> Results:
    """Give `cv_results_`."""
    results: Results = {}
    for name in sorted({name for params in grid for name in params}):
        results[f"param_{name}"] = _parameter_column(grid, name)
    results["params"] = grid
    results["mean_fit_time"] = np.array([runs.seconds for runs in trials.layouts])
    results["mean_score_time"] = trials.score_seconds
    for name, scores in trials.scores.items():
        results |= _score_columns(name, scores)
    means = np.column_stack([scores.mean(axis=1) for scores in trials.scores.values()])
    results["pareto_optimal"] = pareto_optimal(means)
    return results


def median_layouts(trials: Trials, name: str) -> list[np.ndarray | None]:
    """Give each candidate's layout of the median score; None if it has no layouts."""
    scores = trials.scores[name]
    median_seeds = scores.argsort(axis=1)[:, scores.shape[1] // 2]
    layouts: list[np.ndarray | None] = []
    for runs, seed in zip(trials.layouts, median_seeds, strict=True):
        if runs.points is None:
            layouts.append(None)
        else:
            layouts.append(runs.points[seed].copy())
    return layouts


def _parameter_column(grid: list[Params], name: str) -> np.ma.MaskedArray:
    column = np.ma.masked_all(len(grid), object)
    for i, params in enumerate(grid):
        if name in params:
            column[i] = params[name]
    return column


def _score_columns(name: str, scores: np.ndarray) -> dict[str, np.ndarray]:
    """Give GridSearchCV's columns for (candidates, seeds) scores. A candidate with any NaN ranks last."""
    means = scores.mean(axis=1)
    losses = np.where(np.isnan(means), np.inf, -means)
    columns = {f"split{seed}_test_{name}": column for seed, column in enumerate(scores.T)}
    columns[f"mean_test_{name}"] = means
    columns[f"std_test_{name}"] = scores.std(axis=1)
    columns[f"rank_test_{name}"] = stats.rankdata(losses, "min").astype(np.int32)
    columns[f"tied_test_{name}"] = tied_with_best(scores)
    return columns


def tied_with_best(scores: np.ndarray) -> np.ndarray:
    """Mark the candidates that the seeds cannot tell from the best.

    Each is set against the leader by Welch's one-sided test, at a level divided among all the rivals
    that could have led. The truly best candidate is then marked with probability 0.95 or more.
    """
    means = scores.mean(axis=1)
    n_seeds = scores.shape[1]
    valid = np.isfinite(means)
    if n_seeds == 1 or valid.sum() < 2:
        return valid
    best = np.nanargmax(means)
    spreads = scores.std(axis=1, ddof=1)
    with np.errstate(all="ignore"):
        test = stats.ttest_ind_from_stats(
            means[best], spreads[best], n_seeds, means, spreads, n_seeds, equal_var=False, alternative="greater"
        )
    n_rivals = valid.sum() - 1
    return (means == means[best]) | (test.pvalue >= _RISK / n_rivals)


def pareto_optimal(means: np.ndarray) -> np.ndarray:
    """Mark the rows of (candidates, measures) that no other equals on all measures and beats on one."""
    optimal = np.isfinite(means).all(axis=1)
    for i, row in enumerate(means):
        never_worse = (means >= row).all(axis=1)
        once_better = (means > row).any(axis=1)
        if (never_worse & once_better).any():
            optimal[i] = False
    return optimal
