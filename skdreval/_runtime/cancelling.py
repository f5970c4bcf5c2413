"""Ending the tasks of a caller that has gone."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Caller:
    """Whoever waits for some tasks. Unlike a `threading.Event`, this can be pickled with them."""

    gone: bool = False


current_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


def stop_if_abandoned() -> None:
    """End a long task whose caller has gone. Ctrl-C reaches the main thread only, and joblib leaves the others."""
    caller = current_caller.get()
    if caller is not None and caller.gone:
        raise KeyboardInterrupt
