"""Ways to colour a map: by classes, or along a scale."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdreval._colors import GREY, class_colors
from skdreval._validation.optional import require
from skdreval.plot._classes import read_classes

_SCALE_STOPS = ["rgb(240,214,124)", "rgb(112,193,140)", "rgb(33,145,155)", "rgb(52,84,150)", "rgb(58,12,92)"]
_N_SHADES = 32
_EXTREME_SHARE = 0.01
_MOST_NUMBERED_CLASSES = 30
_MOST_CLASSES = 500


class Coloring(NamedTuple):
    """Row `i` gets `colors[codes[i]]`.

    Classes have `names`, of which the first `n_named` are written on the map. A scale has two `ends` instead,
    and its later colours are drawn on top.
    """

    name: str
    codes: np.ndarray
    colors: list[str]
    names: list[str] | None = None
    n_named: int = 0
    ends: tuple[str, str] | None = None
    marks_faults: bool = False  # Then all but the first class are drawn larger.
    level: str = ""  # Colourings of one name are told apart by this.


def by_class(name: str, labels: ArrayLike, points: np.ndarray) -> Coloring:
    """Colour classes so that neighbours among `points` differ. Noise and missing labels are grey."""
    classes = read_classes(labels, name)
    n_classes = len(classes.names)
    codes, names = classes.with_left_out()
    colors = [*class_colors(points, classes.codes, n_classes), GREY, GREY]
    return Coloring(name, codes, colors, names.tolist(), n_classes)


def by_code(name: str, labels: np.ndarray, points: np.ndarray) -> Coloring:
    """Colour clusters that are numbered from 0, with -1 for noise."""
    n_clusters = int(labels.max()) + 1
    colors = [*class_colors(points, labels, n_clusters), GREY]
    names = [*map(str, range(n_clusters)), "noise"]
    return Coloring(name, np.where(labels < 0, n_clusters, labels), colors, names, n_clusters)


def by_value(name: str, values: np.ndarray, ends: tuple[float, float] | None = None) -> Coloring:
    """Colour from pale at the first end to dark at the second. None spans the values, less the extreme ones."""
    known = np.isfinite(values)
    low, high = ends or _usual_range(values[known])
    shares = np.zeros(len(values))
    if high != low:
        shares[known] = ((values[known] - low) / (high - low)).clip(0, 1)
    codes = np.where(known, 1 + np.rint(shares * (_N_SHADES - 1)), 0).astype(np.intp)
    shades = require("plotly.colors", "report").sample_colorscale(_SCALE_STOPS, _N_SHADES)
    low_text, high_text = (_end_text(end, values[known], (low, high)) for end in (low, high))
    return Coloring(name, codes, [GREY, *shades], ends=(low_text, high_text))


def _usual_range(values: np.ndarray) -> tuple[float, float]:
    if len(values) == 0:
        return 0, 0
    low, high = np.quantile(values, [_EXTREME_SHARE, 1 - _EXTREME_SHARE], method="nearest")
    if low == high:
        return values.min(), values.max()
    return low, high


def _end_text(end: float, values: np.ndarray, ends: tuple[float, float]) -> str:
    if end == min(ends) and (values < end).any():
        return f"\N{LESS-THAN OR EQUAL TO} {end:.6g}"
    if end == max(ends) and (values > end).any():
        return f"\N{GREATER-THAN OR EQUAL TO} {end:.6g}"
    return f"{end:.6g}"


def by_column(name: str, column: pd.Series, points: np.ndarray) -> Coloring | None:
    """Colour by a user's column, unless it holds free text or names of rows."""
    column = column.infer_objects()
    is_numeric = pd.api.types.is_any_real_numeric_dtype(column)
    if is_numeric:
        values = column.to_numpy(float, na_value=np.nan)
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) > _MOST_NUMBERED_CLASSES or (distinct != np.rint(distinct)).any():
            return by_value(name, values)
    if not 0 < column.nunique() <= min(_MOST_CLASSES, len(column) / 2):
        return None
    return by_class(name, column, points)
