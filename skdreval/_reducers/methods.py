"""The benchmark paper's 30 methods, as data."""

import os
import re
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdreval._validation.data import Matrix
from skdreval._validation.optional import import_compiled, require
from skdreval._validation.parameters import check_choice


class Shape(NamedTuple):
    """What decides whether a setting can work."""

    data: Matrix
    k: int  # components
    given: Mapping[str, Any]  # The user's settings.

    @property
    def n(self) -> int:
        return self.data.shape[0]

    @property
    def d(self) -> int:
        return self.data.shape[1]


class Method(NamedTuple):
    source: str  # "module:Class"
    settings: Mapping[str, Any] = {}
    most_components: Callable[[Shape], int] = lambda s: min(s.n, s.d)
    ceilings: Callable[[Shape], Mapping[str, int]] = lambda s: {}  # The largest values that work.
    fallbacks: Callable[[Shape], Mapping[str, Any]] = lambda s: {}  # Replace defaults that would fail.
    dimension: str = "n_components"
    fewest_components: int = 1
    fewest_rows: int = 3
    most_rows: float = float("inf")  # For methods that hold a rows x rows matrix.
    random: bool = True
    transforms: bool = True  # Whether its own `transform` gives each row one place, in any batch.
    sparse: bool = False
    takes_graph: bool = False  # Whether its precomputed distances may be a sparse neighbour graph.
    non_negative: bool = False
    varying_columns: bool = False
    shift_free: bool = True  # Whether moving the origin leaves its result alone.
    single_precision: bool = False
    extra: str = ""

    def is_installed(self) -> bool:
        return find_spec(self.source.partition(":")[0].partition(".")[0]) is not None

    def load(self) -> Any:
        module, name = self.source.split(":")
        if self.extra == "ivis":
            os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")  # ivis cannot fit under Keras 3.
        if module in _COMPILED and self.is_installed():
            import_compiled(module)
        return getattr(require(module, self.extra) if self.extra else import_module(module), name)


_SQUARE_ROWS = 20_000
_COMPILED = ("umap", "pacmap", "trimap")


def _linear(name: str, **rest: Any) -> Method:
    return Method(f"sklearn.decomposition:{name}", **rest)


def _projection(name: str) -> Method:
    return Method(f"sklearn.random_projection:{name}", most_components=lambda s: s.d, sparse=True)


def _kernel_pca(kernel: str, **rest: Any) -> Method:
    rest = {
        "most_components": lambda s: s.n - 1,
        "most_rows": _SQUARE_ROWS,
        "random": False,
        "sparse": True,
    } | rest
    return _linear("KernelPCA", settings={"kernel": kernel}, **rest)


def _rbf_width(shape: Shape) -> dict[str, float]:
    """On widely spread data the default width makes the kernel the identity."""
    X = shape.data
    values = (X.data if sparse.issparse(X) else X.ravel()).astype(np.float64, copy=False)
    variance = float(values @ values / (shape.n * shape.d) - np.square(X.mean(axis=0, dtype=np.float64)).mean())
    return {"gamma": 1 / (shape.d * variance)} if variance > 6 else {}


def _spectral_neighbors(shape: Shape) -> dict[str, int]:
    """scikit-learn fills in its default, a tenth of the rows, for features only."""
    if shape.given.get("affinity") != "precomputed_nearest_neighbors":
        return {}
    most = shape.n
    if sparse.issparse(shape.data):
        most = int(np.diff(shape.data.indptr).min())
    return {"n_neighbors": max(min(shape.n // 10, most), 1)}


def _most_inliers(shape: Shape) -> dict[str, int]:
    most = shape.n // 2 - 1
    if shape.given.get("use_dist_matrix"):  # TriMap then takes 50 more neighbours, and needs a row beyond those.
        if shape.n < 52:
            raise ValueError(f"trimap needs at least 52 rows with use_dist_matrix=True, but n_samples={shape.n}.")
        most = min(most, shape.n - 51)
    return {"n_inliers": most}


def _manifold(name: str, **rest: Any) -> Method:
    rest = {"most_components": lambda s: s.n - 2, "ceilings": lambda s: {"n_neighbors": s.n - 1}} | rest
    return Method(f"sklearn.manifold:{name}", **rest)


def _nmf(source: str, **rest: Any) -> Method:
    return Method(source, non_negative=True, transforms=False, **rest)


def _own(path: str, **rest: Any) -> Method:
    return _nmf(f"skdreval._reducers.factorizations.{path}", **rest)


_NNDSVD = {"init": "nndsvd", "max_iter": 1000}

METHODS = {
    "pca": _linear("PCA", random=False),
    "ipca": _linear("IncrementalPCA", random=False),
    "spca": _linear("SparsePCA", settings={"method": "cd"}, random=False),
    "fa": _linear("FactorAnalysis", settings={"rotation": "varimax"}, random=False),
    "fastica": _linear(
        "FastICA",
        settings={"whiten": "arbitrary-variance", "max_iter": 1000},
        most_components=lambda s: min(s.n - 1, s.d),
        varying_columns=True,  # With a constant first column, its output is all 0.
    ),
    "tsvd": _linear("TruncatedSVD", settings={"n_iter": 30}, random=False, sparse=True, shift_free=False),
    "grp": _projection("GaussianRandomProjection"),
    "srp": _projection("SparseRandomProjection"),
    "kpca_linear": _kernel_pca("linear"),
    "kpca_cosine": _kernel_pca("cosine", shift_free=False),
    "kpca_poly": _kernel_pca("poly", shift_free=False),
    "kpca_rbf": _kernel_pca("rbf", fallbacks=_rbf_width),
    "isomap": _manifold("Isomap", most_rows=_SQUARE_ROWS, random=False, takes_graph=True),
    "lle": _manifold("LocallyLinearEmbedding", most_components=lambda s: min(s.n - 2, s.d), random=False),
    "spectral": _manifold(
        "SpectralEmbedding",
        fallbacks=_spectral_neighbors,
        most_rows=_SQUARE_ROWS,
        random=False,
        transforms=False,
        takes_graph=True,
    ),
    # From its PCA start t-SNE ignores the seed, and the spread over seeds would be a false 0.
    "tsne": _manifold(
        "TSNE",
        settings={"init": "random"},
        ceilings=lambda s: {"perplexity": max((s.n - 1) // 3, 1)},
        fallbacks=lambda s: {"method": "exact"} if s.k > 3 else {},
        transforms=False,
        sparse=True,
        takes_graph=True,
    ),
    "umap": Method(
        "umap:UMAP",
        {"init": "random", "compatibility_layout": True, "n_jobs": 1},
        most_components=lambda s: s.k,
        ceilings=lambda s: {"n_neighbors": s.n - 1},
        transforms=False,
        sparse=True,
        takes_graph=True,
        single_precision=True,
    ),
    "pacmap": Method(
        "pacmap:PaCMAP",
        most_components=lambda s: min(s.n, s.d, 100),
        ceilings=lambda s: {"n_neighbors": int((s.n - 2) / 3.5)},
        fewest_rows=12,
        single_precision=True,
        transforms=False,
    ),
    "trimap": Method(
        "trimap:TRIMAP",
        most_components=lambda s: min(s.n, s.d, 100),
        ceilings=_most_inliers,
        fallbacks=lambda s: {"apply_pca": False} if s.n < 100 < s.d else {},
        dimension="n_dims",
        fewest_components=2,
        fewest_rows=12,
        single_precision=True,
        transforms=False,
        extra="trimap",
    ),
    "phate": Method(
        "phate:PHATE",
        {"verbose": 0},
        most_components=lambda s: s.n - 1,
        ceilings=lambda s: {"knn": s.n - 2},
        fewest_rows=5,
        transforms=False,
        extra="phate",
    ),
    "ivis": Method(
        "ivis:Ivis",
        {"k": 9, "batch_size": 16, "verbose": 0},
        most_components=lambda s: s.k,
        ceilings=lambda s: {"k": s.n - 2, "batch_size": s.n},
        dimension="embedding_dims",
        fewest_rows=5,
        transforms=False,
        non_negative=True,
        extra="ivis",
    ),
    "nmf_nndsvd": _nmf("sklearn.decomposition:NMF", settings=_NNDSVD, random=False),
    # Multiplicative updates cannot move the zeros of a plain NNDSVD start, so these are filled.
    "nmf_lee": _nmf(
        "sklearn.decomposition:NMF", settings=_NNDSVD | {"solver": "mu", "init": "nndsvda"}, random=False
    ),
    "nsnmf": _own("divergence:NsNMF", random=False),
    "snmf": _own("least_squares:SNMF"),
    "pmf": _own("divergence:PMF"),
    "lsnmf": _own("least_squares:LSNMF"),
    "icm": _own("bayesian:ICM"),
    "bd": _own("bayesian:BD"),
    "psmf": _own("sparse_model:PSMF"),
}
_BY_PLAIN_NAME = {name.replace("_", ""): name for name in METHODS}


def method_name(name: Any) -> str:
    """Give a method's name as the table has it. Case and punctuation do not matter: "t-SNE" is "tsne"."""
    name = _BY_PLAIN_NAME.get(re.sub(r"[\W_]", "", name.lower()), name) if isinstance(name, str) else name
    check_choice(name, "method", METHODS)
    return name


def list_methods(*, installed: bool = False) -> list[str]:
    """List the names of the 30 methods, or with `installed=True` only of those whose package is there.

    Examples
    --------
    >>> len(list_methods()), list_methods()[:3]
    (30, ['pca', 'ipca', 'spca'])
    """
    return [name for name, method in METHODS.items() if not installed or method.is_installed()]
