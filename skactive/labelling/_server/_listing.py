"""Which images the page may be shown, as the store last listed them."""

import threading
from typing import NamedTuple

import numpy as np

from skactive.labelling._formats import LabelReader


class Listing(NamedTuple):
    paths: list[str]
    present: set[str]
    shuffled: list[str]
    """In an order that the seed fixes."""
    ever_present: set[str]
    """A tab may answer for an image that has moved since it was shown."""


class Lister:
    def __init__(self, reader: LabelReader, seed: int) -> None:
        self._reader = reader
        self._seed = seed
        self._lock = threading.Lock()
        self._listing = self._made(reader.matcher.paths, set())

    def now(self) -> Listing:
        with self._lock:
            paths = self._reader.matcher.paths
            if paths is not self._listing.paths:
                self._listing = self._made(paths, self._listing.ever_present)
            return self._listing

    def _made(self, paths: list[str], earlier: set[str]) -> Listing:
        order = np.random.default_rng(self._seed).permutation(len(paths))
        shuffled = [paths[position] for position in order]
        return Listing(paths, set(paths), shuffled, earlier.union(paths))
