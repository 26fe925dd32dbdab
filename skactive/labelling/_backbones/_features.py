"""Images' features under each of a backbone's models, from the cache where they are in it."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from skactive._utils.parts import in_parts, prefetch
from skactive._vision.pixels import read_pixels
from skactive._vision.rendering import Rendering, UnreadableImageError
from skactive.labelling._backbones._cache import folder_of, open_cache
from skactive.labelling._backbones._runner import Runner
from skactive.labelling._backbones._weights import WeightsSource

# Files hashed, run and stored together: the most that a stopped run loses.
_FILES_AT_ONCE = 128
_MAX_DECODING_THREADS = 8  # Each holds a whole decoded image.

Outcome = list[Any] | UnreadableImageError
"""An image's vector from each model, with ``None`` for one still to come; or why it has none."""


class FeatureReader:
    """Reads images under the `settings` of a ``Backbone``. Each is decoded once for all models."""

    def __init__(self, settings: Any, models: list[WeightsSource], rendering: Rendering) -> None:
        self.settings = settings
        self.rendering = rendering
        self.runners = [Runner(settings, model) for model in models]

    def read(
        self, sources: Sequence[Any], bar: tqdm
    ) -> tuple[dict[str, np.ndarray], dict[int, str]]:
        """Return the readable images' blocks, and by position, what is wrong with the rest."""
        if all(isinstance(source, str) for source in sources):
            outcomes = self._from_files(sources)
        else:
            outcomes = self._completed(sources, [[None] * len(self.runners) for _ in sources])
        rows = None
        problems: dict[int, str] = {}
        for position, outcome in enumerate(outcomes):
            bar.update()
            if isinstance(outcome, UnreadableImageError):
                problems[position] = str(outcome)
                continue
            if rows is None:
                rows = np.empty((len(sources), sum(map(len, outcome))), np.float32)
            np.concatenate(outcome, out=rows[position - len(problems)])
        if rows is None:
            return {}, problems
        return self._as_blocks(rows[: len(sources) - len(problems)]), problems

    def _as_blocks(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        widths = {
            f"{number}:{name}": width
            for number, runner in enumerate(self.runners)
            for name, width in runner.widths.items()
        }
        edges = np.cumsum([*widths.values()])[:-1]
        return dict(zip(widths, np.hsplit(rows, edges), strict=True))

    def _from_files(self, files: Sequence[str]) -> Iterator[Outcome]:
        folder = folder_of(self.settings.cache)
        with ExitStack() as stack:
            caches = []
            for runner in self.runners:
                cache = stack.enter_context(open_cache(folder, runner.cache_key(self.rendering)))
                runner.widths = cache.widths
                caches.append(cache)
            for part in in_parts(files, _FILES_AT_ONCE):
                digests = caches[0].digests(part)
                stored = [[cache.get(digest) for cache in caches] for digest in digests]
                outcomes = [*self._completed(part, stored)]
                for number, cache in enumerate(caches):
                    news = {
                        digest: outcome[number]
                        for digest, vectors, outcome in zip(digests, stored, outcomes, strict=True)
                        if digest and vectors[number] is None and isinstance(outcome, list)
                    }
                    cache.put(news, self.runners[number].widths)
                yield from outcomes

    def _completed(self, sources: Sequence[Any], stored: list[list[Any]]) -> Iterator[Outcome]:
        """Yield each image's `stored` vectors, with those that were missing computed."""
        missing = [at for at, vectors in enumerate(stored) if any(v is None for v in vectors)]
        computed = self._compute([sources[at] for at in missing], [stored[at] for at in missing])
        for vectors in stored:
            yield next(computed) if any(vector is None for vector in vectors) else vectors

    def _compute(self, sources: Sequence[Any], stored: list[list[Any]]) -> Iterator[Outcome]:
        """Load the models only once an image can be read: a bad file is tried in every round."""
        for start, source in enumerate(sources):
            outcome = read_pixels(source, self.settings.image_size, self.rendering)
            if isinstance(outcome, np.ndarray):
                yield from self._run(sources[start:], stored[start:])
                return
            yield outcome

    def _run(self, sources: Sequence[Any], stored: list[list[Any]]) -> Iterator[Outcome]:
        """Run the models on one batch while threads decode the next."""
        needed = {
            number: runner
            for number, runner in enumerate(self.runners)
            if any(vectors[number] is None for vectors in stored)
        }
        sides = {runner.side for runner in needed.values()}
        batches = in_parts(range(len(sources)), min(each.batch_size for each in needed.values()))

        def decode(at: int) -> dict[int, Any]:
            return {side: read_pixels(sources[at], side, self.rendering) for side in sides}

        with ThreadPoolExecutor(min(_MAX_DECODING_THREADS, os.cpu_count() or 1)) as threads:
            decoded = prefetch(lambda batch: [*threads.map(decode, batch)], batches)
            for batch, images in zip(batches, decoded, strict=True):
                yield from _filled_in([stored[at] for at in batch], images, needed)


def _filled_in(
    stored: list[list[Any]], images: list[dict[int, Any]], runners: dict[int, Runner]
) -> list[Outcome]:
    """Return a batch's outcomes. Each image has its pixels, or its fault, for each side."""
    outcomes: list[Any] = [
        _fault(image) or [*each] for image, each in zip(images, stored, strict=True)
    ]
    readable = [at for at, outcome in enumerate(outcomes) if isinstance(outcome, list)]
    for number, runner in runners.items():
        if lacking := [at for at in readable if stored[at][number] is None]:
            vectors = runner.vectors(np.stack([images[at][runner.side] for at in lacking]))
            for at, vector in zip(lacking, vectors, strict=True):
                outcomes[at][number] = vector
    return outcomes


def _fault(image: dict[int, Any]) -> UnreadableImageError | None:
    return next((each for each in image.values() if isinstance(each, UnreadableImageError)), None)
