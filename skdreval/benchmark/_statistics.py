"""The benchmark paper's statistics, on tables of scores in which greater is better."""

import numpy as np
import pandas as pd
from scipy import stats

_SIGNIFICANCE = 0.05


def min_max_scale(scores: pd.Series) -> pd.Series:
    """Scale to [0, 1]. Where all are equal, all are best."""
    best = scores.max()
    span = best - scores.min()
    if span == 0:
        span = 1
    return 1 - (best - scores) / span


def kendalls_w(scores: np.ndarray) -> dict[str, float]:
    """Give the concordance of the columns (measures) on the order of the rows (methods)."""
    n_methods, n_measures = scores.shape
    centred_ranks = stats.rankdata(scores, axis=0) - (n_methods + 1) / 2
    rank_sums = centred_ranks.sum(axis=1)
    w = np.square(rank_sums).sum() / (n_measures * np.square(centred_ranks).sum())
    freedom = n_methods - 1
    return {"kendall_w": w, "p_value": stats.chi2.sf(n_measures * freedom * w, freedom)}


def correlations(scores: np.ndarray) -> dict[str, float]:
    """Correlate two columns. That needs three rows, and neither column constant."""
    if len(scores) < 3 or not np.ptp(scores, axis=0).all():
        return dict.fromkeys(["pearson", "pearson_p", "spearman", "spearman_p"], np.nan)
    first, second = scores.T
    pearson, pearson_p = stats.pearsonr(first, second)
    spearman, spearman_p = stats.spearmanr(first, second)
    return {"pearson": pearson, "pearson_p": pearson_p, "spearman": spearman, "spearman_p": spearman_p}


def size_trend(scores: pd.DataFrame, measure: str) -> dict[str, float | str]:
    """Regress `measure` on the size, with an intercept for each data set and label column."""
    columns = ["n_components", measure]
    groups = scores.groupby(["dataset", "labels"], dropna=False)[columns]
    centred = scores[columns] - groups.transform("mean")
    x, y = centred.to_numpy(float).T
    freedom = len(x) - groups.ngroups - 1
    if freedom < 1:
        return {"slope": np.nan, "p_value": np.nan, "trend": "unknown"}
    slope = x @ y / (x @ x)
    residual_variance = np.square(y - slope * x).sum() / freedom
    standard_error = np.sqrt(residual_variance / (x @ x))
    p_value = 2 * stats.t.sf(abs(slope) / (standard_error + 1e-12), freedom)
    if p_value >= _SIGNIFICANCE:
        trend = "stable"
    elif slope > 0:
        trend = "increasing"
    else:
        trend = "decreasing"
    return {"slope": slope, "p_value": p_value, "trend": trend}
