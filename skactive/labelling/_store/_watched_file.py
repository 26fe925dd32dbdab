"""A file that another program may be in the middle of saving."""

import math
import time
from pathlib import Path

from skactive._utils.files import file_state
from skactive.labelling._formats import read_bytes

# A program that saves in place takes no lock, so its save has ended only once it stays as it is.
SETTLE_SECONDS = 1.0
SHORT_SAVE_SECONDS = 4.0  # For one that lacks rows, as a save that has only paused does.
POLL_SECONDS = 0.05


class WatchedFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._state = file_state(path)
        age = time.time() - path.stat().st_mtime if self._state else math.inf
        self._since = time.monotonic() - max(age, 0)
        self._taken: str | None = None
        self._is_short = False

    def has_changed(self) -> bool:
        """Whether it differs from the file that was last taken in or written."""
        state = file_state(self.path)
        if state != self._state:
            self._state = state
            self._since = time.monotonic()
            self._is_short = False
        return state != self._taken

    def read(self) -> bytes:
        """Return its contents, which are nothing if it is missing."""
        return read_bytes(self.path) if self.path.exists() else b""

    def is_as_seen(self) -> bool:
        """Whether it has stayed as `has_changed` last saw it."""
        return file_state(self.path) == self._state

    def is_settled(self, *, is_short: bool = False) -> bool:
        self._is_short |= is_short
        wait = SHORT_SAVE_SECONDS if self._is_short else SETTLE_SECONDS
        return self.is_as_seen() and time.monotonic() - self._since >= wait

    def mark_taken(self) -> None:
        """Note that what `has_changed` last saw has been dealt with."""
        self._taken = self._state

    def forget(self) -> None:
        self._taken = None
