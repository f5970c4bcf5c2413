"""Whole runs against many seeds of umap-learn: the same quality, and the same spread between runs."""

import itertools

import numpy as np
import pytest
from sklearn.cluster import HDBSCAN
from umap import UMAP

from skdreval._clustering.agreement import adjusted_rand
from skdreval._clustering.clusterers import cluster_points
from skdreval._layout.graph import curve_parameters, fuzzy_graph
from skdreval._layout.runs import make_plan
from skdreval._space.geometry import GEOMETRIES
from skdreval._space.neighbors import nearest_rows
from skdreval._space.spaces import data_space, embedding_space
from skdreval.metrics import evaluate
from tests import datasets

N_SEEDS = 30


def describe(X, layouts, geometry):
    """Give each run's scores, and how much runs differ in their distances, neighbours and clusters."""
    measures = ["neighbors_kept", "trustworthiness", "saturn"]
    scores = np.array([list(evaluate(X, Y, measures, output_metric=geometry).values()) for Y in layouts])
    spaces = [embedding_space(Y, GEOMETRIES[geometry]) for Y in layouts]
    correlations = np.corrcoef([space.distances(np.arange(0, len(X), 20)).ravel() for space in spaces])
    neighbors = [nearest_rows(space, 16).indices[:, 1:] for space in spaces]
    labels = [cluster_points(HDBSCAN(round(len(X) ** 0.5)), space, 0) for space in spaces]
    return scores, (
        1 - np.median(correlations[np.triu_indices(len(layouts), 1)]),
        1 - np.median([(a[:, :, None] == b[:, None]).sum() / a.size for a, b in itertools.pairwise(neighbors)]),
        1 - np.mean([adjusted_rand(a, b) for a, b in itertools.combinations(labels, 2)]),
    )


def compare(X, geometry, n_seeds=N_SEEDS):
    space = data_space(X, "euclidean")
    plan = make_plan(space, fuzzy_graph(nearest_rows(space, 15)), 2, 64, 0)
    blocks, curves = np.arange(n_seeds // N_SEEDS * 64).reshape(-1, 64), np.tile(curve_parameters(0, 1), (64, 1))
    ours = np.concatenate([plan.lay_out(runs, curves, geometry) for runs in blocks])
    # umap-learn gets our starts, which test_layout.py holds equal to its own but for the signs.
    starts = plan.start.draw(np.arange(n_seeds), np.random.default_rng(0))
    settings = {"min_dist": 0, "output_metric": geometry, "compatibility_layout": True, "n_jobs": 1}
    theirs = [UMAP(init=start, random_state=i, **settings).fit_transform(X) for i, start in enumerate(starts)]

    (our_scores, our_spread), (their_scores, their_spread) = (describe(X, Ys, geometry) for Ys in (ours, theirs))
    print(our_scores.mean(axis=0), their_scores.mean(axis=0), their_scores.std(axis=0), our_spread, their_spread)
    seed_noise = np.sqrt((our_scores.var(axis=0) + their_scores.var(axis=0)) / 2)
    np.testing.assert_array_less(np.abs(our_scores.mean(axis=0) - their_scores.mean(axis=0)), seed_noise)
    assert our_spread[0] == pytest.approx(their_spread[0], rel=0.35)
    assert our_spread[1] == pytest.approx(their_spread[1], rel=0.08)
    assert our_spread[2] == pytest.approx(their_spread[2], abs=0.08)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_on_a_few_digits(geometry):
    compare(datasets.load("digits")[0][:200], geometry)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["digits", "tcga_brca", "multishapes"])
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_on_real_data(name, geometry):
    # In these cases, sets of 30 umap-learn seeds differ in their spread by more than the tolerance.
    sets = {("tcga_brca", "hyperboloid"): 2, ("multishapes", "euclidean"): 4}.get((name, geometry), 1)
    compare(datasets.load(name)[0], geometry, N_SEEDS * sets)


@pytest.mark.slow
def test_where_the_pool_holds_only_some_rows():
    """These rows are sorted by type, so that whole clusters move at once. Stale samples would show here."""
    compare(datasets.load("cord_blood_cells")[0][::3], "euclidean")
