"""The tree across its levels: its nodes, and their display."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

from skdreval import ConsensusUMAPClusterer
from skdreval._consensus.level_graph import level_graph, tree_nodes
from skdreval.plot import TreeDisplay
from tests.plot.looking import boxes_of_texts, overlapping


def nested_labels(counts, seed=0, n_rows=120):
    """Give levels with these numbers of clusters, numbered at random. The first five rows are noise."""
    rng = np.random.default_rng(seed)
    tree = linkage(rng.normal(size=(n_rows, 2)), "ward")
    levels = [rng.permutation(count)[cut_tree(tree, count).ravel()] for count in counts]
    return np.pad(levels, [(0, 0), (5, 0)], constant_values=-1)


@pytest.fixture(scope="module")
def model():
    X, _ = make_blobs([150, 100, 60, 40], n_features=6, random_state=0)
    return ConsensusUMAPClusterer(16, random_state=0).fit(X)


@given(st.sets(st.integers(1, 40), min_size=1, max_size=4).map(sorted), st.integers(0, 100))
def test_nodes_hold_the_levels_and_nothing_crosses(counts, seed):
    levels = nested_labels(counts, seed)
    nodes = tree_nodes(levels)
    assert nodes.groupby("level").size().tolist() == counts
    for node in nodes.itertuples():
        members = levels[node.level] == node.cluster
        assert node.size == members.sum()
        if node.level == 0:
            assert node.parent == -1
        else:
            assert nodes.level[node.parent] == node.level - 1
            assert set(levels[node.level - 1, members]) == {nodes.cluster[node.parent]}
    np.testing.assert_allclose(nodes.width**2 / nodes["size"], nodes.width[0] ** 2 / nodes["size"][0])
    for level, row in nodes.sort_values("position").groupby("level"):
        edges = np.column_stack([row.position - row.width / 2, row.position + row.width / 2]).ravel()
        assert (np.diff([0, *edges, 1]) > 0).all()
        assert level == 0 or nodes.position[row.parent].is_monotonic_increasing


def test_noise_alone_has_no_tree():
    with pytest.raises(ValueError, match="every row is noise"):
        tree_nodes(np.full((1, 9), -1))


def test_the_chosen_level_is_the_table_of_clusters(model):
    for cut in model, model.recut(n_clusters=7):
        chosen = level_graph(cut).query("chosen")
        assert chosen[["size", "verdict"]].values.tolist() == cut.clusters_[["size", "verdict"]].values.tolist()
    assert set(chosen.verdict) != {"gap"}


def test_discs_show_sizes_and_verdicts(model):
    display = TreeDisplay.from_estimator(model.recut(n_clusters=7))
    nodes = display.nodes
    texts = [text for text, _ in boxes_of_texts(display.ax_)]
    assert {"150", "100", "60", "40"} <= set(texts)
    assert len(display.edges_.get_segments()) == (nodes.level > 0).sum()
    large = nodes["size"] >= 40
    areas = display.discs_.get_sizes()[large] / nodes["size"][large]
    np.testing.assert_allclose(areas, areas.iloc[0])
    legend = display.ax_.get_legend()
    key = dict(zip([text.get_text() for text in legend.texts], legend.legend_handles, strict=True))
    fills = [to_hex(color) for color in display.discs_.get_facecolor()]
    assert fills == [to_hex(key[verdict].get_color()) for verdict in nodes.verdict]
    (band,) = display.ax_.patches
    assert round(band.get_center()[1]) == nodes.query("chosen").level.iloc[0]


def test_the_coarsest_levels_can_be_drawn_alone(model):
    assert set(TreeDisplay.from_estimator(model, n_levels=1).nodes.level) == {0}
    with pytest.raises(ValueError, match="n_levels"):
        TreeDisplay.from_estimator(model, n_levels=0)
    with pytest.raises(TypeError, match="ConsensusUMAPClusterer"):
        TreeDisplay.from_estimator(PCA())


@pytest.mark.parametrize("counts", [[1], [2, 9, 30, 100]])
def test_numbers_do_not_overlap_at_any_size(counts):
    nodes = tree_nodes(nested_labels(counts, n_rows=400)).assign(verdict="gap", chosen=False)
    display = TreeDisplay(nodes).plot()
    for width in 12, 4:
        display.figure_.set_figwidth(width)
        boxes = boxes_of_texts(display.ax_)
        assert len(boxes) >= 2 * counts[0]
        assert overlapping(boxes) == []
