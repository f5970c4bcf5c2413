"""What is known about each metric. The names are scikit-learn's, but for umap-learn's "hellinger"."""

from collections.abc import Callable

Metric = str | Callable[..., float]

EUCLIDEAN_METRICS = ("euclidean", "l2", "minkowski", "nan_euclidean")
ANGULAR_METRICS = ("correlation", "cosine")
MANHATTAN_METRICS = ("cityblock", "l1", "manhattan")

# These read a row as a set: a value is 0, or it is not.
OVERLAP_METRICS = ("dice", "jaccard")
BOOLEAN_METRICS = (*OVERLAP_METRICS, "rogerstanimoto", "russellrao", "sokalsneath", "yule")

# These come down to squared Euclidean distances between mapped rows.
POINT_METRICS = (*EUCLIDEAN_METRICS, "sqeuclidean", *ANGULAR_METRICS)

# These are computed on sparse rows without making them dense.
SPARSE_METRICS = (*POINT_METRICS, *MANHATTAN_METRICS, *OVERLAP_METRICS)

# On dense rows, these are left to scikit-learn.
LIBRARY_METRICS = (
    *BOOLEAN_METRICS,
    *MANHATTAN_METRICS,
    "braycurtis",
    "canberra",
    "chebyshev",
    "hamming",
    "haversine",
    "mahalanobis",
    "seuclidean",
)

# Two rows that have nothing in common are at distance 1 under these.
UNRELATED_AT_ONE = (*ANGULAR_METRICS, *OVERLAP_METRICS, "braycurtis", "hellinger", "russellrao", "sokalsneath")

# SciPy gives NaN for two empty rows under these.
UNDEFINED_FOR_EMPTY_ROWS = ("braycurtis", "dice", "sokalsneath")

# Two rows at distance 0 may differ in their distances to others under these.
ZERO_FOR_UNLIKE_ROWS = ("precomputed", "yule")
