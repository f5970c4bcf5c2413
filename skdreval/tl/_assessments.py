"""The two assessments, on an AnnData."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skdreval._assessment import clusters, embedding
from skdreval._distances.families import Metric
from skdreval._evidence.borders import GAP, NO_GAP, TOO_FEW_ROWS
from skdreval._validation.labels import read_labels
from skdreval._validation.seeds import RandomState
from skdreval.tl._reading import find_cells, find_labels, find_picture
from skdreval.tl._writing import check_keys_are_free, open_target, write_results

if TYPE_CHECKING:
    from anndata import AnnData

_CELL_COLUMNS = ("misplaced", "false_neighbors", "torn", "remoteness")
# They differ because one name, such as "consensus", can be that of a clustering and of a picture.
_KEY_ENDINGS = {"assess_clusters": "gaps", "assess_embedding": "assessment"}


def assess_clusters(
    adata: "AnnData",
    groupby: str,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    metric: Metric | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> "AnnData | None":
    """Test whether the cells thin out between neighbouring clusters, with `skdreval.assess_clusters`.

    For `groupby="leiden"` this writes the following.

    - `obs["leiden_merged"]`: the labels, with the clusters that have no gap between them joined.
    - `obs["leiden_verdict"]`: the verdict on a cell's cluster, which is "gap", "no gap" or "too few rows".
    - `uns["leiden_gaps"]`: a "summary" to print, the tables "pairs" and "clusters", and "params".

    Parameters
    ----------
    adata : AnnData
        The cells.
    groupby : str
        The column of `obs` that holds the clusters.
    use_rep : str, default=None
        What was clustered: an entry of `obsm`, a layer, or "X". None is the principal components, as for
        `consensus`. Not a UMAP or t-SNE layout, which makes gaps of its own.
    n_pcs : int, default=None
        How many of the representation's first columns to use. None is all.
    neighbors_key : str, default=None
        Use the graph of distances that `scanpy.pp.neighbors` stored under this key, usually "neighbors",
        instead of a representation.
    metric : str or callable, default=None
        Distance between the rows of the representation. None is "euclidean".
    key_added : str, default=None
        The key in `uns`, and the start of the columns' names; what is there already is replaced. With None,
        only an earlier result is replaced, and anything else raises an error.
    copy : bool, default=False
        Whether to write into a copy and return it.

    Returns
    -------
    AnnData or None
        The copy, with `copy=True`.

    Examples
    --------
    >>> from anndata import AnnData
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import make_blobs
    >>> adata = AnnData(make_blobs(900, n_features=10, centers=3, random_state=0)[0])
    >>> adata.obs["kmeans"] = KMeans(7, random_state=0).fit_predict(adata.X)
    >>> assess_clusters(adata, "kmeans")
    >>> adata.obs["kmeans_merged"].nunique()
    3
    """
    adata = open_target(adata, copy)
    labels = find_labels(adata, groupby)
    key, columns = _claim_keys(adata, "assess_clusters", groupby, ("merged", "verdict"), key_added)
    cells = find_cells(adata, use_rep, n_pcs, neighbors_key, metric)
    result = clusters.assess_clusters(cells.matrix, labels, metric=cells.metric)

    verdicts = pd.Categorical(result.clusters["verdict"], [GAP, NO_GAP, TOO_FEW_ROWS])
    obs = {
        columns["merged"]: pd.Categorical(result.merged_labels),
        columns["verdict"]: verdicts.take(read_labels(labels).codes, allow_fill=True),
    }
    uns = {
        "params": {"groupby": groupby, **cells.source},
        "summary": repr(result),
        "pairs": result.pairs,
        "clusters": result.clusters,
    }
    write_results(adata, "assess_clusters", key, obs, {}, uns)
    return adata if copy else None


def assess_embedding(
    adata: "AnnData",
    basis: str = "umap",
    *,
    groupby: str | None = None,
    dimensions: Sequence[int] | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    metric: Metric | None = None,
    n_neighbors: int | None = None,
    random_state: RandomState = 0,
    key_added: str | None = None,
    copy: bool = False,
) -> "AnnData | None":
    """Say which cells a picture misplaces, with `skdreval.assess_embedding`.

    For `basis="umap"` this writes the following.

    - `obs["umap_misplaced"]`: whether a cell has `obs["umap_false_neighbors"]`, or is `obs["umap_torn"]` from its
      real ones.
    - `obs["umap_remoteness"]`: how far off those neighbours are, from 0 to 1. Over 0.1 is misplaced.
    - `uns["umap_assessment"]`: a "summary" to print, the table "measures", with `groupby` the table "classes",
      and "params".

    Parameters
    ----------
    adata : AnnData
        The cells.
    basis : str, default="umap"
        The entry of `obsm` that holds the picture, with or without its prefix, such as "umap" or "X_umap".
    groupby : str, default=None
        A column of `obs` with classes, to learn which are torn apart or laid on top of each other.
    dimensions : sequence of int, default=None
        The columns of the picture that are drawn, counted from 0. None is all, if there are at most three.
    use_rep : str, default=None
        What was embedded: an entry of `obsm`, a layer, or "X". None is the principal components, as for
        `consensus`.
    n_pcs : int, default=None
        How many of the representation's first columns to use. None is all.
    neighbors_key : str, default=None
        Take `use_rep`, `n_pcs` and `metric` from what `scanpy.pp.neighbors` recorded under this key, usually
        "neighbors". The graph alone cannot say how far off a false neighbour is.
    metric : str or callable, default=None
        Distance between the rows of the representation. None is "euclidean".
    n_neighbors : int, default=None
        How many neighbours of each cell count. None is 10 for misplaced cells, and 15 for the other measures.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the samples, and the shuffle that stands for chance.
    key_added : str, default=None
        The key in `uns`, and the start of the columns' names; what is there already is replaced. With None,
        only an earlier result is replaced, and anything else raises an error.
    copy : bool, default=False
        Whether to write into a copy and return it.

    Returns
    -------
    AnnData or None
        The copy, with `copy=True`.

    Examples
    --------
    >>> from anndata import AnnData
    >>> from sklearn.datasets import make_blobs
    >>> adata = AnnData(make_blobs(300, centers=[[0, 0], [20, 0]], shuffle=False, random_state=0)[0])
    >>> adata.obsm["X_umap"] = adata.X.copy()
    >>> adata.obsm["X_umap"][7] = [20, 0]
    >>> assess_embedding(adata)
    >>> adata.obs_names[adata.obs["umap_misplaced"]].tolist()
    ['7']
    """
    adata = open_target(adata, copy)
    picture = find_picture(adata, basis, dimensions)
    labels = None if groupby is None else find_labels(adata, groupby)
    key, columns = _claim_keys(adata, "assess_embedding", basis.removeprefix("X_"), _CELL_COLUMNS, key_added)
    cells = find_cells(adata, use_rep, n_pcs, neighbors_key, metric, needs_rows=True)
    result = embedding.assess_embedding(
        cells.matrix, picture, labels, n_neighbors=n_neighbors, metric=cells.metric, random_state=random_state
    )

    obs = {column: result.rows[name].to_numpy() for name, column in columns.items()}
    params = {
        "basis": basis,
        "groupby": groupby,
        "dimensions": None if dimensions is None else np.array(dimensions),
        "n_neighbors": n_neighbors,
        "random_state": random_state,
        **cells.source,
    }
    uns = {"params": params, "summary": repr(result), "measures": result.measures, "classes": result.classes}
    write_results(adata, "assess_embedding", key, obs, {}, uns)
    return adata if copy else None


def _claim_keys(
    adata: "AnnData", tool: str, subject: str, names: Sequence[str], key_added: str | None
) -> tuple[str, dict[str, str]]:
    """Give the key in `uns`, and the column of `obs` for each name."""
    if key_added is not None:
        return key_added, {name: f"{key_added}_{name}" for name in names}
    key = f"{subject}_{_KEY_ENDINGS[tool]}"
    columns = {name: f"{subject}_{name}" for name in names}
    check_keys_are_free(adata, tool, key, columns.values())
    return key, columns
