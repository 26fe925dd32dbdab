"""The manual's recipe gives the pixels that a model was trained on."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from skactive._vision.pixels import read_pixels
from skactive._vision.rendering import Rendering

pixels_of = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "onnx_recipe.py"))["pixels_of"]
NOISE = np.random.default_rng(0).integers(0, 256, (300, 420, 4), dtype=np.uint8)
DEEP = {"image_size": "16", "pixel_range": "[0, 4352]"}


@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "RGB"), ("a.jpg", "CMYK"), ("a.png", "RGBA"), ("a.gif", "P")]
)
@pytest.mark.parametrize("side", [16, 128])
def test_a_picture(tmp_path, name, mode, side):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(NOISE).convert(mode).save(file := str(tmp_path / name), exif=exif)
    assert_array_equal(pixels_of(file, {"image_size": str(side)}), read_pixels(file, side))


@pytest.mark.parametrize("size", [(1130, 460), (300, 900), (4000, 20), (250, 250)])
def test_a_picture_in_its_own_shape(tmp_path, size):
    Image.fromarray(NOISE[..., :3]).resize(size).save(file := str(tmp_path / "a.jpg"))
    found = pixels_of(file, {"image_size": "224", "keeps_shape": "true"})
    assert_array_equal(found, read_pixels(file, 224, keeps_shape=True))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_twelve_bits_of_grey(tmp_path, name):
    Image.fromarray(16 * NOISE[..., 0].astype(np.uint16)).save(file := str(tmp_path / name))
    assert_array_equal(pixels_of(file, DEEP), read_pixels(file, 16, Rendering((0, 4352))))


@pytest.mark.parametrize("shape", [(8, 8, 3), (2, 8, 8)])
def test_what_pillow_would_misread_is_refused(tmp_path, shape):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros(shape, np.uint16))
    with pytest.raises(ValueError, match="may not read all"):
        pixels_of(tmp_path / "a.tif", DEEP)
