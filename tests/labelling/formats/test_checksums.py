"""A row with a checksum is about a picture, wherever that is now."""

import shutil
import zlib
from pathlib import Path
from unittest import mock

import pytest

from skactive.labelling import read_labels
from skactive.labelling._formats import _checksums
from tests.labelling.running import write_rows

LABELS = {"a.png": "cat", "b.png": "dog", "c.png": "fox"}


def full(path):
    return _checksums.Checksums(Path("photos")).of(path)


def of_format_2(path):
    return f"c{zlib.crc32(Path('photos', path).read_bytes()):08x}"


@pytest.fixture(params=[full, of_format_2])
def photos(make_folder, request):
    photos = make_folder([*LABELS, "d.png"])
    table = [{"path": p, "label": name, "checksum": request.param(p)} for p, name in LABELS.items()]
    write_rows("labels.csv", table)
    return photos


def labels():
    return read_labels("photos", "labels.csv").labels


@pytest.mark.filterwarnings("error")
def test_labels_follow_pictures_that_swap_names_or_move(photos):
    (photos / "new").mkdir()
    for old, new in [("c", "new/x"), ("a", "c"), ("b", "a"), ("c", "b"), ("d", "c")]:
        (photos / f"{old}.png").rename(photos / f"{new}.png")
    assert labels() == {"b.png": "cat", "a.png": "dog", "new/x.png": "fox"}


def test_a_picture_that_takes_a_name_does_not_take_its_label(photos):
    (photos / "d.png").replace(photos / "a.png")
    with pytest.warns(UserWarning, match="'a.png' is now another picture"):
        assert labels() == {"b.png": "dog", "c.png": "fox"}


def test_namesakes_in_another_folder_are_refused(photos, make_folder):
    other = make_folder([f"red {path}" for path in LABELS], "day2")
    for path in LABELS:
        (other / f"red {path}").rename(other / path)
    with pytest.raises(ValueError, match="another folder"):
        read_labels(other, "labels.csv")


def test_exact_copies_that_move_keep_a_row_each(make_folder):
    photos = make_folder(["a.png"])
    table = [{"path": f"{p}.png", "label": p, "checksum": full("a.png")} for p in "ab"]
    write_rows("labels.csv", table)
    shutil.copy(photos / "a.png", photos / "b.png")
    photos.rename("inner")
    shutil.move("inner", photos.parent / "photos" / "inner")
    assert labels() == {"inner/a.png": "a", "inner/b.png": "b"}


def test_a_users_own_checksums_are_not_ours(make_folder):
    make_folder(["a.png"])
    write_rows("labels.csv", [{"path": "a.png", "label": "cat", "checksum": "9e107d9d372bb682"}])
    assert labels() == {"a.png": "cat"}


def test_a_search_reads_only_files_of_the_right_size(make_folder):
    photos = make_folder(["a.png"])
    (photos / "b.png").write_bytes(b"of another size")
    checksums = _checksums.Checksums(photos)
    with mock.patch.object(_checksums, "file_digest", wraps=_checksums.file_digest) as digest:
        wanted = checksums.of("a.png")
        assert checksums.find({wanted}, ["a.png", "b.png"]) == {wanted: ["a.png"]}
    assert digest.call_count == 1
