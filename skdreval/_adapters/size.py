"""The number of dimensions in which an estimator embeds."""

from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer

from skdreval._adapters.refit import unfitted_copy
from skdreval._adapters.roles import SIZE_PARAMETERS, is_umap_search
from skdreval._adapters.wrappers import branches_of, chain_of, grids_of, inner_reducer, thawed


def stated_size(estimator: BaseEstimator) -> int | None:
    """Give an estimator's own `n_components`, or None. Only a fit shows the width of its output."""
    return getattr(estimator, "n_components", None)


def with_size(estimator: BaseEstimator, n_components: int | None) -> BaseEstimator:
    """Give an unfitted copy that embeds in `n_components` dimensions; with None, in its own number."""
    copy = unfitted_copy(estimator)
    if n_components is not None and not _set_size(copy, n_components):
        raise ValueError(
            f"{estimator!r} cannot be set to n_components={n_components}: no parameter is known to decide the "
            "width of its output. Set its size yourself, and pass n_components=None."
        )
    return copy


def _set_size(estimator: BaseEstimator, size: int) -> bool:
    """Set the size of the last step that decides the width, and tell whether there is one."""
    for _, step in reversed(chain_of(estimator)):
        keeps_width = isinstance(thawed(step), OneToOneFeatureMixin | FunctionTransformer)
        if not keeps_width:
            return _set_step_size(step, size)
    return False


def _set_step_size(step: BaseEstimator, size: int) -> bool:
    parameter = _size_parameter(step)
    if isinstance(step, FrozenEstimator):
        return parameter is not None and getattr(step, parameter) == size
    branches = branches_of(step)
    if branches:
        return len(branches) == 1 and _set_size(branches[0].transformer, size)
    reducer = inner_reducer(step)
    if reducer is not None:
        return _set_size(reducer, size)
    if is_umap_search(step):
        step.param_grid = [{**grid, "n_components": [size]} for grid in grids_of(step)]
        return True
    if parameter is None:
        return False
    setattr(step, parameter, size)
    return True


def _size_parameter(step: BaseEstimator) -> str | None:
    names = [*SIZE_PARAMETERS, "n_clusters"]
    if hasattr(step, "get_support"):
        names = ["k", "n_features_to_select"]
    return next((name for name in names if hasattr(step, name)), None)
