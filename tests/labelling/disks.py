"""Disks that refuse what this machine's allows."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path
from unittest import mock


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
