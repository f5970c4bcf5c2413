"""Labels as they are drawn: the measures' classes, and the rows that those leave out."""

from typing import NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdreval._validation.labels import read_labels


class Classes(NamedTuple):
    codes: np.ndarray  # -1 for a row that is left out, which is noise or else missing.
    names: list[str]
    noise: np.ndarray

    @property
    def missing(self) -> np.ndarray:
        return (self.codes < 0) & ~self.noise

    def with_left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Give codes and names in which noise and missing labels are two last classes."""
        codes = self.codes.copy()
        codes[self.noise] = len(self.names)
        codes[self.missing] = len(self.names) + 1
        return codes, np.array([*self.names, "noise", "missing"], dtype=object)


def read_classes(labels: ArrayLike, name: str) -> Classes:
    found = read_labels(labels, name=name)
    left_out = found.codes < 0
    left_out_labels = as_column(labels)[left_out].astype(str)
    noise = left_out.copy()
    noise[left_out] = pd.to_numeric(left_out_labels, errors="coerce") == -1
    return Classes(found.codes, [class_name(value) for value in found.names], noise)


def class_name(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value)


def as_column(values: ArrayLike) -> pd.Series:
    """Give a list, an array, or a column of any library as a Series. What is masked is missing."""
    if isinstance(values, pd.DataFrame):
        values = values.squeeze(axis="columns")
    if nw.dependencies.is_into_series(values) and not isinstance(values, pd.Series):
        values = nw.from_native(values, series_only=True).to_list()
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = np.asanyarray(values)[:, 0]
    return pd.Series(values)
