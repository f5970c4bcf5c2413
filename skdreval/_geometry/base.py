"""What every geometry offers.

Each maps its points to Cartesian ones with weights, such that the *key*
`|p - q|^2 * weight(p) * weight(q)` rises with the geodesic distance. One distance kernel and one
k-d tree then serve all three, in float64 and free of cancellation.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from skdreval._simd.lanes import LaneValue

TINY = 1e-12  # Keeps the logarithm and the quotient finite where two points coincide.


class Projection(NamedTuple):
    """How an embedding is drawn."""

    name: str
    wide: bool = False  # Whether the picture is twice as wide as high.
    allows_3d: bool = False


class Surface(Protocol):
    """Stands for a geometry in compiled code.

    Each geometry has a named tuple of its own, so that numba compiles and caches one loop for each.
    """

    @property
    def softening(self) -> float:
        """What bounds the repulsion of close points. umap-learn applies it in flat space only."""


def _unchanged(y: "LaneValue") -> "LaneValue":
    return y


class Gradient(NamedTuple):
    """The two functions that the layout loop compiles.

    `lift(y)` does the work that depends on the other point alone. `measure(x, lifted)` gives the
    squared distance and half its gradient at `x`.

    Runs move in umap-learn's own coordinates, with plain gradient steps. A step along the true
    surface would be another algorithm, and gives other layouts.
    """

    measure: Callable[["LaneValue", "LaneValue"], tuple["LaneValue", "LaneValue"]]
    lift: Callable[["LaneValue"], "LaneValue"] = _unchanged


@dataclass(frozen=True)  # A copy that has come through a pickle equals its original.
class Geometry(ABC):
    """A space for embeddings. Points lie along the last axis."""

    name: ClassVar[str]  # The value of `output_metric`.
    curved: ClassVar[bool]
    bounded: ClassVar[bool]  # Whether the space is finite, so that groups have little room to part.
    default_dimensions: ClassVar[int]  # Of the runs of a consensus.
    surface: ClassVar[Surface]
    short_epochs: ClassVar[int] = 32  # Enough to keep the neighbours, if the learning rate falls fast.

    def check_dimensions(self, n_components: int) -> None:  # noqa: B027
        """Refuse a number of coordinates that the space cannot have."""

    def check_points(self, Y: np.ndarray) -> None:
        """Refuse an embedding whose distances cannot be computed."""
        self.check_dimensions(Y.shape[1])

    def distance(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Give the geodesic distance of each point of `A` from the matching point of `B`."""
        squared_gaps = np.square(self.cartesian(A) - self.cartesian(B)).sum(axis=-1)
        weights = self.weights(A) * self.weights(B)
        return self.key_to_distance(squared_gaps * weights)

    def weights(self, Y: np.ndarray) -> np.ndarray:
        """Give each point's factor in its keys."""
        return np.ones(Y.shape[:-1])

    def lifted_dimensions(self, n_components: int) -> int:
        """Count the coordinates that the gradient's `lift` gives."""
        return n_components

    @abstractmethod
    def cartesian(self, Y: np.ndarray) -> np.ndarray:
        """Give the points between which keys are taken."""

    @abstractmethod
    def key_to_distance(self, keys: np.ndarray) -> np.ndarray:
        """Turn keys into geodesic distances."""

    @abstractmethod
    def distance_to_key(self, distance: float) -> float:
        """Undo `key_to_distance`."""

    @abstractmethod
    def mean(self, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Average `Y` (..., points, coordinates) with `weights` (..., points) that sum to 1."""

    @abstractmethod
    def projection(self, wanted: str = "map") -> Projection:
        """Say how to draw the space. `wanted` counts only where there is a choice."""

    @abstractmethod
    def gradient(self) -> Gradient:
        """Give the functions of the layout loop. Only this method imports numba."""


def weighted_sum(Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (Y * weights[..., None]).sum(axis=-2)
