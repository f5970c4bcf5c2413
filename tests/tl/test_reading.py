"""Which matrix the tools work on."""

import anndata
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.neighbors import kneighbors_graph

from skdreval import tl
from skdreval._validation.data import check_matrix, dense
from skdreval.tl._reading import find_cells

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def matrix(adata, use_rep=None, n_pcs=None, neighbors_key=None, metric=None, **options):
    return dense(check_matrix(find_cells(adata, use_rep, n_pcs, neighbors_key, metric, **options).matrix))


def with_graph(adata, **params):
    adata.obsp["distances"] = kneighbors_graph(adata.obsm["X_pca"], 14, mode="distance")
    adata.uns["neighbors"] = {"params": {"n_neighbors": 15, **params}}
    return adata


def test_representations(adata):
    components = adata.obsm["X_pca"]
    adata.obsm["frame"] = pd.DataFrame(2 * components, adata.obs_names)
    adata.layers["doubled"] = 2 * adata.X
    np.testing.assert_array_equal(matrix(adata), components)
    np.testing.assert_array_equal(matrix(adata, n_pcs=3), components[:, :3])
    np.testing.assert_array_equal(matrix(adata, "frame", 3), 2 * components[:, :3])
    np.testing.assert_array_equal(matrix(adata, "X"), adata.X.toarray())
    np.testing.assert_array_equal(matrix(adata, n_pcs=0), adata.X.toarray())
    np.testing.assert_array_equal(matrix(adata, "doubled"), 2 * adata.X.toarray())
    np.testing.assert_array_equal(matrix(adata[::2], "X"), adata.X.toarray()[::2])
    adata.obsm["pca"] = adata.obsm.pop("X_pca")
    np.testing.assert_array_equal(matrix(adata), components)


def test_without_components_few_variables_are_used_and_many_are_reduced(adata):
    components = adata.obsm.pop("X_pca")
    np.testing.assert_array_equal(matrix(adata[:, :50]), adata.X.toarray()[:, :50])
    with pytest.warns(UserWarning, match="no 'X_pca', so 12 principal components"):
        np.testing.assert_allclose(pdist(matrix(adata, n_pcs=12)), pdist(components), rtol=1e-2)
    with pytest.warns(UserWarning, match="50 principal components") as caught:
        tl.assess_clusters(adata, "kind")
    assert caught[0].filename == __file__
    assert list(adata.obsm) == ["X_umap"]


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_matrix, np.asarray])
def test_data_on_disk(adata, form, tmp_path):
    X = adata.X.toarray()
    adata.X = form(X)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    np.testing.assert_array_equal(matrix(backed, "X"), X)
    tl.assess_clusters(backed, "kind")
    assert set(backed.obs["kind_verdict"]) == {"gap"}
    for unwritable, copy in (backed, True), (backed[:100], False):
        with pytest.raises(ValueError, match=r"adata.to_memory\(\)"):
            tl.consensus(unwritable, copy=copy)
    backed.file.close()


def test_a_dask_array_of_sparse_blocks(adata):
    X = adata.X.toarray()
    adata.X = da.from_array(X, chunks=(100, -1)).map_blocks(sparse.csr_matrix)
    np.testing.assert_array_equal(matrix(adata, "X"), X)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"use_rep": "X_scVI"}, KeyError, "'X_scVI' is not.*'X_pca', 'X_umap'"),
        ({"n_pcs": 13}, ValueError, "only 12 columns"),
        ({"n_pcs": -1}, ValueError, "n_pcs"),
        ({"use_rep": "X", "n_pcs": 5}, ValueError, "entry of adata.obsm"),
        ({"neighbors_key": "neighbors"}, KeyError, "'distances' in adata.obsp.*scanpy.pp.neighbors"),
        ({"neighbors_key": "neighbors", "needs_rows": True}, KeyError, "does not say"),
        ({"neighbors_key": "neighbors", "use_rep": "X"}, ValueError, "either neighbors_key"),
        ({"neighbors_key": "neighbors", "metric": "cosine"}, ValueError, "either neighbors_key"),
    ],
)
def test_what_cannot_be_found(adata, arguments, error, message):
    with pytest.raises(error, match=message):
        matrix(adata, **arguments)


def test_an_object_without_x(adata):
    bare = anndata.AnnData(obs=adata.obs, obsm={"X_scVI": adata.obsm["X_pca"]})
    with pytest.raises(ValueError, match=r"adata.X is None.*'X_scVI'"):
        matrix(bare)


@pytest.mark.parametrize(
    "record", [{"use_rep": "X_umap"}, {"layer": "scaled"}, {"bbknn": {"trim": 150}}, {"batch": "donor"}]
)
def test_a_batch_correction_is_not_passed_over_in_silence(adata, record):
    with_graph(adata, **record)
    with pytest.warns(UserWarning, match="uses X_pca by default.*neighbors_key='neighbors'"):
        np.testing.assert_array_equal(matrix(adata), adata.obsm["X_pca"])
    np.testing.assert_array_equal(matrix(adata, "X_pca"), adata.obsm["X_pca"])
    np.testing.assert_array_equal(matrix(adata, neighbors_key="neighbors"), adata.obsp["distances"].toarray())


def test_a_graph_that_was_balanced_over_batches_has_no_rows(adata):
    with pytest.raises(ValueError, match="balanced over batches"):
        tl.assess_embedding(with_graph(adata, bbknn={}), neighbors_key="neighbors")


@pytest.mark.parametrize("metric", [None, "precomputed"])
def test_a_graph_that_was_built_from_distances_has_no_rows(adata, metric):
    with pytest.raises(KeyError, match="does not say what the graph was built from"):
        tl.assess_embedding(with_graph(adata, metric=metric), neighbors_key="neighbors")


def test_a_record_from_an_old_file(adata):
    with_graph(adata, use_rep=np.array(["X_pca"]), n_pcs=np.array([3]), metric=np.array(["cosine"]))
    cells = find_cells(adata, None, None, "neighbors", None, needs_rows=True)
    np.testing.assert_array_equal(cells.matrix, adata.obsm["X_pca"][:, :3])
    assert cells.metric == "cosine"


def test_a_subset_that_lost_its_neighbours_is_warned_of(adata):
    with pytest.warns(UserWarning, match="built with 15 neighbours"):
        matrix(with_graph(adata)[::4], neighbors_key="neighbors")
    assert matrix(adata[adata.obs["kind"] == "B"], neighbors_key="neighbors").shape == (80, 80)
