"""Tables that give an image's folders and its name in columns of their own."""

from pathlib import Path
from unittest import mock

import pytest

from skactive.cli import main
from skactive.labelling import Backbone, label_folder, read_labels
from skactive.labelling._formats import LabelReader
from skactive.labelling._store import Edit, LabelStore

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = {"ridge/cam1/1.jpg": "deer", "creek/cam1/1.jpg": "fox", "1.jpg": "empty"}
COLUMNS = ["RelativePath", "File"]
TIMELAPSE = """File,RelativePath,Species
1.jpg,ridge\\cam1,deer
1.jpg,creek/cam1/ ,fox
1.jpg,,empty
"""


@pytest.fixture(autouse=True)
def photos(make_folder):
    Path("table.csv").write_text(TIMELAPSE)
    return make_folder([*LABELS, "ridge/cam1/2.jpg", "0/3.jpg", "1/3.jpg"])


def read(text, columns):
    Path("other.csv").write_text(text)
    return read_labels("photos", "other.csv", path_column=columns).labels


def test_columns_are_joined_in_the_order_given():
    assert read(TIMELAPSE, COLUMNS) == LABELS
    three = "name,cam. no.,site,label\n1.jpg,cam1,creek,fox"
    assert read(three, ("site", "cam. no.", "name")) == {"creek/cam1/1.jpg": "fox"}


def test_a_numbered_folder_is_no_column_of_a_class():
    wide = "day,file,cat,dog\n0,3.jpg,1,0\n1,3.jpg,0,1"
    assert read(wide, ["day", "file"]) == {"0/3.jpg": "cat", "1/3.jpg": "dog"}


@pytest.mark.parametrize("row", [",2.jpg,fox", "1.jpg,,fox"])
def test_half_a_path_labels_nothing(row):
    with pytest.raises(ValueError, match="matches no image"):
        read(f"folder,file,label\n{row}", ["folder", "file"])


def test_a_misspelt_column_is_named():
    with pytest.raises(ValueError, match="No label file has the columns 'foldr' and 'file'"):
        read("folder,file,label\n,1.jpg,fox", ["foldr", "file"])


def test_the_store_leaves_such_a_table_as_it_is():
    with pytest.raises(ValueError, match=r"several columns.*--start-from"):
        LabelStore(Path("table.csv"), LabelReader("photos", path_column=COLUMNS))
    assert Path("table.csv").read_text() == TIMELAPSE


@pytest.mark.parametrize("own_column", [None, "scan"])
def test_labelling_starts_from_such_a_table_again_and_again(weights, own_column):
    store = LabelStore(Path("labels.csv"), LabelReader("photos", path_column=own_column))
    store.apply([Edit("0/3.jpg", "fox")])
    options = {"backbone": Backbone(weights, image_size=16), "port": 0, "browser": False}
    for _ in range(2):
        with mock.patch("uvicorn.Server"):
            label_folder("photos", start_from="table.csv", path_column=COLUMNS, **options)
    assert read_labels("photos", "labels.csv").labels == LABELS | {"0/3.jpg": "fox"}


def test_a_new_label_file_has_its_paths_in_one_column():
    store = LabelStore(Path("labels.csv"), LabelReader("photos", path_column=COLUMNS))
    store.apply([Edit("0/3.jpg", "fox")])
    assert Path("labels.csv").read_text().startswith("path,label,")


@pytest.mark.parametrize(
    ("line", "columns"),
    [
        ("photos --path-column A B -o a.csv", ["A", "B"]),
        ("--path-column A photos -o a.csv", ["A"]),
        ("--path-column A B photos -o a.csv", ["A", "B"]),
        ("--path-column A B -o a.csv photos", ["A", "B"]),
    ],
)
def test_the_folder_may_come_before_or_after_the_columns(line, columns):
    with mock.patch("skactive.labelling.query_folder", return_value=None) as query:
        assert main(["query", *line.split()]) == 0
    options = query.call_args.kwargs
    assert (options["folder"], options["path_column"]) == ("photos", columns)


def test_one_column_is_not_taken_for_the_folder(capsys):
    with pytest.raises(SystemExit):
        main(["query", "-o", "a.csv", "--path-column", "A"])
    assert "required: folder" in capsys.readouterr().err
