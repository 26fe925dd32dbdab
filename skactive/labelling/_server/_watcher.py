"""The thread that notices what other programs do to the label file and to the images."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from skactive.labelling._store import LabelStore

WATCH_SECONDS = 1  # How soon a save by another program is noticed, if no tab is asking.
LISTING_SHARE = 0.02  # Of the time, at most, so that a large folder is listed less often.


class Watcher(threading.Thread):
    def __init__(self, store: LabelStore, refresh: Callable[[], object]) -> None:
        super().__init__(daemon=True)
        self._store = store
        self._refresh = refresh
        self._is_over = threading.Event()

    def run(self) -> None:
        next_listing = 0.0
        while not self._is_over.wait(WATCH_SECONDS):
            if time.monotonic() >= next_listing:
                next_listing = self._list_images()
            self._refresh()

    def stop(self) -> None:
        self._is_over.set()
        self.join()

    def _list_images(self) -> float:
        """Return when to do so again."""
        start = time.monotonic()
        with suppress(ValueError, OSError):  # The refresh that follows reports it.
            self._store.follow_images()
        return start + (time.monotonic() - start) / LISTING_SHARE
