"""Images that are already sorted into a folder for each class."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from skactive.labelling import Backbone, query_folder, read_labels

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = {"day1/1.jpg": "cat", "day2/1.jpg": "dog", "2.jpg": "dog"}


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder([*LABELS, "3.jpg"])


def place(path):
    (file := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    return file


@pytest.mark.parametrize("put", [shutil.copy, lambda source, file: file.symlink_to(source)])
@pytest.mark.parametrize("name", ["{name}", "old/renamed {name}"])
def test_copies_and_links_label_their_originals(photos, put, name):
    for path, label in LABELS.items():
        put(photos / path, place(f"sorted/{label}/" + name.format(name=Path(path).name)))
    result = read_labels("photos", "sorted")
    assert (result.labels, result.rows) == (LABELS, {"used": 3})


def test_the_folder_may_hold_its_own_class_folders():
    result = read_labels("photos", "photos")
    assert result.labels == {"day1/1.jpg": "day1", "day2/1.jpg": "day2"}
    assert result.rows == {"used": 2, "with no label": 2}


def test_a_resized_copy_is_the_image_but_another_frame_of_its_name_is_not(photos):
    noise = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    scene = Image.fromarray(noise).resize((640, 480))
    scene.save(photos / "IMG_1.jpg")
    scene.resize((200, 150)).save(place("sorted/empty/IMG_1.jpg"), quality=70)
    scene.paste("black", (300, 200, 350, 240))
    scene.save(other := place("sorted/fox/IMG_1.jpg"))
    labels = read_labels("photos", "sorted").labels
    assert labels == {"IMG_1.jpg": "empty", str(other.resolve()): "fox"}


def test_an_image_in_two_class_folders_is_a_conflict(photos):
    for label in ("cat", "dog"):
        shutil.copy(photos / "2.jpg", place(f"sorted/{label}/2.jpg"))
    with pytest.warns(UserWarning, match="Conflicting labels"):
        assert read_labels("photos", "sorted").conflicting == {"2.jpg": ["cat", "dog"]}


@pytest.mark.parametrize(
    ("path", "message"), [("2.jpg", "no class folders"), ("train/cat/2.jpg", "Give that one")]
)
def test_a_folder_of_the_wrong_depth_is_refused(photos, path, message):
    shutil.copy(photos / "2.jpg", place(f"sorted/{path}"))
    with pytest.raises(ValueError, match=f"^sorted.*{message}"):
        read_labels("photos", "sorted")


def test_images_that_were_moved_out_are_trained_on_and_never_offered(make_folder, weights):
    make_folder([f"{colour}/{n}.png" for n in range(2) for colour in ("blue", "red")], "sorted")
    make_folder(["x/red.png", "x/blue.png"], "new")
    report = query_folder(
        "new", "a.csv", 2, labels="sorted", backbone=Backbone(weights, image_size=16)
    )
    assert (report.counts, report.n_outside) == ({"blue": 2, "red": 2}, 4)
    lines = sorted(Path("a.csv").read_text().splitlines()[1:])
    assert [line.split(",")[:3] for line in lines] == [
        [f"x/{c}.png", "", c] for c in ("blue", "red")
    ]
    assert "Rows in label files: 4 (4 used)" in str(report)


def test_a_labelled_image_is_not_offered_again_by_another_link(photos, weights):
    (photos / "best").symlink_to(photos / "day1")
    Path("labels.csv").write_text("path,label\nbest/1.jpg,cat\nday2/1.jpg,dog")
    backbone = Backbone(weights, image_size=16)
    report = query_folder("photos", "a.csv", 2, labels="labels.csv", backbone=backbone)
    assert (report.n_images, sorted(report.paths)) == (4, ["2.jpg", "3.jpg"])


@pytest.mark.parametrize(
    "name", ["_unlabeled", "Unlabelled", "UNSORTED", "to label", "no_label", "Uncategorized"]
)
def test_a_folder_of_unlabelled_images_is_no_class_unless_it_is_named(photos, make_folder, name):
    shutil.copy(photos / "2.jpg", place("sorted/unknown/2.jpg"))
    shutil.copy(photos / "3.jpg", place(f"sorted/{name}/3.jpg"))
    outside = make_folder(["red.jpg"], f"sorted/{name}") / "red.jpg"
    with pytest.warns(UserWarning, match=f"{name} is taken to hold images that have no label"):
        result = read_labels("photos", "sorted")
    assert result.labels == {"2.jpg": "unknown"}
    assert result.rows == {"with no label": 2, "used": 1}

    outside.unlink()
    assert read_labels("photos", "sorted", classes=["unknown", name]).labels["3.jpg"] == name
    assert read_labels("photos", "sorted", rename={name: "rest"}).labels["3.jpg"] == "rest"
