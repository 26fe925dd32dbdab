"""Files that mix a machine's guesses with people's labels."""

import json
from pathlib import Path

import pytest

from skactive.labelling import read_labels
from skactive.labelling._formats import LabelReader
from skactive.labelling._store import Edit, LabelStore

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FILE = Path("labels.csv")
MIXED = "file,species,{}\na.jpg,fox,{}\nb.jpg,deer,{}\nc.jpg,deer,{}\n"


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder(["a.jpg", "b.jpg", "c.jpg"])


def read(text, **options):
    FILE.write_text(text)
    return read_labels("photos", FILE, **options)


@pytest.mark.parametrize(
    ("column", "person", "machine"),
    [
        ("object_annotation_status", "validated", "predicted"),
        ("object_annotation_status", "validated", "dubious"),
        ("classificationMethod", "human", "machine"),
        ("identified_by", "Ann Lee", "Computer vision"),
        ("source", "person", "model"),
        ("Label source", "", "AUTO"),
        ("human_verified", "True", "False"),
        ("is_prediction", "0", "1"),
        ("auto_labelled", "no", "yes"),
    ],
)
def test_a_row_that_is_marked_as_a_guess_gives_no_label(column, person, machine):
    message = f"row 3 is not a person's label: its '{column}' is '{machine}'.* 2 in all"
    with pytest.warns(UserWarning, match=message):
        result = read(MIXED.format(column, person, machine, machine))
    assert result.labels == {"a.jpg": "fox"}
    assert result.rows == {"marked as guesses": 2, "used": 1, "headers and titles": 1}


@pytest.mark.parametrize(
    ("column", "cell"), [("exposure", "auto"), ("source", "flickr"), ("label_reviewed", "no")]
)
def test_other_columns_leave_a_label_alone(column, cell):
    assert len(read(MIXED.format(column, cell, cell, cell)).labels) == 3


def test_a_class_may_be_called_machine():
    labels = read("file,source\na.jpg,machine", label_column="source").labels
    assert labels == {"a.jpg": "machine"}


def test_a_guess_is_in_no_conflict_with_a_label():
    with pytest.warns(UserWarning, match="1 in all"):
        result = read("file,label,source\na.jpg,deer,model\na.jpg,fox,person")
    assert result.labels == {"a.jpg": "fox"}


def test_a_list_of_images_to_hold_back_has_the_guessed_ones_too():
    FILE.write_text(MIXED.format("source", "person", "model", "model"))
    rows = LabelReader("photos").listed_in([FILE])
    assert [path for _, images in rows for path in images] == ["a.jpg", "b.jpg", "c.jpg"]


def test_cvats_automatic_tags_are_guesses():
    def image(name, **sources):
        tags = (f'<tag label="{label}" source="{source}"/>' for label, source in sources.items())
        return f'<image id="{name}" name="{name}">{"".join(tags)}</image>'

    images = image("a.jpg", deer="auto", fox="semi-auto") + image("b.jpg", deer="auto")
    with pytest.warns(UserWarning, match="source is 'auto'"):
        result = read(f"<annotations>{images}</annotations>")
    assert result.labels == {"a.jpg": "fox"}
    assert result.rows == {"used": 1, "marked as guesses": 1}


def test_a_coco_annotation_with_a_score_is_a_guess():
    scores = {"a.jpg": {}, "b.jpg": {"score": 1.0}, "c.jpg": {"score": 0.93}}
    content = {
        "images": [{"id": name, "file_name": name} for name in scores],
        "categories": [{"id": 0, "name": "fox"}],
        "annotations": [{"image_id": name, "category_id": 0} | scores[name] for name in scores],
    }
    with pytest.warns(UserWarning, match=r"image c\.jpg .* 'score' 0\.93"):
        assert read(json.dumps(content)).labels == {"a.jpg": "fox", "b.jpg": "fox"}


def test_answers_are_not_kept_among_guesses():
    FILE.write_text(MIXED.format("source", "person", "model", "model"))
    with pytest.raises(ValueError, match=r"row 3 .* has guesses\. Give it as --start-from"):
        LabelStore(FILE, LabelReader("photos"))


def test_a_file_that_answers_were_kept_in_opens_whole():
    kept = "path,label,source,edit_number\na.jpg,fox,model,1\n"
    assert read(kept).labels == {"a.jpg": "fox"}
    LabelStore(FILE, LabelReader("photos")).apply([Edit("b.jpg", "deer")])
    assert read_labels("photos", FILE).labels == {"a.jpg": "fox", "b.jpg": "deer"}
