"""What the catalogue records of a method, and how its class is loaded."""

import os
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from types import MappingProxyType
from typing import Any, NamedTuple

from skdreval._validation.data import Matrix
from skdreval._validation.optional import import_compiled, require

Settings = Mapping[str, Any]  # Keywords for a method's constructor.

_COMPILED = ("umap", "pacmap", "trimap")


class Task(NamedTuple):
    """What a method is asked to do, which decides whether a setting can work."""

    data: Matrix
    n_components: int
    given: Settings  # The user's settings.

    @property
    def n_rows(self) -> int:
        return self.data.shape[0]

    @property
    def n_columns(self) -> int:
        return self.data.shape[1]

    @property
    def greatest_rank(self) -> int:
        return min(self.data.shape)


class Method(NamedTuple):
    source: str  # "module:Class"
    settings: Settings = MappingProxyType({})
    most_components: Callable[[Task], int] = lambda task: task.greatest_rank
    ceilings: Callable[[Task], Mapping[str, int]] = lambda task: {}  # The largest values that work.
    fallbacks: Callable[[Task], Settings] = lambda task: {}  # Replace defaults that would fail.
    dimension: str = "n_components"  # Its own name for that parameter.
    fewest_components: int = 1
    fewest_rows: int = 3
    most_rows: float = float("inf")  # For methods that hold a rows x rows matrix.
    random: bool = True
    transforms: bool = True  # Whether its own `transform` gives each row one place, in any batch.
    sparse: bool = False
    takes_graph: bool = False  # Whether its precomputed distances may be a sparse neighbour graph.
    non_negative: bool = False
    varying_columns: bool = False
    shift_free: bool = True  # Whether moving the origin leaves its result alone.
    single_precision: bool = False
    extra: str = ""

    def is_installed(self) -> bool:
        module, _ = self.source.split(":")
        package = module.partition(".")[0]
        return find_spec(package) is not None

    def load(self) -> type:
        module, name = self.source.split(":")
        if module == "skdreval":
            return _own_factorizations()[name]
        if module == "ivis":
            os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")  # ivis cannot fit under Keras 3.
        if module in _COMPILED and self.is_installed():
            import_compiled(module)
        if self.extra:
            return getattr(require(module, self.extra), name)
        return getattr(import_module(module), name)


def _own_factorizations() -> dict[str, type]:
    from skdreval._reducers.factorizations.bayesian import BD, ICM
    from skdreval._reducers.factorizations.divergence import PMF, NsNMF
    from skdreval._reducers.factorizations.least_squares import LSNMF, SNMF
    from skdreval._reducers.factorizations.sparse_model import PSMF

    return {kind.__name__: kind for kind in (BD, ICM, LSNMF, NsNMF, PMF, PSMF, SNMF)}
