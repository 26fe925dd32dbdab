"""An interrupted write leaves the old file whole, and no draft behind for good."""

import errno
import os
import subprocess
import sys
from unittest import mock

import pytest

from skactive._utils.files import atomic_write, file_digest

WRITER = """
import sys
from skactive._utils.files import atomic_write
with atomic_write(sys.argv[1]) as file:
    file.write(b"new")
    file.flush()
    print(flush=True)
    sys.stdin.read()
"""


def write(path, data, error=None):
    with atomic_write(path) as file:
        file.write(data)
        if error:
            raise error


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_digest_is_the_sha_256_of_the_contents(tmp_path):
    (tmp_path / "a").write_bytes(b"abc")
    assert file_digest(tmp_path / "a").hex().startswith("ba7816bf8f01cfea")  # FIPS 180's example.


def test_only_a_regular_file_has_a_digest():
    with pytest.raises(FileNotFoundError):
        file_digest(os.devnull)


def test_an_interrupt_leaves_only_the_old_file(tmp_path):
    write(tmp_path / "a", b"old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "a", b"new", KeyboardInterrupt)
    assert contents(tmp_path) == {"a": b"old"}


def raised_over(cause):
    error = RuntimeError("unexpected pos 64 vs 0")
    error.__context__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (OSError(errno.ENOSPC, "Full"), errno.ENOSPC),
        (raised_over(OSError(errno.EDQUOT, "Over")), errno.EDQUOT),
        (Exception(f"I/O error: {os.strerror(errno.ENOSPC)} (os error 28)"), errno.ENOSPC),
    ],
    ids=["python", "torch", "safetensors"],
)
def test_a_full_disk_is_named_however_a_library_tells_of_it(tmp_path, error, code):
    write(tmp_path / "a", b"old")
    with pytest.raises(OSError, match=os.strerror(code)) as raised:
        write(tmp_path / "a", b"new", error)
    assert (raised.value.errno, raised.value.filename) == (code, str(tmp_path / "a"))
    assert contents(tmp_path) == {"a": b"old"}


@pytest.mark.parametrize(
    "error", [raised_over(OSError(errno.EIO, "Fault")), OSError(errno.ENOSPC, "Full", "other")]
)
def test_another_fault_or_another_full_disk_is_not_blamed_on_this_one(tmp_path, error):
    with pytest.raises(type(error)) as raised:
        write(tmp_path / "a", b"new", error)
    assert raised.value is error


def test_a_read_only_disk_is_reported_for_the_file_and_not_its_draft(tmp_path):
    def refuse(path, *_, **__):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    with (
        mock.patch.multiple("pathlib.Path", open=refuse, unlink=refuse),
        pytest.raises(OSError, match="Read-only") as raised,
    ):
        write(tmp_path / "a", b"new")
    assert raised.value.filename == str(tmp_path / "a")


@pytest.mark.parametrize("is_killed", [True, False])
def test_the_next_write_clears_a_draft_only_if_its_writer_is_dead(tmp_path, is_killed):
    write(tmp_path / "a", b"old")
    write(tmp_path / "download.part", b"theirs")
    command, pipe = [sys.executable, "-c", WRITER, tmp_path / "a"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as writer:
        writer.stdout.readline()
        if is_killed:
            writer.kill()
            writer.wait()
        assert len(contents(tmp_path)) == 3
        write(tmp_path / "b", b"other")
    expected = {"a": b"old" if is_killed else b"new", "b": b"other", "download.part": b"theirs"}
    assert contents(tmp_path) == expected
