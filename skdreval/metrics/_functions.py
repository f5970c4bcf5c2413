"""One function for each measure. All take the `metric`, `output_metric`, `sample_size` and
`random_state` that `evaluate` describes."""

from collections.abc import Sequence
from typing import Any, Unpack

from skdreval.metrics._evaluate import evaluate
from skdreval.metrics._options import Common


def _one(name: str, X: Any, X_embedded: Any, y: Any = None, **options: Any) -> float:
    return evaluate(X, X_embedded, name, y, **options)[name]


def saturn_score(X: Any, X_embedded: Any, *, standardize: bool = True, **options: Unpack[Common]) -> float:
    """Measure how well an embedding keeps the pattern of all distances (Chicco et al., 2026).

    Scales each column of both inputs to unit variance, and gives Mayer's adjusted RV coefficient of
    their distance matrices. Under a `metric` that is not Euclidean the data's columns cannot be scaled,
    so neither are the embedding's. Nor are the coordinates of a curved embedding.

    Exact up to 2,000 rows, or 5,000 with `sample_size=None`. Up to 20,000 it is a deterministic sketch,
    within 1e-4 on real data, that holds no n x n matrix. Above that it is estimated from a sample.
    `estimate` gives the error of either.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        At least 3 rows.
    X_embedded : array-like of shape (n_samples, n_components)
    standardize : bool, default=True
        True is the paper's definition, in which a weak column counts as much as a strong one. False
        takes both sides as they are: use it if the columns' spreads mean something, as those of
        principal components do, and to compare embeddings with different numbers of columns.
    **options
        `metric`, `output_metric`, `sample_size` and `random_state`; see `evaluate`.

    Returns
    -------
    float
        1 is perfect. Unrelated data score about 0, perhaps a little below; a collapsed embedding -1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(saturn_score(X, X[:, 2:]), 2)
    0.97
    """
    return _one("saturn", X, X_embedded, standardize=standardize, **options)


def hdbscaness_score(
    X: Any,
    X_embedded: Any,
    *,
    min_cluster_size: int | Sequence[int] | None = None,
    on_mismatch: str = "nan",
    **options: Unpack[Common],
) -> float:
    """Measure whether HDBSCAN finds the same clusters in the data and the embedding (Chicco et al., 2026).

    At each minimum cluster size at which both have equally many clusters, takes the adjusted Rand
    index of the two labelings, noise being one more label, and gives the best. Sizes at which `X`
    has no cluster are left out.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    X_embedded : array-like of shape (n_samples, n_components)
    min_cluster_size : int or list of int, default=None
        Also HDBSCAN's `min_samples`, counting the row itself. None is the paper's 2, 5, 10, 15, 20,
        30, 40 and 50. In a sample of the rows, the sizes shrink in proportion.
    on_mismatch : {"nan", "penalize", "ari"}, default="nan"
        Where the counts differ at every size: NaN, as in the paper; the best index minus 1; or the
        best index, with counts never compared.
    **options
        `metric`, `output_metric`, `sample_size` and `random_state`; see `evaluate`.

    Returns
    -------
    float
        1 is perfect, and 0 is chance.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(200, n_features=5, cluster_std=0.2, random_state=0)
    >>> hdbscaness_score(X, X[:, :3])
    1.0
    """
    return _one("hdbscaness", X, X_embedded, min_cluster_size=min_cluster_size, on_mismatch=on_mismatch, **options)


def trustworthiness_score(
    X: Any, X_embedded: Any, *, n_neighbors: int | None = None, **options: Unpack[Common]
) -> float:
    """Measure whether neighbours in the embedding are near in the data too (Venna and Kaski, 2001).

    From 0 to 1, as in scikit-learn; chance is about 0.5. `n_neighbors` must be under half the rows.
    """
    return _one("trustworthiness", X, X_embedded, n_neighbors=n_neighbors, **options)


def continuity_score(
    X: Any, X_embedded: Any, *, n_neighbors: int | None = None, **options: Unpack[Common]
) -> float:
    """Measure whether neighbours in the data stay near in the embedding: trustworthiness reversed."""
    return _one("continuity", X, X_embedded, n_neighbors=n_neighbors, **options)


def neighbors_kept_score(
    X: Any, X_embedded: Any, *, n_neighbors: int | None = None, **options: Unpack[Common]
) -> float:
    """Give the share of each row's nearest neighbours that are so in the embedding too, from 0 to 1."""
    return _one("neighbors_kept", X, X_embedded, n_neighbors=n_neighbors, **options)


def lcmc_score(X: Any, X_embedded: Any, *, n_neighbors: int | None = None, **options: Unpack[Common]) -> float:
    """Give the local continuity meta-criterion: neighbours kept, less the share that chance keeps."""
    return _one("lcmc", X, X_embedded, n_neighbors=n_neighbors, **options)


def mrre_false_score(
    X: Any, X_embedded: Any, *, n_neighbors: int | None = None, **options: Unpack[Common]
) -> float:
    """Give 1 minus the mean relative rank error of the embedding's neighbours; 1 is perfect."""
    return _one("mrre_false", X, X_embedded, n_neighbors=n_neighbors, **options)


def mrre_missing_score(
    X: Any, X_embedded: Any, *, n_neighbors: int | None = None, **options: Unpack[Common]
) -> float:
    """Give 1 minus the mean relative rank error of the data's neighbours; 1 is perfect."""
    return _one("mrre_missing", X, X_embedded, n_neighbors=n_neighbors, **options)


def rnx_area_score(X: Any, X_embedded: Any, **options: Unpack[Common]) -> float:
    """Give the area under the R_NX curve on a log-k axis. It needs no k; 0 is chance and 1 perfect."""
    return _one("rnx_area", X, X_embedded, **options)


def spearman_score(X: Any, X_embedded: Any, **options: Unpack[Common]) -> float:
    """Give the rank correlation of all pair distances, from -1 to 1. Ties get their mean rank."""
    return _one("spearman", X, X_embedded, **options)


def pearson_score(X: Any, X_embedded: Any, **options: Unpack[Common]) -> float:
    """Give the linear correlation of all pair distances, from -1 to 1."""
    return _one("pearson", X, X_embedded, **options)


def scale_normalized_stress_score(X: Any, X_embedded: Any, **options: Unpack[Common]) -> float:
    """Give the relative error of the distances at the embedding's best scale, from 0 (perfect) to 1."""
    return _one("scale_normalized_stress", X, X_embedded, **options)


def triplet_accuracy_score(X: Any, X_embedded: Any, **options: Unpack[Common]) -> float:
    """Give the share of random triplets in which the nearer of two rows stays nearer; chance is 0.5."""
    return _one("triplet_accuracy", X, X_embedded, **options)


def neighborhood_hit_score(
    X: Any, X_embedded: Any, y: Any, *, n_neighbors: int | None = None, **options: Unpack[Common]
) -> float:
    """Give the share of each row's neighbours in the embedding that have its label, from 0 to 1."""
    return _one("neighborhood_hit", X, X_embedded, y, n_neighbors=n_neighbors, **options)


def knn_accuracy_score(
    X: Any, X_embedded: Any, y: Any, *, n_neighbors: int | None = None, **options: Unpack[Common]
) -> float:
    """Give the leave-one-out accuracy of the neighbours' vote in the embedding, from 0 to 1.

    Classes that tie in a row's vote share the credit for it.
    """
    return _one("knn_accuracy", X, X_embedded, y, n_neighbors=n_neighbors, **options)


def svm_accuracy_score(X: Any, X_embedded: Any, y: Any, **options: Unpack[Common]) -> float:
    """Give the five-fold accuracy of a support vector machine with an RBF kernel, from 0 to 1."""
    return _one("svm_accuracy", X, X_embedded, y, **options)


def silhouette_score(X: Any, X_embedded: Any, y: Any, **options: Unpack[Common]) -> float:
    """Give the classes' mean silhouette in the embedding, from -1 to 1."""
    return _one("silhouette", X, X_embedded, y, **options)


def davies_bouldin_score(X: Any, X_embedded: Any, y: Any, **options: Unpack[Common]) -> float:
    """Give the classes' Davies-Bouldin index in the embedding. Lower is better, down to 0."""
    return _one("davies_bouldin", X, X_embedded, y, **options)


def variance_ratio_score(X: Any, X_embedded: Any, y: Any, **options: Unpack[Common]) -> float:
    """Give the classes' Calinski-Harabasz index in the embedding. Higher is better, from 0 up."""
    return _one("variance_ratio", X, X_embedded, y, **options)


def label_order_score(X: Any, X_embedded: Any, y: Any, **options: Unpack[Common]) -> float:
    """Measure whether ordered labels, such as doses, stay in order, from -1 to 1.

    The rank correlation, over all pairs of rows, of their distance in the embedding with the number of
    steps between their labels. Labels are taken in the order of their values ("2 mg" before "10 mg"), or in
    a categorical's own.
    """
    return _one("label_order", X, X_embedded, y, **options)


def ari_score(X: Any, X_embedded: Any, y: Any, *, clusterer: Any = None, **options: Unpack[Common]) -> float:
    """Cluster the embedding, and give the adjusted Rand index with the labels; 0 is chance, 1 perfect."""
    return _one("ari", X, X_embedded, y, clusterer=clusterer, **options)


def nmi_score(X: Any, X_embedded: Any, y: Any, *, clusterer: Any = None, **options: Unpack[Common]) -> float:
    """Cluster the embedding, and give the normalised mutual information with the labels, from 0 to 1."""
    return _one("nmi", X, X_embedded, y, clusterer=clusterer, **options)


def homogeneity_score(
    X: Any, X_embedded: Any, y: Any, *, clusterer: Any = None, **options: Unpack[Common]
) -> float:
    """Cluster the embedding, and give how far each cluster holds one class only, from 0 to 1."""
    return _one("homogeneity", X, X_embedded, y, clusterer=clusterer, **options)
