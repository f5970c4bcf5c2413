"""Small AnnData objects, and their way through a file."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

N_CELLS = 240


def make_cells():
    """Give three kinds of cell in 60 sparse genes, with principal components and a picture."""
    X, kinds = make_blobs(N_CELLS, n_features=60, centers=3, cluster_std=3, random_state=0)
    X = np.maximum(X, 0).astype(np.float32)
    obs = pd.DataFrame(index=[f"cell {i}" for i in range(N_CELLS, 0, -1)])
    obs["kind"] = pd.Categorical(np.array(["B", "CD4/CD8 T", "$NK"])[kinds])
    adata = anndata.AnnData(sparse.csr_matrix(X), obs)
    adata.obsm["X_pca"] = PCA(12, svd_solver="full").fit_transform(X)
    adata.obsm["X_umap"] = adata.obsm["X_pca"][:, :2].copy()
    return adata


def assert_survives_a_file(adata, key, folder):
    before = adata.copy()  # Writing makes categoricals of text.
    adata.write_h5ad(folder / "cells.h5ad")
    read = anndata.read_h5ad(folder / "cells.h5ad")
    assert_same(read.obs, before.obs)
    assert_same(dict(read.obsm), dict(before.obsm))
    assert_same(read.uns[key], before.uns[key])
    return read


def assert_same(found, wanted):
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys()
        for name in wanted:
            assert_same(found[name], wanted[name])
    elif isinstance(wanted, pd.DataFrame):  # pandas has several types for text.
        assert found.dtypes.map(str).to_dict() == wanted.dtypes.map(str).to_dict()
        pd.testing.assert_frame_equal(found, wanted, check_index_type=False, check_categorical=False)
    else:
        np.testing.assert_array_equal(found, wanted)
