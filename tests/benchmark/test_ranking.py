"""The analyses of a comparison, on tables with unequal sizes and failures."""

import csv

import numpy as np
import pandas as pd
import pytest

from skdreval.benchmark import ComparisonResult

KEYS = ["dataset", "n_components", "method"]


def result_of(table):
    """Complete a table of scores, in which NaN is a failed fit."""
    status = np.where(table.nmi.isna(), "error", "ok")
    table = table.assign(labels="y", seed=0, status=status, reason="", seconds=1.0, peak_mb=1.0, ari=table.nmi)
    return ComparisonResult(table, {}, {}, {})


def test_methods_of_different_sizes_meet_in_every_analysis():
    rows = [("data", 2, "a", 0.9), ("data", 2, "b", 0.7), ("data", 5, "c", 0.6), ("data", 3, "alone", 0.1)]
    result = result_of(pd.DataFrame(rows, columns=[*KEYS, "nmi"]))
    assert result.ranking().score.to_dict() == pytest.approx({"a": 1, "b": 0.75, "c": 0.625, "alone": 0})
    assert result.concordance("clusters")[["n_methods", "kendall_w"]].to_numpy().tolist() == [[4, 1]]
    assert result.correlation("ari", "nmi").n_methods.tolist() == [4]
    assert "differ in size (2, 3, 5)" in repr(result)
    with pytest.raises(ValueError, match="three sizes"):
        result.trend()


@pytest.mark.parametrize("by", [None, "clusters"])
@pytest.mark.parametrize("seed", range(10))
def test_no_method_ranks_above_one_that_beats_it_wherever_it_worked(seed, by):
    rng = np.random.default_rng(seed)
    scores = rng.random((3, 2, 5)) * rng.random((3, 2, 1))
    scores[rng.random(scores.shape) < 0.3] = np.nan
    # The last method is a little worse than the first, and works only where that does best.
    scores[..., -1] = np.where(scores[..., 0] >= np.nanmedian(scores[..., 0]), 0.99 * scores[..., 0], np.nan)
    index = pd.MultiIndex.from_product([list("xyz"), [2, 4], list("abcde")], names=KEYS)
    ranks = result_of(pd.DataFrame({"nmi": scores.ravel()}, index).reset_index()).ranking(by)["rank"]
    assert ranks["a"] < ranks["e"]


def test_being_the_only_one_to_work_is_no_win():
    rows = [("x", 2, "good", 0.9), ("x", 2, "bad", 0.1), ("y", 2, "good", np.nan), ("y", 2, "bad", 0.2)]
    result = result_of(pd.DataFrame([*rows, ("x", 2, "never", np.nan)], columns=[*KEYS, "nmi"]))
    ranking = result.ranking("clusters")
    np.testing.assert_allclose(ranking.score[["good", "bad", "never"]], [0.55, 0.15, np.nan])
    assert result.select(method="never").ranking().score.isna().all()


def test_a_clusterer_gains_nothing_by_failing_on_hard_embeddings():
    table = pd.DataFrame([("data", 2, "easy", 0.9), ("data", 2, "hard", 0.1)], columns=[*KEYS, "nmi"])
    for measure in "ari", "nmi":
        table[f"{measure}_sturdy"] = [0.9, 0.1]
        table[f"{measure}_frail"] = [0.8, np.nan]
    assert result_of(table).clusterer_scores().nmi.to_dict() == pytest.approx({"sturdy": 0.5, "frail": 0.45})


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1", "+1", "-A1", "@SUM(A1)", "\t=1", "pca"]
    result = result_of(pd.DataFrame({"dataset": "=A1", "n_components": 2, "method": names, "nmi": -0.5}))
    result.to_csv(tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["method"] for row in rows] == [*(f"'{name}" for name in names[:-1]), "pca"]
    assert {(row["dataset"], row["nmi"]) for row in rows} == {("'=A1", "-0.5")}
    assert result.results.method.tolist() == names
