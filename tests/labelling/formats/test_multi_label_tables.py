"""Several labels an image, in tables: cells, a column for each class, and a row for each."""

import os
import re
from itertools import permutations
from pathlib import Path

import pytest

from skactive._utils.class_sets import ClassSet
from skactive.labelling import read_labels
from skactive.labelling._formats import LabelReader, agreed_answers

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = {"a.jpg": "crack|rust", "b.jpg": "rust", "c.jpg": "(none)"}


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder(["a.jpg", "b.jpg", "c.jpg", "d.jpg"])


def table(text, name="one.csv"):
    Path(name).write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
    return name


def read(*texts, multi_label=True, **reading):
    files = [table(text, f"{number}.csv") for number, text in enumerate(texts)]
    return read_labels("photos", files, multi_label=multi_label, **reading)


def asked(result):
    return {path: "|".join(sorted(names)) for path, names in result.asked.items()}


@pytest.mark.parametrize(
    "text",
    [
        "path,label / a.jpg,crack|rust / b.jpg,rust / c.jpg,(none) / d.jpg,",
        "path;label / a.jpg; rust | crack|rust| / b.jpg;rust / c.jpg;(None) / d.jpg; | ",
        'path|label / a.jpg|"rust|crack" / b.jpg|rust / c.jpg|(none)',
        "file,class / a.jpg,rust / b.jpg,rust / photos/A.JPG,crack / c.jpg,(none) / a.jpg,",
        "file,class,confidence / a.jpg,rust,1 / b.jpg,rust,1 / a.jpg,crack,1 / c.jpg,(none),1",
    ],
    ids=["cells", "untidy", "bars between cells", "a row for each", "boxes"],
)
def test_a_table_gives_each_image_its_classes(text):
    result = read(text)
    assert (result.labels, result.asked, result.conflicting) == (LABELS, {}, {})


def test_an_unquoted_cell_in_a_table_of_bars_is_refused():
    with pytest.raises(ValueError, match="row 2 has more cells than the header's 2"):
        read("path|label / a.jpg|crack|rust")


def test_each_class_in_a_cell_loses_its_protection_and_its_decimals():
    result = read("path,label / a.jpg,'=x|'-y / b.jpg,1.0|007 / c.jpg,1")
    assert result.labels == {"a.jpg": "-y|=x", "b.jpg": "007|1", "c.jpg": "1"}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("crack|#N/A", "'#N/A' is a spreadsheet's error value"),
        ("crack;rust", r"is several classes in one cell.*Put '\|' between"),
        ('"crack, rust"', r"is several classes in one cell.*Put '\|' between"),
        ("(none)|crack", "stands beside a class"),
    ],
)
def test_a_row_with_what_is_no_class_is_left_out_with_its_images_other_rows(cell, message):
    with pytest.warns(UserWarning, match=f"0.csv, row 3: .*{message}"):
        result = read(f"path,label / a.jpg,crack|rust / b.jpg,{cell} / b.jpg,rust")
    assert result.labels == {"a.jpg": "crack|rust"}
    assert result.rows["with no class"] == 2


@pytest.mark.parametrize(
    ("cell", "message"),
    [("dent;hole", "may be several"), ("none", r"write \(none\)"), ("crack rust", "Put '|'")],
)
def test_a_doubtful_name_is_never_a_class_in_silence(cell, message):
    with pytest.warns(UserWarning, match=message):
        assert read(f"path,label / a.jpg,crack|rust / b.jpg,{cell}").labels["b.jpg"] == cell


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({}, "row 3 has 'Rust', but 0.csv, row 2 has 'rust'"),
        ({"classes": ["crack", "rust"]}, "row 3: 'Rust' is not one of the classes"),
        ({"classes": ["crack|rust"]}, "cannot be a class"),
        ({"classes": ["crack", "(none)"]}, "cannot be a class"),
        ({"rename": {"Rust": "a|b"}}, "cannot be a class"),
        ({"rename": {"crack|rust": "a"}}, "The labels have: Rust, crack, rust"),
    ],
)
def test_names_are_checked_class_by_class(reading, message):
    with pytest.raises(ValueError, match=message):
        read("path,label / a.jpg,crack|rust / b.jpg,crack|Rust", **reading)


def test_one_class_is_enough():
    result = read("path,label / a.jpg,crack / b.jpg,(none)", classes=["crack"])
    assert result.labels == {"a.jpg": "crack", "b.jpg": "(none)"}


def test_answers_on_different_classes_are_merged_and_on_one_class_can_conflict():
    first = "path,label,asked_about / a.jpg,crack,crack / b.jpg,(none),crack / c.jpg,(none),crack"
    second = "path,label,asked_about / a.jpg,rust,rust|dent / b.jpg,crack, / d.jpg,(none),"
    for texts in permutations([first, second]):
        with pytest.warns(UserWarning, match=r"Conflicting labels: b\.jpg"):
            result = read(*texts)
        assert result.labels == {"a.jpg": "crack|rust", "c.jpg": "(none)", "d.jpg": "(none)"}
        assert asked(result) == {"a.jpg": "crack|dent|rust", "c.jpg": "crack"}
        assert result.conflicting == {"b.jpg": ["(none)", "crack"]}


@pytest.mark.parametrize(
    "texts",
    [
        ["path,label / a.jpg,crack", "path,label / a.jpg,rust"],
        ["path,label,asked_about / a.jpg,crack, / a.jpg,rust,"],
        ["path,label,predicted,confidence / a.jpg,crack,, / a.jpg,rust,,"],
        ["path,label / a.jpg,crack / a.jpg,(none)"],
    ],
    ids=["two files", "the offline page", "a batch", "none beside a class"],
)
def test_whole_answers_that_differ_are_a_conflict(texts):
    with pytest.warns(UserWarning, match="Conflicting labels"):
        result = read(*texts)
    assert (result.labels, [*result.conflicting]) == ({}, ["a.jpg"])


def test_a_file_with_asked_about_makes_every_file_multi_label_in_any_order():
    texts = [
        "path,label / a.jpg,crack|rust",
        "path,crack,rust / b.jpg,?,1",
        "path,label,asked_about / c.jpg,(none),crack",
    ]
    for order in permutations(texts):
        assert read(*order, multi_label=False).labels == LABELS


def test_a_pipe_before_such_a_file_is_not_lost():
    out, into = os.pipe()
    os.write(into, b"path,label\na.jpg,crack|rust\n")
    os.close(into)
    later = table("path,label,asked_about / b.jpg,rust, / c.jpg,(none),")
    assert read_labels("photos", [f"/dev/fd/{out}", later]).labels == LABELS
    os.close(out)


def test_corrections_replace_only_the_classes_that_they_answer():
    earlier = "path,label / a.jpg,crack / a.jpg,dent / b.jpg,crack|rust / c.jpg,rsut / d.jpg,rust"
    fixes = table(
        "path,label,asked_about,skipped / a.jpg,rust,dent|rust, / b.jpg,(none),crack, / "
        "c.jpg,(none),, / d.jpg,,crack,yes"
    )
    result = read(earlier, corrections=fixes, classes=["crack", "dent", "rust"])
    assert (result.labels, result.asked, result.skipped) == (LABELS, {}, {"d.jpg"})


def test_a_merged_class_is_absent_only_where_all_of_it_is():
    text = (
        "path,label,asked_about / a.jpg,car,car / b.jpg,(none),car|dog / "
        "c.jpg,(none),car|van / d.jpg,(none),"
    )
    for rename, name in [({"car": "auto", "van": "auto"}, "auto"), ({"van": "car"}, "car")]:
        result = read(text, rename=rename)
        assert result.labels == {"a.jpg": name} | dict.fromkeys(
            ["b.jpg", "c.jpg", "d.jpg"], "(none)"
        )
        assert asked(result) == {"a.jpg": name, "b.jpg": "dog", "c.jpg": name}


def test_a_new_name_or_spelling_keeps_what_is_absent():
    result = read(
        "path,Car,dog / a.jpg,0,1", "path,car,dog / b.jpg,0,0", rename={"Car": "car", "dog": "pup"}
    )
    assert asked(result) == {"a.jpg": "car|pup", "b.jpg": "car|pup"}


@pytest.mark.parametrize("unknown", ["?", "NA", "nan", "#N/A", ""])
def test_a_column_for_each_class_answers_only_what_it_marks(unknown):
    rows = ["a.jpg,1,1,fine", f"b.jpg,{unknown},1,", "c.jpg,0,0.0,", f"d.jpg,{unknown},,to do"]
    result = read(" / ".join(["image,crack,rust,note", *rows]))
    assert result.labels == LABELS
    assert asked(result) == {"a.jpg": "crack|rust", "b.jpg": "rust", "c.jpg": "crack|rust"}


def test_where_no_zero_is_written_an_empty_cell_is_absent():
    text = "image,crack,rust / a.jpg,x,x / b.jpg,,x / c.jpg,,"
    with pytest.warns(UserWarning, match="row 4 marks no class.*--blank-is-none"):
        assert read(text).labels == {"a.jpg": "crack|rust", "b.jpg": "rust"}
    result = read(text, blank_is_none=True)
    assert (result.labels, {*asked(result).values()}) == (LABELS, {"crack|rust"})


def test_a_single_column_is_a_class():
    result = read("image,crack / a.jpg,1 / b.jpg,0 / c.jpg,")
    assert result.labels == {"a.jpg": "crack", "b.jpg": "(none)"}
    assert asked(result) == {"a.jpg": "crack", "b.jpg": "crack"}


def test_zeros_beside_a_mark_for_unlabelled_are_no_answer():
    text = "filename, Unlabeled, crack, rust / a.jpg, 0, 1, 1 / b.jpg, 0, 0, 1 / c.jpg, 1, 0, 0"
    assert "c.jpg" not in read(text).labels
    assert read(text, blank_is_none=True).labels == LABELS


def test_minus_one_is_refused_as_it_has_two_meanings():
    with pytest.raises(ValueError, match=r"'crack' says '-1'.*\? if that is not known"):
        read("image,crack,rust / a.jpg,-1,1 / b.jpg,-1,1 / c.jpg,1,1")


def test_blank_is_none_is_for_the_users_own_tables():
    own = "path,label / a.jpg,crack|rust / c.jpg,"
    batch = "path,label,predicted,confidence / b.jpg,rust,, / d.jpg,,rust,0.9"
    assert read(own, batch, blank_is_none=True).labels == LABELS
    with pytest.raises(ValueError, match="needs --multi-label"):
        read("path,label / a.jpg,crack", blank_is_none=True, multi_label=False)


def test_a_guess_that_is_left_out_is_not_absent():
    text = "path,label,source / a.jpg,crack, / a.jpg,rust,model / b.jpg,dent,"
    with pytest.warns(UserWarning, match="guesses are left out"):
        result = read(text)
    assert result.labels == {"a.jpg": "crack", "b.jpg": "dent"}
    assert asked(result) == {"a.jpg": "crack|dent"}


def test_an_audit_has_its_own_asked_classes():
    file = table(
        "path,label,asked_about,audit_label,audit_asked_about,audit_weight,audit_draw / "
        "a.jpg,crack,crack,rust,dent|rust,2,d1"
    )
    rows = LabelReader("photos").read_all([Path(file)])
    assert rows.multi_label
    assert agreed_answers(rows.files[0]) == {"a.jpg": ClassSet.of("crack", ["crack"])}
    assert agreed_answers(rows.audits[0]) == {"a.jpg": ClassSet.of("rust", ["dent", "rust"])}


@pytest.mark.parametrize(
    "text",
    [
        "path,label / a.jpg,crack|rust / b.jpg,rust",
        "path,label / a.jpg,crack|rust",
        "path,label / a.jpg,(none) / b.jpg,rust",
        "path,label / a.jpg,crack / a.jpg,rust",
        "path,crack,rust / a.jpg,1,1",
        "path,crack,rust / a.jpg,0,0 / b.jpg,0,1",
        "path,crack,rust / a.jpg,?,1 / b.jpg,0,1 / c.jpg,1,0",
        "path,crack / a.jpg,1 / b.jpg,0",
    ],
)
@pytest.mark.parametrize("classes", [None, ["crack", "rust"]])
def test_without_the_flag_a_message_names_it(text, classes):
    with pytest.raises((UserWarning, ValueError), match=re.escape("--multi-label")):
        read(text, multi_label=False, classes=classes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label,present / a.jpg,rust,1 / a.jpg,crack,0", "row 3: its 'present' is '0'"),
        ("ImageID,LabelName,Confidence / a,rust,1 / b,rust,0", "its 'Confidence' is '0'"),
        ("path,species,rust,crack / a.jpg,oak,1,1 / b.jpg,elm,0,", "columns 'rust', 'crack'"),
        ("path,car,target / a.jpg,1,0 / b.jpg,0,1", "rename the column 'target'"),
        ("path,label,label2 / a.jpg,rust,crack", "'label2' may hold more classes"),
    ],
)
def test_a_table_that_reads_two_ways_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_naming_the_label_column_settles_it_and_boxes_need_no_settling():
    flagged = "path,class,cut,hard / a.jpg,rust,1,0 / a.jpg,crack,0,1"
    assert read(flagged, label_column="class").labels == {"a.jpg": "crack|rust"}
    boxes = "path,class,x,y,hard,confidence / a.jpg,rust,1,0,0,1 / a.jpg,crack,7,9,1,0.5"
    assert read(boxes).labels == {"a.jpg": "crack|rust"}


@pytest.mark.parametrize("between", [" / ", None])
def test_a_batch_answers_the_classes_that_it_offered_or_names(between):
    header = "path,label,classes_so_far,asked_about"
    first = f"{header} / a.jpg,rust,, / b.jpg,(none),,"
    second = f"{header} / c.jpg,crack,dent|rust, / d.jpg,(none),dent|rust,rust"
    result = read(between.join([first, second])) if between else read(first, second)
    assert asked(result) == {
        "a.jpg": "rust",
        "b.jpg": "rust",
        "c.jpg": "crack|dent|rust",
        "d.jpg": "rust",
    }
