"""The parts of the many-runs layout, each against umap-learn or a plain twin."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from umap import UMAP, distances, spectral
from umap.umap_ import find_ab_params

from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import nearest_rows
from skdreval._geometry import GEOMETRIES
from skdreval._umap import optimizer
from skdreval._umap.graph import approximate_neighbors, curve_parameters, fuzzy_graph
from skdreval._umap.pool import make_pool, make_shape
from skdreval._umap.runs import UMAPRuns
from skdreval._umap.start import _arrange
from tests import datasets


def graph_of(X, k, metric="euclidean"):
    return fuzzy_graph(nearest_rows(data_space(X, metric), k))


def runs_of(X, k, metric="euclidean", **settings):
    return UMAPRuns(graph_of(X, k, metric), data_space(X, metric), seed=0, **settings)


@pytest.mark.parametrize(("k", "metric"), [(2, "euclidean"), (15, "euclidean"), (30, "cosine"), (10, "manhattan")])
def test_the_graph_is_umap_learns(k, metric):
    X = np.random.default_rng(0).normal(size=(200, 8))
    X = np.vstack([X, X[:1]]) if k == 15 else X
    model = UMAP(k, metric=metric, compatibility_layout=True, transform_mode="graph").fit(X)
    ours = graph_of(X, k, metric).toarray()
    theirs = model.graph_.toarray()
    # Which of two copies is a last neighbour is a matter of tie rules.
    np.testing.assert_allclose(ours[1:200, 1:200], theirs[1:200, 1:200], atol=2e-4)


@pytest.mark.parametrize(("min_dist", "spread"), [(0, 1), (0.1, 1), (0.99, 1), (0.5, 3)])
def test_the_curve_is_umap_learns(min_dist, spread):
    np.testing.assert_allclose(curve_parameters(min_dist, spread), find_ab_params(spread, min_dist), rtol=1e-3)


@pytest.mark.parametrize("centers", [1, 3])
def test_the_start_is_umap_learns(centers):
    X = make_blobs(400, 5, centers=centers, random_state=0)[0] * [3, 2, 1, 1, 1]
    runs = runs_of(X, 15, n_runs=2)
    expected = spectral.spectral_layout(X, sparse.coo_matrix(runs.graph), 2, np.random.RandomState(0))
    expected = 10 * (expected - expected.min(axis=0)) / np.ptp(expected, axis=0)
    first, second = runs.start.draw(np.arange(2), np.random.default_rng(0))
    # The signs of eigenvectors are an accident of rounding, in umap-learn too.
    for component in range(centers):
        ours = first[runs.start.component_of == component]
        theirs = expected[runs.start.component_of == component]
        assert np.abs(np.corrcoef(ours.T, theirs.T).diagonal(2)).min() > 0.9999
    gaps = np.linalg.norm(first[:, None] - first, axis=2), np.linalg.norm(expected[:, None] - expected, axis=2)
    assert np.corrcoef(gaps[0].ravel(), gaps[1].ravel())[0, 1] > 0.9
    assert 0 < np.abs(first - second).max() < 0.01


@pytest.mark.slow
def test_approximate_neighbors_are_nearly_exact():
    space = data_space(datasets.load("digits")[0] + 1e9, "cosine").take(np.arange(1500))
    found = approximate_neighbors(space, 10)
    exact = nearest_rows(space, 10)
    assert np.isclose(found.distances, exact.distances, rtol=1e-3, atol=0).mean() > 0.98


def twin(graph, start, curve, geometry, n_epochs, lane, first_step=1):
    """One run of UMAP in plain NumPy, on umap-learn's gradients, with the kernel's random draws."""
    rng = np.random.default_rng(1)
    pool = make_pool(graph, make_shape(1, 1, 2), rng)
    a, b = curve
    Y = start.astype(float)
    state = int(rng.integers(2**63, dtype=np.uint64))
    measure = distances.named_distances_with_gradients[geometry]
    edges = graph.tocoo()
    period = edges.data.max() / edges.data.astype(float)
    next_pull = period.copy()
    next_push = period / 5

    def draw(bound):
        nonlocal state
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        return (state >> 32) * bound >> 32

    for epoch in range(n_epochs):
        step = first_step * (1 - max(epoch - 1, 0) / n_epochs)
        for first, last in zip(pool.bounds, pool.bounds[1:], strict=False):
            offset = draw(pool.cycle)
            for e in first + np.flatnonzero(next_pull[first:last] <= epoch):
                i = edges.row[e]
                j = edges.col[e]
                d, toward = measure(Y[i], Y[j])
                _, back = measure(Y[j], Y[i])
                pull = -2 * a * b * d ** (2 * b - 1) / (1 + a * d ** (2 * b))
                Y[i] += step * np.clip(pull * toward, -4, 4)
                Y[j] += step * np.clip(pull * back, -4, 4)
                pushes = int((epoch - next_push[e]) / (period[e] / 5))
                next_pull[e] += period[e]
                next_push[e] += pushes * (period[e] / 5)
                for _ in range(pushes):
                    other = int(pool.order[offset + draw(pool.size) + lane])
                    if other != i:
                        d, gradient = measure(Y[i], Y[other])
                        push = 2 * b * d / ((d * d + 0.001 * (geometry == "euclidean")) * (1 + a * d ** (2 * b)))
                        Y[i] += step * np.clip(push * gradient, -4, 4)
    return Y


@pytest.mark.parametrize(
    ("geometry", "dimensions", "n"),
    [
        ("euclidean", 1, 12),
        ("euclidean", 3, 12),
        ("euclidean", 7, 12),
        ("euclidean", 3, 1300),
        ("euclidean", 8, 12),
        ("euclidean", 6, 12),
        ("haversine", 2, 3),
        ("hyperboloid", 2, 12),
        ("hyperboloid", 3, 12),
    ],
)
def test_the_kernel_follows_its_twin(geometry, dimensions, n):
    rng = np.random.default_rng(0)
    graph = graph_of(rng.normal(size=(n, 4)), 3)
    graph.data[graph.data < 0.01] = 0
    graph.eliminate_zeros()
    n_runs = 20
    n_epochs = 2 if geometry == "haversine" else 4
    starts = rng.uniform(0, 10 * n ** (1 / dimensions), (n_runs, n, dimensions)).astype(np.float32)
    curves = np.array([curve_parameters(min_dist, 1) for min_dist in np.linspace(0, 0.9, n_runs)])
    found = optimizer.optimize(graph, starts, curves, GEOMETRIES[geometry], n_epochs, np.random.default_rng(1))
    lanes = range(n_runs) if n < 100 else (0, 19)
    expected = np.array([twin(graph, starts[i], curves[i], geometry, n_epochs, i) for i in lanes])
    errors = np.abs(found[list(lanes)] - expected)
    moves = np.abs(expected - starts[list(lanes)])
    # The descent is chaotic: a close encounter blows up the last digit, so a few points may stray.
    assert np.median(moves) > 0.05
    assert np.quantile(errors, 0.75) < 0.01 * np.median(moves)


@pytest.mark.parametrize(
    ("geometry", "n"), [("haversine", 12), ("haversine", 1300), ("hyperboloid", 12), ("euclidean", 12)]
)
def test_with_short_steps_nearly_every_point_follows_its_twin(geometry, n, monkeypatch):
    """A full step can cross the whole sphere, and rounding soon decides the path. Short ones are not chaotic."""
    first_step = 0.0005
    n_epochs = 4
    steps = first_step * optimizer.step_sizes(n_epochs)
    monkeypatch.setattr(optimizer, "step_sizes", lambda n_epochs: steps)
    rng = np.random.default_rng(0)
    graph = graph_of(rng.normal(size=(n, 4)), 3)
    graph.data[graph.data < 0.01] = 0
    graph.eliminate_zeros()
    starts = rng.uniform(-4, 4, (20, n, 2)).astype(np.float32)
    curves = np.array([curve_parameters(min_dist, 1) for min_dist in np.linspace(0, 0.9, 20)])
    found = optimizer.optimize(graph, starts, curves, GEOMETRIES[geometry], n_epochs, np.random.default_rng(1))
    lanes = list(range(20)) if n < 100 else [19]
    expected = np.array([twin(graph, starts[i], curves[i], geometry, n_epochs, i, first_step) for i in lanes])
    errors = np.abs(found[lanes] - expected)
    typical_move = np.median(np.abs(expected - starts[lanes]))
    assert typical_move > first_step
    assert np.quantile(errors, 0.99) < 0.01 * typical_move


def test_hundreds_of_barely_linked_components():
    X = datasets.table("sepsis").to_numpy(float)
    runs = runs_of(X, 2, n_runs=2)
    assert runs.start.component_of.max() > 200
    assert np.isfinite(runs.start.draw(np.arange(2), np.random.default_rng(0))).all()


def test_many_components_are_arranged_as_by_umap_learn_and_repeatably():
    centroids = np.random.default_rng(0).normal(size=(12, 3))
    rng = np.random.default_rng
    distances = np.linalg.norm(centroids[:, None] - centroids, axis=2)
    expected = spectral.component_layout(centroids, 12, np.arange(12), 2, np.random.RandomState(0))
    np.testing.assert_allclose(_arrange(distances, 2, 20, rng(0))[0], expected, atol=1e-8)
    far = _arrange(distances * 100, 2, 20, rng(0))
    np.testing.assert_array_equal(far, _arrange(distances * 100, 2, 20, rng(0)))
    assert len(np.unique(far[:, 0, 0])) > 10


def test_many_components_with_missing_values_are_arranged_as_without():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(6, 12)) / 3, 20, axis=0) + rng.normal(0, 0.001, (120, 12))
    holed = X.copy()
    holed[::20, 0] = np.nan
    whole = runs_of(X, 10, n_runs=1).start
    found = runs_of(holed, 10, "nan_euclidean", n_runs=1).start
    assert found.centres.shape == (1, 6, 2)
    np.testing.assert_allclose(found.centres, whole.centres, atol=0.05)


@pytest.fixture(scope="module")
def cloud():
    return np.random.default_rng(0).normal(size=(60, 4))


def test_the_number_of_epochs_is_umap_learns_unless_given(cloud):
    default = runs_of(cloud, 8, n_runs=2).lay_out()
    np.testing.assert_array_equal(runs_of(cloud, 8, n_runs=2, n_epochs=500).lay_out(), default)
    assert np.abs(runs_of(cloud, 8, n_runs=2, n_epochs=40).lay_out() - default).max() > 0.1


def test_a_very_short_run_keeps_the_weak_edges_for_its_start(cloud):
    start = runs_of(cloud, 8, n_runs=2, n_epochs=0).lay_out()
    default = runs_of(cloud, 8, n_runs=2).start.draw(np.arange(2), np.random.default_rng(0))
    np.testing.assert_allclose(start, default, atol=0.01)


def test_each_run_has_its_own_curve(cloud):
    mixed = runs_of(cloud, 8, n_runs=2, min_dist=[0, 0.9], spread=[1, 2]).lay_out()
    np.testing.assert_array_equal(mixed[0], runs_of(cloud, 8, n_runs=2, min_dist=0).lay_out()[0])
    np.testing.assert_array_equal(mixed[1], runs_of(cloud, 8, n_runs=2, min_dist=0.9, spread=2).lay_out()[1])


def test_batches_can_be_laid_out_anywhere_and_in_any_order(cloud):
    runs = runs_of(cloud, 8, n_runs=70, n_epochs=20)
    assert np.concatenate(runs.batches).tolist() == list(range(70))
    first, last = runs.batches
    elsewhere = pickle.loads(pickle.dumps(runs))
    assert elsewhere.geometry == runs.geometry
    layouts = runs.lay_out()
    np.testing.assert_array_equal(elsewhere.lay_out_batch(last), layouts[last])
    np.testing.assert_array_equal(elsewhere.lay_out_batch(first), layouts[first])
