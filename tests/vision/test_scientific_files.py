"""Channels, pages and depths are used, chosen or refused, and never dropped."""

import struct
import tracemalloc

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

from skactive._vision import raster
from skactive._vision.images import open_image, to_rgb
from skactive._vision.rendering import AS_IN_FORMAT_2, Rendering, UnreadableImageError
from skactive._vision.scale import common_range

PLANES = np.random.default_rng(0).integers(0, 256, (6, 10, 12), dtype=np.uint8)
COLOUR = np.dstack(PLANES[:3])
TWELVE_BITS = (0, 255 * 16)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def file(tmp_path):
    return str(tmp_path / "image.tif")


def seen(file, **choices):
    return np.asarray(open_image(file, None, Rendering(**choices)))


def grey(plane):
    return np.dstack([plane] * 3)


def deep(pixels):
    return 16 * pixels.astype(np.uint16)


def write_channels(file, planes, layout):
    match layout:
        case "ImageJ":
            tifffile.imwrite(file, planes, imagej=True, metadata={"axes": "CYX"})
        case "OME":
            tifffile.imwrite(
                file, planes, ome=True, photometric="minisblack", metadata={"axes": "CYX"}
            )
        case "bands":
            options = {"planarconfig": "separate", "compression": "lzw", "metadata": None}
            tifffile.imwrite(file, planes, photometric="minisblack", **options)
        case "samples":
            options = {"planarconfig": "contig", "tile": (16, 16), "bigtiff": True}
            tifffile.imwrite(file, np.dstack(planes), photometric="minisblack", **options)


LAYOUTS = ["ImageJ", "OME", "bands", "samples"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_channels", [2, 3])
def test_up_to_three_channels_are_red_green_and_blue(file, layout, n_channels):
    write_channels(file, deep(PLANES[:n_channels]), layout)
    expected = COLOUR * (np.arange(3) < n_channels)
    assert_array_equal(seen(file, pixel_range=TWELVE_BITS), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_of_more_channels_three_or_one_must_be_chosen(file, layout):
    write_channels(file, PLANES[:5], layout)
    with pytest.raises(UnreadableImageError, match=r"5 channels.*--channels"):
        seen(file)
    with pytest.raises(UnreadableImageError, match="no channel 6, only 5"):
        seen(file, channels=(6,))
    assert_array_equal(seen(file, channels=(5, 1, 2)), np.dstack(PLANES[[4, 0, 1]]))
    assert_array_equal(seen(file, channels=(4,)), grey(PLANES[3]))


@pytest.mark.parametrize("name", ["stack.tif", "stack.png", "stack.gif"])
def test_of_several_pages_one_or_their_maximum_must_be_chosen(tmp_path, name):
    first, *others = map(Image.fromarray, PLANES)
    first.save(file := tmp_path / name, save_all=True, append_images=others)
    with pytest.raises(UnreadableImageError, match=r"6 pages.*--page"):
        seen(file)
    with pytest.raises(UnreadableImageError, match="no page 7, only 6"):
        seen(file, page=7)
    assert_array_equal(seen(file, page=3), grey(PLANES[2]))
    assert_array_equal(seen(file, page="max"), grey(PLANES.max(axis=0)))
    assert_array_equal(seen(file, page=AS_IN_FORMAT_2), grey(PLANES[0]))


def test_plain_pages_can_be_chosen_as_channels(file):
    for plane in PLANES:
        tifffile.imwrite(file, plane, append=True)
    assert_array_equal(seen(file, channels=(2, 4, 6)), np.dstack(PLANES[1::2]))


@pytest.mark.parametrize("axes", ["ZCYX", "CZYX"])
def test_a_stack_of_several_channels_keeps_them_apart(file, axes):
    by_slice = PLANES.reshape(2, 3, 10, 12)
    stack = by_slice if axes == "ZCYX" else by_slice.swapaxes(0, 1)
    tifffile.imwrite(file, stack, ome=True, photometric="minisblack", metadata={"axes": axes})
    assert_array_equal(seen(file, page=2), np.dstack(by_slice[1]))
    assert_array_equal(seen(file, page="max", channels=(3,)), grey(by_slice[:, 2].max(axis=0)))


def test_overviews_are_no_pages(file):
    with tifffile.TiffWriter(file) as writer:
        writer.write(COLOUR, metadata=None)
        writer.write(COLOUR[::2, ::2], subfiletype=1, metadata=None)
    assert_array_equal(seen(file), COLOUR)


def test_a_tall_stack_is_read_a_page_at_a_time(file):
    stack = np.zeros((300, 200, 200), np.uint16)
    stack[150, 5, 5] = 255
    tifffile.imwrite(file, stack)
    tracemalloc.start()
    brightest = seen(file, page="max", pixel_range=(0, 255))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert brightest.sum() == 3 * 255
    assert peak < stack.nbytes / 4


def test_a_page_too_large_to_decode_is_refused_from_its_header(file):
    tifffile.imwrite(file, shape=(9000, 9000, 3), dtype=np.uint16, photometric="rgb")
    with pytest.raises(UnreadableImageError, match="limit of 400 MB"):
        seen(file)


@pytest.mark.parametrize("name", ["tile.tif", "tile.png"])
def test_a_fourth_band_that_is_marked_as_alpha_is_not_taken_for_it(tmp_path, name):
    infrared = PLANES[3] // 2
    Image.fromarray(np.dstack([COLOUR, infrared])).save(file := tmp_path / name)
    with pytest.raises(UnreadableImageError, match="4 channels or bands"):
        seen(file)
    assert_array_equal(seen(file, channels=(1, 2, 3)), COLOUR)
    assert_array_equal(seen(file, channels=(4, 1, 2)), np.dstack([infrared, *PLANES[:2]]))


@pytest.mark.parametrize("name", ["mosaic.tif", "mosaic.png"])
def test_a_mask_is_transparency(tmp_path, name):
    is_shown = PLANES[3] > 99
    Image.fromarray(np.dstack([COLOUR, 255 * is_shown.astype(np.uint8)])).save(tmp_path / name)
    assert_array_equal(seen(tmp_path / name), np.where(is_shown[..., None], COLOUR, 255))


@pytest.mark.parametrize("suffix", ["png", "tif", "jp2"])
def test_colour_keeps_its_lower_bits(tmp_path, suffix):
    options = {"reversible": True} if suffix == "jp2" else {}
    write = tifffile.imwrite if suffix == "tif" else imagecodecs.imwrite
    write(file := str(tmp_path / f"image.{suffix}"), deep(COLOUR), **options)
    assert common_range([file]) == (0, 4096)
    assert_array_equal(seen(file, pixel_range=TWELVE_BITS), COLOUR)


@pytest.mark.parametrize("mode", ["1", "P", "CMYK", "YCbCr"])
def test_a_tiff_in_another_colour_space_is_a_picture(file, mode):
    Image.fromarray(COLOUR).convert(mode).save(file, compression="tiff_lzw")
    assert_array_equal(seen(file), Image.open(file).convert("RGB"))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_ink_on_white_is_not_shown_as_a_negative(file, dtype):
    full = np.iinfo(dtype).max
    tifffile.imwrite(file, full - PLANES[0].astype(dtype), photometric="miniswhite")
    assert_array_equal(seen(file, pixel_range=(0, 255)), grey(PLANES[0]))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGB"), ("a.tif", "RGB"), ("a.tif", "P")])
def test_every_orientation_is_turned_upright_once(tmp_path, name, mode, orientation):
    image = Image.fromarray(COLOUR).convert(mode)
    image.getexif()[0x112] = orientation
    image.save(tmp_path / name, exif=image.getexif())
    expected = ImageOps.exif_transpose(image).convert("RGB")
    assert_array_equal(seen(tmp_path / name), expected)
    assert_array_equal(to_rgb(open_image(tmp_path / name)), expected)


def test_odd_metadata_does_not_hide_a_picture(tmp_path):
    history = PngImagePlugin.PngInfo()
    history.add_itxt("XML:com.adobe.xmp", "x" * 2**21, zip=True)
    Image.fromarray(COLOUR).save(tmp_path / "long.png", pnginfo=history)
    assert_array_equal(seen(tmp_path / "long.png"), COLOUR)

    upside_down = struct.pack("<HHI4s", 0x112, 3, 1, b"\x03")
    resolution_as_text = struct.pack("<HHI4s", 0x11A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + upside_down + resolution_as_text + bytes(4)
    Image.fromarray(COLOUR).save(tmp_path / "mistyped.png", exif=exif)
    assert_array_equal(seen(tmp_path / "mistyped.png"), COLOUR[::-1, ::-1])


@pytest.mark.parametrize(
    ("black", "white", "dtype"),
    [(0, 4200, "u2"), (29_000, 30_500, "u2"), (0, 1e-3, "f4"), (-40, -5, "f8"), (-900, 900, "i2")],
)
def test_the_scale_fits_the_values(file, black, white, dtype):
    tifffile.imwrite(file, np.linspace(black, white, 400).reshape(20, 20).astype(dtype))
    pixels = seen(file, pixel_range=common_range([file]))
    assert pixels.min() < 25
    assert pixels.max() > 230
    assert len(np.unique(pixels)) > 200


@pytest.mark.parametrize(
    ("value", "tag"), [(-9999, "-9999"), (9e9, "9e9"), (np.nan, "nan"), (-3.4e38, None)]
)
def test_missing_data_is_black_and_sets_no_scale(monkeypatch, file, value, tag):
    monkeypatch.setattr(raster, "_STRIP_VALUES", 1)
    values = PLANES[0].astype(np.float32)
    values[:4] = value
    values[-1, :2] = 255
    tifffile.imwrite(file, values, extratags=[(42113, "s", 0, tag)] if tag else [])
    assert common_range([file]) == (0, 256)
    assert_array_equal(seen(file, pixel_range=(0, 255))[4:], grey(values[4:]))
    assert not seen(file, pixel_range=(-255, 255))[:4].any()


def test_a_tiny_spot_sets_the_scale_and_a_hot_pixel_does_not():
    field = np.full((200, 200), 100, np.uint16)
    field[10:12, 10:12] = 1024
    field[50, 50] = 60_000
    assert common_range([Image.fromarray(field)]) == (64, 1024)


def test_a_rare_brighter_image_is_not_clipped():
    usual, brighter = (Image.fromarray(np.uint16([[0, top]] * 2)) for top in (1000, 1900))
    assert common_range([usual] * 30 + [brighter]) == (0, 1920)


@pytest.mark.parametrize("choices", [(None, [0], None), (None, [1] * 4, None), (None, None, "all")])
def test_a_choice_that_is_none_is_refused(choices):
    with pytest.raises(ValueError, match="from 1"):
        Rendering.checked(*choices)
