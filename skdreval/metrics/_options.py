"""The options of the measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from skdreval._distances.arguments import bind_metric
from skdreval._distances.families import Metric
from skdreval._distances.inputs import CheckedData, check_metric
from skdreval._geometry import get_geometry
from skdreval._validation.parameters import check_choice, check_count
from skdreval._validation.seeds import RandomState, draw_seed

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Data: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix | CheckedData
SampleSize: TypeAlias = int | Literal["auto"] | None
ClusterSizes: TypeAlias = int | Sequence[int] | None
MetricArguments: TypeAlias = Mapping[str, Any] | None

PAPER_SIZES = (2, 5, 10, 15, 20, 30, 40, 50)
FEWEST_SAMPLED = 100


@dataclass(frozen=True)
class Options:
    metric: Metric = "euclidean"
    metric_kwds: MetricArguments = None  # They move into `metric` at once.
    output_metric: str = "euclidean"
    sample_size: SampleSize = "auto"
    random_state: RandomState = 0
    n_neighbors: int | None = None
    min_cluster_size: ClusterSizes = None
    on_mismatch: str = "nan"
    clusterer: "BaseEstimator | None" = None
    standardize: bool = True

    def __post_init__(self) -> None:
        check_metric(self.metric)
        object.__setattr__(self, "metric", bind_metric(self.metric, self.metric_kwds))
        object.__setattr__(self, "metric_kwds", None)
        get_geometry(self.output_metric)
        check_choice(self.on_mismatch, "on_mismatch", ("nan", "penalize", "ari"))
        if not isinstance(self.standardize, bool | np.bool_):
            raise TypeError(f"standardize must be True or False, not {self.standardize!r}.")
        if isinstance(self.sample_size, str):
            check_choice(self.sample_size, "sample_size", ("auto",))
        elif self.sample_size is not None:
            check_count(self.sample_size, "sample_size", FEWEST_SAMPLED)
        is_generator = hasattr(self.random_state, "bytes")  # Checking must not advance it.
        if not (is_generator or self.has_fixed_seed):
            draw_seed(self.random_state)
        if self.n_neighbors is not None:
            check_count(self.n_neighbors, "n_neighbors")
        if self.min_cluster_size is not None and not self.cluster_sizes:
            raise ValueError("min_cluster_size must hold at least one size.")

    @property
    def has_fixed_seed(self) -> bool:
        """Whether `random_state` is a number that NumPy takes."""
        return isinstance(self.random_state, int | np.integer) and 0 <= int(self.random_state) < 2**32

    @property
    def cluster_sizes(self) -> tuple[int, ...]:
        sizes: Any = self.min_cluster_size  # Not checked yet.
        if sizes is None:
            return PAPER_SIZES
        if isinstance(sizes, Integral | float | str):
            sizes = [sizes]
        return tuple(sorted({check_count(size, "min_cluster_size", 2) for size in sizes}))

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Options":
        for name in options:
            check_choice(name, "Each option", cls.__dataclass_fields__)
        return cls(**options)
