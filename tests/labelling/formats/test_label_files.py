import csv
import io
import re
import unicodedata
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skactive.labelling import read_labels
from skactive.labelling._formats._safe_csv import protect, unprotect

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.*x;y. counts as one class")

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
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
def test_every_delimiter_and_encoding_gives_the_same_labels(delimiter, encoding):
    assert read(as_text(ROWS, delimiter=delimiter), encoding).labels == LABELS


@pytest.mark.parametrize("end", ["", "\r\n", "\x1a", "\0" * 40])
@pytest.mark.parametrize("start", ["", "title " * 50_000 + "\n"], ids=["short", "long"])
def test_windows_1252_is_read_with_a_warning(start, end):
    with pytest.warns(UserWarning, match=r"labels\.csv .* Windows-1252, which gives 'thé'"):
        assert read(f"{start}path,label\ntop.jpg,thé{end}", "cp1252").labels == {"top.jpg": "thé"}


@pytest.mark.parametrize(
    ("encoding", "label"),
    [
        ("cp1251", "кошка"),
        ("cp1250", "żółć"),
        ("cp1253", "γάτα"),
        ("cp932", "ねこ"),
        ("gbk", "猫咪"),
    ],
)
def test_another_encoding_is_never_garbled_in_silence_and_can_be_named(encoding, label):
    text = f"path,label\ntop.jpg,{label}\n"
    with pytest.raises((UserWarning, ValueError), match="--encoding"):
        read(text, encoding)
    Path("unicode.csv").write_bytes(f"path,label\nday1/img.jpg,{label}".encode())
    result = read_labels("photos", ["labels.csv", "unicode.csv"], encoding=encoding)
    assert result.labels == {"top.jpg": label, "day1/img.jpg": label}


@pytest.mark.parametrize("name", ["cyrillik", "zip"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(ValueError, match=f"no encoding '{name}'"):
        read_labels("photos", [], encoding=name)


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
    "a wrapped header": as_text(
        [["path", "notes\n(if any)", "label"], *([path, "", label] for path, label in ROWS[1:])]
    ),
    "header in the middle": as_text([*ROWS[1:3], ROWS[0], *ROWS[3:]]),
    "header at the end": as_text([*ROWS[1:], ROWS[0]]),
    "joined, with another separator": as_text(ROWS[:3])
    + as_text([row[::-1] for row in [ROWS[0], *ROWS[3:]]], delimiter=";"),
    "joined, with a mark between": as_text(ROWS[:3], delimiter="\t")
    + "\ufeff"
    + as_text([ROWS[0], *ROWS[3:]], quoting=csv.QUOTE_ALL),
    "joined, with one header": as_text([ROWS[0], *ROWS[3:]]) + as_text(ROWS[1:3], delimiter="\t"),
    "a footer": as_text(ROWS) + "Checked; Monday; by Ann\n",
    "cells like a header's": as_text(
        [[*ROWS[0], "kind", "role"], *([*row, "photo", "target"] for row in ROWS[1:])]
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


def test_every_row_is_used_or_accounted_for():
    lines = ["Survey", "top.jpg,a", "path,label", "", "day1/img.jpg,b", "day2/img.jpg,"]
    lines += ["gone.jpg,a", "day2/top.jpg,#N/A", "day1/café.jpg a"]
    with pytest.warns(UserWarning, match=r"labels\.csv, row [789]"):
        result = read("\n".join(lines))
    assert result.labels == {"top.jpg": "a", "day1/img.jpg": "b"}
    assert result.rows == {
        "headers and titles": 2,
        "used": 2,
        "with no label": 1,
        "matching no image": 1,
        "with no class": 1,
        "not split into cells": 1,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\ntop.jpg,a\nb,day1/img.jpg", "row 3: .* in another order"),
        ("path,label\ntop.jpg,a\nb;day1/img.jpg", "row 3: .* is one cell"),
        ("path,label\ntop.jpg,a\nday1/img.jpg;b;dark", "row 3: .* is one cell"),
        ('path,label\ntop.jpg,a\n"day1/img.jpg,b"', "row 3: .* is one cell"),
        ("b,day1/img.jpg\npath,label\ntop.jpg,a", "row 1 names an image, but has no header"),
        ("day1/img,b\npath,label\ntop.jpg,a", "row 1 names an image, but has no header"),
        ("gone.jpg,b\npath,label\ntop.jpg,a", "row 1: 'gone.jpg' matches no image"),
    ],
)
def test_a_row_that_does_not_fit_its_header_is_pointed_out(text, message):
    with pytest.warns(UserWarning, match=message):
        assert read(text).labels == {"top.jpg": "a"}


@pytest.mark.parametrize(
    "cell",
    [
        *("#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NV", "#¡VALOR!", "#ЗНАЧ!", "Err:502", "#####"),
        *("cat;dog", "cat, dog", "dog|cat", "cat/dog", "cat & dog", "cat;fox", "['cat', 'dog']"),
    ],
)
@pytest.mark.parametrize("classes", [None, ["cat", "dog"]])
def test_an_error_value_or_several_classes_make_no_class(cell, classes):
    labels = {"top.jpg": "cat", "day1/img.jpg": "dog"}
    text = as_text([ROWS[0], *labels.items(), ["day2/img.jpg", cell]])
    with pytest.warns(UserWarning, match=f"row 4: {re.escape(repr(cell))} is .* left out"):
        assert read(text, classes=classes).labels == labels


@pytest.mark.parametrize("label", ["#1", "N/A", "cat/other", "cat, black", "C++"])
def test_punctuation_alone_does_not_unmake_a_class(label):
    labels = {"top.jpg": "cat", "day1/img.jpg": label}
    assert read(as_text([ROWS[0], *labels.items()])).labels == labels


def test_a_listed_class_may_look_like_several():
    text = "path,label\ntop.jpg,a\nday1/img.jpg,a+b\n"
    assert read(text, classes=["a", "b", "a+b"]).labels["day1/img.jpg"] == "a+b"


@pytest.mark.parametrize("spelling", ["1.0", "1,0", "1.00"])
def test_a_whole_number_is_one_class_across_files(spelling):
    Path("other.csv").write_text(f"path;label\ntop.jpg;{spelling}\nday2/img.jpg;{spelling}")
    read("path,label\ntop.jpg,1\nday1/img.jpg,10")
    result = read_labels("photos", ["other.csv", "labels.csv"])
    assert result.labels == {"top.jpg": "1", "day1/img.jpg": "10", "day2/img.jpg": "1"}


@pytest.mark.parametrize("pair", [("1", "1,000"), ("1.1", "1.10"), ("0.5", "0,5")])
def test_numbers_that_may_be_equal_stay_apart_with_a_warning(pair):
    with pytest.warns(UserWarning, match="count as two classes"):
        result = read("path;label\ntop.jpg;{}\nday1/img.jpg;{}".format(*pair))
    assert set(result.labels.values()) == set(pair)


def test_an_image_reached_by_two_links_is_one_image(photos):
    (photos / "best").symlink_to(photos / "day1")
    (photos / "cover.jpg").symlink_to(photos / "top.jpg")
    result = read("path,label\nbest/img.jpg,a\ncover.jpg,b\ntop.jpg,b")
    assert result.labels == {"day1/img.jpg": "a", "top.jpg": "b"}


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
        read(as_text(ROWS[:2] + [[f"gone{n}.jpg", "a"] for n in range(25)]))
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


def test_only_a_correction_settles_a_conflict():
    Path("first.csv").write_text("path,label\ntop.jpg,cat\ntop.jpg,dog\nday1/img.jpg,cat\n")
    Path("fixes.csv").write_text("path,label\ntop.jpg,fox\n")
    result = read_labels("photos", "first.csv", corrections="fixes.csv")
    assert result.labels == {"top.jpg": "fox", "day1/img.jpg": "cat"}
    assert result.rows == {"used": 2, "corrected": 2, "headers and titles": 2}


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


@pytest.mark.parametrize("start", [b"/xl/worksheets/", b"worksheets/", b"../xl/worksheets/"])
def test_merged_cells_stay_with_their_sheet_wherever_the_archive_keeps_it(start):
    book = openpyxl.Workbook()
    for row in [["path", "label"], ["top.jpg", "cat"], ["day1/img.jpg"]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    sheet = book.create_sheet("Tuesday")
    for row in [["path", "label"], ["day2/img.jpg", "dog"], ["day2/top.jpg"]]:
        sheet.append(row)
    book.save("plain.xlsx")
    swapped = {b"sheet1.xml": b"sheet2.xml", b"sheet2.xml": b"sheet1.xml"}
    with ZipFile("plain.xlsx") as plain, ZipFile("labels.xlsx", "w") as moved:
        for name in plain.namelist():
            content = plain.read(name)
            if name.endswith("workbook.xml.rels"):
                content = re.sub(
                    rb"/xl/worksheets/(\w+.xml)", lambda m: start + swapped[m[1]], content
                )
            moved.writestr(name, content)
    labels = read_labels("photos", "labels.xlsx").labels
    assert labels == {"top.jpg": "cat", "day1/img.jpg": "cat", "day2/img.jpg": "dog"}


@pytest.mark.parametrize("label_first", [False, True])
def test_a_sheet_without_a_header_is_pointed_out_and_counted(label_first):
    book = openpyxl.Workbook()
    for row in ROWS[:3]:
        book.active.append(row)
    sheet = book.create_sheet("Tuesday")
    for row in ROWS[3:]:
        sheet.append(row[::-1] if label_first else row)
    book.save("labels.xlsx")
    with pytest.warns(UserWarning, match="sheet 'Tuesday', row [12] .* no header above it"):
        result = read_labels("photos", "labels.xlsx")
    assert result.labels == dict(ROWS[1:3])
    assert result.rows == {"used": 2, "under no header": 2, "headers and titles": 1}


def save_workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("labels.xlsx")


@pytest.mark.parametrize("space", ["_x000D_\n", "_x000d__x000a_", "_x0009_", "_x000B_"])
def test_white_space_that_a_workbook_escapes_is_white_space(space):
    save_workbook([[cell + space for cell in row] for row in ROWS])
    assert read_labels("photos", "labels.xlsx").labels == LABELS


@pytest.mark.parametrize("name", ["tile_x0009_y0512.jpg", "tile_x0041_y0000.jpg"])
def test_a_name_that_only_looks_escaped_stays_as_it_is(make_folder, name):
    make_folder([name])
    for written in (name, name.replace("_x", "_x005F_x")):
        save_workbook([ROWS[0], [written, "cat"]])
        assert read_labels("photos", "labels.xlsx").labels == {name: "cat"}


def test_a_strict_workbook_is_refused_as_that():
    save_workbook(ROWS)
    usual = re.compile(rb"schemas\.openxmlformats\.org/(spreadsheetml|officeDocument)/2006")
    with ZipFile("labels.xlsx") as plain, ZipFile("strict.xlsx", "w") as strict:
        for name in plain.namelist():
            strict.writestr(name, usual.sub(rb"purl.oclc.org/ooxml/\1", plain.read(name)))
    with pytest.raises(ValueError, match=r"strict\.xlsx .*Strict Open XML.*as an Excel Workbook"):
        read_labels("photos", "strict.xlsx")


def test_an_error_cell_in_a_workbook_is_no_class():
    book = openpyxl.Workbook()
    for row in [*ROWS, ["day2/img.jpg", "#N/A"]]:
        book.active.append(row)
    assert book.active["B6"].data_type == "e"
    book.save("labels.xlsx")
    with pytest.warns(UserWarning, match="row 6: '#N/A' is a spreadsheet's error"):
        assert read_labels("photos", "labels.xlsx").labels == LABELS


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'=+-@1.a", max_size=5))
def test_protected_text_is_no_formula_and_reads_back_unchanged(text):
    safe = protect(text)
    assert unprotect(safe) == text
    assert not safe.startswith(tuple("=+-@")) or float(safe) < 0


def test_a_label_that_may_be_several_classes_is_never_taken_in_silence(make_folder):
    make_folder(["one.png"], "few")
    Path("few.csv").write_text("path,label\none.png,cat;dog\n")
    with pytest.warns(UserWarning, match="may be several"):
        assert read_labels("few", "few.csv").labels == {"one.png": "cat;dog"}
