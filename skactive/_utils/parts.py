"""Working through a long sequence a part at a time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Any, TypeVar

Key = TypeVar("Key")
Loaded = TypeVar("Loaded")


def in_parts(items: Any, size: int) -> list[Any]:
    """Cut a list or an array every `size` items."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def prefetch(load: Callable[[Key], Loaded], keys: Iterable[Key]) -> Iterator[Loaded]:
    """As ``map(load, keys)``, but always one item ahead."""
    with ThreadPoolExecutor(1) as thread:
        futures = (thread.submit(load, key) for key in keys)
        for current, _ in pairwise(chain(futures, [None])):
            assert current is not None
            yield current.result()
