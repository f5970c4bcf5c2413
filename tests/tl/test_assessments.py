import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

from skdreval import assess_clusters, assess_embedding, tl
from tests.tl.cells import assert_same, assert_survives_a_file, make_cells

NUMBERS = KMeans(5, random_state=0).fit_predict(make_cells().obsm["X_pca"])
WITH_NOISE = np.where(np.arange(len(NUMBERS)) % 50 == 0, -1, NUMBERS)
LABELS = {
    "numbers": WITH_NOISE,
    "categories": pd.Categorical.from_codes(WITH_NOISE, ["T/NK", "10", "9", "$x", "<b>"]),
    "booleans": NUMBERS == 0,
}
TOOLS = {
    "consensus": lambda adata, **options: tl.consensus(adata, n_runs=4, **options),
    "kind_gaps": lambda adata, **options: tl.assess_clusters(adata, "kind", **options),
    "umap_assessment": tl.assess_embedding,
}


@pytest.mark.parametrize("kind", LABELS)
def test_the_verdicts_on_clusters_are_the_functions_and_survive_a_file(adata, kind, tmp_path):
    adata.obs["mine"] = LABELS[kind]
    tl.assess_clusters(adata, "mine")
    wanted = assess_clusters(adata.obsm["X_pca"], adata.obs["mine"])
    assert adata.obs["mine_merged"].dtype == "category"
    assert adata.obs["mine_merged"].astype(object).equals(wanted.merged_labels.astype(object))
    verdicts = adata.obs["mine"].astype(object).map(wanted.clusters["verdict"].to_dict())
    assert adata.obs["mine_verdict"].astype(object).equals(verdicts.astype(object))
    stored = assert_survives_a_file(adata, "mine_gaps", tmp_path).uns["mine_gaps"]
    assert stored["summary"] == repr(wanted)
    assert_same(stored["pairs"].astype(object), wanted.pairs.astype(object))
    assert_same(stored["clusters"].astype(object), wanted.clusters.astype(object))


@pytest.mark.parametrize("kind", [*LABELS, None])
def test_the_verdict_on_a_picture_is_the_functions_and_survives_a_file(adata, kind, tmp_path):
    adata.obsm["X_umap"][3] = adata.obsm["X_umap"][adata.obs["kind"] != adata.obs["kind"].iloc[3]][0]
    if kind:
        adata.obs[kind] = LABELS[kind]
    tl.assess_embedding(adata, groupby=kind, n_pcs=4)
    wanted = assess_embedding(adata.obsm["X_pca"][:, :4], adata.obsm["X_umap"], LABELS.get(kind))
    assert adata.obs["umap_misplaced"].iloc[3]
    for name in "misplaced", "false_neighbors", "torn", "remoteness":
        np.testing.assert_array_equal(adata.obs[f"umap_{name}"], wanted.rows[name])
    stored = assert_survives_a_file(adata, "umap_assessment", tmp_path).uns["umap_assessment"]
    assert stored["summary"] == repr(wanted)
    assert_same(stored["measures"].astype(object), wanted.measures.astype(object))
    if kind:
        assert_same(stored["classes"].astype(object), wanted.classes.astype(object))


def test_a_wide_basis_needs_the_dimensions_that_are_drawn(adata, tmp_path):
    with pytest.raises(ValueError, match=r"has 12 columns.*dimensions=\(0, 1\)"):
        tl.assess_embedding(adata, "pca")
    tl.assess_embedding(adata, "X_pca", dimensions=(2, 3))
    wanted = assess_embedding(adata.obsm["X_pca"], adata.obsm["X_pca"][:, 2:4])
    np.testing.assert_array_equal(adata.obs["pca_remoteness"], wanted.rows["remoteness"])
    assert_survives_a_file(adata, "pca_assessment", tmp_path)


@pytest.mark.parametrize(("key", "column"), [("kind_gaps", "kind_merged"), ("umap_assessment", "umap_misplaced")])
def test_only_a_name_that_the_user_gives_replaces_their_column(adata, key, column):
    adata.obs[column] = "by hand"
    with pytest.raises(ValueError, match=f"{column}.*key_added"):
        TOOLS[key](adata)
    TOOLS[key](adata, key_added="other")
    assert set(adata.obs[column]) == {"by hand"}
    assert list(adata.uns) == ["other"]
    assert f"other_{column.partition('_')[2]}" in adata.obs


def test_one_tool_never_removes_the_columns_of_another(adata):
    tl.consensus(adata, n_runs=4)
    before = adata.obs.copy()
    tl.assess_clusters(adata, "consensus", key_added="consensus")
    assert_same(adata.obs[before.columns], before)


@pytest.mark.parametrize("key", TOOLS)
def test_a_copy_gets_what_the_original_would(adata, key):
    copy = TOOLS[key](adata, copy=True)
    assert list(adata.obs) == ["kind"]
    assert not adata.uns
    for _ in range(2):
        assert TOOLS[key](adata) is None
    assert_same(adata.obs, copy.obs)
    assert_same(adata.uns[key], copy.uns[key])


@pytest.mark.parametrize("key", TOOLS)
def test_a_matrix_is_told_where_to_go(adata, key):
    with pytest.raises(TypeError, match=r"needs an AnnData, not a ndarray.*ConsensusUMAPClusterer"):
        TOOLS[key](adata.obsm["X_pca"])


def test_a_missing_name_is_told_what_there_is(adata):
    with pytest.raises(KeyError, match=r"'leiden' is not a column.*'kind'"):
        tl.assess_clusters(adata, "leiden")
    with pytest.raises(TypeError, match="name of a column"):
        tl.assess_clusters(adata, adata.obs["kind"])
    with pytest.raises(KeyError, match=r"'X_tsne'.*'X_pca', 'X_umap'"):
        tl.assess_embedding(adata, "tsne")
