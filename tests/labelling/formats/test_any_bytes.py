"""Any bytes end in labels, or in a ValueError that names the file."""

import csv
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skactive.labelling import read_labels
from skactive.labelling._formats._label_reader import LabelReader

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
many = settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])

IMAGES = ["a.jpg", "day/b.png", "é.jpg"]
WORDS = ["path", "label", "image", "id", "cat", "dog", "skipped", "annotation_id", "annotator"]
WORDS += ["audit_weight", "weight", "a", "1", "0", "1.0", "#N/A", "s3://x/a.jpg", "/", "", *IMAGES]
MARKS = [*',;\t|"\n\r \0\x1a\ufeff<>&{}[]\\', "\r\n", '{"choices"', "\\ud800"]
TASK = {"from_name": "label", "type": "choices", "value": {"choices": ["cat"]}}
EXPORTS = [
    [
        {
            "id": 1,
            "data": {"image": "a.jpg"},
            "annotations": [{"was_cancelled": 0, "result": [TASK]}],
        }
    ],
    [{"id": 1, "path": "a.jpg", "label": {"choices": ["cat"]}, "weight": 2}],
    {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": 2, "name": "cat"}],
        "annotations": [{"image_id": 1, "category_id": 2}],
    },
]
CVAT = b'<?xml version="1.0" encoding="utf-8"?><annotations><image id="0" name="a.jpg">'
CVAT += b'<tag label="cat"/></image></annotations>'
PAGE = b'<script id="batch" type="application/json">{"items": [{"path": "a.jpg"}]}</script>'

pieces = st.sampled_from(WORDS + MARKS)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | pieces | st.just("/\ud800\0"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(pieces, inner, max_size=2),
    max_leaves=3,
)


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def workbook_parts():
    book = openpyxl.Workbook()
    for row in [["path", "label"], ["a.jpg", "cat"], ["gone.jpg"], ["é.jpg", "=A1", 1.5]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:  # The properties hold the time, and would vary.
        return {name: archive.read(name) for name in archive.namelist() if "docProps" not in name}


PARTS = workbook_parts()
SAMPLES = [b"path,label\na.jpg,cat\n", b"image;cat;dog\na;1;0\nb;0;1", CVAT, zipped(PARTS)]
SAMPLES += [zipped({"annotations.xml": CVAT}), *(json.dumps(each).encode() for each in EXPORTS)]


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder(IMAGES)


@st.composite
def spliced(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        new = draw(st.binary(max_size=3) | pieces.map(str.encode))
        data = data[:start] + new + data[start + draw(st.sampled_from([len(new), 0, 9])) :]
    return data


@st.composite
def with_a_part_replaced(draw, node):
    if not isinstance(node, list | dict) or not draw(st.integers(0, 4)):
        return draw(values)
    key = draw(st.sampled_from([*node] if isinstance(node, dict) else range(len(node))))
    node = node.copy()
    node[key] = draw(with_a_part_replaced(node[key]))
    return node


def outcome(data):
    """Return the labels in these bytes, or the message of their refusal."""
    Path("odd.file").write_bytes(data)
    try:
        return read_labels("photos", "odd.file").labels
    except ValueError as error:
        return str(error)


def check(data):
    if isinstance(found := outcome(data), str):
        assert "odd.file" in found
    else:
        assert found.keys() <= {*IMAGES}
        assert all(isinstance(label, str) and label.encode() for label in found.values())
    try:  # As --exclude reads it.
        rows = LabelReader("photos").listed_in([Path("odd.file")])
        listed = {path for _, images in rows for path in images}
    except ValueError as error:
        listed = str(error)
    assert "odd.file" in listed if isinstance(listed, str) else listed <= {*IMAGES}


@pytest.mark.parametrize("data", SAMPLES, ids=range(len(SAMPLES)))
def test_the_samples_are_sound_until_they_are_damaged(data):
    assert outcome(data)["a.jpg"] == "cat"


@many
@given(st.sampled_from([b"", b"\xff\xfe", b"PK\x03\x04", b"[{", b"<?xml"]), st.binary())
def test_noise(start, data):
    check(start + data)


@many
@given(
    st.sampled_from(["", "path,label\n", "image,cat,dog\n", "annotation_id,annotator,image,c\n"]),
    st.lists(st.lists(st.lists(pieces, max_size=2).map("".join), max_size=4).map(",".join)),
    st.sampled_from(["utf-8", "utf-16", "utf-16-be", "cp1252"]),
)
def test_jumbled_tables(header, lines, encoding):
    check((header + "\n".join(lines)).encode(encoding, "ignore"))


@many
@given(st.sampled_from([*SAMPLES, PAGE]).flatmap(spliced))
def test_damaged_files(data):
    check(data)


@many
@given(st.sampled_from(EXPORTS).flatmap(with_a_part_replaced))
def test_json_of_another_shape(content):
    check(json.dumps(content).encode())


@settings(many, max_examples=60)
@given(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml"]), st.data())
def test_workbooks_damaged_within(name, data):
    check(zipped(PARTS | {name: data.draw(spliced(PARTS[name]))}))


@many
@given(
    st.lists(
        st.text('abé猫,;|"', min_size=1, max_size=4).map("<{}>".format), min_size=3, max_size=3
    ),
    st.permutations(range(4)),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
)
def test_what_the_csv_module_writes_is_read_back_in_any_order(labels, order, delimiter, encoding):
    rows = [("path", "label"), *zip(IMAGES, labels, strict=True)]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows[n] for n in order)
    assert outcome(text.getvalue().encode(encoding)) == dict(rows[1:])
