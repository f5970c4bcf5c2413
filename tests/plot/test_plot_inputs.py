"""How displays read labels, pair rows and find the geometry."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union

from skdreval import UMAPSearch, metrics, plot

X = np.random.default_rng(0).normal(size=(40, 4))


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([-1, 1, 1, -1] * 10, ["-1", "1"]),
        (["-1", "0", "10", "2"] * 10, ["0", "2", "10", "noise"]),
        (np.ma.masked_equal([0, 1, -1, 9] * 10, 9), ["0", "1", "noise", "missing"]),
        (np.ma.masked_equal([0, 1, -1, 1] * 10, -1), ["0", "1", "missing"]),
        (["Basal", "Basal ", "", "Her2"] * 10, ["Basal", "Her2", "missing"]),
        (["10 uM", "2 uM", "100 nM", "2 uM"] * 10, ["100 nM", "2 uM", "10 uM"]),
        (pl.Series(["low", "high", None, "low"] * 10, dtype=pl.Enum(["low", "high"])), ["low", "high", "missing"]),
        (pd.DataFrame({"dose": pd.Categorical([0.5, 0.1, 0.1, None] * 10)}), ["0.1", "0.5", "missing"]),
    ],
)
def test_labels_are_read_as_the_measures_read_them(labels, names):
    legend = plot.EmbeddingDisplay.from_predictions(X[:, :2], labels).ax_.get_legend()
    assert [name for text in legend.texts for name in text.get_text().split(" or ")] == names
    counts = plot.ContingencyDisplay.from_predictions(labels, labels).counts
    assert counts.index.tolist() == counts.columns.tolist() == names
    assert np.trace(counts) == 40


def test_rows_are_not_paired_against_their_indexes():
    frame = pd.DataFrame(X)
    labels = pd.Series(np.arange(40) % 3)
    for draw in (
        lambda y: plot.ContingencyDisplay.from_predictions(y, labels),
        lambda y: plot.EmbeddingDisplay.from_predictions(frame, y),
        lambda y: plot.EmbeddingDisplay.from_estimator(PCA(2).fit(frame), frame, y),
        lambda y: plot.PanelDisplay({"a": X, "b": frame}, y),
        lambda y: plot.PanelDisplay({"a": frame.loc[y.index], "b": frame}),
    ):
        draw(labels)
        with pytest.raises(ValueError, match="different row indexes"):
            draw(labels[::-1])


def test_a_search_that_was_not_refitted_keeps_its_geometry():
    search = UMAPSearch({"output_metric": ["hyperboloid"]}, n_seeds=2, refit=False, random_state=0).fit(X)
    for model in search, make_pipeline(FrozenEstimator(search)):
        display = plot.EmbeddingDisplay.from_estimator(model)
        assert display.output_metric == "hyperboloid"
        assert np.linalg.norm(display.ax_.collections[0].get_offsets(), axis=1).max() < 1
        assert list(plot.PanelDisplay.from_estimator(model).output_metrics.values()) == ["hyperboloid"]


def test_a_given_geometry_holds_for_the_colours_too():
    model = make_union(PCA(2)).fit(X)
    display = plot.EmbeddingDisplay.from_estimator(model, X, "trustworthiness", output_metric="haversine")
    np.testing.assert_array_equal(
        display.color, metrics.row_scores(X, model.transform(X), output_metric="haversine")
    )


def test_a_panel_refuses_what_it_would_draw_wrongly():
    with pytest.raises(ValueError, match="output_metric must be"):
        plot.PanelDisplay({"a": X[:, :2]}, output_metrics={"a": "hyperbolic"})
    with pytest.raises(ValueError, match="names 'b'"):
        plot.PanelDisplay({"a": X[:, :2]}, output_metrics={"b": "hyperboloid"})
    with pytest.raises(ValueError, match="same rows"):
        plot.PanelDisplay({"a": X, "b": X[:20]})


def test_the_assessments_take_a_metric_s_arguments():
    spellings = {"metric": "minkowski", "metric_kwds": {"p": 1}}, {"metric": "manhattan"}
    pictures = [plot.EmbeddingAssessmentDisplay.from_predictions(X, X[:, :2], **metric) for metric in spellings]
    pd.testing.assert_frame_equal(*(display.assessment.rows for display in pictures))
    with pytest.raises((TypeError, ValueError), match="nonsense"):
        plot.ClusterAssessmentDisplay.from_predictions(
            X, X[:, 0] > 0, metric="minkowski", metric_kwds={"nonsense": 1}
        )
