"""Finding the cells, their graph, their labels and their picture in an AnnData."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA

from skdreval._distances.arguments import bind_metric
from skdreval._distances.families import Metric
from skdreval._validation.data import UserData, check_matrix
from skdreval._validation.messages import listing
from skdreval._validation.optional import require
from skdreval._validation.parameters import check_count

if TYPE_CHECKING:
    from anndata import AnnData

_PCA_KEYS = ("X_pca", "pca")  # The second is scanpy 2's.
_N_PCS = 50  # scanpy's default, and the most variables that it uses as they are.
_BATCH_BALANCED = {"bbknn", "batch"}  # The parameters that the bbknn package and `scanpy.pp.bbknn` record.
_MOST_DRAWN_DIMENSIONS = 3
_CALLER_OF_TOOL = 4  # The stack level from a function that `find_cells` calls.


class Cells(NamedTuple):
    """The cells as a matrix under a metric, and the arguments that would find them again."""

    matrix: UserData
    metric: Metric
    source: dict[str, Any]


def find_cells(
    adata: "AnnData",
    use_rep: str | None,
    n_pcs: int | None,
    neighbors_key: str | None,
    metric: Metric | None,
    *,
    needs_rows: bool = False,
) -> Cells:
    """Give a representation, or the graph of `neighbors_key`; with `needs_rows`, the rows it was built from."""
    if neighbors_key is not None:
        if any(argument is not None for argument in (use_rep, n_pcs, metric)):
            raise ValueError(
                "The graph of neighbors_key has its own representation and metric. Pass either neighbors_key, "
                "or use_rep, n_pcs and metric."
            )
        if not needs_rows:
            return _graph(adata, neighbors_key)
        use_rep, n_pcs, metric = _origin_of_graph(adata, neighbors_key)
    elif use_rep is None:
        use_rep = _default_representation(adata, n_pcs)
        _warn_of_other_neighbors(adata, use_rep)

    if use_rep is None:
        matrix = _principal_components(adata, n_pcs)
    else:
        matrix = _representation(adata, use_rep, n_pcs)
    if metric is None:
        metric = "euclidean"
    source = {"use_rep": use_rep, "n_pcs": n_pcs, "neighbors_key": neighbors_key, "metric": metric}
    return Cells(matrix, metric, source)


def find_labels(adata: "AnnData", groupby: str) -> pd.Series:
    if not isinstance(groupby, str):
        raise TypeError(f"groupby must be the name of a column of adata.obs, not a {type(groupby).__name__}.")
    if groupby not in adata.obs:
        raise KeyError(f"groupby={groupby!r} is not a column of adata.obs, which has {_keys(adata.obs)}.")
    return adata.obs[groupby]


def find_picture(adata: "AnnData", basis: str, dimensions: Sequence[int] | None) -> np.ndarray:
    """Look `basis` up as `scanpy.pl.embedding` does."""
    key = basis if basis in adata.obsm else f"X_{basis}"
    if key not in adata.obsm:
        raise KeyError(
            f"Neither {basis!r} nor {key!r} is in adata.obsm, which has {_keys(adata.obsm)}. Make the picture "
            "first, as with scanpy.tl.umap, or pass another basis."
        )
    picture = np.asarray(adata.obsm[key])
    if dimensions is not None:
        return picture[:, list(dimensions)]
    if picture.shape[1] > _MOST_DRAWN_DIMENSIONS:
        raise ValueError(
            f"adata.obsm[{key!r}] has {picture.shape[1]} columns, and no picture shows them all. Name those that "
            "you draw, as in dimensions=(0, 1)."
        )
    return picture


def _default_representation(adata: "AnnData", n_pcs: int | None) -> str | None:
    """Give None if the principal components have yet to be computed."""
    if n_pcs == 0:  # scanpy's older way to ask for X.
        return "X"
    for key in _PCA_KEYS:
        if key in adata.obsm:
            return key
    if adata.n_vars <= _N_PCS and n_pcs is None:
        return "X"
    return None


def _representation(adata: "AnnData", use_rep: str, n_pcs: int | None) -> UserData:
    if use_rep in adata.obsm:
        matrix = _in_memory(adata.obsm[use_rep])
        if n_pcs is None:
            return matrix
        if check_count(n_pcs, "n_pcs") > matrix.shape[1]:
            raise ValueError(f"n_pcs={n_pcs}, but adata.obsm[{use_rep!r}] has only {matrix.shape[1]} columns.")
        if isinstance(matrix, pd.DataFrame):
            return matrix.iloc[:, :n_pcs]
        return matrix[:, :n_pcs]
    if use_rep != "X" and use_rep not in adata.layers:
        raise KeyError(
            f"use_rep={use_rep!r} is not 'X', a layer, or in adata.obsm, which has {_keys(adata.obsm)}."
        )
    if n_pcs:
        raise ValueError(f"n_pcs takes the first columns of an entry of adata.obsm, and {use_rep!r} is none.")
    matrix = adata.X if use_rep == "X" else adata.layers[use_rep]
    if matrix is None:
        raise ValueError(
            f"adata.X is None. Pass neighbors_key, or as use_rep an entry of adata.obsm: {_keys(adata.obsm)}."
        )
    return _in_memory(matrix)


def _in_memory(matrix: UserData) -> UserData:
    """Read a sparse matrix on disk or a Dask array. NumPy reads the other kinds by itself."""
    kinds = require("anndata.abc", "anndata")
    if isinstance(matrix, kinds.CSRDataset | kinds.CSCDataset):
        return matrix.to_memory()
    if hasattr(type(matrix), "compute"):
        return matrix.compute()
    return matrix


def _principal_components(adata: "AnnData", n_pcs: int | None) -> np.ndarray:
    X = check_matrix(_representation(adata, "X", None), "adata.X", min_rows=2)
    n_pcs = min(check_count(_N_PCS if n_pcs is None else n_pcs, "n_pcs"), min(X.shape) - 1)
    warnings.warn(
        f"adata.obsm has no 'X_pca', so {n_pcs} principal components of adata.X are computed for this call. "
        "Normalise the data and run scanpy.pp.pca first, or pass use_rep='X' to use all the variables.",
        stacklevel=_CALLER_OF_TOOL,
    )
    return PCA(n_pcs, svd_solver="arpack", random_state=0).fit_transform(X)


def _graph(adata: "AnnData", neighbors_key: str) -> Cells:
    usual_key = "distances" if neighbors_key == "neighbors" else f"{neighbors_key}_distances"
    key = _record(adata, neighbors_key).get("distances_key", usual_key)
    if key not in adata.obsp:
        raise KeyError(
            f"neighbors_key={neighbors_key!r} needs {key!r} in adata.obsp, which has {_keys(adata.obsp)}. "
            "Run scanpy.pp.neighbors first."
        )
    graph = adata.obsp[key]
    n_neighbors = _recorded_params(adata, neighbors_key).get("n_neighbors") or 0
    if sparse.issparse(graph) and graph.nnz < adata.n_obs * (n_neighbors - 1) / 2:
        warnings.warn(
            f"adata.obsp[{key!r}] was built with {n_neighbors} neighbours, but its cells have only "
            f"{graph.nnz / adata.n_obs:.1f} on average. A subset loses the neighbours outside it, so build the "
            "graph again.",
            stacklevel=_CALLER_OF_TOOL,
        )
    return Cells(graph, "precomputed", {"neighbors_key": neighbors_key})


def _origin_of_graph(adata: "AnnData", neighbors_key: str) -> tuple[str | None, int | None, Metric]:
    """Give the `use_rep`, `n_pcs` and `metric` with which `scanpy.pp.neighbors` built a graph."""
    params = _recorded_params(adata, neighbors_key)
    metric = params.get("metric", "euclidean")
    if not params or metric in (None, "precomputed"):  # As when scanpy was given the distances.
        raise KeyError(
            f"adata.uns[{neighbors_key!r}] does not say what the graph was built from. Run scanpy.pp.neighbors "
            "on a representation first, or pass use_rep instead of neighbors_key."
        )
    if params.keys() & _BATCH_BALANCED:
        raise ValueError(
            f"This needs the cells' coordinates, but the graph {neighbors_key!r} was balanced over batches and "
            "has none. Pass use_rep instead; with uncorrected components, mixed batches count as misplaced."
        )
    use_rep = _recorded_representation(params)
    n_pcs = params.get("n_pcs")
    if use_rep is None:
        use_rep = "X" if adata.n_vars <= _N_PCS else _default_representation(adata, n_pcs)
    if use_rep is not None and use_rep not in adata.obsm:
        n_pcs = None  # scanpy ignored it.
    return use_rep, n_pcs, bind_metric(metric, params.get("metric_kwds"))


def _warn_of_other_neighbors(adata: "AnnData", use_rep: str | None) -> None:
    """A batch correction would otherwise be passed over in silence."""
    params = _recorded_params(adata, "neighbors")
    recorded = _recorded_representation(params)
    if params.keys() & _BATCH_BALANCED:
        origin = "was balanced over batches"
    elif recorded not in (None, use_rep):
        origin = f"was built from {recorded!r}"
    else:
        return
    warnings.warn(
        f"This uses {use_rep or 'principal components'} by default, but your neighbour graph {origin}. "
        "Pass neighbors_key='neighbors' to follow the graph, or use_rep to choose a representation.",
        stacklevel=_CALLER_OF_TOOL,
    )


def _record(adata: "AnnData", neighbors_key: str) -> Mapping[str, Any]:
    record = adata.uns.get(neighbors_key)
    return record if isinstance(record, Mapping) else {}


def _recorded_params(adata: "AnnData", neighbors_key: str) -> dict[str, Any]:
    """Old files hold each value as an array of one."""
    params = dict(_record(adata, neighbors_key).get("params", {}))
    for name, value in params.items():
        if isinstance(value, np.ndarray) and value.size == 1:
            params[name] = value.item()
    return params


def _recorded_representation(params: Mapping[str, Any]) -> str | None:
    return params.get("use_rep") or params.get("layer")


def _keys(slot: Mapping[str, object]) -> str:
    return listing(list(slot)) or "nothing"
