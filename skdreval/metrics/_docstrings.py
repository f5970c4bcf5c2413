"""The text of the parameters that the public functions share."""

import inspect
from collections.abc import Callable
from typing import TypeVar

Function = TypeVar("Function", bound=Callable[..., object])

_PARAMETERS = {
    "X": """array-like or sparse matrix of shape (n_samples, n_features)
    The data, of at least 3 rows, or their square matrix of distances with `metric="precomputed"`.
    A sparse matrix is then a graph of distances to neighbours, which serves only the measures that
    `list_measures` marks with `reads_graph`.""",
    "X_embedded": """array-like of shape (n_samples, n_components)
    The embedding of the same rows, in the same order.""",
    "measures": """str or list of str, default=None
    Names from `list_measures`. None is Saturn, trustworthiness, continuity, neighbours kept and
    Spearman's correlation, and with `y` also neighbourhood hit and silhouette.""",
    "measure": """str, default="trustworthiness"
    A neighbour measure, "triplet_accuracy", "knn_accuracy" or "silhouette".""",
    "y": """array-like of shape (n_samples,)
    Labels of any type, for label measures. They leave out the rows whose label is missing, masked
    or -1 for noise. Only DBCV counts noise.""",
    "rows": """array-like of int or bool, default=None
    The positions, or a mask, of the rows to score, at most 200,000. Each is still compared with all
    rows. None scores all.""",
    "n_neighbors": """int, default=None
    How many neighbours of each row count. None is 15 (10 for the share of misplaced rows), or a quarter
    of the rows if that is fewer.""",
    "standardize": """bool, default=True
    Whether Saturn scales each column to unit variance. True is the paper's definition, in which a weak
    column counts as much as a strong one. False takes both sides as they are: use it if the columns'
    spreads mean something, as those of principal components do, and to compare embeddings with
    different numbers of columns.""",
    "min_cluster_size": """int or list of int, default=None
    The sizes that HDBSCANess tries. Each is also HDBSCAN's `min_samples`, counting the row itself.
    None is the paper's 2, 5, 10, 15, 20, 30, 40 and 50. In a sample of the rows, the sizes shrink in
    proportion.""",
    "on_mismatch": """{"nan", "penalize", "ari"}, default="nan"
    What HDBSCANess is where the cluster counts differ at every size: NaN, as in the paper; the best
    index minus 1; or the best index, with counts never compared.""",
    "clusterer": """estimator, default=None
    What clusters the embedding for "ari", "nmi" and "homogeneity". None is Ward's method (in a curved
    space, average linkage) with as many clusters as there are classes.""",
    "metric": """str or callable, default="euclidean"
    Distance between rows of `X`: one of scikit-learn's names, "hellinger", or "precomputed".""",
    "metric_kwds": """dict, default=None
    The metric's own arguments, such as `{"p": 3}` for "minkowski".""",
    "output_metric": """{"euclidean", "haversine", "hyperboloid"}, default="euclidean"
    The embedding's geometry, in umap-learn's coordinates.""",
    "sample_size": """"auto", int or None, default="auto"
    "auto" is exact up to the rows that `list_measures` states, and estimates from a sample above.
    A number sets that sample; None uses all rows. `estimate` gives the errors.""",
    "random_state": """int, RandomState, Generator or None, default=0
    Seeds the sample.""",
    "unused_options": """dict
    The other options of `evaluate`, which are checked and have no effect here.""",
}


def with_parameters(function: Function) -> Function:
    """Put a Parameters section, made from the signature, where the docstring says `{parameters}`."""
    if function.__doc__ is None:  # Python was started with -OO.
        return function
    lines = ["Parameters", "----------"]
    for name, parameter in inspect.signature(function).parameters.items():
        stars = "**" if parameter.kind is parameter.VAR_KEYWORD else ""
        lines.append(f"{stars}{name} : {_PARAMETERS[name]}")
    function.__doc__ = inspect.cleandoc(function.__doc__).replace("{parameters}", "\n".join(lines)) + "\n"
    return function
