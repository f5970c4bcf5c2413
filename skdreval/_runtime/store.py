"""Results kept on disk, behind a `memory=` parameter."""

import os
from collections.abc import Callable, Hashable
from typing import TypeVar

from joblib import Memory
from sklearn.utils.validation import check_memory

from skdreval._runtime.user_code import digest_with_code
from skdreval._validation.seeds import RandomState, draw_seed
from skdreval._version import __version__

Result = TypeVar("Result")

_CACHE_VERSION = 6  # Raise this when a stored piece would come out differently within one version of skdreval.


class Store:
    """Results on disk, behind a `memory=` parameter. joblib writes each one atomically."""

    def __init__(self, memory: str | os.PathLike[str] | Memory | None) -> None:
        if isinstance(memory, os.PathLike):
            memory = os.fspath(memory)
        self.memory = check_memory(memory)

    def name(self, value: object) -> str:
        """Give a part of a cache key for any object, which changes with the code of users' estimators in it."""
        if getattr(self.memory, "location", True) is None:
            return ""
        return digest_with_code(value)

    def get(self, cache_key: Hashable, function: Callable[..., Result], *arguments: object) -> Result:
        """Give `function(*arguments)`, which `cache_key` must determine."""
        cached = self.memory.cache(_compute, ignore=["call"])
        return cached((__version__, _CACHE_VERSION, cache_key), (function, arguments))

    def seed(self, random_state: RandomState, data_name: Hashable) -> int:
        """Draw a master seed. An unseeded call keeps the first one drawn, or nothing would be found again."""
        seed = draw_seed(random_state)
        if random_state is None:
            return self.get(("seed", data_name), int, seed)
        return seed


def _compute(cache_key: Hashable, call: tuple[Callable[..., Result], tuple[object, ...]]) -> Result:
    function, arguments = call
    return function(*arguments)
