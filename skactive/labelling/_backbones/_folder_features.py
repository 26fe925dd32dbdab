"""A folder's pool features, made a part at a time and kept on disk until its images change.

The file holds a digest of all that the features depend on, their float32 rows, and a checksum.
"""

import hashlib
import os
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from sklearn.base import clone

from skactive._utils.files import atomic_write
from skactive._utils.messages import warn
from skactive._version import __version__
from skactive.labelling._backbones._backbone import Backbone
from skactive.labelling._backbones._cache import folder_of
from skactive.models import BLOCK_WIDTH, PoolFeatures

PART_ROWS = 2048
KEY_BYTES = 32

ReadBlocks = Callable[[list[str]], dict[str, np.ndarray]]
"""Gives the backbone's own output for some of the images."""


class StoredFeatures:
    """A row for each of `paths`, as a lazy array. Unlike a memory map's, rows read do not stay."""

    def __init__(
        self, stream: BinaryIO, paths: list[str], width: int, blocks: ReadBlocks, device: str
    ) -> None:
        self.paths, self.shape, self.blocks = paths, (len(paths), width), blocks
        self.fit_transformer = partial(_fit_transformer, paths, blocks, device)
        self._stream, self._lock = stream, threading.Lock()

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(len(self.paths))
        row_bytes = 4 * self.shape[1]
        with self._lock:
            self._stream.seek(KEY_BYTES + start * row_bytes)
            data = self._stream.read((stop - start) * row_bytes)
        return np.frombuffer(data, "<f4").reshape(-1, self.shape[1]).copy()

    def parts(self, n_rows: int) -> Iterator[tuple[list[str], np.ndarray]]:
        """Yield the paths and features of the first rows."""
        for start in range(0, n_rows, PART_ROWS):
            rows = slice(start, min(start + PART_ROWS, n_rows))
            yield self.paths[rows], self[rows]


@contextmanager
def open_features(
    folder: Path, paths: list[str], backbone: Backbone, bar: Any = None
) -> Iterator[StoredFeatures]:
    """Yield the features of those images that can be read, and warn of the others."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cache = folder_of(backbone.cache) or scratch  # Each image is needed more than once.
        backbone = clone(backbone).set_params(cache=cache)
        readable, key, n_blocks = _read_all(folder, paths, backbone, bar)
        blocks = partial(_blocks, folder, backbone)
        name = f"pool-{hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]}.bin"
        file = (cache if os.access(cache, os.W_OK) else scratch) / name
        # Once open, it stays as it is even if another run replaces the file.
        stream = stack.enter_context(file.open("rb")) if file.exists() else None
        if stream is None or not _is_whole(stream, key):
            if stream is not None:
                stream.close()
            transformer = _fit_transformer(readable, blocks, backbone.device)
            _write(file, key, (transformer.transform(blocks(part)) for part in _parts(readable)))
            if not _is_whole(stream := stack.enter_context(file.open("rb")), key):
                raise ValueError(
                    f"The images in {folder} changed while being read. Run this again."
                )
        yield StoredFeatures(stream, readable, n_blocks * BLOCK_WIDTH, blocks, backbone.device)


def readable_blocks(
    folder: Path, paths: list[str], backbone: Backbone, bar: Any = None
) -> Iterator[tuple[list[str], dict[str, np.ndarray]]]:
    """Yield the readable images and their blocks, in parts, and warn of the others."""
    has_any = False
    with backbone._progress_bar(len(paths)) if bar is None else nullcontext(bar) as progress:
        for part in _parts(paths):
            blocks, problems = backbone._transform_readable(_files(folder, part), progress)
            for position, problem in problems.items():
                warn(f"Skipped {part[position]}: {problem}.")
            if readable := [path for at, path in enumerate(part) if at not in problems]:
                has_any = True
                yield readable, blocks
    if not has_any:
        raise ValueError(f"None of the images in {folder} can be read.")


def _read_all(
    folder: Path, paths: list[str], backbone: Backbone, bar: Any
) -> tuple[list[str], bytes, int]:
    """Fill the backbone's cache. Return the readable images, their digest and the blocks' count."""
    readable, key = list[str](), hashlib.sha256(__version__.encode())
    for part, blocks in readable_blocks(folder, paths, backbone, bar):
        readable += part
        for name, rows in blocks.items():
            key.update(f"{name} {rows.shape} {zlib.crc32(rows.tobytes())}".encode())
    return readable, key.digest(), len(blocks)


def _blocks(folder: Path, backbone: Backbone, paths: list[str]) -> dict[str, np.ndarray]:
    return backbone.transform(_files(folder, paths))


def _fit_transformer(paths: list[str], blocks: ReadBlocks, device: str) -> PoolFeatures:
    features = PoolFeatures(device=device)
    return features._fit_sample(len(paths), lambda rows: blocks([paths[row] for row in rows]))


def _parts(paths: list[str]) -> Iterator[list[str]]:
    return (paths[start : start + PART_ROWS] for start in range(0, len(paths), PART_ROWS))


def _files(folder: Path, paths: Sequence[str]) -> list[str]:
    return [os.path.join(folder, path) for path in paths]


def _write(file: Path, key: bytes, parts: Iterator[np.ndarray]) -> None:
    with atomic_write(file) as stream:
        stream.write(key)
        checksum = 0
        for part in parts:
            stream.write(data := part.astype("<f4").tobytes())
            checksum = zlib.crc32(data, checksum)
        stream.write(checksum.to_bytes(4, "little"))


def _is_whole(stream: BinaryIO, key: bytes) -> bool:
    """Whether a file was made from the same images, and has not been damaged since."""
    if stream.read(KEY_BYTES) != key:
        return False
    checksum, size = 0, os.fstat(stream.fileno()).st_size - KEY_BYTES - 4
    for start in range(0, size, 2**22):
        checksum = zlib.crc32(stream.read(min(2**22, size - start)), checksum)
    return stream.read() == checksum.to_bytes(4, "little")
