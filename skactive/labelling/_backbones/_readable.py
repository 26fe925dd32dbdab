"""Which of a folder's files can be read as images, for a model that decodes them itself."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from skactive._utils.messages import warn
from skactive._utils.parts import in_parts
from skactive._vision.images import quiet_pillow
from skactive._vision.pixels import MIN_SIDE, read_pixels
from skactive.labelling._backbones._backbone import Backbone
from skactive.labelling._backbones._batches import MAX_THREADS
from skactive.labelling._backbones._cache import folder_of, open_cache

_FILES_AT_ONCE = 512
_IS_READABLE = np.ones(1)


def unreadable_images(
    folder: Path, paths: list[str], backbone: Backbone, bar: Any = None
) -> dict[str, str]:
    """Warn of each, and return why. The cache remembers the others, so each is tried once."""
    rendering = backbone._rendering()
    problems: dict[str, str] = {}
    with (
        open_cache(folder_of(backbone.cache), f"readable {rendering}") as cache,
        ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as threads,
        quiet_pillow(),
    ):
        for part in in_parts(paths, _FILES_AT_ONCE):
            files = [os.path.join(folder, path) for path in part]
            digests = cache.digests(files)
            new = [at for at, digest in enumerate(digests) if cache.get(digest) is None]
            tried = threads.map(
                lambda file: read_pixels(file, MIN_SIDE, rendering), (files[at] for at in new)
            )
            outcomes = dict(zip(new, tried, strict=True))
            problems |= {
                part[at]: str(each) for at, each in outcomes.items() if isinstance(each, Exception)
            }
            readable = (digests[at] for at in new if part[at] not in problems)
            cache.put(dict.fromkeys(filter(None, readable), _IS_READABLE), {"readable": 1})
            for _ in part if bar else ():
                bar.update()
    for path, problem in problems.items():
        warn(f"Skipped {path}: {problem}.")
    return problems
