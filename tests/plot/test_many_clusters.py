"""Displays stay legible with many clusters and long names."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from skdreval import assess_clusters, plot
from tests.plot.looking import overlapping


def tick_boxes(axis):
    axis.figure.draw_without_rendering()
    return [(label.get_text(), label.get_window_extent()) for label in axis.get_ticklabels()]


@pytest.mark.parametrize("projection", ["map", "3d"])
def test_a_legend_of_long_names_is_whole(projection):
    X, y = make_blobs(100, n_features=3, centers=13, random_state=0)
    names = [f"CD14+ monocytes of kind {label}" for label in y]
    display = plot.EmbeddingDisplay.from_predictions(X, names, projection=projection)
    display.figure_.draw_without_rendering()
    assert display.figure_.bbox.count_contains(display.ax_.get_legend().get_window_extent().corners()) == 4


def test_every_one_of_many_labels_is_named():
    labels = np.arange(150)
    boxes = tick_boxes(plot.ContingencyDisplay.from_predictions(labels, labels % 3).ax_.yaxis)
    assert sorted(int(name) for name, _ in boxes) == labels.tolist()
    assert overlapping(boxes) == []


@pytest.mark.parametrize(("sizes", "least_named"), [([3] * 100, 25), ([30] * 10 + [10] * 3, 13)])
def test_the_names_of_a_coassociation_keep_apart(sizes, least_named):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    ax = plot.CoassociationDisplay(labels[:, None] == labels, labels).plot().ax_
    for axis in ax.xaxis, ax.yaxis:
        boxes = tick_boxes(axis)
        assert len(boxes) >= least_named
        assert overlapping(boxes) == []


def test_many_assessed_clusters_are_ordered_anew_and_keep_their_verdicts():
    X, y = make_blobs(600, centers=30, center_box=(-30, 30), random_state=0)
    result = assess_clusters(X, y)
    display = plot.ClusterAssessmentDisplay.from_result(result)
    in_order = np.array(display.names, int)
    np.testing.assert_array_equal(in_order[display.pairs], result.pairs[["first", "second"]])
    assert display.verdicts.tolist() == result.pairs.verdict.tolist()
    assert np.abs(np.diff(display.pairs)).mean() < np.abs(np.diff(in_order[display.pairs])).mean() / 2
