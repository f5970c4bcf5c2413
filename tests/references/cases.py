"""The cases in which we are compared with many seeds of umap-learn, and what is measured in each.

A case first fits umap-learn (`fit`), and then reduces its layouts to a few numbers (`statistics`).
"""

import itertools
from typing import NamedTuple
from unittest import mock

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import scale
from umap import UMAP

from skdreval import UMAPSearch
from skdreval._density.agreement import adjusted_rand
from skdreval._density.clusterers import cluster_points
from skdreval._distances.inputs import data_space, embedding_space
from skdreval._distances.neighbors import nearest_rows
from skdreval._geometry import GEOMETRIES
from skdreval._umap import runs
from skdreval._umap.graph import fuzzy_graph
from skdreval._umap.start import spectral_start
from skdreval.metrics import evaluate, saturn_score
from tests import datasets
from tests.references.orientation import orientation_of, turned

N_SEEDS = 30


def fit_umap_learn(X, seed, **params):
    return UMAP(**params, random_state=seed, compatibility_layout=True, n_jobs=1).fit_transform(X)


class LayoutCase(NamedTuple):
    """The quality of runs, and the spread between them."""

    table: str
    geometry: str
    rows: slice = slice(None)
    sets_of_seeds: int = 1

    def data(self):
        return datasets.load(self.table)[0][self.rows]

    def our_runs(self, orientation=None):
        space = data_space(self.data(), "euclidean")
        ours = runs.UMAPRuns(
            fuzzy_graph(nearest_rows(space, 15)),
            space,
            n_runs=64 * self.sets_of_seeds,
            geometry=GEOMETRIES[self.geometry],
            min_dist=0,
            n_starts=64,
            seed=0,
        )
        if orientation is not None:
            ours.start = turned(ours.start, orientation)
        return ours

    def fit(self, orientation=None, n_seeds=None):
        # umap-learn gets our starts, which test_layout.py holds equal to its own but for the signs.
        start = self.our_runs(orientation).start
        starts = start.draw(np.arange(n_seeds or N_SEEDS * self.sets_of_seeds), np.random.default_rng(0))
        layouts = [
            fit_umap_learn(self.data(), seed, init=points, min_dist=0, output_metric=self.geometry)
            for seed, points in enumerate(starts)
        ]
        return layouts, orientation_of(start.shapes, start.component_of)

    def statistics(self, layouts):
        """Give the runs' scores, and how much runs differ in their distances, neighbours and clusters."""
        X = self.data()
        measures = ["neighbors_kept", "trustworthiness", "saturn"]
        scores = [list(evaluate(X, Y, measures, output_metric=self.geometry).values()) for Y in layouts]
        spaces = [embedding_space(Y, GEOMETRIES[self.geometry]) for Y in layouts]
        correlations = np.corrcoef([space.distances(np.arange(0, len(X), 20)).ravel() for space in spaces])
        neighbors = [nearest_rows(space, 16).indices[:, 1:] for space in spaces]
        shared = [(a[:, :, None] == b[:, None]).sum() / a.size for a, b in itertools.pairwise(neighbors)]
        labels = [cluster_points(HDBSCAN(round(len(X) ** 0.5)), space, 0) for space in spaces]
        return {
            "score_means": np.mean(scores, axis=0),
            "score_deviations": np.std(scores, axis=0),
            "distance_spread": 1 - np.median(correlations[np.triu_indices(len(layouts), 1)]),
            "neighbor_spread": 1 - np.median(shared),
            "cluster_spread": 1 - np.mean([adjusted_rand(a, b) for a, b in itertools.combinations(labels, 2)]),
        }


class ChoiceCase(NamedTuple):
    """Each seed's Saturn score for each setting of a grid. Its graphs are connected, so signs do not matter."""

    grid: dict

    def data(self):
        return scale(datasets.table("heart_failure").to_numpy(float))

    def fit(self, n_seeds=40):
        X = self.data()
        layouts = [
            [fit_umap_learn(X, seed, **params) for seed in range(n_seeds)] for params in ParameterGrid(self.grid)
        ]
        return layouts, []

    def statistics(self, layouts):
        X = self.data()
        return {"scores": np.array([[saturn_score(X, Y) for Y in seeds] for seeds in layouts])}


class SignsCase(NamedTuple):
    """Each seed's Saturn score from umap-learn's own start, where that start's signs matter."""

    params: dict
    rows: slice = slice(None)

    def data(self):
        return datasets.load("multishapes")[0][self.rows]

    def search(self, n_seeds, orientation=None):
        """Give our fitted search, and the start that it took."""
        starts = []

        def make_start(*args):
            start = spectral_start(*args)
            if orientation is not None:
                start = turned(start, orientation)
            starts.append(start)
            return start

        grid = {name: [value] for name, value in self.params.items()}
        search = UMAPSearch(grid, scoring="saturn", n_seeds=n_seeds, refit=False, random_state=0)
        with mock.patch.object(runs, "spectral_start", make_start):
            search.fit(self.data())
        (start,) = starts
        return search, start

    def fit(self, orientation=None):
        """Fit umap-learn from its own start, or else from ours, turned to `orientation`."""
        # test_search_is_umap.py holds the signs of the search's start equal to umap-learn's.
        start = self.search(2, orientation)[1]
        inits = ["spectral"] * 8
        if orientation is not None:
            inits = start.draw(np.arange(8), np.random.default_rng(0))
        layouts = [fit_umap_learn(self.data(), seed, init=init, **self.params) for seed, init in enumerate(inits)]
        return layouts, orientation_of(start.shapes, start.component_of)

    def statistics(self, layouts):
        geometry = self.params.get("output_metric", "euclidean")
        return {"scores": np.array([saturn_score(self.data(), Y, output_metric=geometry) for Y in layouts])}


# The cheapest come first.
CASES = {
    "few_digits-euclidean": LayoutCase("digits", "euclidean", slice(200)),
    "few_digits-haversine": LayoutCase("digits", "haversine", slice(200)),
    "few_digits-hyperboloid": LayoutCase("digits", "hyperboloid", slice(200)),
    "signs-curved": SignsCase({"n_neighbors": 30, "output_metric": "hyperboloid"}, slice(None, None, 5)),
    "signs-parts": SignsCase({"n_neighbors": 15}),
    "tcga_brca-euclidean": LayoutCase("tcga_brca", "euclidean"),
    "digits-euclidean": LayoutCase("digits", "euclidean"),
    "choice": ChoiceCase({"n_neighbors": [5, 15, 50], "min_dist": [0.01, 0.1, 0.5]}),
    # Our pool of negative samples holds only some of these rows. They are sorted by type, so that
    # whole clusters move at once. Stale samples would show here.
    "cord_blood_cells-euclidean": LayoutCase("cord_blood_cells", "euclidean", slice(None, None, 3)),
    "multishapes-hyperboloid": LayoutCase("multishapes", "hyperboloid"),
    "multishapes-haversine": LayoutCase("multishapes", "haversine"),
    "tcga_brca-haversine": LayoutCase("tcga_brca", "haversine"),
    "digits-hyperboloid": LayoutCase("digits", "hyperboloid"),
    "digits-haversine": LayoutCase("digits", "haversine"),
    # In these two, single sets of umap-learn's seeds differ in their spread by more than the tolerance.
    "multishapes-euclidean": LayoutCase("multishapes", "euclidean", sets_of_seeds=4),
    "tcga_brca-hyperboloid": LayoutCase("tcga_brca", "hyperboloid", sets_of_seeds=2),
}
