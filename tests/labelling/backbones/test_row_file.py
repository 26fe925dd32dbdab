"""The file of a folder's pool features gives the rows that were written, or none."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skactive.labelling._backbones._row_file import RowFile, open_sealed, write_rows

ROWS = np.arange(15, dtype=np.float32).reshape(5, 3)
FILE = Path("rows.npy")


@pytest.fixture(autouse=True)
def written(cache):
    write_rows(FILE, "key", ROWS.shape, [ROWS[:2], ROWS[2:]])


def test_numpy_reads_the_same_rows():
    assert_array_equal(np.load(FILE), ROWS)
    with open_sealed(FILE, "key") as stream:
        rows = RowFile(stream)
        for part in (slice(None), slice(1, 3), slice(4, 9), slice(5, 5)):
            assert_array_equal(rows[part], ROWS[part])


@pytest.mark.parametrize("key", ["other", "ke"])
def test_rows_made_from_something_else_are_not_opened(key):
    assert open_sealed(FILE, key) is None


@pytest.mark.parametrize("name", ["rows.npy", "rows.seal"])
def test_any_damage_is_noticed(name):
    file = Path(name)
    whole = file.read_bytes()
    for at, byte in enumerate(whole):
        for damaged in (whole[:at], whole[:at] + bytes([byte ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            assert open_sealed(FILE, "key") is None
    file.unlink()
    assert open_sealed(FILE, "key") is None


def test_a_run_that_stops_before_sealing_leaves_no_rows_under_the_old_key():
    seal = Path("rows.seal").read_bytes()
    write_rows(FILE, "new", ROWS.shape, [-ROWS])
    Path("rows.seal").write_bytes(seal)
    assert open_sealed(FILE, "key") is None


def test_the_rows_are_never_all_in_memory():
    part = np.ones((1000, 250), np.float32)
    tracemalloc.start()
    try:
        write_rows(FILE, "key", (50_000, 250), [part] * 50)
        with open_sealed(FILE, "key") as stream:
            assert_array_equal(RowFile(stream)[49_000:], part)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < FILE.stat().st_size / 4
