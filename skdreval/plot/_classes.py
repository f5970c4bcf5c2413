"""Labels as they are drawn: the measures' classes, and the rows that those leave out."""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd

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


def read_classes(labels: Any, name: str) -> Classes:
    found = read_labels(labels, name=name)
    left_out = found.codes < 0
    noise = left_out.copy()
    noise[left_out] = pd.to_numeric(as_column(labels)[left_out].astype(str), errors="coerce") == -1
    names = [f"{value:.12g}" if isinstance(value, float) else str(value) for value in found.names]
    return Classes(found.codes, names, noise)


def as_column(values: Any) -> pd.Series:
    """Give a list, an array, or a column of any library as a Series. What is masked is missing."""
    if isinstance(values, pd.DataFrame):
        values = values.squeeze(axis="columns")
    if nw.dependencies.is_into_series(values) and not isinstance(values, pd.Series):
        values = nw.from_native(values, series_only=True).to_list()
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = np.asanyarray(values)[:, 0]
    return pd.Series(values)
