"""Rows of features in an ``.npy`` file that is never in memory whole.

Its seal, in a file beside it, says what the rows were made from and holds the file's checksum.
"""

import threading
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from skactive._utils.files import atomic_write

_DTYPE = "<f4"
_CHUNK_BYTES = 2**22  # Few reads, and little memory.


class RowFile:
    """An open file as a lazy array. Unlike a memory map's, rows that were read do not stay."""

    def __init__(self, stream: BinaryIO) -> None:
        stream.seek(0)
        npy.read_magic(stream)
        self.shape, _, self._dtype = npy.read_array_header_1_0(stream)
        self._first_byte = stream.tell()
        self._stream = stream
        self._lock = threading.Lock()

    def __getitem__(self, rows: slice) -> np.ndarray:
        n_rows, width = self.shape
        start, stop, _ = rows.indices(n_rows)
        row_bytes = width * self._dtype.itemsize
        with self._lock:
            self._stream.seek(self._first_byte + start * row_bytes)
            data = self._stream.read((stop - start) * row_bytes)
        return np.frombuffer(data, self._dtype).reshape(-1, width).copy()


def write_rows(file: Path, key: str, shape: tuple[int, int], parts: Iterable[np.ndarray]) -> None:
    """Store an array a part at a time, and seal it with `key`."""
    with atomic_write(file) as draft:
        npy.write_array_header_1_0(draft, {"descr": _DTYPE, "fortran_order": False, "shape": shape})
        for part in parts:
            draft.write(part.astype(_DTYPE).tobytes())
        draft.flush()
        # Once the draft is in place, another run may replace it.
        with open(draft.name, "rb") as written:
            seal = _seal(key, written)
    with atomic_write(file.with_suffix(".seal")) as draft:
        draft.write(seal)


def open_sealed(file: Path, key: str) -> BinaryIO | None:
    """Open a file if it was sealed with `key` and is undamaged. Later writes do not affect it."""
    with suppress(FileNotFoundError):
        seal = file.with_suffix(".seal").read_bytes()
        if seal.startswith(key.encode()):  # A stale file need not be read.
            stream = file.open("rb")
            if _seal(key, stream) == seal:
                return stream
            stream.close()
    return None


def _seal(key: str, stream: BinaryIO) -> bytes:
    checksum = 0
    while chunk := stream.read(_CHUNK_BYTES):
        checksum = zlib.crc32(chunk, checksum)
    return f"{key} {checksum:08x}".encode()
