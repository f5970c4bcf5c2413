"""The colours of classes."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from scipy.spatial import KDTree

from skdreval._colors import COLORS, PALETTE, class_colors, sample_of_each


def tiles(n_classes, seed):
    """Give points, their classes, which tile a square, and the pairs of classes whose points touch."""
    rng = np.random.default_rng(seed)
    points = rng.random((30_000, 2))
    codes = KDTree(points[:n_classes]).query(points)[1]
    nearest = KDTree(points).query(points, 2)[1][:, 1]
    pairs, counts = np.unique([codes, codes[nearest]], axis=1, return_counts=True)
    return points, codes, pairs[:, (pairs[0] != pairs[1]) & (counts > 1)]


@pytest.mark.parametrize("n_classes", [2, 10, 11, 20, 21, 60, 150, 500])
def test_classes_that_touch_differ(n_classes):
    points, codes, (first, second) = tiles(n_classes, seed=n_classes)
    colors = np.array(class_colors(points, codes, n_classes))
    assert len(first) >= n_classes - 1
    assert (colors[first] != colors[second]).all()
    assert len(set(colors)) >= min(n_classes, 18)


def test_they_differ_more_than_colours_taken_in_turn_do():
    points, codes, (first, second) = tiles(100, seed=0)

    def low_difference(colors):
        rgb = np.array([to_rgb(color) for color in colors])
        return np.quantile(np.linalg.norm(rgb[first] - rgb[second], axis=1), 0.05)

    assert low_difference(class_colors(points, codes, 100)) > 1.5 * low_difference(PALETTE * 5)


def test_a_few_classes_have_the_same_colours_in_every_picture():
    assert class_colors(np.zeros((3, 2)), np.arange(3), 3) == list(COLORS[:3])


@pytest.mark.parametrize(
    "points",
    [np.zeros((30, 2)), np.arange(30.0)[:, None], np.full((30, 2), np.nan), 1e30 * np.eye(30, 3, dtype="f")],
    ids=["one place", "one line", "nowhere", "huge"],
)
def test_any_picture_gets_colours(points):
    assert len(set(class_colors(points, np.arange(30) % 13 - 1, 15))) == 15


def test_a_sample_keeps_small_classes_whole():
    codes = np.array([1] * 50 + [-1] * 5 + [0] * 2)
    rows = sample_of_each(codes, 4)
    assert codes[rows].tolist() == [0, 0, 1, 1, 1, 1]
    assert len(set(rows)) == 6
