"""The tools between scanpy's own steps."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import scanpy as sc
from matplotlib.colors import to_hex
from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer, assess_clusters, assess_embedding, tl


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_scanpy_draws_the_clusters_and_finds_their_markers(adata):
    adata.obsm["X_pca"][5] += 1e4
    tl.consensus(adata, n_runs=8, picture=True)
    ax = sc.pl.umap(adata, color="consensus", show=False)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1", "2", "NA"]
    colors = [to_hex(color) for color in ax.collections[0].get_facecolors()]
    assert colors.count(to_hex("lightgray")) == 1
    assert len(set(colors)) == 4

    tl.assess_clusters(adata, "consensus")
    tl.assess_embedding(adata, "consensus")
    columns = list(adata.obs)
    assert {"consensus_verdict", "consensus_misplaced"} <= set(columns)
    assert len(sc.pl.embedding(adata, "consensus", color=columns, show=False)) == len(columns)
    sc.tl.rank_genes_groups(adata, "consensus")
    assert adata.uns["rank_genes_groups"]["names"].dtype.names == ("0", "1", "2")


@pytest.mark.parametrize("key", [None, "other"])
def test_the_tools_follow_scanpys_neighbours(adata, key):
    adata.obsm["X_corrected"] = adata.obsm["X_pca"].copy()
    adata.obsm["X_pca"] = np.random.default_rng(0).permutation(adata.obsm["X_pca"])
    sc.pp.neighbors(adata, 12, n_pcs=5, use_rep="X_corrected", metric="cosine", key_added=key)
    graph = adata.obsp["other_distances" if key else "distances"]
    key = key or "neighbors"

    tl.consensus(adata, n_runs=8, neighbors_key=key)
    model = ConsensusUMAPClusterer(8, metric="precomputed", random_state=0).fit(graph)
    np.testing.assert_array_equal(adata.obs["consensus"].cat.codes, model.labels_)
    assert adjusted_rand_score(adata.obs["kind"], model.labels_) > 0.95

    tl.assess_clusters(adata, "kind", neighbors_key=key)
    wanted = assess_clusters(graph, adata.obs["kind"], metric="precomputed")
    np.testing.assert_array_equal(adata.uns["kind_gaps"]["pairs"]["p_value"], wanted.pairs["p_value"])

    tl.assess_embedding(adata, neighbors_key=key)
    wanted = assess_embedding(adata.obsm["X_corrected"][:, :5], adata.obsm["X_umap"], metric="cosine")
    np.testing.assert_array_equal(adata.obs["umap_remoteness"], wanted.rows["remoteness"])


def test_scanpy_builds_its_graph_on_few_variables_as_they_are(adata):
    few = adata[:, :20].copy()
    sc.pp.neighbors(few, n_pcs=5)
    tl.assess_embedding(few, neighbors_key="neighbors")
    assert few.uns["umap_assessment"]["params"]["use_rep"] == "X"
