"""Loading the next item in a thread while this one is in use."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import TypeVar

Key = TypeVar("Key")
Loaded = TypeVar("Loaded")


def prefetch(load: Callable[[Key], Loaded], keys: Iterable[Key]) -> Iterator[Loaded]:
    """As ``map(load, keys)``, but always one item ahead."""
    with ThreadPoolExecutor(1) as thread:
        futures = (thread.submit(load, key) for key in keys)
        for current, _ in pairwise(chain(futures, [None])):
            assert current is not None
            yield current.result()
