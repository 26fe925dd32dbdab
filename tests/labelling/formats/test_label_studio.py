import base64
import json
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pytest

from skactive.labelling import read_labels
from skactive.labelling._formats._any_file import FileParser
from skactive.labelling._formats._label_studio_tasks import to_config, to_tasks
from skactive.labelling._formats._pick import Pick

SAMPLES = Path(__file__).parent / "label_studio"
EXPECTED = json.loads((SAMPLES / "expected.json").read_bytes())["exports"]


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder((SAMPLES / "photo_paths.txt").read_text(encoding="utf-8").splitlines())


def read_json(tasks):
    Path("export.json").write_text(json.dumps(tasks))
    return read_labels("photos", "export.json")


def task(*results):
    return {"id": 9, "data": {"path": "plain.jpg"}, "annotations": [{"result": list(results)}]}


def choices(tag, *ticked):
    return {"from_name": tag, "type": "choices", "value": {"choices": list(ticked)}}


@pytest.mark.parametrize("export", EXPECTED)
def test_a_real_export_reads_as_expected(export):
    expected = EXPECTED[export]
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = read_labels("photos", SAMPLES / export)
    assert result.labels == expected["labels"]
    assert result.skipped == set(expected["skipped"])
    assert result.conflicting == expected["conflicting"]
    assert result.ambiguous == set(expected["ambiguous"])
    assert len(caught) == len(expected["conflicting"]) + len(expected["ambiguous"])
    assert all(export in str(warning.message) for warning in caught)


def test_a_large_embedded_image_does_not_stop_a_flat_export():
    image = "data:image/jpeg;base64," + "A" * 300_000
    Path("export.csv").write_text(
        f'annotation_id,annotator,image,label,path\n1,1,"{image}",\'=1,plain.jpg\n'
    )
    # Label Studio adds no apostrophes, so this one is the label's own.
    assert read_labels("photos", "export.csv").labels == {"plain.jpg": "'=1"}


@pytest.mark.parametrize(
    "tasks",
    [
        [task(choices("animal", "cat", "dog"))],
        [{"path": "plain.jpg", "annotator": 1, "animal": {"choices": ["cat", "dog"]}}],
    ],
)
def test_two_ticked_choices_are_a_conflict(tasks):
    with pytest.warns(UserWarning, match="Conflicting labels"):
        assert read_json(tasks).conflicting == {"plain.jpg": ["cat", "dog"]}


@pytest.mark.parametrize("scheme", ["s3", "gs", "azure-blob"])
@pytest.mark.parametrize("proxy", ["", "/tasks/9/presign/", "https://example.org/tasks/9/resolve/"])
def test_images_in_a_bucket_are_matched_by_their_keys(scheme, proxy, make_folder):
    make_folder([path := "day1/50%20 off #1?.jpg"])
    url = f"{scheme}://survey/2024/photos/{path}"
    if proxy:
        url = f"{proxy}?fileuri={base64.urlsafe_b64encode(url.encode()).decode()}"
    full = task(choices("label", "cat")) | {"data": {"scan": url}}
    for tasks in ([full], [{"image": url, "choice": "cat"}]):
        assert read_json(tasks).labels == {path: "cat"}
    Path("export.csv").write_text(f"annotation_id,annotator,choice,image\n1,1,cat,{url}\n")
    assert read_labels("photos", "export.csv").labels == {path: "cat"}


def test_the_commas_of_a_mask_are_not_columns():
    mask = "1," * 30_000
    Path("export.csv").write_text(
        f'annotation_id,annotator,label,mask,path\n1,1,cat,"{mask}",plain.jpg\n'
    )
    assert read_labels("photos", "export.csv").labels == {"plain.jpg": "cat"}


def test_an_extra_column_does_not_hide_the_default_choices_column():
    Path("export.csv").write_text(
        "annotation_id,annotator,choice,image,site\n1,1,cat,/data/local-files/?d=plain.jpg,north\n"
    )
    assert read_labels("photos", "export.csv").labels == {"plain.jpg": "cat"}


def test_the_only_question_is_the_class_whatever_its_name():
    assert read_json([task(choices("weight", "heavy"))]).labels == {"plain.jpg": "heavy"}


def test_of_several_questions_the_one_named_label_is_the_class():
    tasks = [task(choices("quality", "blurred"), choices("label", "cat"))]
    assert read_json(tasks).labels == {"plain.jpg": "cat"}


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([task(choices("a", "x"), choices("b", "y"))], r"task 1 \(id 9\): 'a' and 'b' could each"),
        ([{"data": {"image": "data:image/png;base64,AA"}}], "task 1 does not say which file"),
        ([task(), {"data": 3}], "task 2 is not laid out"),
        ([{"path": "plain.jpg", "label": [{"x": 1}]}], "not from a Choices tag"),
    ],
)
def test_a_task_that_cannot_be_read_is_named(tasks, message):
    with pytest.raises(ValueError, match=message):
        read_json(tasks)


def test_a_truncated_export_is_refused():
    Path("export.json").write_bytes((SAMPLES / "A_export.json").read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"export\.json, line 1: the JSON is damaged"):
        read_labels("photos", "export.json")


def test_a_dollar_sign_is_kept_out_of_label_studios_variables():
    (choice,) = ElementTree.fromstring(to_config(["$5 note"])).iter("Choice")
    assert "$" not in choice.get("value")
    assert choice.get("alias") == "$5 note"


def test_predictions_refer_to_the_config_and_are_not_labels():
    names = ['<b>"a"&', "=1+1"]
    picks = [Pick("plain.jpg", names[0], 0.75, 2.0), Pick("day1/img.jpg", None, None, 1.0)]
    Path("tasks.json").write_bytes(to_tasks(picks, ["data:a", "data:b"]))
    first, second = json.loads(Path("tasks.json").read_bytes())
    config = ElementTree.fromstring(to_config(names))

    (prediction,) = first["predictions"]
    (result,) = prediction["result"]
    assert (prediction["score"], result["value"]) == (0.75, {"choices": [names[0]]})
    assert result["from_name"] == config.find("Choices").get("name")
    assert result["to_name"] == config.find("Image").get("name")
    assert [choice.get("value") for choice in config.iter("Choice")] == names
    assert second == {"data": {"image": "data:b", "path": "day1/img.jpg", "rank": 2}}
    entries = FileParser().entries(Path("tasks.json"), Path("tasks.json").read_bytes())
    assert [(e.name, e.label) for e in entries] == [("plain.jpg", ""), ("day1/img.jpg", "")]


def box(name, state, *, repeats_place=True):
    """A box, and its answer to a Choices tag with perRegion="true"."""
    place = {"x": 1, "y": 2, "width": 3, "height": 4}
    region = {"id": name, "from_name": "part", "type": "rectangle", "value": place}
    answer = choices("label", state) | {"id": name}
    if repeats_place:
        answer["value"] |= place
    return region, answer


@pytest.mark.parametrize("repeats_place", [True, False])
@pytest.mark.parametrize("states", [["cracked"], ["cracked", "sound"]])
def test_a_choice_for_a_region_is_not_the_images_class(states, repeats_place):
    boxes = [part for state in states for part in box(state, state, repeats_place=repeats_place)]
    with pytest.raises(ValueError, match="only for boxes or other regions"):
        read_json([task(*boxes)])
    whole = choices("verdict", "reject") | {"id": "whole"}
    assert read_json([task(whole, *boxes)]).labels == {"plain.jpg": "reject"}


def test_two_answers_under_one_tag_are_a_conflict():
    with pytest.warns(UserWarning, match="Conflicting labels"):
        result = read_json([task(choices("label", "cat"), choices("label", "dog"))])
    assert result.conflicting == {"plain.jpg": ["cat", "dog"]}


@pytest.mark.parametrize("answer", [["cracked", "sound"], [{"x": 1, "rectanglelabels": ["bolt"]}]])
def test_regions_in_a_flat_export_make_no_class(answer):
    cell = json.dumps(answer).replace('"', '""')
    Path("export.csv").write_text(f'annotation_id,annotator,label,path\n1,1,"{cell}",plain.jpg\n')
    with pytest.raises(ValueError, match=r"row 2: .* other regions"):
        read_labels("photos", "export.csv")


def coco(*names):
    return {
        "images": [{"id": name, "file_name": name} for name in names],
        "categories": [{"id": 0, "name": "cat"}],
        "annotations": [{"image_id": name, "category_id": 0} for name in names],
    }


BUCKET_KEY = base64.urlsafe_b64encode(b"s3://survey/photos/new/my cat.jpg").decode()


@pytest.mark.parametrize(
    "address",
    [
        "/storage-data/uploaded/?filepath=upload/1/0a1b2c3d-my_cat.jpg",
        "https://example.org/ls/storage-data/uploaded?filepath=upload%2F1%2F01234567-my_cat.jpg&a=1",
        "https://example.org/tools/ls/data/upload/1/01234567-my_cat.jpg",
        "https://example.org/data/upload/1/01234567-my_cat.jpg?token=1",
        "/ls/data/upload/1/0a1b2c3d-my_cat.jpg",
        "https://example.org/ls/data/local-files/?d=photos/new/my%20cat.jpg",
        f"/ls/tasks/9/presign/?fileuri={BUCKET_KEY}",
        "images/0a1b2c3d-my_cat.jpg",
        "images\\1/0a1b2c3d-my_cat.jpg",
        "..\\label-studio\\media\\upload\\4\\0a1b2c3d-my_cat.jpg",
    ],
)
def test_each_way_of_naming_an_image_leads_to_it(make_folder, address):
    make_folder(["new/my cat.jpg"])
    full = task(choices("label", "cat")) | {"data": {"image": address}}
    for export in ([full], coco(address)):
        assert read_json(export).labels == {"new/my cat.jpg": "cat"}


def test_a_date_before_a_name_is_not_an_uploads_tag(make_folder):
    with pytest.raises(ValueError, match="matches no image"):
        read_json(coco("images/20240501-plain.jpg"))
    make_folder(["other.jpg"])
    labels = read_json(coco("images/20240501-plain.jpg", "images/0a1b2c3d-other.jpg")).labels
    assert labels == {"plain.jpg": "cat", "other.jpg": "cat"}


def test_tags_stay_on_if_the_folders_own_names_have_them(make_folder):
    make_folder([kept := "images/0a1b2c3d-plain.jpg"])
    with pytest.warns(UserWarning, match="ffffffff-plain.jpg' matches no image"):
        assert read_json(coco(kept, "images/ffffffff-plain.jpg")).labels == {kept: "cat"}
