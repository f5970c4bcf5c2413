"""Objects that hold a matrix but are none. Each is refused with a word on how to get the matrix out."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

_INSPECTED_VALUES = 100


def check_not_annotated(X: object, name: str = "X") -> None:
    """Refuse an AnnData, which is told by its attributes so that anndata need not be imported."""
    if hasattr(type(X), "obsm") and hasattr(type(X), "obs_names"):
        raise TypeError(
            f'{name} is an {type(X).__name__} object, but a matrix is needed. Pass adata.obsm["X_pca"], another '
            "entry of adata.obsm, or adata.X; or give the whole object to a function of skdreval.tl."
        )


def holds_vectors(values: Iterable[object]) -> bool:
    return any(isinstance(value, list | tuple | np.ndarray) for value in islice(values, _INSPECTED_VALUES))


def stacking_advice(column: str) -> str:
    return f"Stack the vectors into a matrix with one row for each, as in np.stack({column})."
