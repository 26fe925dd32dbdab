"""Ctrl-C, which skorch swallows because ``EarlyStopping`` raises the same exception."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _CtrlC(BaseException):
    """Carries Ctrl-C past the place where skorch catches ``KeyboardInterrupt``."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Let a ``KeyboardInterrupt`` that comes from SIGINT end the block, whatever catches it."""
    previous = signal.getsignal(signal.SIGINT)
    if not callable(previous) or threading.current_thread() is not threading.main_thread():
        yield  # No signal raises anything here.
        return

    def handle(*arguments: Any) -> None:
        try:
            previous(*arguments)
        except KeyboardInterrupt as interrupt:
            raise _CtrlC from interrupt

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    except _CtrlC:
        raise KeyboardInterrupt from None
    finally:
        signal.signal(signal.SIGINT, previous)
