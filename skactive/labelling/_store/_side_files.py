"""What is kept beside a label file: its journal, and a copy of each save that was replaced."""

import os
import stat
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from skactive._utils.files import atomic_write

_READ = stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH


def journal_of(file: Path) -> Path:
    real = file.resolve()
    return real.with_name(f"{real.name}.journal")


def keep_copy(file: Path, data: bytes, suffix: str | None = None) -> Path:
    """Keep something that is about to be replaced, and return where."""
    real = file.resolve()
    folder = real.with_name(f"{real.name}.copies")
    if not folder.is_dir():
        folder.mkdir()
        share(folder, file)
    copy = folder / f"{datetime.now():%Y-%m-%d_%H.%M.%S.%f}{suffix or file.suffix}"
    with atomic_write(copy) as stream:
        stream.write(data)
    return copy


def share(new: Path, file: Path) -> None:
    """Open `new` to those who may read the label `file`; for writing, if they may replace that."""
    folder = new.parent.stat()
    model = file.stat() if file.exists() else new.stat()
    readers = model.st_mode & _READ
    may_replace = model.st_mode if folder.st_mode & stat.S_ISVTX else folder.st_mode
    mode = stat.S_IRUSR | stat.S_IWUSR | readers | (readers >> 1 & may_replace)
    if new.is_dir():
        mode |= (mode & _READ) >> 2 | folder.st_mode & stat.S_ISGID
    with suppress(AttributeError, OSError):  # Only some users and systems can.
        os.chown(new, -1, folder.st_gid if readers & stat.S_IROTH else model.st_gid)
    with suppress(OSError):
        new.chmod(mode)
