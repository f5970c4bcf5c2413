"""The start of a large graph, against the exact eigenvectors."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import nearest_rows
from skdreval._umap.coarsening import slow_modes
from skdreval._umap.graph import fuzzy_graph


@pytest.mark.parametrize("seed", range(3))
def test_the_modes_span_those_of_the_whole_graph(seed):
    X = np.random.default_rng(seed).uniform(0, [3, 2.2, 0.2], (5000, 3))
    graph = fuzzy_graph(nearest_rows(data_space(X, "euclidean"), 15))
    scale = sparse.diags_array(1 / np.sqrt(graph.sum(axis=1, dtype=float)))
    exact = scale @ eigsh(scale @ graph @ scale, 3, which="LA")[1][:, :2]
    modes = slow_modes(graph, 2, np.random.default_rng(0))
    assert np.cos(linalg.subspace_angles(modes, exact)).min() > 0.95


def test_a_graph_around_one_hub_still_has_every_mode():
    n = 2000
    spokes = sparse.coo_array((np.ones(n - 1, np.float32), (np.zeros(n - 1, int), np.arange(1, n))), (n, n))
    modes = slow_modes(sparse.csr_array(spokes + spokes.T), 3, np.random.default_rng(0))
    assert modes.shape == (n, 3)
    assert np.isfinite(modes).all()
    assert np.ptp(modes, axis=0).min() > 0
