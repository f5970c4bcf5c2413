"""One call of a function, as it travels to a worker."""

from collections.abc import Callable
from typing import Generic, TypeVar

from skdreval._runtime.cancelling import Caller, current_caller

Result = TypeVar("Result")


class Task(Generic[Result]):
    """Keeps its arguments out of Dask's sight, which would scatter arrays and rebuild tuples."""

    __slots__ = ("__name__", "arguments", "caller", "function")  # `delayed` would copy a __dict__ over its own.

    def __init__(
        self, function: Callable[..., Result], arguments: tuple[object, ...], caller: Caller | None = None
    ) -> None:
        self.function = function
        self.arguments = arguments
        self.caller = caller
        self.__name__ = function.__name__

    def __call__(self, shared: object, *other_dependencies: object) -> Result:
        token = current_caller.set(self.caller)
        try:
            return self.function(shared, *self.arguments)
        finally:
            current_caller.reset(token)
