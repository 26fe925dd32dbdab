"""Images that are already sorted into a folder for each class."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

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


def part(grain_seed=0, scratch=0):
    """A textured part as a fixed camera sees it, darker by `scratch` along a short hairline."""
    texture = np.random.default_rng(9).integers(80, 200, (30, 40, 3), dtype=np.uint8)
    scene = Image.fromarray(texture).resize((320, 240))
    mark = Image.new("RGB", scene.size)
    ImageDraw.Draw(mark).line((100, 100, 110, 104), fill=(scratch,) * 3)
    grain = np.random.default_rng(grain_seed).integers(-12, 13, (240, 320, 1))
    return Image.fromarray((np.asarray(scene) + grain - np.asarray(mark)).astype(np.uint8))


def thumbnail(image):
    image.thumbnail((60, 60))
    return image


COPIES = {
    "saved again": lambda image: image,
    "halved": lambda image: image.resize((160, 120)),
    "Lanczos": lambda image: image.resize((200, 150), Image.Resampling.LANCZOS),
    "squashed": lambda image: image.resize((224, 224), Image.Resampling.BILINEAR),
    "thumbnail": thumbnail,
    "enlarged": lambda image: image.resize((403, 301)),
}


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize("folders", [("photos", "sorted/good"), ("sorted/good", "photos")])
def test_a_copy_that_only_compression_tells_apart_is_the_image(folders, way, suffix):
    original = place(f"{folders[0]}/part.jpg")
    copy = place(f"{folders[1]}/part{suffix}")
    part().save(original, quality=95)
    with Image.open(original) as image:
        COPIES[way](image).save(copy, quality=60)
    (in_folder,) = Path("photos").glob("part.*")
    assert read_labels("photos", "sorted").labels == {in_folder.name: "good"}


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_copy_may_be_stored_on_its_side(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    part().save("photos/part.png", exif=exif)
    part().resize((203, 150)).save(place("sorted/good/part.jpg"), exif=exif, quality=50)
    assert read_labels("photos", "sorted").labels == {"part.png": "good"}


def test_a_grey_jpeg_is_known_for_a_copy():
    part().convert("L").save("photos/part.png")
    part().convert("L").resize((160, 120)).save(place("sorted/good/part.jpg"))
    assert read_labels("photos", "sorted").labels == {"part.png": "good"}


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("way", ["saved again", "halved"])
@pytest.mark.parametrize("change", [{"scratch": 40}, {"grain_seed": 1}], ids=str)
def test_another_shot_of_a_fixed_camera_does_not_label_its_namesake(change, way, suffix):
    part().save("photos/part.png")
    other = place(f"sorted/scratch/part{suffix}")
    COPIES[way](part(**change)).save(other)
    with pytest.warns(UserWarning, match=r"looks like photos.part\.png, but cannot be shown"):
        assert read_labels("photos", "sorted").labels == {str(other.resolve()): "scratch"}


def test_of_two_alike_namesakes_the_original_gets_the_label():
    part(grain_seed=1).save("photos/day1/part.png")
    part().save("photos/day2/part.png")
    part().resize((160, 120)).save(place("sorted/good/part.jpg"))
    assert read_labels("photos", "sorted").labels == {"day2/part.png": "good"}


def test_a_copy_too_coarse_to_tell_two_namesakes_apart_labels_neither():
    part().save("photos/day1/part.png")
    part(scratch=3).save("photos/day2/part.png")
    part().resize((80, 60)).save(copy := place("sorted/good/part.jpg"))
    with pytest.warns(UserWarning, match="cannot be shown to be a copy"):
        assert read_labels("photos", "sorted").labels == {str(copy.resolve()): "good"}

    shutil.copy("photos/day1/part.png", "photos/day2/part.png")
    assert read_labels("photos", "sorted").labels == {"day1/part.png": "good"}
