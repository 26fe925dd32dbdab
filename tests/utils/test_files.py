"""An interrupted write leaves the old file whole, and no draft behind for good."""

import os
import subprocess
import sys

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
