"""What a step does: embed, make a graph, choose columns or fill gaps."""

from collections.abc import Mapping
from numbers import Real

from sklearn.base import BaseEstimator
from sklearn.feature_selection import VarianceThreshold
from sklearn.preprocessing import FunctionTransformer

from skdreval._adapters.wrappers import branches_of, does_nothing, steps_of, thawed

SIZE_PARAMETERS = ("n_components", "n_dims", "embedding_dims")


def embeds(step: BaseEstimator, alone: bool = True) -> bool:
    """Whether a last step's output is an embedding, rather than clusters or predictions."""
    step = thawed(step)
    if not (hasattr(step, "transform") or hasattr(step, "fit_transform")):
        return type(step).__module__.startswith("openTSNE.")  # Its `fit` returns the embedding.
    if hasattr(step, "fit_predict"):  # The transform of k-means gives distances to centres; ours a layout.
        return hasattr(step, "output_metric")
    return alone or not hasattr(step, "predict")


def is_reducer(step: BaseEstimator) -> bool:
    """Whether a step says that it makes an embedding: it has a size, or is a search over UMAP."""
    return is_umap_search(step) or any(hasattr(step, name) for name in SIZE_PARAMETERS)


def holds_reducer(estimator: BaseEstimator) -> bool:
    """Whether any step, at any depth, is a reducer."""
    if does_nothing(estimator):
        return False
    for _, step in steps_of(estimator):
        if is_reducer(step) or any(holds_reducer(branch.transformer) for branch in branches_of(step)):
            return True
    return False


def is_umap_search(step: BaseEstimator) -> bool:
    return hasattr(step, "param_grid") and hasattr(step, "n_seeds")


def makes_graph(step: BaseEstimator) -> bool:
    """Whether a step turns rows into a graph of their neighbours."""
    has_graph = hasattr(step, "kneighbors_graph") or hasattr(step, "radius_neighbors_graph")
    return has_graph or type(step).__name__ == "PyNNDescentTransformer"


def is_imputer(step: BaseEstimator) -> bool:
    return hasattr(step, "missing_values")


def is_selector(step: BaseEstimator) -> bool:
    """Whether a step is one of scikit-learn's kind that chooses columns, and may leave out informative ones."""
    drops_only_constants = isinstance(step, VarianceThreshold) and step.threshold == 0
    return hasattr(step, "get_support") and not drops_only_constants


def has_number_to_tune(step: BaseEstimator, n_kept: int) -> bool:
    """Whether a step that drops columns has a count or a threshold, rather than a list of them."""
    if isinstance(step, FunctionTransformer):  # Another number is likely the position of a column to drop.
        return n_kept in _numbers_in(step.kw_args or {})
    if hasattr(step, "get_support") or not hasattr(step, "get_params"):
        return False
    return bool(_numbers_in(step.get_params()))


def _numbers_in(settings: Mapping[str, object]) -> list[object]:
    return [value for value in settings.values() if isinstance(value, Real) and not isinstance(value, bool)]
