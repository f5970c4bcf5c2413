"""The benchmark paper's 30 methods, as data."""

import re

import numpy as np
from scipy import sparse

from skdreval._reducers.method import Method, Settings, Task
from skdreval._validation.limits import MOST_ROWS_WITH_MATRIX
from skdreval._validation.parameters import check_choice


def _rbf_width(task: Task) -> Settings:
    """On widely spread data the default width makes the kernel the identity."""
    X = task.data
    values = X.data if sparse.issparse(X) else X.ravel()
    values = values.astype(np.float64, copy=False)
    mean_square = values @ values / (task.n_rows * task.n_columns)
    column_means = X.mean(axis=0, dtype=np.float64)
    variance = float(mean_square - np.square(column_means).mean())
    if variance > 6:
        return {"gamma": 1 / (task.n_columns * variance)}
    return {}


def _spectral_neighbors(task: Task) -> Settings:
    """scikit-learn fills in its default, a tenth of the rows, for features only."""
    if task.given.get("affinity") != "precomputed_nearest_neighbors":
        return {}
    n_neighbors = task.n_rows // 10
    if sparse.issparse(task.data):
        fewest_stored = int(np.diff(task.data.indptr).min())
        n_neighbors = min(n_neighbors, fewest_stored)
    return {"n_neighbors": max(n_neighbors, 1)}


def _tsne_algorithm(task: Task) -> Settings:
    """Barnes-Hut has at most three dimensions."""
    if task.n_components > 3:
        return {"method": "exact"}
    return {}


def _trimap_pca(task: Task) -> Settings:
    """TriMap first takes 100 principal components, which fewer rows do not have."""
    if task.n_rows < 100 < task.n_columns:
        return {"apply_pca": False}
    return {}


def _most_inliers(task: Task) -> dict[str, int]:
    n_rows = task.n_rows
    most = n_rows // 2 - 1
    if task.given.get("use_dist_matrix"):  # TriMap then takes 50 more neighbours, and needs a row beyond those.
        if n_rows < 52:
            raise ValueError(f"trimap needs at least 52 rows with use_dist_matrix=True, but n_samples={n_rows}.")
        most = min(most, n_rows - 51)
    return {"n_inliers": most}


def _most_neighbors(task: Task) -> dict[str, int]:
    return {"n_neighbors": task.n_rows - 1}


def _projection(source: str) -> Method:
    return Method(source, most_components=lambda task: task.n_columns, sparse=True)


def _kernel_pca(kernel: str) -> Method:
    return Method(
        "sklearn.decomposition:KernelPCA",
        settings={"kernel": kernel},
        most_components=lambda task: task.n_rows - 1,
        most_rows=MOST_ROWS_WITH_MATRIX,
        random=False,
        sparse=True,
    )


def _nmf(source: str, *, random: bool = True, **settings: object) -> Method:
    return Method(source, settings=settings, random=random, transforms=False, non_negative=True)


METHODS = {
    "pca": Method("sklearn.decomposition:PCA", random=False),
    "ipca": Method("sklearn.decomposition:IncrementalPCA", random=False),
    "spca": Method("sklearn.decomposition:SparsePCA", settings={"method": "cd"}, random=False),
    "fa": Method("sklearn.decomposition:FactorAnalysis", settings={"rotation": "varimax"}, random=False),
    "fastica": Method(
        "sklearn.decomposition:FastICA",
        settings={"whiten": "arbitrary-variance", "max_iter": 1000},
        most_components=lambda task: min(task.n_rows - 1, task.n_columns),
        varying_columns=True,  # With a constant first column, its output is all 0.
    ),
    "tsvd": Method(
        "sklearn.decomposition:TruncatedSVD", settings={"n_iter": 30}, random=False, sparse=True, shift_free=False
    ),
    "grp": _projection("sklearn.random_projection:GaussianRandomProjection"),
    "srp": _projection("sklearn.random_projection:SparseRandomProjection"),
    "kpca_linear": _kernel_pca("linear"),
    "kpca_cosine": _kernel_pca("cosine")._replace(shift_free=False),
    "kpca_poly": _kernel_pca("poly")._replace(shift_free=False),
    "kpca_rbf": _kernel_pca("rbf")._replace(fallbacks=_rbf_width),
    "isomap": Method(
        "sklearn.manifold:Isomap",
        most_components=lambda task: task.n_rows - 2,
        ceilings=_most_neighbors,
        most_rows=MOST_ROWS_WITH_MATRIX,
        random=False,
        takes_graph=True,
    ),
    "lle": Method(
        "sklearn.manifold:LocallyLinearEmbedding",
        most_components=lambda task: min(task.n_rows - 2, task.n_columns),
        ceilings=_most_neighbors,
        random=False,
    ),
    "spectral": Method(
        "sklearn.manifold:SpectralEmbedding",
        most_components=lambda task: task.n_rows - 2,
        ceilings=_most_neighbors,
        fallbacks=_spectral_neighbors,
        most_rows=MOST_ROWS_WITH_MATRIX,
        random=False,
        transforms=False,
        takes_graph=True,
    ),
    # From its PCA start t-SNE ignores the seed, and the spread over seeds would be a false 0.
    "tsne": Method(
        "sklearn.manifold:TSNE",
        settings={"init": "random"},
        most_components=lambda task: task.n_rows - 2,
        ceilings=lambda task: {"perplexity": max((task.n_rows - 1) // 3, 1)},
        fallbacks=_tsne_algorithm,
        transforms=False,
        sparse=True,
        takes_graph=True,
    ),
    "umap": Method(
        "umap:UMAP",
        settings={"init": "random", "compatibility_layout": True, "n_jobs": 1},
        most_components=lambda task: task.n_components,
        ceilings=_most_neighbors,
        transforms=False,
        sparse=True,
        takes_graph=True,
        single_precision=True,
    ),
    "pacmap": Method(
        "pacmap:PaCMAP",
        most_components=lambda task: min(task.greatest_rank, 100),
        ceilings=lambda task: {"n_neighbors": int((task.n_rows - 2) / 3.5)},
        fewest_rows=12,
        single_precision=True,
        transforms=False,
    ),
    "trimap": Method(
        "trimap:TRIMAP",
        most_components=lambda task: min(task.greatest_rank, 100),
        ceilings=_most_inliers,
        fallbacks=_trimap_pca,
        dimension="n_dims",
        fewest_components=2,
        fewest_rows=12,
        single_precision=True,
        transforms=False,
        extra="trimap",
    ),
    "phate": Method(
        "phate:PHATE",
        settings={"verbose": 0},
        most_components=lambda task: task.n_rows - 1,
        ceilings=lambda task: {"knn": task.n_rows - 2},
        fewest_rows=5,
        transforms=False,
        extra="phate",
    ),
    "ivis": Method(
        "ivis:Ivis",
        settings={"k": 9, "batch_size": 16, "verbose": 0},
        most_components=lambda task: task.n_components,
        ceilings=lambda task: {"k": task.n_rows - 2, "batch_size": task.n_rows},
        dimension="embedding_dims",
        fewest_rows=5,
        transforms=False,
        non_negative=True,
        extra="ivis",
    ),
    "nmf_nndsvd": _nmf("sklearn.decomposition:NMF", random=False, init="nndsvd", max_iter=1000),
    # Multiplicative updates cannot move the zeros of a plain NNDSVD start, so these are filled.
    "nmf_lee": _nmf("sklearn.decomposition:NMF", random=False, init="nndsvda", max_iter=1000, solver="mu"),
    "nsnmf": _nmf("skdreval:NsNMF", random=False),
    "snmf": _nmf("skdreval:SNMF"),
    "pmf": _nmf("skdreval:PMF"),
    "lsnmf": _nmf("skdreval:LSNMF"),
    "icm": _nmf("skdreval:ICM"),
    "bd": _nmf("skdreval:BD"),
    "psmf": _nmf("skdreval:PSMF"),
}
_BY_PLAIN_NAME = {name.replace("_", ""): name for name in METHODS}


def method_name(name: str) -> str:
    """Give a method's name as the table has it. Case and punctuation do not matter: "t-SNE" is "tsne"."""
    if isinstance(name, str):
        plain_name = re.sub(r"[\W_]", "", name.lower())
        name = _BY_PLAIN_NAME.get(plain_name, name)
    check_choice(name, "method", METHODS)
    return name


def list_methods(*, installed: bool = False) -> list[str]:
    """List the names of the 30 methods.

    Parameters
    ----------
    installed : bool, default=False
        Whether to list only the methods whose package is installed.

    Returns
    -------
    names : list of str
        Names that `make_reducer` and `compare_reducers` take.

    Examples
    --------
    >>> len(list_methods()), list_methods()[:3]
    (30, ['pca', 'ipca', 'spca'])
    """
    return [name for name, method in METHODS.items() if not installed or method.is_installed()]
