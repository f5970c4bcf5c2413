"""One function for each measure."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from skdreval._validation.seeds import RandomState
from skdreval.metrics._docstrings import with_parameters
from skdreval.metrics._evaluate import evaluate

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from sklearn.base import BaseEstimator

    from skdreval._distances.families import Metric
    from skdreval.metrics._options import ClusterSizes, Data, MetricArguments, SampleSize


def _score(name: str, arguments: dict[str, Any]) -> float:
    """Give one measure. Each function below hands over its `locals()`, which are just its arguments."""
    return evaluate(measures=name, **arguments)[name]


@with_parameters
def saturn_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    standardize: bool = True,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Measure how well an embedding keeps the pattern of all distances (Chicco et al., 2026).

    Scales each column of both inputs to unit variance, and gives Mayer's adjusted RV coefficient of
    their distance matrices. Under a `metric` that is not Euclidean the data's columns cannot be scaled,
    so neither are the embedding's. Nor are the coordinates of a curved embedding.

    Exact up to 2,000 rows, or 5,000 with `sample_size=None`. Up to 20,000 it is a deterministic sketch,
    within 1e-4 on real data, that holds no n x n matrix. Above that it is estimated from a sample.
    `estimate` gives the error of either.

    {parameters}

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
    return _score("saturn", locals())


@with_parameters
def hdbscaness_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    min_cluster_size: ClusterSizes = None,
    on_mismatch: str = "nan",
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Measure whether HDBSCAN finds the same clusters in the data and the embedding (Chicco et al., 2026).

    At each minimum cluster size at which both have equally many clusters, takes the adjusted Rand
    index of the two labelings, noise being one more label, and gives the best. Sizes at which `X`
    has no cluster are left out.

    {parameters}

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
    return _score("hdbscaness", locals())


@with_parameters
def trustworthiness_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Measure whether neighbours in the embedding are near in the data too (Venna and Kaski, 2001).

    `n_neighbors` must be under half the rows.

    {parameters}

    Returns
    -------
    float
        From 0 to 1, as in scikit-learn; chance is about 0.5.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(trustworthiness_score(X, X[:, 2:]), 2)
    0.95
    """
    return _score("trustworthiness", locals())


@with_parameters
def continuity_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Measure whether neighbours in the data stay near in the embedding: trustworthiness reversed.

    `n_neighbors` must be under half the rows.

    {parameters}

    Returns
    -------
    float
        From 0 to 1; chance is about 0.5.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(continuity_score(X, X[:, 2:]), 2)
    0.96
    """
    return _score("continuity", locals())


@with_parameters
def neighbors_kept_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the share of each row's nearest neighbours that are so in the embedding too.

    {parameters}

    Returns
    -------
    float
        From 0 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(neighbors_kept_score(X, X[:, 2:]), 2)
    0.58
    """
    return _score("neighbors_kept", locals())


@with_parameters
def lcmc_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the local continuity meta-criterion: neighbours kept, less the share that chance keeps.

    {parameters}

    Returns
    -------
    float
        0 is chance, and `1 - n_neighbors / (n_samples - 1)` is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(lcmc_score(X, X[:, 2:]), 2)
    0.48
    """
    return _score("lcmc", locals())


@with_parameters
def mrre_false_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give 1 minus the mean relative rank error of the embedding's neighbours.

    {parameters}

    Returns
    -------
    float
        From 0 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(mrre_false_score(X, X[:, 2:]), 2)
    0.91
    """
    return _score("mrre_false", locals())


@with_parameters
def mrre_missing_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give 1 minus the mean relative rank error of the data's neighbours.

    {parameters}

    Returns
    -------
    float
        From 0 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(mrre_missing_score(X, X[:, 2:]), 2)
    0.94
    """
    return _score("mrre_missing", locals())


@with_parameters
def rnx_area_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the area under the R_NX curve on a log-k axis, which needs no choice of k.

    {parameters}

    Returns
    -------
    float
        0 is chance, and 1 is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(rnx_area_score(X, X[:, 2:]), 2)
    0.5
    """
    return _score("rnx_area", locals())


@with_parameters
def misplaced_share_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the share of rows that have false neighbours, or are torn from their real ones.

    A row is misplaced if fewer than 3 in 10 of its neighbours in one space are near it in the other. Near
    are its neighbours there, and the nearest 10% of the remaining rows. `skdreval.assess_embedding` names
    the rows and their faults.

    {parameters}

    Returns
    -------
    float
        From 0 to 1; lower is better. A random embedding has nearly 1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> misplaced_share_score(X, X)
    0.0
    """
    return _score("misplaced_share", locals())


@with_parameters
def spearman_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the rank correlation of all pair distances. Ties get their mean rank.

    {parameters}

    Returns
    -------
    float
        From -1 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(spearman_score(X, X[:, 2:]), 2)
    0.98
    """
    return _score("spearman", locals())


@with_parameters
def pearson_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the linear correlation of all pair distances.

    {parameters}

    Returns
    -------
    float
        From -1 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(pearson_score(X, X[:, 2:]), 2)
    0.99
    """
    return _score("pearson", locals())


@with_parameters
def scale_normalized_stress_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the relative error of the distances at the embedding's best scale.

    {parameters}

    Returns
    -------
    float
        From 0, which is perfect, to 1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(scale_normalized_stress_score(X, X[:, 2:]), 2)
    0.11
    """
    return _score("scale_normalized_stress", locals())


@with_parameters
def triplet_accuracy_score(
    X: Data,
    X_embedded: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the share of random triplets in which the nearer of two rows stays nearer.

    {parameters}

    Returns
    -------
    float
        From 0 to 1; chance is 0.5.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> round(triplet_accuracy_score(X, X[:, 2:]), 2)
    0.93
    """
    return _score("triplet_accuracy", locals())


@with_parameters
def neighborhood_hit_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the share of each row's neighbours in the embedding that have its label.

    {parameters}

    Returns
    -------
    float
        From 0 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(neighborhood_hit_score(X, X[:, 2:], y), 2)
    0.94
    """
    return _score("neighborhood_hit", locals())


@with_parameters
def knn_accuracy_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the leave-one-out accuracy of the neighbours' vote in the embedding.

    Classes that tie in a row's vote share the credit for it.

    {parameters}

    Returns
    -------
    float
        From 0 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(knn_accuracy_score(X, X[:, 2:], y), 2)
    0.96
    """
    return _score("knn_accuracy", locals())


@with_parameters
def svm_accuracy_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the five-fold accuracy of a support vector machine with an RBF kernel.

    {parameters}

    Returns
    -------
    float
        From 0 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(svm_accuracy_score(X, X[:, 2:], y), 2)
    0.96
    """
    return _score("svm_accuracy", locals())


@with_parameters
def silhouette_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the classes' mean silhouette in the embedding.

    {parameters}

    Returns
    -------
    float
        From -1 to 1. Higher is better.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(silhouette_score(X, X[:, 2:], y), 2)
    0.64
    """
    return _score("silhouette", locals())


@with_parameters
def davies_bouldin_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the classes' Davies-Bouldin index in the embedding.

    {parameters}

    Returns
    -------
    float
        Lower is better, down to 0.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(davies_bouldin_score(X, X[:, 2:], y), 2)
    0.5
    """
    return _score("davies_bouldin", locals())


@with_parameters
def variance_ratio_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Give the classes' Calinski-Harabasz index in the embedding.

    {parameters}

    Returns
    -------
    float
        From 0 up. Higher is better.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(variance_ratio_score(X, X[:, 2:], y), 2)
    1139.56
    """
    return _score("variance_ratio", locals())


@with_parameters
def label_order_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Measure whether ordered labels, such as doses, stay in order.

    The rank correlation, over all pairs of rows, of their distance in the embedding with the number of
    steps between their labels. Labels are taken in the order of their values ("2 mg" before "10 mg"), or in
    a categorical's own.

    {parameters}

    Returns
    -------
    float
        From -1 to 1. Higher is better.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(label_order_score(X, X[:, 2:], y), 2)
    0.88
    """
    return _score("label_order", locals())


@with_parameters
def dbcv_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Measure whether classes of any shape are denser than the space between them (Moulavi et al., 2014).

    This is hdbscan's `validity_index` of the embedding, made safe for any units, dimension and row order. Rows
    labelled -1, and classes of one row, are noise and score 0. To judge clusters in the data themselves, pass
    `X` twice.

    {parameters}

    Returns
    -------
    float
        From -1 to 1. It is above 0 where the gaps between classes are wider than those within them.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(200, noise=0.03, random_state=0)
    >>> dbcv_score(X, X, y) > 0
    True
    """
    return _score("dbcv", locals())


@with_parameters
def ari_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    clusterer: BaseEstimator | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Cluster the embedding, and give the adjusted Rand index with the labels.

    {parameters}

    Returns
    -------
    float
        0 is chance, and 1 is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(ari_score(X, X[:, 2:], y), 2)
    0.73
    """
    return _score("ari", locals())


@with_parameters
def nmi_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    clusterer: BaseEstimator | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Cluster the embedding, and give the normalised mutual information with the labels.

    {parameters}

    Returns
    -------
    float
        From 0 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(nmi_score(X, X[:, 2:], y), 2)
    0.79
    """
    return _score("nmi", locals())


@with_parameters
def homogeneity_score(
    X: Data,
    X_embedded: ArrayLike,
    y: ArrayLike,
    *,
    clusterer: BaseEstimator | None = None,
    metric: Metric = "euclidean",
    metric_kwds: MetricArguments = None,
    output_metric: str = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
) -> float:
    """Cluster the embedding, and give how far each cluster holds one class only.

    {parameters}

    Returns
    -------
    float
        From 0 to 1, which is perfect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(homogeneity_score(X, X[:, 2:], y), 2)
    0.78
    """
    return _score("homogeneity", locals())
