"""One model's features for some images, from the cache where they are in it."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch

from skactive._utils.devices import autocast, full_precision, resolve_device, to_device
from skactive._utils.prefetch import prefetch
from skactive._vision.images import PixelRange, UnreadableImageError
from skactive._vision.pixels import read_pixels
from skactive.labelling._backbones._cache import folder_of, open_cache
from skactive.labelling._backbones._frozen_net import FrozenNet
from skactive.labelling._backbones._weights import WeightsSource, identify, load_net

# Files hashed, run and stored together: the most that a stopped run loses.
_FILES_AT_ONCE = 128

# An image's blocks of features end to end, or why it has none.
Outcome = np.ndarray | UnreadableImageError


class FeatureReader:
    """Reads images with one `model`, under the `settings` of a ``Backbone``."""

    def __init__(self, settings: Any, model: WeightsSource, pixel_range: PixelRange | None) -> None:
        self.settings, self.model, self.pixel_range = settings, model, pixel_range
        self.widths = dict[str, int]()

    def split(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        edges = np.cumsum([*self.widths.values()])[:-1]
        return dict(zip(self.widths, np.hsplit(rows, edges), strict=True))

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

    def from_files(self, files: Sequence[str]) -> Iterator[Outcome]:
        with open_cache(folder_of(self.settings.cache), self._cache_key()) as cache:
            self.widths = cache.widths
            for start in range(0, len(files), _FILES_AT_ONCE):
                some = files[start : start + _FILES_AT_ONCE]
                digests = cache.digests(some)
                known: list[Any] = [cache.get(digest) for digest in digests]
                missing = [index for index, vector in enumerate(known) if vector is None]
                news = {}
                computed = self.compute([some[index] for index in missing])
                for index, outcome in zip(missing, computed, strict=True):
                    known[index] = outcome
                    if isinstance(outcome, np.ndarray) and (digest := digests[index]):
                        news[digest] = outcome
                cache.put(news, self.widths)
                yield from known

    def compute(self, sources: Sequence[Any]) -> Iterator[Outcome]:
        """Run the model on one batch while threads decode the next."""
        # A file that cannot be read is tried in every round, and must not make each load the model.
        side = self.settings.image_size
        for start, source in enumerate(sources):
            if isinstance(outcome := read_pixels(source, side), np.ndarray):
                yield from self._run(sources[start:])
                return
            yield outcome

    def _run(self, sources: Sequence[Any]) -> Iterator[Outcome]:
        settings, device = self.settings, torch.device(resolve_device(self.settings.device))
        net = load_net(self.model, settings.image_size, settings.blocks, device)
        # On a CPU, a batch that outgrows the processor's cache is slower by the image.
        size = max(1, min(64, 8 * 224**2 // net.side**2)) if device.type == "cpu" else 64
        parts = (sources[start : start + size] for start in range(0, len(sources), size))
        decode = partial(read_pixels, side=net.side, pixel_range=self.pixel_range)
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
            for batch in prefetch(lambda part: list(threads.map(decode, part)), parts):
                images = [each for each in batch if isinstance(each, np.ndarray)]
                vectors = iter(self._features(net, images, device) if images else ())
                yield from (next(vectors) if isinstance(e, np.ndarray) else e for e in batch)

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
