"""Rows of features in an ``.npy`` file that is never in memory whole.

After the rows come some named arrays, as an ``.npz``, and then the seal. That says what the file
was made from, and holds its checksum.
"""

import glob
import io
import os
import secrets
import threading
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from skactive._utils.files import atomic_write

_DTYPE = "<f4"
_CHUNK_BYTES = 2**22  # Few reads, and little memory.
_TOKEN_BYTES = 6  # Enough that two writers never choose one name.
_KEY_BYTES = 32
_SEAL_BYTES = _KEY_BYTES + 4  # And a CRC-32.


class RowFile:
    """An open file as a lazy array. Unlike a memory map's, rows that were read do not stay."""

    def __init__(self, stream: BinaryIO) -> None:
        stream.seek(0)
        npy.read_magic(stream)
        self.shape, _, self._dtype = npy.read_array_header_1_0(stream)
        self._first_byte = stream.tell()
        self._row_bytes = self.shape[1] * self._dtype.itemsize
        self._stream = stream
        self._lock = threading.Lock()

    def __getitem__(self, rows: slice) -> np.ndarray:
        n_rows, width = self.shape
        start, stop, _ = rows.indices(n_rows)
        with self._lock:
            self._stream.seek(self._first_byte + start * self._row_bytes)
            data = self._stream.read((stop - start) * self._row_bytes)
        return np.frombuffer(data, self._dtype).reshape(-1, width).copy()

    def attached(self) -> dict[str, np.ndarray]:
        """Return the arrays that were stored with the rows, in their order."""
        with self._lock:
            self._stream.seek(self._first_byte + self.shape[0] * self._row_bytes)
            data = self._stream.read()
        with np.load(io.BytesIO(data[:-_SEAL_BYTES]), allow_pickle=False) as arrays:
            return dict(arrays)


def write_rows(
    stem: Path,
    key: bytes,
    shape: tuple[int, int],
    parts: Iterable[np.ndarray],
    attached: Mapping[str, np.ndarray],
) -> None:
    """Store an array a part at a time, and seal it with `key`, a SHA-256 digest.

    Each file has a new name after `stem`, since Windows cannot replace one that a run has open.
    """
    _remove_versions(stem)  # First, as the disk may not hold both.
    file = stem.with_name(f"{stem.name}-{secrets.token_hex(_TOKEN_BYTES)}.npy")
    with atomic_write(file) as draft:
        npy.write_array_header_1_0(draft, {"descr": _DTYPE, "fortran_order": False, "shape": shape})
        for part in parts:
            draft.write(part.astype(_DTYPE).tobytes())
        archive = io.BytesIO()
        np.savez(archive, **attached)  # type: ignore[arg-type]
        draft.write(archive.getvalue())
        draft.flush()
        with open(draft.name, "rb") as written:
            draft.write(_seal(key, written, draft.tell()))


def open_sealed(stem: Path, key: bytes) -> BinaryIO | None:
    """Open an undamaged file that was sealed with `key`, if there is one, and remove the others."""
    for file in _versions(stem):
        with suppress(OSError):  # Another run has just removed it, or it is another user's.
            stream = file.open("rb")
            if _is_sealed(stream, key):
                _remove_versions(stem, but=file)
                return stream
            stream.close()
    return None


def _versions(stem: Path) -> list[Path]:
    return sorted(stem.parent.glob(f"{glob.escape(stem.name)}*"))


def _remove_versions(stem: Path, but: Path | None = None) -> None:
    for file in _versions(stem):
        if file != but:
            with suppress(OSError):  # On Windows, one that is open is left for a later run.
                file.unlink()


def _is_sealed(stream: BinaryIO, key: bytes) -> bool:
    n_bytes = stream.seek(0, os.SEEK_END) - _SEAL_BYTES
    stream.seek(max(n_bytes, 0))
    seal = stream.read()
    # A stale file need not be read.
    return seal[:_KEY_BYTES] == key and seal == _seal(key, stream, n_bytes)


def _seal(key: bytes, stream: BinaryIO, n_bytes: int) -> bytes:
    """Return the seal of a stream's first bytes."""
    stream.seek(0)
    checksum = 0
    for start in range(0, n_bytes, _CHUNK_BYTES):
        checksum = zlib.crc32(stream.read(min(_CHUNK_BYTES, n_bytes - start)), checksum)
    return key + checksum.to_bytes(_SEAL_BYTES - _KEY_BYTES)
