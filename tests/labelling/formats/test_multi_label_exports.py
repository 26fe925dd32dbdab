"""Several labels an image, from annotation tools and class folders."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from skactive.labelling import read_labels
from skactive.labelling._formats import (
    EXPORT_RECORD,
    NamedColumns,
    Pick,
    may_hold_labels,
    to_config,
    to_tasks,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = {"a.jpg": "car|person", "b.jpg": "car", "c.jpg": "(none)"}
LISTED = frozenset({"car", "dog", "person"})


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder([*LABELS, "d.jpg"])


def read(content, multi_label=True, **reading):
    Path("export").write_text(content if isinstance(content, str) else json.dumps(content))
    return read_labels("photos", "export", multi_label=multi_label, **reading)


def cvat(person="manual"):
    labels = "".join(f"<label><name>{name}</name></label>" for name in LISTED)
    return f"""<annotations>
      <meta><job><labels>
        {labels}<label><name>nose</name><parent>person</parent></label>
      </labels></job></meta>
      <image id="0" name="a.jpg">
        <box label="car"><attribute name="make">old</attribute></box><box label="car"/>
        <skeleton label="person" source="{person}"><points label="nose"/></skeleton>
      </image>
      <image id="1" name="b.jpg"><polygon label="car"/></image>
      <image id="2" name="c.jpg"/>
    </annotations>"""


def coco(person="manual"):
    score = 0.7 if person == "auto" else 1
    pairs = [(0, "car", 1), (0, "car", 1), (0, "person", score), (1, "car", 1)]
    return {
        "images": [{"id": n, "file_name": path} for n, path in enumerate(LABELS)],
        "categories": [{"id": name, "name": name} for name in LISTED],
        "annotations": [{"image_id": i, "category_id": c, "score": s} for i, c, s in pairs],
    }


@pytest.mark.parametrize("export", [cvat, coco])
class TestListsOfImages:
    def test_annotations_answer_the_listed_classes(self, export):
        with pytest.warns(UserWarning, match="image 2 has no annotation.* 1 .*--blank-is-none"):
            result = read(export())
        assert result.labels == {"a.jpg": "car|person", "b.jpg": "car"}
        assert result.asked == {"a.jpg": LISTED, "b.jpg": LISTED}
        assert result.rows == {"used": 2, "with no label": 1}

    def test_an_image_without_any_may_be_of_no_class(self, export):
        result = read(export(), blank_is_none=True)
        assert (result.labels, result.asked["c.jpg"]) == (LABELS, LISTED)

    def test_a_listed_class_that_no_image_has_need_not_be_declared(self, export):
        result = read(export(), blank_is_none=True, classes=["car", "person", "bus"])
        assert result.asked == dict.fromkeys(LABELS, frozenset({"car", "person"}))

    def test_a_guess_is_neither_present_nor_absent(self, export):
        with pytest.warns(UserWarning, match="guesses are left out"):
            result = read(export("auto"), blank_is_none=True)
        assert (result.labels["a.jpg"], result.asked["a.jpg"]) == ("car", {"car", "dog"})
        assert result.asked["b.jpg"] == LISTED

    def test_a_name_with_a_bar_is_refused(self, export):
        text = export() if export is cvat else json.dumps(export())
        with pytest.raises(ValueError, match=r"'dog\|cat' has '\|' in its name"):
            read(text.replace("dog", "dog|cat"))

    def test_without_the_flag_a_message_names_it(self, export):
        with pytest.raises((UserWarning, ValueError), match="--multi-label"):
            read(export(), multi_label=False)


def ticked(*names, tag="label"):
    return {"from_name": tag, "type": "choices", "value": {"choices": [*names]}}


def box(name):
    value = {"x": 1, "rectanglelabels": [name]}
    return {"id": name, "from_name": "label", "type": "rectanglelabels", "value": value}


def task(path, *results):
    return {"data": {"path": path}, "annotations": [{"result": result} for result in results]}


def flat(answers):
    rows = [{"path": path, "annotation_id": 1, "annotator": 1} for path in LABELS]
    answered = [
        row | ({"label": each} if each else {}) for row, each in zip(rows, answers, strict=True)
    ]
    return [*answered, {"path": "d.jpg"}]


def as_table(rows):
    with open("table", "w", newline="") as stream:
        writer = csv.DictWriter(stream, [*rows[0]])
        writer.writeheader()
        for row in rows:
            writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()})
    return Path("table").read_text()


def in_json(*results):
    return [*map(task, LABELS, results), task("d.jpg")]


CHOICES = flat([{"choices": ["person", "car"]}, "car", None])
BOXES = flat([[box("person")["value"], box("car")["value"]], [box("car")["value"]], None])
FORMS = {
    "JSON": lambda: in_json([ticked("person", "car")], [ticked("car")], []),
    "JSON_MIN": lambda: CHOICES,
    "CSV": lambda: as_table(CHOICES),
    "boxes in JSON": lambda: in_json([box("person"), box("car")], [box("car")], []),
    "boxes in JSON_MIN": lambda: BOXES,
    "boxes in CSV": lambda: as_table(BOXES),
}


@pytest.mark.parametrize("form", FORMS)
def test_label_studio_gives_each_annotation_its_classes(form):
    result = read(FORMS[form](), blank_is_none=True)
    assert (result.labels, result.asked) == (LABELS, {})
    with pytest.raises((UserWarning, ValueError), match="--multi-label"):
        read(FORMS[form](), multi_label=False)


def test_two_annotations_of_one_task_are_two_sources():
    with pytest.warns(UserWarning, match="Conflicting"):
        result = read([task("a.jpg", [ticked("car")], [ticked("car", "person")])])
    assert result.conflicting == {"a.jpg": ["car", "car|person"]}


def test_another_question_does_not_stand_in_where_nothing_is_ticked():
    blurred = ticked("blurred", tag="quality")
    tasks = [task("b.jpg", [ticked("car"), blurred]), task("c.jpg", [blurred])]
    rows = [row | {"quality": "blurred"} for row in CHOICES[1:3]]
    assert read(tasks).labels == read(rows).labels == {"b.jpg": "car", "c.jpg": "(none)"}


def test_answers_that_are_not_understood_are_not_taken_for_none():
    result = {"from_name": "label", "type": "textarea", "value": {"text": ["car"]}}
    with pytest.raises(ValueError, match="none is from a Choices tag"):
        read([task("a.jpg", [result])])


def test_our_tasks_are_read_back_with_what_they_asked():
    extras = {"asked_about": "car|person"}
    picks = [Pick(path, cell, 0.5, extras=extras, label=cell) for path, cell in LABELS.items()]
    tasks = json.loads(to_tasks(picks, ["data:,"] * 3, multi_label=True))
    assert tasks[0]["predictions"][0]["result"][0]["value"] == {"choices": ["car", "person"]}
    result = read(tasks, multi_label=False)
    assert (result.labels, result.asked["c.jpg"]) == (LABELS, {"car", "person"})
    config = ElementTree.fromstring(to_config(["car"], multi_label=True))
    assert config.find("Choices").get("choice") == "multiple"


def test_an_export_of_nothing_ticked_is_never_overwritten():
    read([task("c.jpg", [])])
    assert may_hold_labels(Path("export"), None, NamedColumns())


def sort(tree, **folders):
    for name, paths in folders.items():
        folder = Path(tree, "(none)" if name == "none" else name)
        folder.mkdir(parents=True)
        for path in paths:
            shutil.copy(Path("photos", path), folder)


def test_an_image_has_the_class_of_each_folder_that_it_is_in():
    sort("sorted", car=["a.jpg", "b.jpg", "d.jpg"], person=["a.jpg"], none=["c.jpg", "d.jpg"])
    with pytest.warns(UserWarning, match=r"Conflicting labels: d\.jpg"):
        assert read_labels("photos", "sorted", multi_label=True).labels == LABELS


def test_copies_of_an_image_from_outside_are_one_image():
    sort("sorted", car=["a.jpg"], person=["a.jpg"])
    Path("photos/a.jpg").unlink()
    assert [*read_labels("photos", "sorted", multi_label=True).labels.values()] == ["car|person"]


def test_a_sorted_folders_own_copies_each_have_all_their_classes():
    sort("sorted", car=["a.jpg", "b.jpg"], person=["a.jpg"])
    result = read_labels("sorted", "sorted", multi_label=True)
    both = dict.fromkeys(["car/a.jpg", "person/a.jpg"], "car|person")
    assert (result.labels, result.rows) == (both | {"car/b.jpg": "car"}, {"used": 3})


def test_a_copy_that_the_model_sorted_leaves_its_class_open():
    sort("sorted", car=["a.jpg"], person=["a.jpg"], dog=["b.jpg"])
    record = "path,label,source,confidence\nperson/a.jpg,person,model,0.6\n"
    Path("sorted", EXPORT_RECORD).write_text(record)
    with pytest.warns(UserWarning, match="where an export's model put them"):
        result = read_labels("photos", "sorted", multi_label=True)
    assert (result.labels["a.jpg"], result.asked) == ("car", {"a.jpg": {"car", "dog"}})


def test_an_answer_by_a_taxonomy_is_not_taken_for_no_class():
    choices = {"type": "choices", "from_name": "label", "value": {"choices": ["car"]}}
    taxonomy = {"type": "taxonomy", "from_name": "kind", "value": {"taxonomy": [["car"]]}}
    with pytest.raises(ValueError, match="task 2 is answered by a Taxonomy tag"):
        read([task("a.jpg", [choices]), task("b.jpg", [taxonomy])])
