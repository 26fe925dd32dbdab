"""Telling which picture a file holds, whatever it is called."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from skactive._utils.files import file_digest, file_state

# The size, by which a moved picture is found without reading the others, and 64 bits of SHA-256.
# The first letter keeps it text in a spreadsheet.
_CHECKSUM = re.compile(r"s(?P<size>\d+)-[0-9a-f]{16}")
_DIGEST_BYTES = 8
# The audits of format 2 have a CRC-32 of the file's start.
_SHORT_CHECKSUM = re.compile("c[0-9a-f]{8}")
_SHORT_BYTES = 2**18


def as_checksum(cell: str) -> str:
    """Return a cell's checksum, or nothing if it is not one of ours."""
    text = cell.strip().lower()
    return text if _CHECKSUM.fullmatch(text) or is_short(text) else ""


def checksum_of(n_bytes: int, digest: bytes) -> str:
    return f"s{n_bytes}-{digest[:_DIGEST_BYTES].hex()}"


def is_short(checksum: str) -> bool:
    return bool(_SHORT_CHECKSUM.fullmatch(checksum))


class Checksums:
    """The checksums of a folder's images. A file is read again only if its size or times change."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.known: dict[str, tuple[str, str]] = {}
        """Each path's state when it was read, and its checksum."""
        self.unsaved: list[str] = []
        """The paths that were read, for whoever keeps `known` from one run to the next."""

    def of(self, path: str) -> str:
        """Return an image's checksum, or nothing if it cannot be read."""
        file = os.path.join(self.folder, path)
        state = file_state(file)
        known_state, checksum = self.known.get(path, (None, ""))
        if state != known_state:
            try:
                checksum = checksum_of(os.path.getsize(file), file_digest(file))
            except OSError:
                return ""
            self.known[path] = state, checksum
            self.unsaved.append(path)
        return checksum

    def is_of(self, path: str, checksum: str) -> bool:
        if is_short(checksum):
            return self._short(path) == checksum
        return self.of(path) == checksum

    def find(self, checksums: set[str], paths: Iterable[str]) -> dict[str, list[str]]:
        """Return which of the images have each of these checksums."""
        forms = [_CHECKSUM.fullmatch(checksum) for checksum in checksums]
        sizes = {int(form["size"]) for form in forms if form}
        has_short = None in forms
        found = defaultdict(list)
        for path in paths if checksums else ():
            if has_short:
                found[self._short(path)].append(path)
            if self._size(path) in sizes:
                found[self.of(path)].append(path)
        return {checksum: found[checksum] for checksum in checksums}

    def _size(self, path: str) -> int | None:
        try:
            return os.path.getsize(os.path.join(self.folder, path))
        except OSError:
            return None

    def _short(self, path: str) -> str:
        file = self.folder / path
        if not (file.is_file() and os.access(file, os.R_OK)):
            return ""
        with file.open("rb") as stream:
            return f"c{zlib.crc32(stream.read(_SHORT_BYTES)):08x}"
