"""Pieces of messages."""

from collections.abc import Sequence


def listing(items: Sequence[object], most: int = 10) -> str:
    shown = ", ".join(repr(item) for item in items[:most])
    if len(items) > most:
        return f"{shown} and {len(items) - most} more"
    return shown


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
