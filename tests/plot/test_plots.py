"""Set SKDREVAL_FIGURES to a folder to keep the pictures, and look at them."""

import io
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.text import Text
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skdreval import ConsensusUMAPClusterer, SaturnScorer, UMAPSearch, WholeDataSplit, metrics, plot
from skdreval.benchmark import compare_reducers
from skdreval.plot import _projections
from tests import datasets, oracles
from tests.plot.looking import boxes_of_texts, drawn, overlapping

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, y = (part[:700] for part in datasets.load("digits"))
AWKWARD = ["$x", "_a", "<b>", r"$\oops$"]


@pytest.fixture(autouse=True)
def render(request, no_figure_stays):
    yield
    for number in pyplot.get_fignums():
        folder = os.environ.get("SKDREVAL_FIGURES")
        pyplot.figure(number).savefig(
            Path(folder, f"{request.node.name}-{number}.png") if folder else io.BytesIO()
        )


def texts(display):
    display.figure_.draw_without_rendering()
    return {text.get_text() for text in display.figure_.findobj(Text)}


@pytest.fixture(scope="module")
def model():
    return make_pipeline(
        FunctionTransformer(), ConsensusUMAPClusterer(40, n_neighbors=10, n_components=2, random_state=0)
    ).fit(X)


@pytest.fixture(scope="module")
def result():
    methods = {
        name: name
        for name in ["pca", "fa", "grp", "srp", "tsvd", "isomap", "lle", "spectral", "lsnmf", "icm", "bd", "ipca"]
    }
    methods |= {AWKWARD[3]: "kpca_cosine", "_a": "kpca_poly", "broken": PCA(whiten="no")}
    return compare_reducers(
        X[:300], y[:300], methods=methods, n_components=[2, 4, 8], clusterers="ward", verbose=0
    )


def test_an_embedding_by_labels_confidence_and_trustworthiness(model):
    consensus, ax = model[-1], pyplot.subplots()[1]
    display = plot.EmbeddingDisplay.from_estimator(model, ax=ax)
    assert (display.ax_, display.figure_) == (ax, ax.figure)
    np.testing.assert_allclose(np.sort(drawn(ax), axis=0), np.sort(consensus.picture(), axis=0))
    np.testing.assert_array_equal(
        plot.EmbeddingDisplay.from_estimator(model, color="confidence").color, consensus.confidence_
    )
    display = plot.EmbeddingDisplay.from_estimator(model, X, "trustworthiness")
    np.testing.assert_array_equal(
        display.ax_.collections[0].get_array().min(), metrics.row_scores(X, consensus.picture()).min()
    )
    assert plot.EmbeddingDisplay.from_estimator(PCA(3).fit(X), X, y, projection="3d").ax_.name == "3d"
    assert len(drawn(plot.EmbeddingDisplay.from_predictions(X[:, 20:21]).ax_)) == 700


def test_noise_and_missing_labels_are_grey():
    Y = np.random.default_rng(0).normal(size=(40, 2))
    for color, name in (np.arange(40) % 4 - 1, "noise"), (["a", None, "b", "c"] * 10, "missing"):
        display = plot.EmbeddingDisplay.from_predictions(Y, color)
        grey = display.ax_.collections[0]
        assert (len(grey.get_offsets()), to_hex(grey.get_facecolor()[0])) == (10, "#bbbbbb")
        assert name in texts(display)


@pytest.mark.parametrize(
    ("geometry", "projection"), [("haversine", "map"), ("haversine", "globe"), ("hyperboloid", "map")]
)
def test_curved_spaces(geometry, projection):
    consensus = ConsensusUMAPClusterer(4, output_metric=geometry, random_state=0).fit(X)
    points = drawn(plot.EmbeddingDisplay.from_estimator(consensus, color=y, projection=projection).ax_)
    assert len(points) == 700
    assert np.linalg.norm(points / [1 + (geometry == "haversine" and projection == "map"), 1], axis=1).max() <= 1


def test_the_disc_keeps_distances_and_the_map_keeps_areas():
    rng = np.random.default_rng(0)
    Y = rng.normal(5, 3, (30, 2))
    p = _projections.poincare_disc(Y).points
    room = 1 - (p * p).sum(axis=1)
    np.testing.assert_allclose(
        np.arccosh(1 + 2 * cdist(p, p) ** 2 / np.outer(room, room)), oracles.geodesics(Y, "hyperboloid"), atol=1e-6
    )
    uniform = np.column_stack([np.arccos(rng.uniform(-1, 1, 20_000)) + 2 * np.pi, rng.uniform(-90, 90, 20_000)])
    radii = np.linalg.norm(_projections.world_map(uniform).points / [2, 1], axis=1)
    assert np.mean(radii < 0.5) == pytest.approx(0.25, abs=0.01)


def test_forty_labels_on_a_hundred_thousand_points():
    Y, labels = make_blobs(100_000, centers=40, center_box=(-40, 40), random_state=0)
    display = plot.EmbeddingDisplay.from_predictions(Y, pd.Categorical([f"type {label}" for label in labels]))
    assert {name for name, _ in boxes_of_texts(display.ax_)} == {f"type {label}" for label in range(40)}
    assert plot.ContingencyDisplay.from_predictions(labels, labels // 2 - 1).counts.shape == (40, 20)


def test_users_text_is_shown_as_typed(result):
    labels = AWKWARD * 175
    for display in (
        plot.EmbeddingDisplay.from_predictions(X[:, 20:22], labels),
        plot.ContingencyDisplay.from_predictions(labels, y),
        plot.PanelDisplay(dict.fromkeys(AWKWARD, X[:, 20:22]), labels).plot(),
    ):
        assert set(AWKWARD) <= texts(display)
    curves = plot.NeighborCurveDisplay.from_predictions(X, dict.fromkeys(AWKWARD, X))
    assert {f"{name} (1.00)" for name in AWKWARD} <= texts(curves)
    for kind in plot.RankingDisplay, plot.SizeDisplay, plot.CostDisplay, plot.PanelDisplay:
        assert {AWKWARD[3], "_a"} <= texts(kind.from_result(result.select(method=[AWKWARD[3], "_a"])))


def test_consensus_pictures(model):
    consensus = model[-1]
    whole, thinned = (plot.CoassociationDisplay.from_estimator(model, most_rows=rows) for rows in (1500, 100))
    assert whole.image_.get_array().sum() == pytest.approx(consensus.coassociation_matrix().sum())
    assert (np.diff(whole.labels[whole.labels >= 0]) >= 0).all()
    assert len(thinned.labels) < 120
    assert set(thinned.labels) == set(consensus.labels_)
    assert sum(bar.get_height() for bar in plot.RunsDisplay.from_estimator(model).ax_[0].patches) == 40
    np.testing.assert_array_equal(
        plot.SettlingDisplay.from_estimator(model).ax_.lines[1].get_ydata(), consensus.settling().with_final
    )
    assert plot.ContingencyDisplay.from_estimator(model, y).counts.loc["0"].sum() == (y == 0).sum()
    with pytest.raises(TypeError, match="ConsensusUMAPClusterer"):
        plot.RunsDisplay.from_estimator(PCA())


def test_a_umap_search():
    search = UMAPSearch(
        {"n_neighbors": [50, 5, 15], "min_dist": [0.0, 0.1, 0.5, 0.9]}, refit=False, random_state=0
    ).fit(X[:400])
    display = plot.SearchDisplay.from_estimator(search)
    means = search.cv_results_["mean_test_score"].reshape(4, 3).T[[1, 2, 0]]
    np.testing.assert_allclose(display.image_.get_array(), means)
    assert len(display.ax_.patches) == len(search.tied_params_)
    panel = plot.PanelDisplay.from_estimator(search, color=y[:400], most=5)
    np.testing.assert_array_equal(next(iter(panel.embeddings.values())), search.best_embedding_)


@pytest.mark.parametrize("cv", [3, WholeDataSplit()], ids=["folds", "whole"])
def test_a_grid_search(cv):
    pipeline = make_pipeline(StandardScaler(), PCA(random_state=0), KMeans(2))
    search = GridSearchCV(pipeline, {"pca__n_components": [2, 3, 9]}, scoring=SaturnScorer(), cv=cv).fit(X)
    display = plot.SearchDisplay.from_estimator(search)
    np.testing.assert_allclose(display.image_.get_array()[0], search.cv_results_["mean_test_score"])
    assert any("±" in text for text in texts(display)) == (cv == 3)
    assert (
        next(iter(plot.PanelDisplay.from_estimator(search, X, y).embeddings.values())).shape[1]
        == search.best_params_["pca__n_components"]
    )


def test_quality_pictures(model):
    Y = model[-1].embedding_
    shepard = plot.ShepardDisplay.from_estimator(model, X)
    np.testing.assert_allclose([shepard.original, shepard.embedded], [pdist(X), pdist(Y)], atol=1e-9)
    curves = plot.NeighborCurveDisplay.from_estimator(model, X)
    both = plot.NeighborCurveDisplay.from_predictions(X, {"PCA": PCA(2).fit_transform(X)}, ax=curves.ax_)
    assert f"embedding ({metrics.rnx_area_score(X, Y):.2f})" in texts(both)
    assert len(both.ax_.get_legend().texts) == 2


def test_comparison_pictures(result):
    ranking = plot.RankingDisplay.from_result(result)
    assert [label.get_text() for label in ranking.ax_.get_yticklabels()] == result.ranking().index.tolist()
    assert "failed" in texts(ranking)
    assert len(plot.SizeDisplay.from_result(result).ax_.lines) == 14
    np.testing.assert_allclose(
        np.sort(drawn(plot.CostDisplay.from_result(result).ax_)[:, 0]), result.costs().seconds
    )
    assert {Y.shape[1] for Y in plot.PanelDisplay.from_result(result, y[:300]).embeddings.values()} == {2}


def test_costs_in_a_subfigure(result):
    ax = pyplot.figure(figsize=(14, 5)).subfigures(1, 2)[1].subplots()
    plot.CostDisplay.from_result(result, ax=ax)
    boxes = boxes_of_texts(ax)
    assert set(result.costs().index) == {name for name, _ in boxes}
    assert overlapping(boxes) == []


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"skdreval\[plot\]"):
        plot.EmbeddingDisplay.from_predictions(X[:, :2])
