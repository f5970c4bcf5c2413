"""The table of a search: ranks, ties and trade-offs."""

from typing import Any

import numpy as np
from scipy import stats

_RISK = 0.05


def parameter_columns(grid: list[dict[str, Any]]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name in sorted({name for params in grid for name in params}):
        column = columns[f"param_{name}"] = np.ma.masked_all(len(grid), object)
        for i, params in enumerate(grid):
            if name in params:
                column[i] = params[name]
    return columns | {"params": grid}


def score_columns(name: str, scores: np.ndarray) -> dict[str, np.ndarray]:
    """Give GridSearchCV's columns for (candidates, seeds) scores. A candidate with any NaN ranks last."""
    means = scores.mean(axis=1)
    return {f"split{seed}_test_{name}": column for seed, column in enumerate(scores.T)} | {
        f"mean_test_{name}": means,
        f"std_test_{name}": scores.std(axis=1),
        f"rank_test_{name}": stats.rankdata(np.where(np.isnan(means), np.inf, -means), "min").astype(np.int32),
        f"tied_test_{name}": tied_with_best(scores),
    }


def tied_with_best(scores: np.ndarray) -> np.ndarray:
    """Mark the candidates that the seeds cannot tell from the best.

    Each is set against the leader by Welch's one-sided test, at a level divided among all the rivals
    that could have led. The truly best candidate is then marked with probability 0.95 or more.
    """
    means, n_seeds = scores.mean(axis=1), scores.shape[1]
    valid = np.isfinite(means)
    if n_seeds == 1 or valid.sum() < 2:
        return valid
    best, spreads = np.nanargmax(means), scores.std(axis=1, ddof=1)
    with np.errstate(all="ignore"):
        test = stats.ttest_ind_from_stats(
            means[best], spreads[best], n_seeds, means, spreads, n_seeds, equal_var=False, alternative="greater"
        )
    return (means == means[best]) | (test.pvalue >= _RISK / (valid.sum() - 1))


def pareto_optimal(means: np.ndarray) -> np.ndarray:
    """Mark the rows of (candidates, measures) that no other equals on all measures and beats on one."""
    beaten = [((means >= row).all(axis=1) & (means > row).any(axis=1)).any() for row in means]
    return ~np.array(beaten) & np.isfinite(means).all(axis=1)
