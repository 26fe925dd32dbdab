"""Tables as data sets publish them: other headers, bare ids, and a column for each class."""

from pathlib import Path

import pytest

from skactive.cli import main
from skactive.labelling import read_labels

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

IDS = {"a.1": "part1/a.1.jpg", "b": "part1/b.JPG", "007": "part2/007.png"}
LABELS = dict(zip(IDS.values(), ["cat", "dog", "cat"], strict=True))


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder([*LABELS, "part2/unseen.jpg"])


def read(*lines, **options):
    Path("table.csv").write_text("\n".join(lines))
    return read_labels("photos", "table.csv", **options)


def rows(template):
    return [template.format(id=name, label=LABELS[path]) for name, path in IDS.items()]


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("image_id,species", "{id},{label}"),
        ("id,breed", "{id},{label}"),
        ("lesion_id,image_id,dx,dx_type", "9,{id},{label},histo"),
        ("id,file_name,species_id,species", "1,{id},4,{label}"),
        ("image,species,label", "{id},Felis,{label}"),
        ("file,label,checksum", "{id},{label},9f"),
        ("file,label,weight", "{id},{label},4 kg"),
        ("file,label,weight,checksum", "{id},{label},4,9f"),
        ("image,label,current,predicted", "{id},{label},2.5,cat"),
    ],
)
def test_usual_headers_and_names_without_an_extension_are_read(header, template):
    assert read(header, *rows(template)).labels == LABELS


def test_a_path_may_lack_its_extension():
    lines = [f"photos/{path.rpartition('.')[0]},{label}" for path, label in LABELS.items()]
    assert read("image,label", *lines).labels == LABELS


def test_an_id_that_two_files_share_is_ambiguous(make_folder):
    make_folder(["part1/b.png"])
    with pytest.warns(UserWarning, match="row 3: 'b' is ambiguous"):
        result = read("id,label", *rows("{id},{label}"))
    assert result.ambiguous == {"part1/b.JPG", "part1/b.png"}


def test_any_other_columns_can_be_named():
    lines = ["image,Scan no.,label,Tier", *rows("x,{id},x,{label}")]
    assert read(*lines, path_column="scan no.", label_column="tier").labels == LABELS


def test_the_command_takes_the_columns_and_the_encoding(weights, capsys):
    Path("table.csv").write_bytes("снимок;вид\nb;кошка\n007;собака\n".encode("cp1251"))
    line = "predict photos -o out.csv --labels table.csv --image-size 16 --encoding cp1251"
    columns = ["--path-column", "снимок", "--label-column", "вид"]
    assert main([*line.split(), *columns, "--backbone", str(weights)]) == 0
    assert "Rows in label files: 3 (2 used, 1 headers and titles)" in capsys.readouterr().out
    assert "part1/b.JPG,кошка," in Path("out.csv").read_text("utf-8-sig")


def test_named_columns_leave_our_own_files_readable():
    Path("batch.csv").write_text("path,label,skipped\npart2/unseen.jpg,dog,")
    Path("table.csv").write_text("\n".join(["scan,Tier", *rows("{id},{label}")]))
    result = read_labels(
        "photos", ["table.csv", "batch.csv"], path_column="scan", label_column="Tier"
    )
    assert result.labels == LABELS | {"part2/unseen.jpg": "dog"}
    assert read_labels("photos", [], label_column="Tier").labels == {}


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("scan,Tier,x", {}, "no header row .* --path-column and --label-column"),
        ("image,Tier,x", {"label_column": "Teir"}, "no header row .* and 'Teir'"),
        ("image,label,x", {"label_column": "Teir"}, "No label file has a column 'Teir'"),
        ("image,diagnosis,target", {}, "'diagnosis' and 'target' could each hold"),
        ("scan,label,id", {}, "matches no image .* --path-column"),
    ],
)
def test_columns_that_cannot_be_told_are_asked_for(header, options, message):
    with pytest.raises(ValueError, match=message):
        read(header, *rows("{id},{label},1"), **options)


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("1", "0"),
        ("1.0", "0.0"),
        ("1,0", "0,0"),
        ("TRUE", "FALSE"),
        ("x", ""),
        ("1.000e+00", "0.000e+00"),
    ],
)
def test_a_column_for_each_class(yes, no):
    lines = [f"0;a.1;{yes};{no};{no};", f"1;b;{no};{yes};{no};dark", f"1;007;{yes};{no};{no};"]
    assert read(";image;cat;dog;fox;note", *lines).labels == LABELS


@pytest.mark.parametrize("classes", [("A+", "A-"), ("+", "-"), ("photo", "drawing"), ("0", "1")])
def test_class_columns_keep_their_very_names(classes):
    result = read("file,{},{}".format(*classes), "a.1,1,0", "b,0,1")
    assert result.labels == {"part1/a.1.jpg": classes[0], "part1/b.JPG": classes[1]}


def test_class_columns_may_be_joined_in_another_order_or_sorted():
    assert (
        read("a.1.jpg,1,0", "image,cat,dog", "b,0,1", "dog,image,cat", "0,007,1").labels == LABELS
    )


def test_a_row_that_marks_no_class_or_two_has_no_label():
    with pytest.warns(UserWarning, match="row 3 marks no class|Conflicting") as caught:
        result = read("image,cat,dog", "a.1,1,0", "b,0,0", "007,1,1")
    assert len(caught) == 2
    assert result.labels == {"part1/a.1.jpg": "cat"}
    assert result.conflicting == {"part2/007.png": ["cat", "dog"]}


def test_probabilities_are_not_marks():
    with pytest.raises(ValueError, match="no header row"):
        read("image,cat,dog", "a.1,0.9,0.1", "b,0.2,0.8")
    with pytest.raises(ValueError, match=r"row 4: the column 'cat' says '0\.5'"):
        read("image,cat,dog", "a.1,1,0", "b,0,1", "007,0.5,0.5")


@pytest.mark.parametrize("broad", ["class", "Category", "class_name"])
@pytest.mark.parametrize("other", ["species", "Family", "scientificName", "sub-category", "dx"])
def test_one_level_of_a_hierarchy_is_not_taken_for_the_label(broad, other):
    lines = [f"file,{broad},{other}", *rows("{id},Mammalia,{label}")]
    with pytest.raises(ValueError, match=f"'{broad}' and '{other}' could each .* --label-column"):
        read(*lines)
    assert read(*lines, label_column=other).labels == LABELS


def test_a_table_that_format_2_kept_its_answers_in_is_read_by_the_same_column():
    lines = [f"{path},{label},Felis,1" for path, label in LABELS.items()]
    assert read("file,class,genus,edit_number", *lines).labels == LABELS
    with pytest.raises(ValueError, match="'class' and 'genus'"):
        read("file,class,genus,edit_number,image_checksum", *lines)


def test_a_column_for_unlabelled_images_is_no_class():
    with pytest.warns(UserWarning, match="row 3 marks no class"):
        result = read("filename, Unlabeled, cat", "a.1, 0, 1", "b, 1, 0")
    assert result.labels == {"part1/a.1.jpg": "cat"}
