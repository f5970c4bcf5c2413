"""Ending the tasks of a caller that has gone."""

from collections.abc import Sequence
from contextvars import ContextVar

caller_gone: ContextVar[Sequence[bool]] = ContextVar("abandoned", default=())


def stop_if_abandoned() -> None:
    """End a long task whose caller has gone. Ctrl-C reaches the main thread only, and joblib leaves the others."""
    if caller_gone.get():
        raise KeyboardInterrupt
