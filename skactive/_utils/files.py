"""Paths as users give them, digests, and writing a file so that it is whole or untouched."""

import errno
import hashlib
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]

_TOKEN_BYTES = 6  # Enough that two writers never choose one name for their drafts.
_DRAFTS = "." + "[0-9a-f]" * (2 * _TOKEN_BYTES) + ".part"
_UNLOCKED_SECONDS = 60  # A draft is locked just after it is made, and before it has any content.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # Of the disk, a quota, or one file.


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only once the block has ended without error."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    _remove_abandoned_drafts(target.parent)
    draft = target.with_name(f".{secrets.token_hex(_TOKEN_BYTES)}.part")
    try:
        with naming_full_disk(path), _created(draft, path) as file:
            with suppress(OSError):  # On a disk with no locks, no draft is ever removed either.
                _lock(file)
            if target.exists():  # Before any of the contents, which may be private.
                with suppress(AttributeError, OSError):  # Only some users and systems can.
                    os.chown(draft, -1, target.stat().st_gid)
                    os.chown(draft, target.stat().st_uid, -1)
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()
            draft.replace(target)
    finally:
        with suppress(OSError):  # It must not hide why the write failed.
            draft.unlink()


def _created(draft: Path, path: FilePath) -> BinaryIO:
    try:
        return draft.open("xb")
    except OSError as error:  # The draft's name would mean nothing to the user.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


@contextmanager
def naming_full_disk(path: FilePath) -> Iterator[None]:
    """If a block runs out of room, raise an ``OSError`` that says so, and names `path`."""
    try:
        yield
    except Exception as error:
        code = _lack_of_room(error)
        is_named = isinstance(error, OSError) and error.errno == code and error.filename
        if code is None or is_named:
            raise
        raise OSError(code, os.strerror(code), os.fspath(path)) from error


def _lack_of_room(error: BaseException | None) -> int | None:
    """Look behind errors too: torch raises one of its own, and safetensors keeps only the words."""
    while error is not None:
        for code in _NO_ROOM:
            if getattr(error, "errno", None) == code or os.strerror(code) in str(error):
                return code
        error = error.__context__
    return None


def _remove_abandoned_drafts(folder: Path) -> None:
    """Delete what killed writers left. A living one holds a lock on its draft."""
    for draft in folder.glob(_DRAFTS):
        with suppress(OSError):
            status = draft.stat()
            if status.st_size or status.st_mtime < time.time() - _UNLOCKED_SECONDS:
                with draft.open("r+b") as file:
                    _lock(file)
                draft.unlink()


def _lock(file: BinaryIO) -> None:
    if sys.platform != "win32":  # There, a file that is open cannot be deleted.
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def file_digest(file: FilePath) -> bytes:
    """Return the SHA-256 of a file's contents."""
    if not os.path.isfile(file):  # Opening a pipe would hang.
        raise FileNotFoundError(file)
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def file_state(file: FilePath) -> str:
    """Return text that changes whenever the file does, and is empty if there is none."""
    try:
        status = os.stat(file)
    except OSError:
        return ""
    # ctime catches a change that put the modification time back, and the inode a swap of names.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def as_paths(files: FilePath | Iterable[FilePath]) -> list[Path]:
    """Accept one file or several."""
    return [Path(files)] if isinstance(files, str | os.PathLike) else [Path(f) for f in files]
