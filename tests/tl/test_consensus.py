import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer, tl
from tests.tl.cells import assert_same, assert_survives_a_file

N_RUNS = 8


def fitted(X, **params):
    return ConsensusUMAPClusterer(N_RUNS, random_state=0, **params).fit(X)


def level_columns(adata, key="consensus"):
    return [name for name in adata.obs if name.startswith(f"{key}_level_")]


def test_it_writes_what_the_estimator_finds_in_the_principal_components(adata):
    assert tl.consensus(adata, n_runs=N_RUNS, picture=True) is None
    model = fitted(adata.obsm["X_pca"])
    labels = adata.obs["consensus"]
    assert labels.cat.categories.tolist() == ["0", "1", "2"]
    assert labels.astype(int).tolist() == model.labels_.tolist()
    assert adjusted_rand_score(adata.obs["kind"], labels) == 1
    np.testing.assert_array_equal(adata.obs["consensus_confidence"], model.confidence_)
    np.testing.assert_array_equal(adata.obsm["X_consensus"], model.picture())
    np.testing.assert_array_equal(adata.uns["consensus"]["linkage"], model.linkage_)

    levels = adata.uns["consensus"]["levels"]
    assert levels.index.tolist() == level_columns(adata)
    np.testing.assert_array_equal([adata.obs[name].astype(int) for name in levels.index], model.level_labels_)
    assert adata.obs[levels["chosen"].idxmax()].equals(labels)

    clusters = adata.uns["consensus"]["clusters"]
    assert clusters["size"].to_dict() == labels.value_counts().to_dict()
    for cluster, names in clusters["typical_cells"].items():
        assert labels[names.split(", ")].tolist() == [cluster] * 3


def test_categories_are_in_the_order_of_their_numbers(adata):
    tl.consensus(adata, n_runs=N_RUNS, n_clusters=12)
    assert adata.obs["consensus"].cat.categories.tolist() == [str(number) for number in range(12)]


def test_noise_is_missing_at_every_level(adata):
    adata.obsm["X_pca"][5] += 1e4
    tl.consensus(adata, n_runs=N_RUNS)
    for name in ["consensus", *level_columns(adata)]:
        assert np.flatnonzero(adata.obs[name].isna()).tolist() == [5]
    assert adata.obs["consensus_confidence"].iloc[5] == 0
    tl.consensus(adata, n_runs=N_RUNS, noise="cluster")
    assert adata.obs["consensus"].notna().all()


@pytest.mark.parametrize(
    "params",
    [
        {"picture": True},
        {"n_clusters": 1},
        {"random_state": None, "n_jobs": None, "n_pcs": np.int64(5)},
        {"random_state": np.random.RandomState(0), "clusterer": HDBSCAN(min_cluster_size=20, copy=True)},
        {"metric": "minkowski", "metric_kwds": {"p": 1}},
    ],
    ids=lambda params: next(iter(params)),
)
def test_all_of_it_survives_a_file_and_can_be_replaced(adata, params, tmp_path):
    adata.obsm["X_pca"][5] += 1e4
    tl.consensus(adata, n_runs=N_RUNS, **params)
    read = assert_survives_a_file(adata, "consensus", tmp_path)
    tl.consensus(read, n_runs=N_RUNS, n_clusters=2)
    assert read.obs["consensus"].nunique() == 2


def test_a_fit_that_finds_only_noise_survives_a_file(adata, tmp_path):
    with pytest.warns(UserWarning, match="Every row was noise"):
        tl.consensus(adata, n_runs=2, clusterer=HDBSCAN(min_cluster_size=200, copy=True))
    assert assert_survives_a_file(adata, "consensus", tmp_path).obs["consensus"].isna().all()


def test_the_users_own_entries_stay_as_they_are(adata):
    adata.obs["leiden"] = adata.obs["consensus_call"] = adata.obs["kind"]
    adata.uns["umap"] = {"a": 1}
    before = adata.copy()
    tl.consensus(adata, n_runs=N_RUNS, picture=True)
    assert_same(adata.obs[before.obs.columns], before.obs)
    assert_same({key: adata.obsm[key] for key in before.obsm}, dict(before.obsm))
    assert adata.uns["umap"] == {"a": 1}
    assert (adata.X != before.X).nnz == 0


@pytest.mark.parametrize(
    ("slot", "name"),
    [
        ("obs", "consensus"),
        ("obs", "consensus_confidence"),
        ("obs", "consensus_level_1"),
        ("obsm", "X_consensus"),
        ("uns", "consensus"),
    ],
)
def test_a_default_key_that_the_user_has_taken_is_refused(adata, slot, name):
    getattr(adata, slot)[name] = np.zeros((adata.n_obs, 1))
    with pytest.raises(ValueError, match=rf"adata.{slot}\['{name}'\].*key_added"):
        tl.consensus(adata, picture=True)


def test_a_key_that_the_user_names_is_replaced(adata):
    adata.obs["consensus"] = adata.obs["mine"] = "by hand"
    tl.consensus(adata, n_runs=N_RUNS, key_added="mine")
    assert set(adata.obs["consensus"]) == {"by hand"}
    assert adata.obs["mine"].nunique() == 3
    assert adata.uns["mine"]["levels"].index.tolist() == level_columns(adata, "mine")


def test_a_second_call_leaves_nothing_stale(adata):
    tl.consensus(adata, n_runs=N_RUNS, picture=True)
    n_levels = len(level_columns(adata))
    tl.consensus(adata, n_runs=N_RUNS, min_cluster_size=60)
    assert level_columns(adata) == adata.uns["consensus"]["levels"].index.tolist()
    assert len(level_columns(adata)) < n_levels
    assert "X_consensus" not in adata.obsm


def test_a_failed_call_writes_nothing(adata):
    with pytest.raises(ValueError, match="n_clusters"):
        tl.consensus(adata, n_clusters=1000)
    assert list(adata.obs) == ["kind"]
    assert not adata.uns


def test_a_view_becomes_a_copy_and_its_parent_stays(adata):
    tl.consensus(adata, n_runs=N_RUNS, picture=True)
    before = adata.copy()
    view = adata[adata.obs["kind"] != "B"]
    with pytest.warns(anndata.ImplicitModificationWarning):
        tl.consensus(view, n_runs=N_RUNS)
    assert view.obs["consensus"].astype(int).tolist() == fitted(view.obsm["X_pca"]).labels_.tolist()
    assert_same(adata.obs, before.obs)
    assert_same(dict(adata.obsm), dict(before.obsm))
    assert_same(adata.uns["consensus"], before.uns["consensus"])


def test_cells_may_share_a_name(adata):
    adata.obs.index = pd.Index(["same"] * adata.n_obs)
    tl.consensus(adata, n_runs=N_RUNS)
    assert adjusted_rand_score(adata.obs["kind"], adata.obs["consensus"]) == 1
