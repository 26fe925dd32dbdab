"""Features on disk, by backbone and by the contents of the image file."""

import errno
import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from skactive._utils.files import FilePath, file_digest
from skactive._utils.messages import warn

# Raise this whenever decoding or resizing changes, so that old features are not mixed with new.
VERSION = 3
_NAME_LENGTH = 16  # 64 bits, so that no two files share a name.
_LOCK_WAIT_SECONDS = 60  # Another run may be writing, on a slow disk.
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_PRIMARY_CODE = 0xFF  # The other bits of SQLite's error code are detail.
_ELSEWHERE = "choose another folder with --cache"
_SCHEMA = """
    PRAGMA page_size = 65536;
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, digest BLOB) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS features (digest BLOB PRIMARY KEY, vector BLOB, checksum INTEGER);
    CREATE TABLE IF NOT EXISTS blocks (place INTEGER PRIMARY KEY, name TEXT, width INTEGER);
"""


def default_folder() -> Path:
    """Return the user's cache folder, by the rule that torch and timm's hub follow."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skactive"


def folder_of(cache: bool | FilePath) -> Path | None:
    """Return the folder that a backbone's ``cache`` parameter stands for."""
    if cache is True:
        return default_folder()
    return Path(cache).expanduser() if cache else None


def short_name(key: bytes) -> str:
    """Return the part of a cache file's name that tells it from the others."""
    return hashlib.sha256(key).hexdigest()[:_NAME_LENGTH]


class FeatureCache:
    """One backbone's features. Whatever is stored survives a stopped run.

    A file is hashed again only when its size or times change. So an unchanged folder is not read
    at all, and one that was copied or moved is read but not run through the backbone.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.is_damaged = False
        self.widths = dict(database.execute("SELECT name, width FROM blocks ORDER BY place"))
        """The name and width of each block in a vector."""

    def digests(self, files: Sequence[str]) -> list[bytes | None]:
        """Return each file's hash, or ``None`` where it cannot be read."""
        news: list[tuple] = []
        digests = [self._digest(file, news) for file in files]
        self._store("REPLACE INTO files VALUES (?, ?, ?)", news)
        return digests

    def _digest(self, file: str, news: list[tuple]) -> bytes | None:
        """Return a file's hash. If it had to be worked out, add the row to store to `news`."""
        path = os.fsencode(os.path.abspath(file))
        query = "SELECT CAST(digest AS BLOB) FROM files WHERE path = ? AND stamp = ?"
        try:
            status = os.stat(path)
            # ctime catches a change that put the modification time back.
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            if known := self._database.execute(query, (path, stamp)).fetchone():
                return known[0]
            digest = file_digest(file)
        except OSError:
            return None
        news.append((path, stamp, digest))
        return digest

    def get(self, digest: bytes | None) -> np.ndarray | None:
        """Return the features stored for these contents, if they are there and whole."""
        query = "SELECT CAST(vector AS BLOB), checksum FROM features WHERE digest = ?"
        found = self._database.execute(query, (digest,)).fetchone()
        if digest is None or found is None:
            return None
        vector, checksum = found
        if checksum != self._checksum(digest, vector or b""):  # SQLite checks only its structure.
            self.is_damaged = True
            return None
        return np.frombuffer(vector, dtype="<f4")

    def put(self, vectors: dict[bytes, np.ndarray], widths: dict[str, int]) -> None:
        """Store features by the hashes of their files."""
        if not vectors:
            return
        self.widths = widths
        blocks = [(place, name, width) for place, (name, width) in enumerate(widths.items())]
        self._store("REPLACE INTO blocks VALUES (?, ?, ?)", blocks)
        rows = []
        for digest, vector in vectors.items():
            data = vector.astype("<f4").tobytes()
            rows.append((digest, data, self._checksum(digest, data)))
        self._store("REPLACE INTO features VALUES (?, ?, ?)", rows)

    def _checksum(self, digest: bytes, vector: bytes) -> int:
        return zlib.crc32(vector, zlib.crc32(digest + repr(self.widths).encode()))

    def _store(self, statement: str, rows: Sequence[tuple]) -> None:
        if rows:
            with self._database:
                self._database.executemany(statement, rows)


@contextmanager
def open_cache(folder: Path | None, backbone: str) -> Iterator[FeatureCache]:
    """Open a backbone's cache in `folder`, or with ``None``, one that lasts for this block."""
    name = short_name(f"{VERSION} {backbone}".encode())
    file = folder / f"features-{name}.sqlite" if folder else None
    try:
        with closing(_connect(file)) as database:
            cache = FeatureCache(database)
            yield cache
            if cache.is_damaged:
                warn(f"The feature cache {file} was damaged in part, and that part was made again.")
    except sqlite3.Error as error:
        raise _unusable(file, error) from error


def _unusable(file: Path | None, error: sqlite3.Error | OSError) -> OSError:
    """Return an error with the true cause. To delete a cache helps only if it is damaged."""
    code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE
    number = getattr(error, "errno", None)
    # SQLite does not say why it cannot make a file.
    is_barred = code == sqlite3.SQLITE_CANTOPEN and file and not os.access(file.parent, os.W_OK)
    if code == sqlite3.SQLITE_FULL or number in (errno.ENOSPC, errno.EDQUOT):
        cause = f"its disk is full. Make room, or {_ELSEWHERE}"
    elif is_barred or code == sqlite3.SQLITE_READONLY or number in (errno.EACCES, errno.EROFS):
        cause = f"it is read-only. Allow writing to it, or {_ELSEWHERE}"
    elif code == sqlite3.SQLITE_BUSY:
        cause = f"another program has locked it. Wait for that to end, or {_ELSEWHERE}"
    elif code in (*_DAMAGED, sqlite3.SQLITE_ERROR):  # The last, if its tables are not ours.
        cause = f"it is damaged ({error}). Delete it, or {_ELSEWHERE}"
    else:
        reason = getattr(error, "strerror", None) or error
        cause = f"{reason}. Check the folder and the room on its disk, or {_ELSEWHERE}"
    return OSError(f"Cannot use the feature cache {file}: {cause}.")


@contextmanager
def _changing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unusable(file, error) from error


def _connect(file: Path | None) -> sqlite3.Connection:
    if file:
        with _changing(file):
            file.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(file or ":memory:", timeout=_LOCK_WAIT_SECONDS)
    try:
        database.executescript(_SCHEMA)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # Its message quotes the damage.
        database.close()
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
        if not file or code not in _DAMAGED:
            raise
        with _changing(file):
            file.unlink()
        warn(f"The feature cache {file} is damaged, so it is being made again.")
        return _connect(file)
    return database
