"""Text for the user: warnings that a command can gather and show elsewhere, and tables."""

import warnings
from collections.abc import Iterator, Sequence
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


def as_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table, with its columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
