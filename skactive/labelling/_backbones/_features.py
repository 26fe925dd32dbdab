"""Images' features under each of a backbone's models, from the cache where they are in it."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from skactive._utils.files import FilePath
from skactive._utils.parts import in_parts
from skactive._vision.pixels import read_pixels
from skactive._vision.rendering import Rendering, UnreadableImageError
from skactive.labelling._backbones._batches import run_in_turn, run_on_cores
from skactive.labelling._backbones._cache import FeatureCache, folder_of, open_cache
from skactive.labelling._backbones._runner import Runner

# Files hashed, run and stored together: the most that a stopped run loses.
_FILES_AT_ONCE = 128

Vectors = list[Any]
"""An image's vector from each model, with ``None`` for one that is still to come."""
Outcome = Vectors | UnreadableImageError


class _Decoded(NamedTuple):
    stored: Vectors
    pixels: dict[int, Any]
    """For each side that is needed, the image; or why it cannot be read."""


class FeatureReader:
    """Reads images with some models. Each image is decoded once for them all."""

    def __init__(self, runners: list[Runner], rendering: Rendering, cache: bool | FilePath) -> None:
        self.runners = runners
        self.rendering = rendering
        self.cache = cache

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
        folder = folder_of(self.cache)
        with ExitStack() as stack:
            caches = []
            for runner in self.runners:
                cache = stack.enter_context(open_cache(folder, runner.cache_key(self.rendering)))
                runner.widths = cache.widths
                caches.append(cache)
            for part in in_parts(files, _FILES_AT_ONCE):
                yield from self._through_caches(part, caches)

    def _through_caches(self, files: list[str], caches: list[FeatureCache]) -> Iterator[Outcome]:
        digests = caches[0].digests(files)
        stored = [[cache.get(digest) for cache in caches] for digest in digests]
        news: list[dict[bytes, np.ndarray]] = [{} for _ in caches]
        outcomes = self._completed(files, stored)
        for digest, vectors, outcome in zip(digests, stored, outcomes, strict=True):
            for number, vector in enumerate(vectors):
                if digest and vector is None and isinstance(outcome, list):
                    news[number][digest] = outcome[number]
            yield outcome
        for cache, new, runner in zip(caches, news, self.runners, strict=True):
            cache.put(new, runner.widths)

    def _completed(self, sources: Sequence[Any], stored: list[Vectors]) -> Iterator[Outcome]:
        """Yield each image's `stored` vectors, with those that were missing computed."""
        missing = [at for at, vectors in enumerate(stored) if not _is_complete(vectors)]
        computed = self._compute([sources[at] for at in missing], [stored[at] for at in missing])
        with closing(computed):  # Its threads end with this one's work, even if that is stopped.
            for vectors in stored:
                yield vectors if _is_complete(vectors) else next(computed)

    def _compute(self, sources: list[Any], stored: list[Vectors]) -> Generator[Outcome, None, None]:
        """Load the models only once an image can be read: a bad file is tried in every round."""
        for start, source in enumerate(sources):
            outcome = read_pixels(source, self.runners[0].sight.side, self.rendering)
            if isinstance(outcome, np.ndarray):
                yield from self._run(sources[start:], stored[start:])
                return
            yield outcome

    def _run(self, sources: list[Any], stored: list[Vectors]) -> Iterator[Outcome]:
        needed = {
            number: runner
            for number, runner in enumerate(self.runners)
            if any(vectors[number] is None for vectors in stored)
        }
        first = self.runners[0]
        sides = {runner.side for runner in needed.values()}
        batch_size = min(runner.batch_size for runner in needed.values())
        read = partial(read_pixels, rendering=self.rendering, keeps_shape=first.sight.detail)

        def decode(at: int) -> _Decoded:
            return _Decoded(stored[at], {side: read(sources[at], side) for side in sides})

        run_batches = run_on_cores if first.suits_cores else run_in_turn
        return run_batches(decode, partial(_filled_in, needed), len(sources), batch_size)


def _is_complete(vectors: Vectors) -> bool:
    return all(vector is not None for vector in vectors)


def _filled_in(runners: dict[int, Runner], images: list[_Decoded]) -> list[Outcome]:
    """Return the outcomes of one batch."""
    outcomes: list[Any] = [_fault(image) or [*image.stored] for image in images]
    readable = [at for at, outcome in enumerate(outcomes) if isinstance(outcome, list)]
    for number, runner in runners.items():
        lacking = [at for at in readable if outcomes[at][number] is None]
        vectors = runner.vectors([images[at].pixels[runner.side] for at in lacking])
        for at, vector in zip(lacking, vectors, strict=True):
            outcomes[at][number] = vector
    return outcomes


def _fault(image: _Decoded) -> UnreadableImageError | None:
    faults = (each for each in image.pixels.values() if isinstance(each, UnreadableImageError))
    return next(faults, None)
