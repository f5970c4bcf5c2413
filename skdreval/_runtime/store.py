"""Results kept on disk, behind a `memory=` parameter."""

import os
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from sklearn.utils.validation import check_memory

from skdreval._runtime.user_code import digest_with_code
from skdreval._validation.seeds import draw_seed
from skdreval._version import __version__

Result = TypeVar("Result")

_CACHE_VERSION = 4  # Raise this when a stored piece would come out differently within one version of skdreval.


class Store:
    """Results on disk by key, behind a `memory=` parameter. joblib writes each one atomically."""

    def __init__(self, memory: Any) -> None:
        self.memory = check_memory(os.fspath(memory) if isinstance(memory, os.PathLike) else memory)

    def name(self, value: Any) -> str:
        """Give a part of a key for any object, which changes with the code of users' estimators in it."""
        if getattr(self.memory, "location", True) is None:
            return ""
        return digest_with_code(value)

    def get(self, key: Hashable, function: Callable[..., Result], *arguments: Any) -> Result:
        """Give `function(*arguments)`, which `key` must determine."""
        cached = self.memory.cache(_compute, ignore=["call"])
        return cached((__version__, _CACHE_VERSION, key), (function, arguments))

    def seed(self, random_state: Any, data_key: Hashable) -> int:
        """Draw a master seed. An unseeded call keeps the first one drawn, or nothing would be found again."""
        seed = draw_seed(random_state)
        return self.get(("seed", data_key), int, seed) if random_state is None else seed


def _compute(key: Hashable, call: Any) -> Any:
    function, arguments = call
    return function(*arguments)
