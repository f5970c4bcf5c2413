"""Users' labels, as numbered classes."""

from typing import Any

import numpy as np

from skdreval._base import checks


def encode_labels(y: Any, X: Any) -> np.ndarray:
    """Number the classes in their own order, with -1 for a missing label."""
    import pandas as pd

    checks.check_same_index(X, y, "y")
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else np.asarray(y)[:, 0]
    if np.shape(y) != (checks.count_rows(X),):
        raise ValueError(
            f"y must hold one label for each of {checks.count_rows(X)} rows; its shape is {np.shape(y)}."
        )
    return pd.factorize(y if isinstance(y, np.ndarray) else pd.Series(y), sort=True)[0]


def check_classes(codes: np.ndarray, name: str = "y") -> None:
    classes, known = codes.max() + 1, (codes >= 0).sum()
    if not 2 <= classes < known:
        raise ValueError(
            f"Label measures need at least 2 classes and more rows than classes, but {name} has {classes} "
            f"class{'' if classes == 1 else 'es'} in {known} labelled rows."
        )
