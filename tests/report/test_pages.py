"""Each kind of result gets a page that states that result's own numbers."""

import dataclasses
import gzip
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skdreval
from skdreval import ConsensusUMAPClusterer, UMAPSearch, WholeDataSplit, report
from skdreval._report import content, verdicts
from tests.report.pages import MARKUP, Document, drawing_of, hover_of

RELEASE = Path(__file__).parents[1] / "releases" / "0.1.0"


def in_row_order(drawing, values):
    return np.array(values, float)[np.argsort(drawing["positions"])]


def assert_draws(drawing, place, embedding):
    """The layout is the embedding, up to a shift and one scale for both axes."""
    layout = drawing["layouts"][place]
    drawn = np.column_stack([in_row_order(drawing, layout[axis]) for axis in "xy"])
    drawn, given = (points - points.mean(axis=0) for points in (drawn, embedding.astype(float)))
    np.testing.assert_allclose(drawn / drawn.std(), given / given.std(), atol=1e-3)


def test_the_table_of_clusters_is_the_models(model):
    names = [f"cell-{row}" for row in range(len(model.labels_))]
    (table,) = Document(report(model, hover={"name": names, "dose": np.full(len(names), 2.5)}).html).tables
    clusters = model.clusters_
    assert table["Rows"].astype(int).tolist() == np.bincount(model.labels_[model.labels_ >= 0]).tolist()
    assert table["Verdict"].tolist() == clusters["verdict"].tolist()
    np.testing.assert_allclose(table["Stability"].astype(float), model.cluster_stability_, atol=0.0051)
    typical = [" ".join(f"{row} cell-{row} · dose 2.5" for row in rows) for rows in clusters["typical_rows"]]
    assert table["Typical rows"].tolist() == typical


def test_the_map_is_the_picture_with_every_level(model):
    drawing = drawing_of(report(model))
    assert_draws(drawing, 0, model.picture())
    levels = [coloring for coloring in drawing["colorings"] if coloring["level"]]
    for coloring, labels in zip(levels, model.level_labels_, strict=True):
        names = np.array(coloring["names"])[in_row_order(drawing, coloring["codes"]).astype(int)]
        assert names.tolist() == [str(label) if label >= 0 else "noise" for label in labels]
    assert levels[drawing["firstColoring"]]["level"] == f"{model.n_clusters_} clusters (chosen)"


def test_the_tree_has_a_disc_for_each_cluster_of_each_level(model):
    tags = [tag for tag, _ in Document(report(model).html).tags]
    sizes = model.levels_["n_clusters"]
    assert len(sizes) > 1
    assert tags.count("circle") == sizes.sum()
    assert tags.count("line") == sizes[1:].sum()


def test_the_verdict_the_settings_and_the_versions(model):
    page = report(model)
    assert page.summary.startswith("4 clusters, each set apart by a gap\n")
    assert repr(page) == page.summary
    text = Document(page.html).text
    assert text.index("random_state0") < text.index("clustererNone")  # What was changed comes first.
    for entry in "n_runs8", f"skdreval {skdreval.__version__}", f"scikit-learn {sklearn.__version__}":
        assert entry in text


@pytest.mark.parametrize(
    ("found", "headline", "tone"),
    [
        (["gap", "gap"], "2 clusters, each set apart by a gap", "good"),
        (["gap", "no gap", "no gap"], "3 clusters, of which 1 is set apart by a gap", "warning"),
        (["too few rows"] * 2, "2 clusters, with too few rows to tell whether they are apart", "plain"),
        (
            ["too few rows", "no gap"],
            "2 clusters, none of them shown to be apart from all its neighbours",
            "warning",
        ),
    ],
)
def test_the_headline_claims_no_more_than_the_verdicts(found, headline, tone):
    assert verdicts.headline(pd.Series(found)) == (headline, tone)


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (1e-6, "under 0.1%"), (0.125, "12.5%"), (0.9999, "over 99.9%"), (1, "100%")]
)
def test_a_share_is_never_rounded_to_none_or_all(share, text):
    assert content.percent(share) == text


def test_one_cloud_is_said_to_be_one():
    X = np.random.default_rng(0).normal(size=(300, 5))
    assert report(ConsensusUMAPClusterer(8, random_state=0).fit(X)).summary.startswith("One cluster: no gap")


@pytest.mark.parametrize("n_rows", [5, 12])
def test_tiny_data_get_a_page(data, n_rows):
    page = report(ConsensusUMAPClusterer(4, random_state=0).fit(data[0][:n_rows]))
    assert sorted(drawing_of(page)["positions"]) == list(range(n_rows))
    assert "no gap was found in the data" not in page.summary


def test_all_noise_gets_a_page(data):
    with pytest.warns(UserWarning, match="noise"):
        model = ConsensusUMAPClusterer(2, clusterer=DBSCAN(1e-9), n_epochs=10, random_state=0).fit(data[0][:60])
    page = report(model)
    assert page.summary.startswith("No clusters")
    assert len(drawing_of(page)["positions"]) == 60


def test_runs_that_repeat_are_not_called_stable(data):
    with pytest.warns(UserWarning, match="same layout"):
        model = ConsensusUMAPClusterer(2, reducer=PCA(2), random_state=0).fit(data[0])
    summary = report(model).summary
    assert "nothing can be said" in summary
    assert "survives" not in summary


def test_a_pipeline_gives_its_last_step_and_names_the_others(model):
    page = report(make_pipeline(StandardScaler(), FrozenEstimator(model), "passthrough"))
    assert page.summary == report(model).summary
    assert "earlier stepsStandardScaler()" in Document(page.html).text


def test_a_given_embedding_is_the_map(model, data):
    picture = 1e-9 * data[0][:, :2] + 1
    assert_draws(drawing_of(report(model, embedding=picture)), 0, picture)


def test_a_row_without_a_place_is_counted(model, data):
    picture = data[0][:, :2].copy()
    picture[[3, 5], 0] = np.nan, np.inf
    drawing = drawing_of(report(model, embedding=picture))
    (layout,) = drawing["layouts"]
    assert np.flatnonzero(np.isnan(in_row_order(drawing, layout["y"]))).tolist() == [3, 5]
    assert "not drawn: 2." in layout["note"]


def test_a_search_lists_its_candidates_from_the_best_down(search):
    page = report(search)
    assert page.summary.startswith(f"Best: n_neighbors={search.best_params_['n_neighbors']}\n")
    results = pd.DataFrame(search.cv_results_).sort_values("rank_test_score")
    (table,) = Document(page.html).tables
    assert table["n_neighbors"].astype(int).tolist() == results["param_n_neighbors"].tolist()
    np.testing.assert_allclose(table["neighbors_kept"].astype(float), results["mean_test_score"], atol=5.1e-4)
    assert (table["Standing"] != "").tolist() == results["tied_test_score"].tolist()
    for place, candidate in enumerate(results.index):
        assert_draws(drawing_of(page), place, search.embeddings_[candidate])


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::sklearn.exceptions.FitFailedWarning")
def test_a_grid_search_shows_failures_and_a_best_value_at_the_edge(data):
    search = GridSearchCV(PCA(), {"n_components": [-5, 1, 2, 3]}, cv=3).fit(data[0])
    page = report(search)
    assert page.summary.startswith("Best: n_components=3\n")
    assert "the largest n_components" in page.summary
    assert "1 candidate failed" in page.summary
    assert Document(page.html).tables[0]["Standing"].iloc[[0, -1]].tolist() == ["best", "failed"]
    with pytest.raises(ValueError, match="keeps no embedding"):
        report(search, hover=data[1])


def test_several_scores_are_ranked_by_the_one_that_decides(data):
    scoring = {"few": lambda model, X: -model.n_components, "many": lambda model, X: model.n_components}
    search = GridSearchCV(PCA(), {"n_components": [1, 2, 3]}, scoring=scoring, cv=2)
    assert report(search.set_params(refit="many").fit(data[0])).summary.startswith("Best: n_components=3")
    assert "the search chose none" in report(search.set_params(refit=False).fit(data[0])).summary
    page = report(search.set_params(refit=lambda results: 1).fit(data[0]))
    assert page.summary.startswith("Chosen: n_components=2")
    assert Document(page.html).tables[0]["Standing"].tolist() == ["chosen", "best", ""]


def test_a_halving_search_shows_its_last_round(data):
    search = HalvingGridSearchCV(PCA(), {"n_components": [1, 2, 3, 4]}, factor=2, cv=2, random_state=0).fit(
        data[0]
    )
    page = report(search)
    assert page.summary.startswith(f"Best: n_components={search.best_params_['n_components']}")
    assert len(Document(page.html).tables[0]) == search.n_candidates_[-1] < 4


def test_a_grid_search_over_the_consensus_maps_the_winner(data):
    model = ConsensusUMAPClusterer(4, random_state=0)
    search = GridSearchCV(model, {"n_neighbors": [8, 12]}, cv=WholeDataSplit()).fit(data[0][:120])
    page = report(search)
    assert "With one split, nothing can be said" in page.summary
    assert_draws(drawing_of(page), 0, search.best_estimator_.picture())


def test_a_comparison_ranks_and_draws_the_methods_that_worked(comparison):
    page = report(comparison)
    assert page.summary.startswith(f"{MARKUP[0]} ranks first of 3 methods\n")
    assert "broken failed" in page.summary
    ranking, measures = Document(page.html).tables
    assert ranking["Method"].tolist() == [MARKUP[0], "line", "broken"]
    expected = comparison.results["trustworthiness"][:2]
    np.testing.assert_allclose(measures["trustworthiness"][:2].astype(float), expected, atol=5.1e-4)
    drawing = drawing_of(page)
    assert [layout["name"] for layout in drawing["layouts"]] == [MARKUP[0], "line"]
    assert_draws(drawing, 0, comparison.embeddings["data", MARKUP[0], 2, 0])
    assert "heights are random" in drawing["layouts"][1]["note"]


def test_a_comparison_over_seeds_and_data_sets(comparison, data):
    parts = [comparison.results.assign(dataset=name, seed=seed) for name in "ab" for seed in (0, 1)]
    embeddings = {(name, *rest): points for name in "ab" for (_, *rest), points in comparison.embeddings.items()}
    both = dataclasses.replace(comparison, results=pd.concat(parts, ignore_index=True), embeddings=embeddings)
    document = Document(report(both).html)
    assert "The map is of the data set a." in document.text
    assert document.tables[2]["stress"].tolist() == ["0.000", "0.000", "\N{EN DASH}"]
    with pytest.raises(ValueError, match=r"select\(dataset='a'\)"):
        report(both, hover=data[1])


def test_a_comparison_in_which_nothing_worked(comparison):
    assert report(comparison.select(method="broken")).summary.startswith("No method worked\nbroken failed")


def test_an_assessment_of_clusters(cluster_assessment, data):
    page = report(cluster_assessment)
    assert "leaves 4 clusters" in page.summary
    clusters, pairs = Document(page.html).tables
    assert clusters["Cluster"].tolist() == cluster_assessment.clusters.index.tolist()
    assert clusters["Joined as"].tolist() == cluster_assessment.clusters["merged_into"].tolist()
    ends = cluster_assessment.pairs[["first", "second", "verdict"]]
    assert sorted(pairs[["First", "Second", "Verdict"]].values.tolist()) == sorted(ends.values.tolist())

    drawing = drawing_of(report(cluster_assessment, embedding=data[0][:, :2]))
    for coloring, labels in zip(drawing["colorings"], ("labels", "merged_labels"), strict=True):
        names = np.array(coloring["names"])[in_row_order(drawing, coloring["codes"]).astype(int)]
        assert names.tolist() == getattr(cluster_assessment, labels).tolist()


def test_an_assessment_of_a_picture(embedding_assessment):
    page = report(embedding_assessment)
    rows = embedding_assessment.rows
    assert page.summary.startswith(f"This picture misplaces {rows['misplaced'].mean():.1%} of the rows\n")
    measures, worst, classes = Document(page.html).tables
    expected = embedding_assessment.measures["value"]
    np.testing.assert_allclose(measures["This picture"].astype(float), expected, atol=5.1e-4)
    assert worst["Row"].astype(int).tolist() == embedding_assessment.worst(20).index.tolist()
    assert worst["Row"][0] == "7"
    assert sorted(classes["Class"]) == sorted(MARKUP[:4])
    drawing = drawing_of(page)
    assert (in_row_order(drawing, drawing["colorings"][0]["codes"]) > 0).tolist() == rows["misplaced"].tolist()


def test_markup_adds_no_element_and_is_shown_as_typed(model, data):
    def page_with(texts):
        column = np.resize(texts, len(data[1]))
        return report(model, hover={texts[0]: column}, title=" ".join(texts))

    page = page_with(MARKUP)
    document = Document(page.html)
    plain = Document(page_with(list("abcdef")).html)
    assert [(tag, *names) for tag, names in document.tags] == [(tag, *names) for tag, names in plain.tags]
    assert " ".join(MARKUP) in document.text
    assert hover_of(page)[MARKUP[0]][:6].tolist() == MARKUP


def test_the_file_is_the_page_and_the_same_each_time(model, tmp_path):
    page = report(model, title="細胞 \ud83d")
    page.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page.html
    assert "<title>細胞 ?</title>" in page.html
    assert report(model, title="細胞 \ud83d").html == page.html


def test_a_notebook_gets_the_page_in_a_sandbox(model):
    page = report(model, title=MARKUP[1])
    ((tag, attributes),) = Document(page._repr_html_()).tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == page.html


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_results_of_the_first_release():
    def stored(name):
        return pickle.loads(gzip.decompress((RELEASE / f"{name}.pickle.gz").read_bytes()))[0]

    assert "first of" in report(stored("comparison")).summary
    for name in "umap_search", "umap_search_no_refit", "grid_search":
        assert report(stored(name)).summary.startswith("Best: ")
    model = stored("consensus")
    with pytest.raises(NotFittedError, match=r"model\.recut\(\)"):
        report(model)
    assert report(model.recut()).summary.startswith(f"{model.n_clusters_} clusters")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"title": 3}, TypeError, "title must be text"),
        ({"max_points": 0}, ValueError, "max_points"),
        ({"embedding": np.zeros((360, 3))}, ValueError, r"shape \(360, 2\)"),
        ({"embedding": np.full((360, 2), np.nan)}, ValueError, "nothing to draw"),
    ],
)
def test_a_bad_option_is_named(model, options, error, message):
    with pytest.raises(error, match=message):
        report(model, **options)


def test_what_has_no_report_is_refused(model, search, data):
    for unfitted in clone(model), UMAPSearch({"min_dist": [0]}), make_pipeline(StandardScaler(), clone(model)):
        with pytest.raises(NotFittedError):
            report(unfitted)
    with pytest.raises(TypeError, match=r"got KMeans.*assess_clusters"):
        report(KMeans())
    with pytest.raises(ValueError, match="embeddings of its own"):
        report(search, embedding=data[0][:100, :2])


@pytest.mark.parametrize("package", ["jinja2", "plotly"])
def test_a_missing_package_names_the_extra(model, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=r"skdreval\[report\]"):
        report(model)


@pytest.mark.slow
def test_a_report_needs_no_matplotlib(model):
    program = (
        "import pickle, sys; sys.modules['matplotlib'] = None; import skdreval; "
        "print(skdreval.report(pickle.load(sys.stdin.buffer)))"
    )
    run = subprocess.run([sys.executable, "-c", program], input=pickle.dumps(model), capture_output=True)
    assert run.stdout.startswith(b"4 clusters"), run.stderr
