"""One model's features for some images, from the cache where they are in it."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from skactive._utils.devices import autocast, full_precision, resolve_device, to_device
from skactive._utils.parts import in_parts, prefetch
from skactive._vision.images import PixelRange, UnreadableImageError
from skactive._vision.pixels import read_pixels
from skactive.labelling._backbones._cache import FeatureCache, folder_of, open_cache
from skactive.labelling._backbones._frozen_net import FrozenNet
from skactive.labelling._backbones._weights import WeightsSource, identify, load_net

# Files hashed, run and stored together: the most that a stopped run loses.
_FILES_AT_ONCE = 128
_MAX_BATCH = 64  # Enough to keep a GPU busy.
# On a CPU, a batch that outgrows the processor's cache is slower by the image.
_CPU_BATCH_PIXELS = 8 * 224**2
_MAX_DECODING_THREADS = 8  # Each holds a whole decoded image.

# An image's blocks of features end to end, or why it has none.
Outcome = np.ndarray | UnreadableImageError


class FeatureReader:
    """Reads images with one `model`, under the `settings` of a ``Backbone``."""

    def __init__(self, settings: Any, model: WeightsSource, pixel_range: PixelRange | None) -> None:
        self.settings = settings
        self.model = model
        self.pixel_range = pixel_range
        self.widths: dict[str, int] = {}

    def read(
        self, sources: Sequence[Any], bar: tqdm
    ) -> tuple[dict[str, np.ndarray], dict[int, str]]:
        """Return blocks with a row for each image, and by position, why some rows are not set."""
        are_files = all(isinstance(source, str) for source in sources)
        outcomes = self._from_files(sources) if are_files else self._compute(sources)
        rows = None
        problems = {}
        for position, outcome in enumerate(outcomes):
            bar.update()
            if isinstance(outcome, UnreadableImageError):
                problems[position] = str(outcome)
                continue
            if rows is None:
                rows = np.empty((len(sources), len(outcome)), np.float32)
            rows[position] = outcome
        if rows is None:
            return {}, problems
        edges = np.cumsum(list(self.widths.values()))[:-1]
        return dict(zip(self.widths, np.hsplit(rows, edges), strict=True)), problems

    def _cache_key(self) -> str:
        """Return all that an image's features depend on, apart from the image."""
        key = f"{identify(self.model)} {self.settings.image_size}"
        if self.settings.blocks:
            key += " blocks"
        if self.pixel_range:
            key += f" {self.pixel_range}"
        if self.settings.mixed_precision:
            key += " bfloat16"
        return key

    def _from_files(self, files: Sequence[str]) -> Iterator[Outcome]:
        with open_cache(folder_of(self.settings.cache), self._cache_key()) as cache:
            self.widths = cache.widths
            for part in in_parts(files, _FILES_AT_ONCE):
                yield from self._through_cache(part, cache)

    def _through_cache(self, files: Sequence[str], cache: FeatureCache) -> list[Outcome]:
        digests = cache.digests(files)
        outcomes: list[Any] = [cache.get(digest) for digest in digests]
        missing = [index for index, vector in enumerate(outcomes) if vector is None]
        computed = self._compute([files[index] for index in missing])
        news = {}
        for index, outcome in zip(missing, computed, strict=True):
            outcomes[index] = outcome
            digest = digests[index]
            if digest and isinstance(outcome, np.ndarray):
                news[digest] = outcome
        cache.put(news, self.widths)
        return outcomes

    def _compute(self, sources: Sequence[Any]) -> Iterator[Outcome]:
        """Load the model only once an image can be read: a bad file is tried in every round."""
        for start, source in enumerate(sources):
            outcome = read_pixels(source, self.settings.image_size)
            if isinstance(outcome, np.ndarray):
                yield from self._run(sources[start:])
                return
            yield outcome

    def _run(self, sources: Sequence[Any]) -> Iterator[Outcome]:
        """Run the model on one batch while threads decode the next."""
        device = torch.device(resolve_device(self.settings.device))
        net = load_net(self.model, self.settings.image_size, self.settings.blocks, device)
        parts = in_parts(sources, _batch_size(net.side, device))
        decode = partial(read_pixels, side=net.side, pixel_range=self.pixel_range)
        with ThreadPoolExecutor(min(_MAX_DECODING_THREADS, os.cpu_count() or 1)) as threads:
            for batch in prefetch(lambda part: list(threads.map(decode, part)), parts):
                images = [each for each in batch if isinstance(each, np.ndarray)]
                vectors = iter(self._features(net, images, device) if images else ())
                for each in batch:
                    yield next(vectors) if isinstance(each, np.ndarray) else each

    def _features(
        self, net: FrozenNet, images: list[np.ndarray], device: torch.device
    ) -> np.ndarray:
        precision = autocast(device, torch.bfloat16 if self.settings.mixed_precision else None)
        # The cache outlasts any autocast block of the user's.
        with torch.inference_mode(), full_precision(), precision:
            blocks = net(to_device(np.stack(images), device))
        self.widths = {name: block.shape[1] for name, block in blocks.items()}
        vectors = torch.cat([block.float() for block in blocks.values()], dim=1).cpu().numpy()
        if not np.isfinite(vectors).all():
            raise ValueError(f"The backbone {self.model} gives NaN: its weights are damaged.")
        return vectors


def _batch_size(side: int, device: torch.device) -> int:
    if device.type != "cpu":
        return _MAX_BATCH
    return max(1, min(_MAX_BATCH, _CPU_BATCH_PIXELS // side**2))
