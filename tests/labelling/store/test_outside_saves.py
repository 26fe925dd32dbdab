"""What people and their spreadsheets do to the label file, and to the images."""

import os
import shutil
import sqlite3
import stat
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from skactive.labelling import read_labels
from skactive.labelling._formats import LabelReader, _checksums
from skactive.labelling._store import Edit, LabelStore, RefusedError, _watched_file
from tests.labelling.running import rows, write_rows

FILE, JOURNAL = Path("labels.csv"), Path("labels.csv.journal")
PATHS = [f"{number}.png" for number in range(8)]
RELEASED = Path(__file__).parents[2] / "data" / "live_format2.csv"
REAL_WAITS = _watched_file.SETTLE_SECONDS, _watched_file.SHORT_SAVE_SECONDS
pytestmark = pytest.mark.filterwarnings("ignore:.*older copy")


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder(PATHS)


def opened(folder="photos", **reading):
    return LabelStore(FILE, LabelReader(folder, **reading))


def label(store, *names, start=0):
    for path, name in zip(PATHS[start:], names, strict=False):
        store.apply([Edit(path, name, store.known.answers.get(path))])
    return store


def column(name="label"):
    return [row[name] for row in rows(FILE)]


def on_disk():
    return [*read_labels("photos", FILE).labels.values()]


def test_another_folder_with_the_same_names_is_refused_and_changes_nothing(make_folder):
    label(opened(), "cat", "dog")
    before = FILE.read_bytes()
    day2 = make_folder(["red0.png", "red1.png"], "day2")
    for number in range(2):
        (day2 / f"red{number}.png").rename(day2 / f"{number}.png")
    with pytest.raises(ValueError, match=r"another folder.*its own file"):
        opened("day2")
    assert FILE.read_bytes() == before
    assert opened().known.answers == {"0.png": "cat", "1.png": "dog"}


@pytest.mark.filterwarnings("ignore:.*now another picture")
def test_a_replaced_picture_loses_its_label_until_it_is_back_or_its_checksum_is_cleared(photos):
    store = label(opened(), "cat", "dog")
    (photos / "0.png").rename("aside.png")
    (photos / "7.png").rename(photos / "0.png")
    store.follow_images()
    assert store.known.answers == {"1.png": "dog"}
    label(store, "fox")
    Path("aside.png").rename(photos / "7.png")
    assert opened().known.answers == {"7.png": "cat", "1.png": "dog", "0.png": "fox"}
    shutil.copy(photos / "6.png", photos / "1.png")
    write_rows(FILE, [row | {"image_checksum": ""} for row in rows(FILE)])
    assert opened().known.answers == {"7.png": "cat", "1.png": "dog", "0.png": "fox"}


def test_an_answer_goes_to_the_picture_that_was_shown(photos):
    store = opened()
    shown = store.checksum("0.png")
    (photos / "0.png").rename(photos / "moved.png")
    (photos / "1.png").rename(photos / "0.png")
    store.apply([Edit("0.png", "cat", checksum=shown)])
    assert store.known.answers == {"moved.png": "cat"}


def test_a_row_that_is_copied_and_given_another_path_is_about_that_image():
    store = label(opened(), "cat")
    write_rows(FILE, [*rows(FILE), rows(FILE)[0] | {"path": "5.png", "label": "dog"}])
    store.settle()
    assert store.known.answers == {"0.png": "cat", "5.png": "dog"}


def test_a_restart_reads_no_unchanged_image():
    label(opened(), "cat", "dog")
    with mock.patch.object(_checksums, "file_digest", side_effect=AssertionError):
        assert len(opened().known.answers) == len(on_disk()) == 2


def test_a_slow_save_in_place_changes_nothing(monkeypatch):
    label(opened(), *"abcde")
    write_rows(FILE, [row | {"note": "mine"} for row in rows(FILE)])
    store, lines = opened(), FILE.read_bytes().splitlines(keepends=True)
    monkeypatch.setattr(_watched_file, "SETTLE_SECONDS", REAL_WAITS[0])
    monkeypatch.setattr(_watched_file, "SHORT_SAVE_SECONDS", REAL_WAITS[1])

    def save():
        for line in lines:
            time.sleep(0.15)
            stream.write(line)

    with FILE.open("wb", buffering=0) as stream:
        (saving := threading.Thread(target=save)).start()
        label(store, "f", start=5)
        while saving.is_alive():
            store.refresh()
            assert len(store.known.answers) == 6
            saving.join(0.05)
    store.settle()
    assert column() == [*"abcdef"]
    assert column("note") == ["mine"] * 5 + [""]


@pytest.mark.parametrize("n_lines", [0, 3])
def test_a_save_that_has_paused_with_rows_to_come_is_left_alone(monkeypatch, n_lines):
    store = label(opened(), *"abcde")
    monkeypatch.setattr(_watched_file, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(_watched_file, "SHORT_SAVE_SECONDS", 600)
    so_far = b"".join(FILE.read_bytes().splitlines(keepends=True)[:n_lines])
    FILE.write_bytes(so_far)
    label(store, "f", start=5)
    assert len(store.known.answers) == 6
    assert FILE.read_bytes() == so_far


@pytest.mark.parametrize("has_our_columns", [True, False])
def test_an_older_copy_saved_with_no_server_loses_nothing(has_our_columns):
    store = label(opened(), "cta", "dog")
    old = [row if has_our_columns else {k: row[k] for k in ("path", "label")} for row in rows(FILE)]
    store.rename("cta", "cat")
    label(store, "fox", "owl", start=1)
    write_rows(FILE, [*old, dict.fromkeys(old[0], "") | {"path": "3.png", "label": "cta"}])
    saved = FILE.read_bytes()
    with pytest.warns(UserWarning, match="older copy"):
        assert on_disk() == ["cat", "fox", "owl", "cat"]
    assert FILE.read_bytes() == saved
    opened()
    assert sorted(column()) == ["cat", "cat", "fox", "owl"]
    assert saved in [copy.read_bytes() for copy in Path("labels.csv.copies").iterdir()]


def test_the_newest_rows_stay_deleted_and_are_kept_in_a_copy():
    store = label(opened(), *"abcd")
    write_rows(FILE, rows(FILE)[:2])
    assert on_disk() == ["a", "b"]
    store.settle()
    label(store, "e", start=4)
    assert column() == ["a", "b", "e"]
    assert max(len(rows(copy)) for copy in Path("labels.csv.copies").iterdir()) == 4


def test_a_program_that_holds_the_file_can_take_its_own_change_back():
    store = label(opened(), "cat")
    (row,) = rows(FILE)
    with mock.patch("pathlib.Path.replace", autospec=True, side_effect=held(Path.replace)):
        for name in ("dog", "cat"):
            write_rows(FILE, [row | {"label": name}])
            store.settle()
            assert store.known.answers == {"0.png": name}


def held(replace):
    def unless_it_is_the_label_file(draft, target):
        if target.name == FILE.name:
            raise PermissionError
        return replace(draft, target)

    return unless_it_is_the_label_file


def test_a_change_that_is_saved_twice_does_not_dispute_a_later_answer():
    store = label(opened(), "cat")
    edited = [row | {"label": "dog"} for row in rows(FILE)]
    write_rows(FILE, edited)
    store.settle()
    label(store, "fox")
    write_rows(FILE, edited)
    store.settle()
    assert column() == ["fox"]


@pytest.mark.parametrize("heading", ["label", "Species"])
def test_an_added_column_is_never_taken_for_the_labels(heading):
    FILE.write_text(f"path,{heading}\n0.png,cat\n")
    store = label(opened(), "dog", start=1)
    write_rows(FILE, [{"category": "pet"} | row for row in rows(FILE)])
    store.settle()
    label(store, "fox", start=2)
    assert column(heading) == on_disk() == ["cat", "dog", "fox"]
    assert column("category") == ["pet", "pet", ""]


def test_a_spreadsheets_spelling_of_a_number_is_the_same_class():
    store = label(opened(), "007", "1.50", "true")
    mangled = {"007": "7", "1.50": "1,5", "true": "TRUE"}
    table = [row | {"label": mangled[row["label"]]} for row in rows(FILE)]
    write_rows(FILE, [*table, dict.fromkeys(table[0], "") | {"path": "3.png", "label": "7"}])
    assert on_disk() == ["007", "1.50", "true", "007"]
    store.settle()
    assert column() == ["007", "1.50", "true", "007"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="There is no LibreOffice on PATH.")
def test_an_older_copy_saved_by_libreoffice_loses_nothing(tmp_path):
    store = label(opened(), "007", "=1+1", "café")
    shutil.copy(FILE, "opened.csv")
    label(store, "dog", "007", start=2)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    as_csv = "Text - txt - csv (StarCalc):44,34,76"  # Commas, quotes and UTF-8.
    line = ["soffice", profile, "--headless", f"--infilter={as_csv}"]
    subprocess.run(
        [*line, "--convert-to", f"csv:{as_csv}", "--outdir", "saved", "opened.csv"], check=True
    )
    assert rows("saved/opened.csv")[0]["label"] == "7"
    FILE.write_bytes(Path("saved/opened.csv").read_bytes())
    store.settle()
    assert on_disk() == [*store.known.answers.values()] == ["007", "=1+1", "dog", "007"]


@pytest.mark.filterwarnings("ignore:.*matches no image")
def test_a_renaming_reaches_conflicts_absent_images_and_the_listed_classes(photos):
    listed = {"classes": ["cta", "dog"]}
    store = label(opened(**listed), "cta", "cta", "dog")
    store.apply([Edit("2.png", "cta"), Edit("3.png", "cta", purpose="not")])
    (photos / "0.png").unlink()
    store.follow_images()
    place = store.places["cta"]
    store.rename("cta", "cat")
    assert "cta" not in FILE.read_text()
    assert store.known.ruled_out == {"3.png": ["cat"]}
    for classes in (listed, {"classes": ["dog", "cat"]}, {}):
        assert opened(**classes).classes() == {"cat": 1, "dog": 0}
        assert opened(**classes).places["cat"] == place


def test_a_tab_that_missed_a_renaming_answers_in_the_new_name_and_one_that_saw_it_does_not():
    store = label(opened(), "cat")
    store.rename("cat", "kitten")
    store.apply([Edit("0.png", "cat", "cat"), Edit("1.png", "cat")], n_renames_seen=0)
    store.apply([Edit("2.png", "cat")], n_renames_seen=1)
    assert column() == ["kitten", "kitten", "cat"]


def test_undo_takes_back_one_step_and_no_one_elses():
    store = opened()
    store.apply([Edit(path, "cat") for path in PATHS[:3]], "grid")
    store.apply([Edit("1.png", "cat")], "second tab")
    store.apply([Edit("2.png", "dog", "cat", "review")], "review")
    store.apply([Edit("2.png", "fox", "cat", "review")], "review")  # Sent again.
    store.undo("review")
    assert (column(), store.known.reviewed) == (["cat"] * 3, {})
    for _ in range(2):
        store.undo("grid")
    assert store.known.answers == {"1.png": "cat"}
    assert store.notices == ["1.png has a later answer, which stays."]


@pytest.mark.parametrize("new", ["fox", "dog"])
def test_a_renaming_or_a_merge_is_undone(new):
    store = label(opened(), "cat", "dog", "cat")
    store.rename("cat", new, "step")
    store.undo("step")
    store.apply([Edit("3.png", "cat")], n_renames_seen=0)
    assert column() == ["cat", "dog", "cat", "cat"]


def test_a_renaming_to_a_lookalike_is_refused():
    with pytest.raises(RefusedError, match="Spell them alike"):
        label(opened(), "cat", "dog").rename("dog", "Cat")


def test_deleting_the_file_starts_afresh_and_keeps_a_copy():
    label(opened(), "cat", "dog")
    FILE.unlink()
    with pytest.warns(UserWarning, match="fresh start"):
        label(opened(), "fox", start=2)
    assert column() == ["fox"]
    (copy,) = Path("labels.csv.copies").iterdir()
    assert [*read_labels("photos", copy).labels.values()] == ["cat", "dog"]


@pytest.mark.filterwarnings("ignore:The journal.*damaged")
@pytest.mark.parametrize("spoil", [Path.unlink, lambda file: file.write_bytes(b"?" * 4096)])
def test_a_missing_or_damaged_journal_is_made_again(spoil):
    label(opened(), "cat")
    old = FILE.read_bytes()
    label(opened(), "dog", start=1)
    spoil(JOURNAL)
    label(opened(), "fox", start=2)
    FILE.write_bytes(old)
    assert on_disk() == ["cat", "dog", "fox"]


def test_a_copy_that_went_on_elsewhere_deletes_nothing():
    label(opened(), "cat")
    Path("laptop").mkdir()
    for file in (FILE, JOURNAL):
        shutil.copy(file, "laptop")
    label(opened(), "dog", start=1)
    label(LabelStore(Path("laptop", FILE), LabelReader("photos")), "fox", start=2)
    shutil.copy(Path("laptop", FILE), FILE)
    assert on_disk() == ["cat", "dog", "fox"]


def test_the_journal_has_who_gave_each_answer_and_why(monkeypatch):
    monkeypatch.setenv("LOGNAME", "someone")
    store = label(opened(), "cat")
    store.apply([Edit("0.png", "dog", "cat", "review")])
    with closing(sqlite3.connect(JOURNAL)) as journal:
        found = journal.execute("SELECT checksum, classes, who, purpose FROM answers").fetchall()
    assert found == [
        (store.checksum("0.png"), '{"label": ["cat"]}', "someone", "label"),
        (store.checksum("0.png"), '{"label": ["dog"]}', "someone", "review"),
    ]


@pytest.mark.skipif(os.name != "posix", reason="Only POSIX has these modes.")
@pytest.mark.parametrize(
    ("folder", "file", "journal"),
    [(0o777, 0o644, 0o666), (0o2775, 0o640, 0o660), (0o1777, 0o644, 0o644), (0o777, 0o600, 0o600)],
)
def test_whoever_may_replace_the_file_may_write_the_journal(folder, file, journal):
    Path().chmod(folder)
    FILE.write_text("path,label\n0.png,cat\n")
    FILE.chmod(file)
    opened()
    assert stat.S_IMODE(JOURNAL.stat().st_mode) == journal
    assert Path("labels.csv.copies").stat().st_mode & 0o666 == journal


def test_a_live_file_of_format_2_opens_whole():
    shutil.copy(RELEASED, FILE)
    known = opened().known
    assert known.answers == {
        **{"0.png": "cat", "1.png": "dog", "2.png": False, "3.png": None},
        **{"4.png": None, "5.png": False},
    }
    assert known.conflicts == {"3.png": ["cat", "dog"]}
    assert known.reviewed.keys() == {"1.png"}
    assert known.audit == {"4.png": "cat", "5.png": None}
    for before, after in zip(rows(RELEASED), rows(FILE), strict=True):
        assert before.items() <= after.items()
