"""CVAT's image tags and COCO's categories."""

import json
import zipfile
from pathlib import Path

import pytest

from skactive.labelling import read_labels

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = {"a.jpg": "cat", "day 1/b.jpg": "thé & co"}
BOX = '<box label="ear" xtl="1" ytl="1" xbr="2" ybr="2"/>'
CVAT = f"""<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta><task><labels><label><name>unused</name><type>tag</type></label></labels></task></meta>
  <image id="0" name="a.jpg" width="16" height="16">
    {BOX}
    <tag label="cat" source="manual"><attribute name="age">old</attribute></tag>
  </image>
  <image id="1" name="day 1/b.jpg"><tag label="thé &amp; co" source="manual"/></image>
  <image id="2" name="c.jpg"/>
</annotations>"""


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder([*LABELS, "c.jpg"])


def read(text):
    Path("export").write_bytes(text.encode())
    return read_labels("photos", "export")


def coco(*pairs, **parts):
    content = {
        "info": {"year": 2024},
        "images": [{"id": n, "file_name": path} for n, path in enumerate([*LABELS, "c.jpg"])],
        "categories": [{"id": 7, "name": "thé & co"}, {"id": 0, "name": "cat"}],
        "annotations": [{"image_id": image, "category_id": category} for image, category in pairs],
    }
    return json.dumps(content | parts)


def test_cvats_tags_are_labels_and_its_shapes_are_not():
    result = read(CVAT)
    assert (result.labels, result.rows) == (LABELS, {"used": 2, "with no label": 1})


def test_cvats_zip_file_is_read_as_it_is_downloaded():
    with zipfile.ZipFile("task.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("annotations.xml", CVAT)
        archive.write("photos/a.jpg", "images/a.jpg")
    assert read_labels("photos", "task.zip").labels == LABELS


def test_coco_annotations_of_one_category_are_one_label():
    result = read(coco((0, 0), (1, 7), (1, 7)))
    assert (result.labels, result.rows) == (LABELS, {"used": 2, "with no label": 1})


@pytest.mark.parametrize(
    "text",
    [CVAT.replace(BOX, '<tag label="thé &amp; co"/>'), coco((0, 0), (0, 7), (1, 7))],
    ids=["CVAT", "COCO"],
)
def test_two_classes_for_one_image_are_a_conflict(text):
    with pytest.warns(UserWarning, match=r"Conflicting labels: a\.jpg .* export, image 0"):
        result = read(text)
    assert result.conflicting == {"a.jpg": ["cat", "thé & co"]}
    assert result.labels == {"day 1/b.jpg": "thé & co"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'<annotations><image name="a.jpg">{BOX}</image></annotations>', "shapes but no tags"),
        ('<?xml version="1.0"?><annotation/>', "not an export of CVAT's"),
        (CVAT[:-20], "damaged XML"),
        (coco((0, 3)), "category_id 3, but the file does not list both"),
        (coco((0, 1), categories=[{"id": 1, "name": None}]), "the name of id 1 is None"),
        (coco((9, 0)), "image_id 9"),
        (coco(categories=[{"id": 1, "name": "a"}, {"id": 1, "name": "b"}]), "id 1 to both"),
        (coco(annotations=[{"image_id": 0, "caption": "a cat"}]), "not laid out as a COCO file"),
    ],
)
def test_an_export_that_gives_no_classes_is_named_with_its_fault(text, message):
    with pytest.raises(ValueError, match=f"^export.*{message}"):
        read(text)
