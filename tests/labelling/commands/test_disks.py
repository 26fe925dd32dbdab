"""A full disk or a cache that cannot be used gets one line with the true cause."""

import errno
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from skactive.labelling._backbones import _cache, _weights
from tests.labelling.disks import full_databases, read_only, room_for
from tests.labelling.running import make_easy_folder, picked, write_labels

PATHS = [f"{name}/{n}.png" for name in ("blue", "red") for n in range(6)]
MORE = [f"green/{n}.png" for n in range(60)]  # Too many for the pages that a cache has.
QUERY = "query photos --labels labels.csv -n 3 -o next.csv --force"
TRAIN = "train photos --labels labels.csv -o model.skactive --force"
TOO_LARGE = os.strerror(errno.EFBIG)
SMALL = 100_000  # Bytes: less than the weights take.


@pytest.fixture(autouse=True)
def photos():
    write_labels("labels.csv", PATHS[::2])
    make_easy_folder(PATHS)


@pytest.fixture
def database(skactive, cache):
    """The cache's file, once it holds the features of `PATHS`."""
    skactive(QUERY)
    [file] = cache.glob("features-*")
    return file


def refusal(skactive, line):
    return skactive(line, 1).err.splitlines()[-1].removeprefix("skactive: error: ")


def test_an_output_on_a_full_disk(skactive, database):
    full = OSError(errno.ENOSPC, "Full")
    with mock.patch.object(os, "fsync", side_effect=full):
        said = refusal(skactive, QUERY)
    assert said == f"next.csv: {os.strerror(errno.ENOSPC)}. Make room on that disk, or use another."


def test_a_model_that_does_not_fit_leaves_the_old_one(skactive):
    skactive(TRAIN)
    old = Path("model.skactive").read_bytes()
    for n_bytes in (100, SMALL, len(old) - 100):
        with room_for(n_bytes):
            assert refusal(skactive, TRAIN) == f"model.skactive: {TOO_LARGE}"
        assert Path("model.skactive").read_bytes() == old
    assert not [*Path().glob("*.part")]


def test_weights_that_do_not_fit_in_the_temporary_folder(skactive, database):
    _weights._pack.cache_clear()
    with room_for(SMALL):
        assert refusal(skactive, TRAIN) == f"{tempfile.gettempdir()}: {TOO_LARGE}"


def test_a_cache_on_a_full_disk_keeps_what_it_has(skactive, database):
    make_easy_folder(PATHS + MORE)
    with full_databases():
        assert f"{database}: its disk is full. Make room" in refusal(skactive, QUERY)
    with closing(sqlite3.connect(database)) as stored:
        assert stored.execute("SELECT count(*) FROM features").fetchone() == (len(PATHS),)


def test_a_write_that_sqlite_cannot_explain_is_not_called_damage(skactive):
    with room_for(1000):
        assert "Check the folder and the room on its disk" in refusal(skactive, QUERY)


@pytest.mark.parametrize("has_pool", [True, False])
def test_a_read_only_cache_serves_the_images_that_it_holds(skactive, database, cache, has_pool):
    expected = picked("next.csv")
    if not has_pool:
        next(cache.glob("pool-*")).unlink()
    files = sorted(cache.iterdir())
    with read_only(cache):
        skactive(QUERY)
    assert picked("next.csv") == expected
    assert sorted(cache.iterdir()) == files


@pytest.mark.parametrize("lacks", ["an image", "its file"])
def test_a_read_only_cache_that_lacks_something(skactive, database, cache, lacks):
    if lacks == "an image":
        make_easy_folder(MORE[:1])
    else:
        database.unlink()
    with read_only(cache):
        assert f"{database}: it is read-only. Allow writing" in refusal(skactive, QUERY)


@pytest.mark.parametrize(
    ("code", "cause"),
    [(errno.EROFS, "it is read-only"), (errno.EACCES, "it is read-only"), (errno.ENOSPC, "full")],
)
def test_a_cache_folder_that_cannot_be_made(skactive, code, cause):
    with mock.patch.object(Path, "mkdir", side_effect=OSError(code, "Refused")):
        assert cause in refusal(skactive, QUERY)


def test_a_damaged_cache_that_cannot_be_removed_is_not_said_to_be_made_again(skactive, database):
    database.write_bytes(b"damaged" * 1000)
    with mock.patch.object(Path, "unlink", side_effect=OSError(errno.EROFS, "Refused")):
        said = skactive(QUERY, 1).err
    assert "it is read-only" in said
    assert "made again" not in said


def test_a_cache_that_another_program_has_locked(skactive, database, monkeypatch):
    monkeypatch.setattr(_cache, "_LOCK_WAIT_SECONDS", 0)
    with closing(sqlite3.connect(database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "another program has locked it" in refusal(skactive, QUERY)


def test_only_a_damaged_cache_is_to_be_deleted(skactive, database):
    with closing(sqlite3.connect(database)) as other:
        other.execute("ALTER TABLE blocks RENAME width TO height")
    assert "it is damaged (no such column: width). Delete it" in refusal(skactive, QUERY)
