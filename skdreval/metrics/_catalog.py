"""Every measure, by name."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from skdreval._validation.optional import require
from skdreval._validation.parameters import check_choice
from skdreval.metrics import _distance_measures as by_distance
from skdreval.metrics import _label_measures as by_label
from skdreval.metrics import _neighbor_measures as by_neighbor
from skdreval.metrics import _zadu
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._dbcv import dbcv
from skdreval.metrics._hdbscaness import LOWEST_INDEX, hdbscaness
from skdreval.metrics._misplaced import misplaced_share
from skdreval.metrics._rows import RowMeasure
from skdreval.metrics._sampling import Estimate, Sizes, from_subsamples
from skdreval.metrics._saturn import MOST_ROWS_WHOLE, saturn

if TYPE_CHECKING:
    import pandas as pd

Values = TypeVar("Values", float, np.ndarray, "pd.Series")

_HUGE = float(np.finfo(np.float32).max)  # Stands for infinity, and can still be averaged.
ROW_SIZES = Sizes(20_000, 2000, 200_000)
_SPEARMAN_SIZES = Sizes(10_000, 100_000, 20_000)
_FITTED_SIZES = Sizes(10_000, 5000, 20_000)
_SLOW_SIZES = Sizes(5000, 2000, 20_000)
_ANY_SIZE = 2**63
_NO_SAMPLE = Sizes(_ANY_SIZE, _ANY_SIZE, _ANY_SIZE)


class Measure(NamedTuple):
    """Exactly one of `by_rows` and `at_once` is set."""

    best: str  # "high", "low" or "zero"
    worst: float  # What a collapsed embedding gets.
    by_rows: Callable[[Comparison], RowMeasure] | None = None
    at_once: Callable[[Comparison, int], Estimate] | None = None
    sizes: Sizes = ROW_SIZES
    needs_labels: bool = False
    counts_noise: bool = False  # Whether a clusterer's noise scores 0, where other label measures leave it out.
    reads_neighbors_only: bool = False  # Of the data.
    extra: str = ""
    cannot_rank: str = ""  # Why a better value need not mean a better embedding, if that is so.

    @property
    def reads_graph(self) -> bool:
        """Whether a graph of neighbours can stand for the data. Our own label measures never read them."""
        return self.reads_neighbors_only or (self.needs_labels and not self.extra)

    def as_score(self, value: Values) -> Values:
        """Turn a value so that greater is better."""
        if self.best == "high":
            return value
        if self.best == "zero":
            return -abs(value)
        return -value


def _of_classes(function: Callable[[Comparison], float], best: str, worst: float, sizes: Sizes) -> Measure:
    return Measure(best, worst, at_once=partial(from_subsamples, function), sizes=sizes, needs_labels=True)


def _clustered(score: str, worst: float) -> Measure:
    return _of_classes(by_label.after_clustering(score), "high", worst, _FITTED_SIZES)


def _from_zadu(name: str) -> Measure:
    _, best, needs_labels = _zadu.MEASURES[name]
    return Measure(
        best,
        worst=0 if best == "high" else _HUGE,
        at_once=partial(from_subsamples, _zadu.zadu_measure(name)),
        sizes=_SLOW_SIZES,
        needs_labels=needs_labels,
        extra="zadu",
        cannot_rank=_zadu.CANNOT_RANK.get(name, ""),
    )


MEASURES = {
    "saturn": Measure("high", -1, at_once=saturn, sizes=Sizes(20_000, 80_000, 200_000)),
    "hdbscaness": Measure("high", LOWEST_INDEX, at_once=hdbscaness, sizes=Sizes(20_000, 5000, 100_000)),
    "trustworthiness": Measure("high", 0, by_neighbor.trustworthiness),
    "continuity": Measure("high", 0, by_neighbor.continuity),
    "neighbors_kept": Measure("high", 0, by_neighbor.neighbors_kept, reads_neighbors_only=True),
    "lcmc": Measure("high", -1, by_neighbor.lcmc, reads_neighbors_only=True),
    "mrre_false": Measure("high", 0, by_neighbor.mrre_false),
    "mrre_missing": Measure("high", 0, by_neighbor.mrre_missing),
    "rnx_area": Measure("high", -1, by_neighbor.rnx_area),
    "misplaced_share": Measure("low", 1, misplaced_share),
    "spearman": Measure("high", -1, at_once=by_distance.spearman, sizes=_SPEARMAN_SIZES),
    "pearson": Measure("high", -1, by_distance.pearson),
    "scale_normalized_stress": Measure("low", 1, by_distance.scale_normalized_stress),
    "triplet_accuracy": Measure("high", 0, by_distance.triplet_accuracy),
    "neighborhood_hit": Measure("high", 0, by_label.neighborhood_hit, needs_labels=True),
    "knn_accuracy": Measure("high", 0, by_label.knn_accuracy, needs_labels=True),
    "svm_accuracy": _of_classes(by_label.svm_accuracy, "high", 0, _SLOW_SIZES),
    "silhouette": Measure("high", -1, by_label.silhouette, needs_labels=True),
    "davies_bouldin": _of_classes(by_label.davies_bouldin, "low", _HUGE, _NO_SAMPLE),
    "variance_ratio": _of_classes(by_label.variance_ratio, "high", 0, _NO_SAMPLE),
    "dbcv": _of_classes(dbcv, "high", -1, _SLOW_SIZES)._replace(counts_noise=True),
    "ari": _clustered("adjusted_rand_score", LOWEST_INDEX),
    "nmi": _clustered("normalized_mutual_info_score", 0),
    "homogeneity": _clustered("homogeneity_score", 0),
    "label_order": Measure("high", -1, at_once=by_label.label_order, sizes=_SPEARMAN_SIZES, needs_labels=True),
} | {name: _from_zadu(name) for name in _zadu.MEASURES}


def check_measures(measures: str | Iterable[str]) -> list[str]:
    if isinstance(measures, str):
        measures = [measures]
    names = list(dict.fromkeys(measures))
    if not names:
        raise ValueError("Name at least one measure; list_measures() shows them.")
    for name in names:
        check_choice(name, "measure", MEASURES)
        if extra := MEASURES[name].extra:
            require(extra, extra)
    return names


def list_measures() -> "pd.DataFrame":
    """List the measures, and what each needs.

    Returns
    -------
    DataFrame
        A row for each measure. `best` is "high", "low" or "zero". `exact_up_to` is the number of rows up to
        which it is exact by default. It may need labels (`needs_labels`) or an `extra`, which may not be
        `installed`. `cannot_rank` is empty, or says why it must not be the only measure that chooses
        between embeddings. `reads_graph` says whether a sparse graph of neighbours can stand for the data.

    Examples
    --------
    >>> list_measures().loc["davies_bouldin", "best"]
    'low'
    """
    import pandas as pd

    rows = [
        {
            "measure": name,
            "best": measure.best,
            "needs_labels": measure.needs_labels,
            "exact_up_to": _exact_up_to(name),
            "extra": measure.extra,
            "installed": not measure.extra or bool(find_spec(measure.extra)),
            "cannot_rank": measure.cannot_rank,
            "reads_graph": measure.reads_graph,
        }
        for name, measure in MEASURES.items()
    ]
    return pd.DataFrame(rows).set_index("measure")


def _exact_up_to(name: str) -> float:
    if name == "saturn":
        return float(MOST_ROWS_WHOLE)  # Then comes its sketch.
    if MEASURES[name].sizes == _NO_SAMPLE:
        return np.inf
    return float(MEASURES[name].sizes.exact_by_default)
