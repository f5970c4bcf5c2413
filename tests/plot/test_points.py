"""How points are drawn and named."""

import gzip
import io
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import LogNorm, to_hex
from scipy.ndimage import uniform_filter
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdreval import ConsensusUMAPClusterer, assess_embedding, metrics
from skdreval.plot import EmbeddingAssessmentDisplay, EmbeddingDisplay, PanelDisplay, _points
from tests.plot.looking import boxes_of_texts, drawn, overlapping

X, y = make_blobs(200, n_features=6, centers=4, random_state=0)
Y = X[:, :2]


def rows_of(collection, embedding=Y):
    """Give the rows that a scatter holds, from the bottom to the top."""
    return np.array([(embedding == point).all(axis=1).argmax() for point in collection.get_offsets()])


def crowded(n_classes):
    """Give blobs with a few rows or with hundreds, and their classes."""
    sizes = np.where(np.arange(n_classes) % 2, 5, 300)
    centers = np.random.default_rng(0).uniform(0, 8 * np.sqrt(n_classes), (n_classes, 2))
    return make_blobs(sizes, centers=centers, cluster_std=np.sqrt(sizes) / 10, random_state=0)


def test_a_consensus_shows_its_picture_and_3d_on_request():
    pipeline = make_pipeline(StandardScaler(), ConsensusUMAPClusterer(4, random_state=0)).fit(X)
    model = pipeline[-1]
    for data in None, X:
        flat = EmbeddingDisplay.from_estimator(pipeline, data)
        assert (flat.ax_.name, flat.ax_.get_xlabel()) == ("rectilinear", "")
        np.testing.assert_allclose(flat.embedding, model.picture(), atol=1e-5)
        for request in {"projection": "3d"}, {"ax": plt.figure().add_subplot(projection="3d")}:
            deep = EmbeddingDisplay.from_estimator(pipeline, data, **request)
            assert deep.ax_.name == "3d"
            np.testing.assert_allclose(deep.embedding, model.embedding_, atol=1e-5)
    with pytest.raises(ValueError, match="needs 3-D axes"):
        EmbeddingDisplay.from_estimator(model, projection="3d", ax=plt.subplots()[1])


def test_hidden_dimensions_are_named():
    assert EmbeddingDisplay.from_predictions(X).ax_.get_xlabel() == "first 2 of 6 dimensions"


@pytest.mark.parametrize(("n_classes", "least_named"), [(2, 2), (25, 25), (150, 135)])
def test_names_cover_no_name_and_no_small_class(n_classes, least_named):
    points, labels = crowded(n_classes)
    display = EmbeddingDisplay.from_predictions(points, [f"type {label}" for label in labels], show_names=True)
    ax = display.ax_
    for size, least in (display.figure_.get_size_inches(), least_named), ((4, 3), 2):
        display.figure_.set_size_inches(size)
        boxes = boxes_of_texts(ax)
        names = [(name, box) for name, box in boxes if name.startswith("type")]
        assert len(names) >= least
        assert overlapping(boxes) == []
        pixels = ax.transData.transform(points)
        for name, box in names:
            assert box.count_contains(pixels[labels % 2 == 1]) == 0
            own = pixels[labels == int(name.removeprefix("type"))]
            assert box.padded(80).count_contains(own) > 0
        notes = [name for name, _ in boxes if name.endswith("named")]
        assert notes == [f"{len(names)} of {n_classes} named"] * (len(names) < n_classes)


def test_a_drawn_display_can_be_pickled_and_zoomed():
    points, labels = crowded(12)
    display = pickle.loads(pickle.dumps(EmbeddingDisplay.from_predictions(points, labels)))
    assert len(boxes_of_texts(display.ax_)) == 12
    x, height = points[labels == 1].mean(axis=0)
    display.ax_.set(xlim=(x - 2, x + 2), ylim=(height - 2, height + 2), adjustable="box")
    names = [name for name, _ in boxes_of_texts(display.ax_)]
    assert "1" in names
    assert len(names) < 6


def test_the_legend_has_the_colours_of_the_points_in_every_panel():
    points, labels = crowded(14)
    panel = PanelDisplay({"a": points, "b": points**2}, labels).plot()
    key = np.array([to_hex(handle.get_color()) for handle in panel.figure_.legends[0].legend_handles])
    assert len(set(key)) == 14
    for ax, embedding in zip(panel.ax_.flat, panel.embeddings.values(), strict=True):
        for scatter in ax.collections:
            colors = [to_hex(color) for color in scatter.get_facecolor()]
            assert colors == key[labels[rows_of(scatter, embedding)]].tolist()


def test_a_rare_class_shows_among_many_rows_and_the_pdf_is_small():
    points = np.random.default_rng(0).normal(size=(60_000, 2))
    display = EmbeddingDisplay.from_predictions(points, np.arange(60_000) < 6)
    common, rare = display.ax_.collections
    assert sorted(rows_of(rare, points)) == list(range(6))
    assert rare.get_sizes().min() > 10 * common.get_sizes().max()
    pdf = io.BytesIO()
    display.figure_.savefig(pdf, format="pdf")
    assert pdf.tell() < 300_000


@pytest.mark.parametrize(
    ("options", "sign"),
    [({"worst": "high"}, 1), ({"worst": "low"}, -1), ({"color_name": "trustworthiness"}, -1)],
)
def test_the_worst_rows_are_dark_large_and_on_top(options, sign):
    values = X[:, 2]
    (scatter,) = EmbeddingDisplay.from_predictions(Y, values, **options).ax_.collections
    np.testing.assert_array_equal(rows_of(scatter), np.argsort(sign * values))
    assert np.flatnonzero(scatter.get_sizes() > scatter.get_sizes()[0]).tolist() == [196, 197, 198, 199]
    lightness = scatter.to_rgba(scatter.get_array())[:, :3] @ [0.3, 0.59, 0.11]
    assert (np.diff(lightness) <= 0).all()
    assert lightness[0] - lightness[-1] > 0.5


def test_a_measure_knows_its_worst_end():
    reducer = PCA(2).fit(X)
    for measure, end in ("continuity", np.min), ("misplaced_share", np.max):
        (scatter,) = EmbeddingDisplay.from_estimator(reducer, X, measure).ax_.collections
        assert scatter.get_array()[-1] == end(metrics.row_scores(X, reducer.transform(X), measure))


@pytest.mark.parametrize("worst", ["low", "high"])
def test_among_equal_rows_none_is_marked(worst):
    (scatter,) = EmbeddingDisplay.from_predictions(Y, np.ones(200), worst=worst).ax_.collections
    assert len(set(scatter.get_sizes())) == 1
    assert scatter.to_rgba(scatter.get_array())[:, :3].min() > 0.8


def test_an_infinite_value_lies_at_the_end_of_the_scale():
    values = np.append(X[1:, 2], np.inf)
    (scatter,) = EmbeddingDisplay.from_predictions(Y, values, worst="high").ax_.collections
    assert scatter.get_array().count() == 200
    assert (rows_of(scatter)[-1], scatter.get_array()[-1]) == (199, X[1:, 2].max())


def test_scatter_options_pass_through():
    for display in (
        EmbeddingDisplay(Y, y - 1),
        EmbeddingDisplay(Y, X[:, 2], worst="low"),
        PanelDisplay({"a": Y}, y),
        EmbeddingAssessmentDisplay(assess_embedding(X, Y)),
    ):
        display.plot(s=np.arange(200), alpha=0.5, edgecolors="red", lw=2, rasterized=True, cmap="magma")
        ax = display.figure_.axes[0]
        assert len(drawn(ax)) == 200
        for scatter in ax.collections:
            np.testing.assert_array_equal(scatter.get_sizes(), rows_of(scatter))
            assert to_hex(scatter.get_edgecolor()[0], keep_alpha=True) == "#ff000080"
            assert (scatter.get_linewidth()[0], scatter.get_rasterized()) == (2, True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The oldest matplotlib gets them from pyparsing.
@pytest.mark.filterwarnings("error")
def test_options_of_colour_and_shape():
    def scatter(color, **options):
        display = EmbeddingDisplay.from_predictions(Y, color, **options)
        display.figure_.draw_without_rendering()
        return display.ax_.collections[0]

    assert scatter(X[:, 2], vmin=-20, vmax=30).get_clim() == (-20, 30)
    ticks = scatter(np.geomspace(1, 1e4, 200), norm=LogNorm()).figure.axes[1].get_yticklabels()
    assert all(tick.get_parse_math() for tick in ticks)
    assert scatter(y, marker="x").get_linewidth()[0] > 0
    found = {to_hex(color) for color in scatter(y, cmap="Set1").get_facecolor()}
    assert found == {to_hex(color) for color in plt.colormaps["Set1"].colors[:4]}


@pytest.mark.parametrize(
    ("points", "options", "error", "message"),
    [
        (Y, {"c": y}, TypeError, "as `color`"),
        (Y, {"s": [1, 2]}, ValueError, "s has 2 values for 200 rows"),
        (Y, {"worst": "big"}, ValueError, "worst"),
        (Y, {"color": ["a", "b"] * 100, "worst": "low"}, ValueError, "scale needs numbers"),
        (Y * np.nan, {}, ValueError, "no row of the embedding is finite"),
        (Y, {"projection": "3d", "output_metric": "haversine"}, ValueError, "curved"),
    ],
)
def test_what_cannot_be_drawn_is_refused(points, options, error, message):
    with pytest.raises(error, match=message):
        EmbeddingDisplay.from_predictions(points, **options)


def test_a_display_of_the_first_release_still_draws():
    path = Path(__file__).parents[1] / "releases" / "0.1.0" / "display.pickle.gz"
    display = pickle.loads(gzip.decompress(path.read_bytes()))[0].plot()
    assert len(drawn(display.ax_)) == len(display.embedding)


@pytest.mark.parametrize(("kind", "size"), [("classes", 40), ("classes", 0.4), ("numbers", 40), ("worst", 40)])
def test_stamped_points_look_as_a_scatter_does(kind, size, monkeypatch):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(4000, 2))
    values = points[:, 0] + rng.normal(size=4000)
    color = np.digitize(values, [-1, 0, 1]) if kind == "classes" else values

    def blurred_image(fewest_stamped):
        monkeypatch.setattr(_points, "_FEWEST_STAMPED", fewest_stamped)
        display = EmbeddingDisplay.from_predictions(
            points, color, worst="low" if kind == "worst" else None, s=size
        )
        assert display.ax_.collections[0].get_visible() == (fewest_stamped > 4000)
        limit = 2 if size > 1 else 40  # Some points lie outside the frame, or all lie in a heap.
        display.ax_.set(xlim=(-limit, limit), ylim=(-limit, limit), adjustable="box")
        display.figure_.canvas.draw()
        return uniform_filter(np.asarray(display.figure_.canvas.buffer_rgba()) / 255, (25, 25, 1))

    difference = np.abs(blurred_image(100) - blurred_image(10**6))
    assert difference.mean() < 0.005
    assert difference.max() < 0.1
