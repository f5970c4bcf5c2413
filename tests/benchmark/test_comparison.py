import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn import config_context, get_config
from sklearn import metrics as sk
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler, scale
from sklearn.random_projection import GaussianRandomProjection

from skdreval import make_reducer
from skdreval.benchmark import _trial, compare_reducers, list_methods
from skdreval.metrics import saturn_score
from tests import datasets

X, y = (part[:240] for part in datasets.load("digits"))
METHODS = ["pca", "grp", "spectral", "fa", "srp"]


def compare(*arguments, **options):
    return compare_reducers(*arguments, **{"verbose": 0} | options)


@pytest.fixture(scope="module")
def result():
    return compare(X, y, methods=METHODS, n_components=[2, 4, 8, 16], n_seeds=2, n_jobs=2)


def test_the_table_holds_the_measures_of_the_embeddings(result):
    assert len(result.results) == len(result.embeddings) == 5 * 4 * 2
    assert set(result.results.status) == {"ok"}
    row, Y = (
        result.select(method="grp", n_components=4, seed=1).results.iloc[0],
        result.embeddings["data", "grp", 4, 1],
    )
    assert row.saturn == pytest.approx(saturn_score(X, Y))
    assert row.davies_bouldin == pytest.approx(sk.davies_bouldin_score(Y, y))
    assert (
        row.nmi == row.nmi_ward == sk.normalized_mutual_info_score(y, AgglomerativeClustering(10).fit_predict(Y))
    )
    assert set(result.clusterer_scores().index) == {
        "ward",
        "kmeans",
        "kmedoids",
        "hdbscan",
        "affinity_propagation",
    }
    assert result.clusterer_scores().ari["kmeans"] == pytest.approx(result.results.ari_kmeans.mean())


def test_both_rankings(result):
    part = result.select(n_components=2)
    means = part.results.groupby("method")[part.measures].mean()
    internal = means[["silhouette", "davies_bouldin", "variance_ratio"]] * [1, -1, 1]
    expected = ((internal - internal.min()) / (internal.max() - internal.min())).mean(axis=1)
    for by, scores in ("labels", expected), ("clusters", (means.ari + means.nmi) / 2):
        ranking = part.ranking(by)
        pd.testing.assert_series_equal(ranking.score, scores.sort_values(ascending=False), check_names=False)
        assert ranking["rank"].tolist() == [1, 2, 3, 4, 5]

    friedman = stats.friedmanchisquare(*internal.to_numpy())
    concordance, correlation = part.concordance().iloc[0], part.correlation().iloc[0]
    assert (concordance.kendall_w, concordance.p_value) == pytest.approx(
        (friedman.statistic / 12, friedman.pvalue)
    )
    assert (correlation.pearson, correlation.pearson_p) == pytest.approx(
        stats.pearsonr(means.silhouette, means.nmi)
    )


def test_trend_and_spread(result):
    means = result.select(method="grp").results.groupby("n_components").trustworthiness.mean()
    line, trend = stats.linregress(means.index, means), result.trend("trustworthiness").loc["grp"]
    assert (trend.slope, trend.p_value) == pytest.approx((line.slope, line.pvalue))
    assert trend.trend == ("increasing" if line.pvalue < 0.05 else "stable")
    assert result.spread().saturn["pca"] == 0 < result.spread().saturn["grp"]


def test_it_shows_and_saves(result, tmp_path):
    result.to_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv").saturn, result.results.saturn)
    assert "spectral" in repr(result)
    shown = compare(X, methods={"<b>": "pca", "<i>": PCA(whiten="no")})._repr_html_()
    assert "&lt;b&gt;" in shown
    assert "<b>" not in shown
    assert "<i>" not in shown


def test_several_data_sets_and_label_columns_share_embeddings(monkeypatch):
    fits, fit = [], _trial._fit
    monkeypatch.setattr(_trial, "_fit", lambda *arguments: fits.append(1) or fit(*arguments))
    labels = pd.DataFrame({"digit": np.where(y == 3, None, y.astype(str)), "ink": X.sum(axis=1).round(-1) / 100})
    result = compare({"a": X, "b": X[:99]}, {"a": labels}, methods=["pca", "grp"], clusterers=[KMeans(4)])
    table = result.results.set_index(["dataset", "labels", "method"])
    assert (len(fits), len(table)) == (4, 6)
    assert table.n_unlabelled["a", "digit", "pca"] == (y == 3).sum()
    assert table.label_order.notna().tolist() == [False, True, False, True, False, False]
    assert table.silhouette.notna().tolist() == [True] * 4 + [False] * 2
    assert result.ranking()["rank"].to_dict() == {"pca": 1, "grp": 2}


def test_without_labels_and_with_own_estimators():
    own = make_pipeline(StandardScaler(), PCA(5))
    result = compare(X, methods=["PCA", ("scaled", own)])
    assert result.measures == ["saturn", "trustworthiness", "continuity", "spearman"]
    assert result.results.n_components.tolist() == [2, 5]
    assert compare(X, methods={"scaled": own}, n_components=3).embeddings["data", "scaled", 3, 0].shape == (240, 3)
    assert own[-1].n_components == 5
    with pytest.raises(ValueError, match="label measures need y"):
        result.ranking("labels")


def test_a_method_alone_at_its_size_competes_with_the_others():
    wine, kinds = load_wine(return_X_y=True)
    methods = ["pca", "isomap", "fa", ("random", GaussianRandomProjection(3))]
    assert compare(scale(wine), kinds, methods=methods, clusterers="ward").ranking()["rank"]["random"] == 4


def test_the_size_listed_is_the_size_of_the_embedding():
    methods = {
        "normalized": make_pipeline(PCA(), Normalizer()),
        "fixed": FunctionTransformer(lambda X: X[:, 20:22]),
        "doubled": make_pipeline(PCA(), FunctionTransformer(lambda X: np.hstack([X, X]))),
    }
    result = compare(X, methods=methods, n_components=[2, 3], measures=["saturn"])
    widths = {key[1:3]: embedding.shape[1] for key, embedding in result.embeddings.items()}
    assert widths == {("normalized", 2): 2, ("normalized", 3): 3, ("fixed", 2): 2}
    assert "4 columns for n_components=2" in result.select(method="doubled").results.reason.iloc[0]


def test_two_clusterers_of_one_class_are_both_kept(tmp_path):
    for sizes in (3, 12), (12, 3):
        clusterers = [AgglomerativeClustering(size) for size in sizes]
        result = compare(X, y, methods=["pca"], clusterers=clusterers, memory=tmp_path)
        embedding = result.embeddings["data", "pca", 2, 0]
        expected = [sk.adjusted_rand_score(y, clusterer.fit_predict(embedding)) for clusterer in clusterers]
        found = result.results.loc[0, ["ari", "ari_AgglomerativeClustering_1", "ari_AgglomerativeClustering_2"]]
        assert found.tolist() == pytest.approx([expected[0], *expected])


def test_scikit_learns_settings_reach_the_methods():
    method = FunctionTransformer(lambda X: X[:, 20:22] * get_config()["working_memory"])
    for megabytes in 7, 500:
        with config_context(working_memory=megabytes, transform_output="pandas"):
            result = compare(X, y, methods={"mine": method, "pca": "pca"}, clusterers="kmeans", n_jobs=2)
        np.testing.assert_array_equal(result.embeddings["data", "mine", 2, 0], X[:, 20:22] * megabytes)
        assert result.results.reason.tolist() == ["", ""]


def test_a_workers_standard_input_is_not_its_channel():
    def embed(X):
        assert os.path.samestat(os.fstat(0), os.stat(os.devnull))
        assert sys.stdin.read() == ""
        return X[:, 20:22]

    assert compare(X, methods=[FunctionTransformer(embed)], timeout=20).results.status.tolist() == ["ok"]


def test_label_columns_as_people_have_them():
    doses = np.array(["5 nM", "20 nM", "1 uM"])
    levels = ["low", "mid", "high"]
    labels = pl.DataFrame(
        {
            "number": y % 3,
            "noisy": y % 3 - 1,
            "fraction": y % 3 / 2,
            "dose": doses[y % 3],
            "level": pl.Series(np.array(levels)[y % 3], dtype=pl.Enum(levels)),
        }
    )
    table = compare(X, labels, methods=["pca"], clusterers="ward").results.set_index("labels")
    assert table.n_unlabelled.tolist() == [0, (y % 3 == 0).sum(), 0, 0, 0]
    assert table.label_order.isna().tolist() == [True, True, False, False, False]
    assert table.label_order["dose"] == table.label_order["level"] == table.label_order["fraction"]
    with pytest.raises(ValueError, match="two columns called 'a'"):
        compare(X, pd.DataFrame(np.c_[y, y], columns=["a", "a"]))


def test_methods_are_scored_in_the_space_that_they_share():
    def spearman(data, method, **options):
        result = compare(data, methods=[method], measures=["spearman"], **options)
        return result.results.spearman.item(), pdist(*result.embeddings.values())

    for data, method, options in [
        (X, Isomap(n_neighbors=20, metric="cosine"), {}),
        (X, "pca", {"metric": "cosine"}),
        (pdist(X, "cosine"), make_reducer("isomap", n_neighbors=20, metric="precomputed"), {}),
    ]:
        found, distances = spearman(data, method, **options)
        assert found == pytest.approx(stats.spearmanr(pdist(X, "cosine"), distances).statistic, abs=1e-4)
    with pytest.raises(ValueError, match="read X as distances"):
        compare(X, methods=["pca", Isomap(metric="precomputed")])
    with pytest.raises(ValueError, match="kernel"):
        compare(X, methods=[make_reducer("kpca_rbf", kernel="precomputed")])


def test_failures_become_rows_and_are_never_ranked():
    methods = {
        "raises": FunctionTransformer(lambda X: 1 / 0),
        "hangs": FunctionTransformer(lambda X: time.sleep(999)),
        "dies": FunctionTransformer(lambda X: os.abort()),
        "exits": FunctionTransformer(lambda X: sys.exit(3)),
        "nan": FunctionTransformer(lambda X: X * np.nan),
        "collapses": FunctionTransformer(lambda X: X * 0),
        "prints": FunctionTransformer(lambda X: print("hello") or X[:, 20:22]),
        "pca": "pca",
    }
    result = compare(X, y, methods=methods, timeout=1, clusterers="ward")
    assert result.results.status.tolist() == ["error", "timeout", "crashed", "error", "error", "error", "ok", "ok"]
    for reason, word in zip(
        result.results.reason, ["ZeroDiv", "1 s", "-6", "SystemExit", "NaN", "collapsed"], strict=False
    ):
        assert word in reason
    ranking = result.ranking("labels")
    assert ranking.score.iloc[:2].tolist() == [1, 0]
    assert ranking.score.iloc[2:].isna().all()
    assert "timeout" in repr(compare(X, methods={"hangs": methods["hangs"]}, timeout=0.1))


def test_costs_are_of_the_fit_alone():
    def hungry(X):
        block = np.ones(200 * 2**17)
        time.sleep(0.3)
        return X[:, 20:22] * block[0]

    costs = compare(X, methods={"hungry": FunctionTransformer(hungry), "umap": "umap", "pca": "pca"}).costs()
    assert 190 < costs.peak_mb["hungry"] < 230
    assert costs.peak_mb[["pca", "umap"]].max() < 50  # Importing umap alone takes more.
    assert costs.seconds["hungry"] >= 0.3


def test_a_killed_comparison_resumes_and_leaves_no_process(tmp_path):
    script = f"""
import pathlib, time
from sklearn.datasets import load_iris
from sklearn.preprocessing import FunctionTransformer
from skdreval.benchmark import compare_reducers

def embed(X, name):
    log = pathlib.Path({str(tmp_path)!r}, name)
    first = not log.exists()
    log.open("a").write("x")
    time.sleep(999 * (first and name == "slow"))
    return X[:, :2]

methods = {{name: FunctionTransformer(embed, kw_args={{"name": name}}) for name in ("quick", "slow")}}
print(*compare_reducers(load_iris().data, methods=methods, memory={str(tmp_path / "memory")!r}).results.status)
"""
    process = psutil.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL)
    while process.poll() is None and not ((tmp_path / "slow").exists() and (tmp_path / "slow").read_text()):
        time.sleep(0.05)
    children = process.children()
    process.kill()
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=3)[1])
    second = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert second.stdout == "ok ok\n"
    assert "2/2" in second.stderr
    assert [(tmp_path / name).read_text() for name in ("quick", "slow")] == ["x", "xx"]


def test_by_default_every_installed_method_runs():
    result = compare(X[:80], y[:80], n_jobs=2, clusterers="ward")
    assert result.results.method.tolist() == list_methods(installed=True)
    assert set(result.results.status) == {"ok"}
    assert len(result.results) + len(result.missing) == 30
    assert all("pip install" in line for line in result.missing.values())
    assert result.select(method="tsne").results.adapted.item() == "perplexity=26"


@pytest.mark.parametrize(
    "options",
    [
        *[{"methods": ["nope"]}, {"methods": ["pca", "pca"]}, {"methods": [PCA]}, {"measures": ["nope"]}],
        *[{"clusterers": ["nope"]}, {"n_components": 0}, {"n_seeds": 0}, {"timeout": 0}, {"y": np.zeros(240)}],
    ],
    ids=str,
)
def test_bad_input_is_refused_before_any_fit(options, monkeypatch):
    monkeypatch.delattr(_trial, "_fit")
    with pytest.raises((ValueError, TypeError), match=next(iter(options)).rstrip("s")):
        compare(X, **options)
