import os
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from skactive._vision.folder import find_images
from skactive._vision.images import open_image, quiet_pillow
from skactive._vision.rendering import UnreadableImageError
from skactive._vision.scale import common_range

RAMP = np.tile(np.arange(0, 256, 17, dtype=np.uint8), (8, 1))
GREY = Image.fromarray(RAMP)


def reopen(file, image, **options):
    image.save(file, **options)
    decoded = open_image(file)
    assert decoded.mode == "RGB"
    return np.asarray(decoded).astype(int)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.png", GREY),
        ("palette.gif", GREY.convert("P")),
        ("opaque.png", GREY.convert("RGBA")),
        ("cmyk.tif", GREY.convert("CMYK")),
        ("cmyk.jpg", GREY.convert("CMYK")),
        ("16-bit.png", Image.fromarray(RAMP.astype(np.uint16) * 257)),
        ("big-endian.tif", Image.fromarray((RAMP.astype(np.uint16) * 257).astype(">u2"))),
        ("12-bit.tif", Image.fromarray(RAMP.astype(np.uint16) * 16)),
        ("float.tif", Image.fromarray(RAMP.astype(np.float32) / 255)),
    ],
)
def test_every_mode_shows_the_same_picture(tmp_path, name, image):
    assert np.abs(reopen(tmp_path / name, image) - RAMP[:, :, None]).max() <= 5


def test_the_common_range_is_judged_on_images_from_first_to_last():
    night, day = (Image.fromarray(np.full((4, 4), value, np.uint16)) for value in (200, 4000))
    assert common_range([night] * 100 + [day] * 100) == (0, 4096)


@pytest.mark.parametrize(
    ("mode", "options"), [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0})]
)
def test_transparency_is_shown_on_white(tmp_path, mode, options):
    assert (reopen(tmp_path / "clear.png", Image.new(mode, (4, 4)), **options) == 255).all()


def test_a_photo_taken_sideways_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # Turn a quarter clockwise.
    upright = reopen(tmp_path / "sideways.jpg", GREY, exif=exif, quality=100)
    assert np.abs(upright[:, :, 0] - np.rot90(RAMP, -1)).max() <= 2


@pytest.mark.parametrize("name", ["IMG_1.HEIC", "IMG_1.heif"])
def test_a_phones_heic_is_found_and_turned_upright(tmp_path, name):
    exif, picture = Image.Exif(), GREY.resize((128, 64))
    exif[0x0112] = 6
    pixels = picture.convert("RGB").tobytes()
    pillow_heif.encode(
        "RGB", picture.size, pixels, tmp_path / name, exif=exif.tobytes(), quality=95
    )
    assert find_images(tmp_path) == [name]
    upright = np.asarray(open_image(tmp_path / name, 16)).astype(int)
    assert np.abs(upright[:, :, 0] - np.rot90(picture, -1)).max() <= 5


@pytest.mark.parametrize("side", [10_001, 60_000])
def test_a_huge_image_is_refused_from_its_header_alone(tmp_path, side):
    GREY.save(file := tmp_path / "huge.png")
    png = file.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    file.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with quiet_pillow(), pytest.raises(UnreadableImageError, match="limit of 100 million pixels"):
        open_image(file)


@pytest.mark.parametrize("length", [0, 20, -30])
def test_a_truncated_image_is_refused(tmp_path, length):
    GREY.resize((200, 200)).save(file := tmp_path / "cut.jpg")
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(UnreadableImageError, match="corrupt"):
        open_image(file)


def test_images_are_found_in_nested_and_linked_folders_but_not_hidden_ones(tmp_path):
    for path in ["b.JPG", "a/b/c.Png", "a/notes.txt", "a/._c.jpg", ".git/d.jpg", "../far/e.tif"]:
        (tmp_path / "photos" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / path).touch()
    os.symlink(tmp_path / "far", tmp_path / "photos/link")
    os.symlink(tmp_path / "photos", tmp_path / "photos/a/loop")
    assert find_images(tmp_path / "photos") == ["a/b/c.Png", "b.JPG", "link/e.tif"]


def test_an_image_that_several_links_lead_to_is_found_once(tmp_path):
    for path in ["photos/z/a.jpg", "far/b.jpg"]:
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch()
    for link, target in {"1": "far", "2": "far", "3": "photos/z", "c.jpg": "far/b.jpg"}.items():
        os.symlink(tmp_path / target, tmp_path / "photos" / link)
    assert find_images(tmp_path / "photos") == ["1/b.jpg", "z/a.jpg"]


def test_a_name_that_no_label_file_can_hold_is_named_and_skipped(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "two\nlines.jpg").touch()
    with pytest.warns(UserWarning, match=r"two\\nlines"):
        assert find_images(tmp_path) == ["a.jpg"]


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="has no images"):
        find_images(tmp_path)
    with pytest.raises(ValueError, match="does not exist"):
        find_images(tmp_path / "missing")
