"""The file of a folder's pool features gives the rows that were written, or none."""

import hashlib
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skactive.labelling._backbones._row_file import RowFile, open_sealed, write_rows
from tests.labelling.disks import as_on_windows

ROWS = np.arange(15, dtype=np.float32).reshape(5, 3)
ATTACHED = {"z": np.array(7), "0 a/b": np.eye(2)}
STEM = Path("rows")
KEY = hashlib.sha256(b"old").digest()
NEW_KEY = hashlib.sha256(b"new").digest()


@pytest.fixture(autouse=True)
def file(cache):
    write_rows(STEM, KEY, ROWS.shape, [ROWS[:2], ROWS[2:]], ATTACHED)
    [file] = files()
    return file


def files():
    return sorted(Path().glob("rows*"))


def test_numpy_reads_the_same_rows(file):
    assert_array_equal(np.load(file), ROWS)
    with open_sealed(STEM, KEY) as stream:
        rows = RowFile(stream)
        for part in (slice(None), slice(1, 3), slice(4, 9), slice(5, 5)):
            assert_array_equal(rows[part], ROWS[part])


def test_the_attached_arrays_come_back_in_order():
    with open_sealed(STEM, KEY) as stream:
        np.testing.assert_equal([*RowFile(stream).attached().items()], [*ATTACHED.items()])


def test_rows_made_from_something_else_are_not_opened():
    assert open_sealed(STEM, NEW_KEY) is None


def test_any_damage_is_noticed(file):
    whole = file.read_bytes()
    for at, byte in enumerate(whole):
        for damaged in (whole[:at], whole[:at] + bytes([byte ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            assert open_sealed(STEM, KEY) is None
    file.unlink()
    assert open_sealed(STEM, KEY) is None


def test_new_rows_take_the_place_of_the_old_and_of_an_earlier_releases(file):
    for name in ("rows.npy", "rows.seal", "other.npy"):
        Path(name).touch()
    write_rows(STEM, NEW_KEY, ROWS.shape, [-ROWS], {})
    [new] = files()
    assert_array_equal(np.load(new), -ROWS)
    assert Path("other.npy").exists()


@pytest.mark.parametrize("key", [KEY, NEW_KEY], ids=["same", "new"])
def test_a_file_that_is_open_on_windows_stops_no_write_and_is_removed_later(key):
    with open_sealed(STEM, KEY) as stream, as_on_windows(stream):
        write_rows(STEM, key, ROWS.shape, [-ROWS], {})
        assert_array_equal(RowFile(stream)[:], ROWS)
        assert len(files()) == 2
    open_sealed(STEM, key).close()
    assert len(files()) == 1


def test_the_rows_are_never_all_in_memory():
    part = np.ones((1000, 250), np.float32)
    tracemalloc.start()
    try:
        write_rows(STEM, KEY, (50_000, 250), [part] * 50, {})
        with open_sealed(STEM, KEY) as stream:
            assert_array_equal(RowFile(stream)[49_000:], part)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 50 * part.nbytes / 4
