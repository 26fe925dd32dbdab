import csv
import io
import unicodedata
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skactive.labelling._spreadsheet import protect, unprotect

from skactive.labelling import read_labels

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = {"top.jpg": "007", "day1/café.jpg": "NA", "day1/img.jpg": "thé", "day2/a, b.jpg": "x;y"}
ROWS = [["path", "label"], *map(list, LABELS.items())]


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder([*LABELS, "day2/img.jpg", "day2/top.jpg"])


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def with_paths(rewrite):
    return as_text([ROWS[0], *([rewrite(path), label] for path, label in LABELS.items())])


def read(text, encoding="utf-8", **options):
    Path("labels.csv").write_bytes(text.encode(encoding))
    return read_labels("photos", "labels.csv", **options)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_every_delimiter_and_encoding_gives_the_same_labels(delimiter, encoding):
    assert read(as_text(ROWS, delimiter=delimiter), encoding).labels == LABELS


UNTIDY = {
    "title rows": "Photos; by image, class and day\n\nsep=,\n" + as_text(ROWS),
    "blank rows": as_text([row for each in ROWS for row in (each, [], ["", " "])]),
    "stray spaces": as_text([[f" {cell}\xa0 " for cell in row] for row in ROWS]),
    "other headers": as_text([["File Name", "CLASS"], *ROWS[1:]]),
    "other order": as_text([["note", *reversed(row)] for row in ROWS]),
    "old Mac lines": as_text(ROWS, lineterminator="\r"),
    "files joined": as_text(ROWS[:3] + [row[::-1] for row in [ROWS[0], *ROWS[3:]]]),
    "notes of two lines": as_text([[*row, "two\nlines"] for row in ROWS]),
    "quotes after commas": as_text(
        [[*row, "and,"] for row in ROWS], delimiter=";", quoting=csv.QUOTE_ALL
    ),
    "repeated rows": as_text(ROWS + ROWS[1:]),
    "unfilled rows": as_text([*ROWS, ["day2/img.jpg", ""], ["gone.jpg"]]),
    "decomposed accents": unicodedata.normalize("NFD", as_text(ROWS)),
    "backslashes": with_paths(lambda path: ".\\" + path.replace("/", "\\")),
    "the folder's name": with_paths(lambda path: f"photos/{path}"),
    "Windows paths": with_paths(lambda path: f"C:/Users/me/Photos/{path}".replace("/", "\\")),
    "upper-case paths": with_paths(str.upper),
}


@pytest.mark.parametrize("text", UNTIDY.values(), ids=UNTIDY)
def test_an_untidy_file_gives_the_clean_result(text):
    assert read(text).labels == LABELS


def test_absolute_paths_and_file_urls_are_matched(photos):
    assert read(with_paths(lambda path: photos / path)).labels == LABELS
    assert read(with_paths(lambda path: (photos / path).as_uri())).labels == LABELS


def test_a_folder_renamed_on_another_machine_is_recognised_aloud():
    text = with_paths(lambda path: f"D:/trip/{path}") + "D:/trip/day3/top.jpg,cat\n"
    with pytest.warns(UserWarning, match="took the folder d:/trip/|row 6"):
        assert read(text).labels == LABELS


def test_paths_into_another_existing_folder_are_refused(make_folder):
    other = make_folder(LABELS, name="other")
    with pytest.raises(ValueError, match=r"labels\.csv, row 2: .* is it for another folder"):
        read(with_paths(lambda path: other / path))


def test_a_subfolder_named_like_the_folder_is_read_as_the_other_rows_are(make_folder):
    make_folder(["photos/top.jpg"])
    assert read(with_paths(lambda path: f"photos/{path}")).labels == LABELS
    assert read(as_text([*ROWS, ["photos/top.jpg", "z"]])).labels["photos/top.jpg"] == "z"


def test_images_that_differ_only_in_case_keep_their_own_labels(make_folder, photos):
    make_folder(["q.jpg", "Q.jpg"])
    if len(list(photos.glob("[qQ].jpg"))) < 2:
        pytest.skip("This file system ignores case.")
    assert read("path,label\nq.jpg,a\nQ.jpg,b").labels == {"q.jpg": "a", "Q.jpg": "b"}


def test_bare_names_are_found_in_subfolders_unless_ambiguous():
    with pytest.warns(UserWarning, match=r"row [34]: .* ambiguous, and could be day"):
        result = read("file,class\ncafé.jpg,a\nimg.jpg,b\ntop.jpg,c\n")
    assert result.labels == {"day1/café.jpg": "a"}
    assert result.ambiguous == {"day1/img.jpg", "day2/img.jpg", "top.jpg", "day2/top.jpg"}


@pytest.mark.parametrize("removed", ["top.jpg", "day2/top.jpg"])
def test_a_removed_image_does_not_pass_its_label_to_a_namesake(photos, removed):
    (photos / removed).unlink()
    with pytest.warns(UserWarning, match=r"labels\.csv, row 2: .* matches no image"):
        assert read(f"path,label\n{removed},a\nday1/img.jpg,b").labels == {"day1/img.jpg": "b"}


def test_many_unmatched_rows_are_counted_not_listed():
    with pytest.warns(UserWarning, match="match") as caught:
        read(as_text(ROWS + [[f"gone{n}.jpg", "a"] for n in range(25)]))
    assert len(caught) == 11
    assert "15 more rows" in str(caught[-1].message)


def test_a_conflict_names_both_rows_and_leaves_the_image_out():
    Path("first.csv").write_text("path,label\ntop.jpg,cat\nday1/img.jpg,cat\n")
    Path("second.csv").write_text("path,label\n\ntop.jpg,dog\n")
    message = r"top\.jpg is 'cat' in first\.csv, row 2 but 'dog' in second\.csv, row 3"
    with pytest.warns(UserWarning, match=message):
        result = read_labels("photos", ["first.csv", "second.csv"])
    assert result.labels == {"day1/img.jpg": "cat"}
    assert result.conflicting == {"top.jpg": ["cat", "dog"]}


def test_labels_that_differ_in_case_are_refused_unless_both_are_classes():
    text = "path,label\ntop.jpg,cat\nday1/img.jpg,Cat\n"
    with pytest.raises(ValueError, match=r"row 3 has 'Cat', but labels\.csv, row 2 has 'cat'"):
        read(text)
    assert read(text, classes=["cat", "Cat"]).labels["day1/img.jpg"] == "Cat"
    with pytest.raises(ValueError, match="row 3: 'Cat' is not one of the classes"):
        read(text, classes=["cat", "dog"])


@pytest.mark.parametrize("slip", ["cat.", "\uff43\uff41\uff54"])
def test_a_slip_of_typing_does_not_become_a_class(slip):
    with pytest.raises(ValueError, match="Spell them alike"):
        read(f"path,label\ntop.jpg,cat\nday1/img.jpg,{slip}\n")


def test_a_label_that_lost_its_zeros_is_pointed_out():
    with pytest.warns(UserWarning, match="row 3 has '7', but .* row 2 has '007'"):
        result = read("path,label\ntop.jpg,007\nday1/img.jpg,7\n")
    assert set(result.labels.values()) == {"007", "7"}


def test_a_label_outweighs_a_skip():
    result = read("path,label,skipped\ntop.jpg,,yes\nday1/img.jpg,,X\nday1/img.jpg,a,\n")
    assert (result.labels, result.skipped) == ({"day1/img.jpg": "a"}, {"top.jpg"})


def test_a_file_that_was_never_filled_in_is_pointed_out():
    with pytest.warns(UserWarning, match=r"labels\.csv holds no labels"):
        assert read("path,label,predicted\ntop.jpg,,cat\n").labels == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("top.jpg,cat\n", "no header row"),
        ("path,predicted,confidence\ntop.jpg,cat,1\n", "no header row"),
        ("path,label,class\ntop.jpg,3,cat\n", "row 1: the columns 'label' and 'class'"),
        ("path,label\ntop.jpg,cat, black\n", "row 2 has more cells"),
        ('path,label,note\ntop.jpg,a,"5 inch\nday1/img.jpg,b,\n', "row 2: a quote"),
        ("path,label,skipped\ntop.jpg,,maybe\n", "row 2: the column 'skipped'"),
        ("path,label\ntop.jpg,c\x01t\n", "row 2: .* control character"),
        ("path,label\ngone.jpg,cat\n", r"row 2: 'gone\.jpg' matches no image"),
        ("\x81\x8d", "not text"),
        ("PK\x03\x04 cut short", r"not a readable \.xlsx"),
        ("\xd0\xcf\x11\xe0", "old or encrypted Excel"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(text, message):
    with pytest.raises(ValueError, match=rf"^labels\.csv.*{message}"):
        read(text, "latin-1")


def test_a_workbook_is_read_as_it_is_shown():
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("Monday")
    for row in [["Labels"], [], ["Image", "Class"], ["top.jpg", 7], ["day1/img.jpg", 2.0]]:
        sheet.append(row)
    sheet["B4"].number_format = "000"
    sheet = book.create_sheet("Tuesday")
    for row in [["path", "label"], ["day2/img.jpg", "=1+1"], ["day2/top.jpg"], ["gone.jpg", "a"]]:
        sheet.append(row)
    sheet.merge_cells("B2:B3")
    book.save("labels.xlsx")
    with pytest.warns(UserWarning, match=r"labels\.xlsx, sheet 'Tuesday', row 4"):
        assert read_labels("photos", "labels.xlsx").labels == {
            "top.jpg": "007",
            "day1/img.jpg": "2",
            "day2/img.jpg": "=1+1",
            "day2/top.jpg": "=1+1",
        }


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'=+-@1.a", max_size=5))
def test_protected_text_is_no_formula_and_reads_back_unchanged(text):
    safe = protect(text)
    assert unprotect(safe) == text
    assert not safe.startswith(tuple("=+-@")) or float(safe) < 0
