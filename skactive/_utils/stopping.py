"""Stopping one thread's long work between two batches."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar

_STOP: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


@contextmanager
def stopping_on(event: threading.Event) -> Iterator[None]:
    """Have this thread's training and scoring raise ``CancelledError`` once `event` is set."""
    token = _STOP.set(event)
    try:
        yield
    finally:
        _STOP.reset(token)


def check_not_stopped() -> None:
    if (event := _STOP.get()) and event.is_set():
        raise CancelledError
