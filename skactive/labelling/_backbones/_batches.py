"""Keeping every core, or a GPU, busy with batches of images that must first be decoded."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch

from skactive._utils.parts import in_parts, prefetch

MAX_THREADS = 8  # Each holds a whole decoded image.

Decoded = TypeVar("Decoded")
Result = TypeVar("Result")


def run_on_cores(
    decode: Callable[[int], Decoded],
    run: Callable[[list[Decoded]], list[Result]],
    n_images: int,
    batch_size: int,
) -> Iterator[Result]:
    """Yield each image's result. Each core has whole batches, so it never waits for another."""
    n_cores = torch.get_num_threads()
    n_workers = min(n_images, n_cores // math.ceil(n_cores / MAX_THREADS))
    n_turns = math.ceil(n_images / (n_workers * batch_size))
    batches = np.array_split(np.arange(n_images), min(n_images, n_turns * n_workers))

    def work(batch: np.ndarray) -> list[Result]:
        return run([*map(decode, batch.tolist())])

    if n_workers == 1:
        for batch in batches:
            yield from work(batch)
        return
    share = (n_cores // n_workers,)
    workers = ThreadPoolExecutor(n_workers, initializer=_use_cores, initargs=share)
    try:
        for results in workers.map(work, batches):
            yield from results
    finally:
        workers.shutdown(cancel_futures=True)
        torch.set_num_threads(n_cores)  # A new thread starts with whatever was set last.


def _use_cores(n_cores: int) -> None:
    torch.get_num_threads()  # A thread's first use of torch sets its count, so let that come first.
    torch.set_num_threads(n_cores)


def run_in_turn(
    decode: Callable[[int], Decoded],
    run: Callable[[list[Decoded]], list[Result]],
    n_images: int,
    batch_size: int,
) -> Iterator[Result]:
    """Yield each image's result. This thread runs one batch while others decode the next."""
    batches = in_parts(range(n_images), batch_size)
    with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as threads:
        for images in prefetch(lambda batch: [*threads.map(decode, batch)], batches):
            yield from run(images)
