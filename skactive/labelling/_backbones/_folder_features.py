"""A folder's pool features, made a part at a time and kept on disk until its images change."""

import hashlib
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from sklearn.base import clone

from skactive._utils.messages import warn
from skactive._utils.parts import in_parts
from skactive._version import __version__
from skactive.labelling._backbones._backbone import Backbone
from skactive.labelling._backbones._cache import folder_of, short_name
from skactive.labelling._backbones._row_file import RowFile, open_sealed, write_rows
from skactive.models import BLOCK_WIDTH, PoolFeatures

PART_ROWS = 2048  # Their blocks take tens of megabytes, however large the folder is.

ReadBlocks = Callable[[list[str]], dict[str, np.ndarray]]
"""Gives the backbone's own output for some of the images."""
Problems = dict[str, str]
"""Why each unreadable image is so, by its path."""


class StoredFeatures(RowFile):
    """A row for each of `paths`, as a lazy array."""

    def __init__(
        self,
        stream: BinaryIO,
        paths: list[str],
        problems: Problems,
        blocks: ReadBlocks,
        device: str,
    ) -> None:
        super().__init__(stream)
        self.paths = paths
        self.problems = problems
        self.blocks = blocks
        self._device = device

    def transformer(self) -> PoolFeatures:
        """Return a copy of what made the rows. One that was fitted again could have other axes."""
        return _from_arrays(self.attached(), self._device)


@contextmanager
def open_features(
    folder: Path,
    paths: list[str],
    backbone: Backbone,
    bar: Any = None,
    fitted: PoolFeatures | None = None,
) -> Iterator[StoredFeatures]:
    """Yield the features of those images that can be read, and warn of the others.

    They are whitened on these images, unless a shipped model brings its own `fitted` step.
    """
    with tempfile.TemporaryDirectory() as scratch:
        cache = folder_of(backbone.cache) or Path(scratch)  # Each image is needed more than once.
        backbone = clone(backbone).set_params(cache=cache)
        problems: Problems = {}
        readable, key, n_blocks = _read_all(folder, paths, backbone, bar, problems)
        blocks = partial(_blocks, folder, backbone)
        owner = os.fsencode(folder.resolve())
        if fitted:
            owner += b"\0for a shipped model"
            key = hashlib.sha256(key + fitted.samples_.tobytes()).digest()
        name = f"pool-{short_name(owner)}"
        stream = open_sealed(cache / name, key)
        if stream is None:
            stem = Path(cache if os.access(cache, os.W_OK) else scratch, name)
            transformer = fitted or _fit_transformer(readable, blocks, backbone.device)
            parts = (transformer.transform(blocks(part)) for part in in_parts(readable, PART_ROWS))
            shape = len(readable), n_blocks * BLOCK_WIDTH
            write_rows(stem, key, shape, parts, _as_arrays(transformer))
            stream = open_sealed(stem, key)
        if stream is None:
            raise ValueError(f"Another run replaced the features of {folder}. Run this again.")
        with stream:
            yield StoredFeatures(stream, readable, problems, blocks, backbone.device)


def readable_blocks(
    folder: Path,
    paths: list[str],
    backbone: Backbone,
    bar: Any = None,
    unreadable: Problems | None = None,
) -> Iterator[tuple[list[str], dict[str, np.ndarray]]]:
    """Yield the readable images and their blocks, in parts, and warn of the others.

    Those are also added to `unreadable`. Without it, to find no readable image is an error.
    """
    has_any = False
    own_or_given = backbone._progress_bar(len(paths)) if bar is None else nullcontext(bar)
    with own_or_given as progress:
        for part in in_parts(paths, PART_ROWS):
            blocks, problems = backbone._transform_readable(_files(folder, part), progress)
            for position, problem in problems.items():
                warn(f"Skipped {part[position]}: {problem}.")
                if unreadable is not None:
                    unreadable[part[position]] = problem
            readable = [path for at, path in enumerate(part) if at not in problems]
            if readable:
                has_any = True
                yield readable, blocks
    if not has_any and unreadable is None:
        raise _none_readable(folder)


def _read_all(
    folder: Path, paths: list[str], backbone: Backbone, bar: Any, problems: Problems
) -> tuple[list[str], bytes, int]:
    """Fill the backbone's cache. Return the readable images, their digest and the blocks' count."""
    readable: list[str] = []
    key = hashlib.sha256(__version__.encode())
    for part, blocks in readable_blocks(folder, paths, backbone, bar, problems):
        readable += part
        for name, rows in blocks.items():
            key.update(f"{name} {rows.shape} {zlib.crc32(rows.tobytes())}".encode())
    if not readable:
        raise _none_readable(folder)
    return readable, key.digest(), len(blocks)


def _none_readable(folder: Path) -> ValueError:
    return ValueError(f"None of the images in {folder} can be read.")


def _blocks(folder: Path, backbone: Backbone, paths: list[str]) -> dict[str, np.ndarray]:
    return backbone.transform(_files(folder, paths))


def _fit_transformer(paths: list[str], blocks: ReadBlocks, device: str) -> PoolFeatures:
    features = PoolFeatures(device=device)
    return features._fit_sample(len(paths), lambda rows: blocks([paths[row] for row in rows]))


def _as_arrays(transformer: PoolFeatures) -> dict[str, np.ndarray]:
    """Return all that it has learnt. A cache may be shared, so it must hold no pickle."""
    arrays = {"n_neighbors": np.array(transformer.n_neighbors_), "samples": transformer.samples_}
    for block, parts in transformer.whiteners_.items():
        arrays |= {f"{number} {block}": part for number, part in enumerate(parts)}
    return arrays


def _from_arrays(arrays: dict[str, np.ndarray], device: str) -> PoolFeatures:
    transformer = PoolFeatures(device=device)
    transformer.n_neighbors_ = int(arrays.pop("n_neighbors"))
    transformer.samples_ = arrays.pop("samples")
    transformer.whiteners_ = {}
    for name, part in arrays.items():
        _, block = name.split(" ", 1)
        transformer.whiteners_.setdefault(block, []).append(part)
    return transformer


def _files(folder: Path, paths: Sequence[str]) -> list[str]:
    return [os.path.join(folder, path) for path in paths]
