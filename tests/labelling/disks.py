"""Disks that refuse to change a file: full ones, read-only ones, and those of Windows."""

import errno
import os
import sqlite3
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest


@contextmanager
def as_on_windows(stream):
    """Neither replace nor delete the file of a `stream` while that is open."""

    def guarded(change):
        def attempt(*paths, **options):
            if not stream.closed and Path(paths[-1]).resolve() == Path(stream.name).resolve():
                raise PermissionError(errno.EACCES, "Access is denied", paths[-1])
            change(*paths, **options)

        return attempt

    with mock.patch.multiple(os, replace=guarded(os.replace), unlink=guarded(os.unlink)):
        yield


@contextmanager
def room_for(n_bytes):
    """Fail any write that makes a file larger, in whatever library, with "File too large"."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def full_databases():
    """Let no SQLite file grow. SQLite then raises what it does on a full disk."""
    connect = sqlite3.connect

    def limited(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")  # It is raised to the present count.
        return database

    with mock.patch.object(sqlite3, "connect", limited):
        yield


@contextmanager
def read_only(folder):
    """Bar SQLite from a folder, and say so to who asks. Permissions would not stop root."""
    connect = sqlite3.connect
    access = os.access

    def connect_to_read(file, **options):
        if Path(file).parent != folder:
            return connect(file, **options)
        return connect(f"{Path(file).as_uri()}?mode=ro", uri=True, **options)

    def allows(path, mode, **options):
        is_barred = mode & os.W_OK and Path(path) == folder
        return not is_barred and access(path, mode, **options)

    with (
        mock.patch.object(sqlite3, "connect", connect_to_read),
        mock.patch.object(os, "access", allows),
    ):
        yield
