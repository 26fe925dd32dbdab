"""Warnings that a command can gather, and show in a place of its own."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COLLECTED: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def warn(message: str) -> None:
    """Tell the user of something that is left out, while the round goes on."""
    if (collected := _COLLECTED.get()) is None:
        warnings.warn(message, stacklevel=2)
    else:
        collected.append(message)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Gather what this thread would `warn` of. ``catch_warnings`` would take every thread's."""
    collected: list[str] = []
    token = _COLLECTED.set(collected)
    try:
        yield collected
    finally:
        _COLLECTED.reset(token)
