"""The consensus clusterer, on an AnnData."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skdreval._clusterer import ConsensusUMAPClusterer
from skdreval._distances.families import Metric
from skdreval.tl._reading import find_cells
from skdreval.tl._writing import check_keys_are_free, open_target, write_results

if TYPE_CHECKING:
    from anndata import AnnData


def consensus(
    adata: "AnnData",
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    metric: Metric | None = None,
    picture: bool = False,
    random_state: int | np.random.RandomState | None = 0,
    key_added: str | None = None,
    copy: bool = False,
    **params: Any,
) -> "AnnData | None":
    """Cluster the cells with `ConsensusUMAPClusterer`.

    This writes the following, with `key_added` in the place of "consensus" if it is given.

    - `obs["consensus"]`: the categories "0", "1" and so on, from the largest cluster down. Noise is missing.
    - `obs["consensus_confidence"]`: how often a cell falls with the rest of its cluster, from 0 to 1.
    - `obs["consensus_level_0"]` and so on: at most eight nested clusterings, from coarse to fine.
    - `uns["consensus"]`: the tables "levels" and "clusters", the "linkage" over the finest level, and "params".

    Parameters
    ----------
    adata : AnnData
        The cells.
    use_rep : str, default=None
        An entry of `obsm`, a layer, or "X". None is `obsm["X_pca"]`. Without that it is `X` if there are at
        most 50 variables, and otherwise its principal components, with a warning.
    n_pcs : int, default=None
        How many of the representation's first columns to use. None is all.
    neighbors_key : str, default=None
        Use the graph of distances that `scanpy.pp.neighbors` stored under this key, usually "neighbors",
        instead of a representation.
    metric : str or callable, default=None
        Distance between the rows of the representation. None is "euclidean".
    picture : bool, default=False
        Whether to write a layout too, as `obsm["X_consensus"]`.
    random_state : int, RandomState or None, default=0
        The master seed.
    key_added : str, default=None
        The name of the results; what is there already is replaced. None is "consensus", where only an earlier
        result is replaced, and anything else raises an error.
    copy : bool, default=False
        Whether to write into a copy and return it.
    **params : dict
        Further parameters of `ConsensusUMAPClusterer`, such as `n_clusters` or `n_jobs`.

    Returns
    -------
    AnnData or None
        The copy, with `copy=True`.

    Examples
    --------
    >>> from anndata import AnnData
    >>> from sklearn.datasets import make_blobs
    >>> adata = AnnData(make_blobs(300, n_features=10, centers=3, random_state=0)[0])
    >>> consensus(adata)
    >>> adata.obs["consensus"].value_counts().to_dict()
    {'0': 100, '1': 100, '2': 100}
    """
    adata = open_target(adata, copy)
    key = "consensus" if key_added is None else key_added
    if key_added is None:
        columns = [name for name in adata.obs if re.fullmatch(r"consensus(_confidence|_level_\d+)?", str(name))]
        check_keys_are_free(adata, "consensus", key, columns, [f"X_{key}"] if picture else [])
    cells = find_cells(adata, use_rep, n_pcs, neighbors_key, metric)
    model = ConsensusUMAPClusterer(metric=cells.metric, random_state=random_state, **params).fit(cells.matrix)

    levels = {f"{key}_level_{number}": _categories(labels) for number, labels in enumerate(model.level_labels_)}
    obs = {key: _categories(model.labels_), f"{key}_confidence": model.confidence_, **levels}
    obsm = {f"X_{key}": model.picture()} if picture else {}
    uns = {
        "params": {**cells.source, "random_state": random_state, **params},
        "levels": model.levels_.set_axis(pd.Index(list(levels), name="level")),
        "clusters": _cluster_table(model, adata.obs_names),
        "linkage": model.linkage_,
    }
    write_results(adata, "consensus", key, obs, obsm, uns)
    return adata if copy else None


def _categories(labels: np.ndarray, n_clusters: int | None = None) -> pd.Categorical:
    """Name the clusters by text, as scanpy does. -1 becomes a missing value, which scanpy draws in grey."""
    if n_clusters is None:
        n_clusters = labels.max() + 1
    return pd.Categorical.from_codes(labels, [str(number) for number in range(n_clusters)])


def _cluster_table(model: ConsensusUMAPClusterer, cell_names: pd.Index) -> pd.DataFrame:
    table = model.clusters_
    table["nearest_cluster"] = _categories(table["nearest_cluster"].to_numpy(), len(table))
    table["typical_cells"] = [", ".join(map(str, cell_names[rows])) for rows in table.pop("typical_rows")]
    return table.set_axis(table.index.astype(str))
