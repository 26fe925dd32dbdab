"""Decoding an image as a person sees it: upright, in 8-bit RGB. Every path comes through here."""

import logging
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from skactive._vision.limits import TOO_MANY_PIXELS, check_size
from skactive._vision.raster import Raster, is_transparency
from skactive._vision.rendering import AS_IN_FORMAT_2, Rendering, UnreadableImageError

MAY_BE_DEEP = (".jp2", ".pgm", ".png", ".tif", ".tiff")
_OTHERS = ".avif .bmp .gif .heic .heif .jfif .jpe .jpeg .jpg .pbm .ppm .webp"
EXTENSIONS = (*_OTHERS.split(), *MAY_BE_DEEP)
NO_CHOICES = Rendering()

_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # Either byte order, plain or BigTIFF.
_PNG_DEPTH = 24  # The place of the bits a channel, which Pillow does not tell for colour.
# A phone's further frames are previews and depth maps, and no pages.
_ONE_PICTURE = ("MPO", "HEIF")
_TURNS = {  # By EXIF orientation. Pillow's own function fails on any mistyped tag beside it.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

FilePath = str | os.PathLike[str]
Decoded = Image.Image | Raster
"""An ordinary picture stays with Pillow."""


def open_image(
    path: FilePath, side: int | None = None, rendering: Rendering = NO_CHOICES
) -> Image.Image:
    """Decode a file. With `side`, a large JPEG is decoded faster, at no less than that size."""
    with _naming_the_fault():
        return _shown(*_decode(os.fspath(path), side, rendering), rendering)


def to_rgb(image: Image.Image, rendering: Rendering = NO_CHOICES) -> Image.Image:
    """As `open_image`, for the frame that an image in memory is at."""
    return _shown(_of_frame(image, rendering), _orientation(image), rendering)


def deep_raster(source: str | Image.Image, rendering: Rendering) -> Raster | None:
    """Return the values of a file or an image, if they have more than 8 bits."""
    if isinstance(source, Image.Image):
        decoded = _of_frame(source, rendering) if is_deep(source) else None
    else:
        with _naming_the_fault():
            decoded = _decode(source, None, rendering)[0] if _may_be_deep(source) else None
    return decoded if isinstance(decoded, Raster) and decoded.is_deep else None


def count_pixels(path: str) -> int:
    """Return the area of a file's first page, without decoding it."""
    with _naming_the_fault():
        if _head(path).startswith(_TIFF_MARKS):
            from skactive._vision.tiff import count_tiff_pixels

            return count_tiff_pixels(path)
        with _opened(path) as image:
            return image.width * image.height


def is_plain_photo(path: FilePath) -> bool:
    """Whether a browser shows the file as we do, unless channels are chosen."""
    with _naming_the_fault(), _opened(os.fspath(path)) as image:
        return image.format in ("JPEG", "MPO")


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def resized(
    image: Image.Image, width: int, height: int, reducing_gap: float | None = None
) -> np.ndarray:
    """Return the pixels of the whole image at that size. `reducing_gap` is Pillow's shortcut."""
    if image.size != (width, height):
        image = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=reducing_gap)
    return np.asarray(image)


@contextmanager
def quiet_pillow() -> Iterator[None]:
    """Hide Pillow's warnings on odd metadata and its own pixel limit. Not for worker threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


def _decode(path: str, side: int | None, rendering: Rendering) -> tuple[Decoded, int]:
    """Return what is chosen of a file, and its EXIF orientation."""
    is_by_pillow_alone = rendering.page == AS_IN_FORMAT_2
    if _head(path).startswith(_TIFF_MARKS) and not is_by_pillow_alone:
        from skactive._vision.tiff import read_tiff

        return read_tiff(path, rendering)
    with _opened(path) as image:
        if side:
            image.draft(None, (side, side))
        if is_by_pillow_alone:
            decoded = _of_frame(image, rendering)
        elif getattr(image, "n_frames", 1) > 1 and image.format not in _ONE_PICTURE:
            decoded = _of_animation(image, rendering)
        elif (bands := _deep_colour(path, image)) is not None:
            decoded = _of_bands(bands, rendering)
        else:
            decoded = _of_frame(image, rendering)
        return decoded, _orientation(image)


def _of_frame(image: Image.Image, rendering: Rendering) -> Decoded:
    image.load()
    if is_deep(image):  # Pillow's own conversion would clip at 255.
        return Raster(np.asarray(image)[..., None])
    if rendering.page == AS_IN_FORMAT_2:
        return image
    if image.mode in ("LA", "RGBA"):
        return _of_bands(np.asarray(image), rendering)
    if rendering.channels and image.mode != "L":
        return _of_bands(np.asarray(_on_white(image)), rendering)
    return image


def _of_animation(image: Image.Image, rendering: Rendering) -> Decoded:
    def frame(number: int) -> np.ndarray:
        image.seek(number)
        return np.asarray(image if is_deep(image) else _on_white(image))

    pixels = rendering.one_page(getattr(image, "n_frames", 1), frame)
    return _of_frame(Image.fromarray(pixels), rendering)


def _of_bands(bands: np.ndarray, rendering: Rendering) -> Raster:
    has_alpha = bands.shape[2] in (2, 4) and is_transparency(bands[..., -1])
    return Raster.of_bands(bands, has_alpha, rendering)


def _deep_colour(path: str, image: Image.Image) -> np.ndarray | None:
    """Return the bands of a colour file whose lower bits Pillow would drop."""
    if image.mode not in ("LA", "RGB", "RGBA"):
        return None
    is_deep_png = image.format == "PNG" and _head(path)[_PNG_DEPTH] > 8
    if not (is_deep_png or image.format == "JPEG2000"):
        return None
    import imagecodecs

    n_pixels = image.width * image.height
    check_size(n_pixels, n_pixels * len(image.getbands()) * np.uint16().nbytes)
    decode = imagecodecs.png_decode if is_deep_png else imagecodecs.jpeg2k_decode
    bands = decode(Path(path).read_bytes())
    return None if bands.dtype == np.uint8 else bands


def _may_be_deep(path: str) -> bool:
    """Spare the decoding of an ordinary PNG file."""
    head = _head(path)
    return not head.startswith(b"\x89PNG") or head[_PNG_DEPTH] > 8


def _shown(decoded: Decoded, orientation: int, rendering: Rendering) -> Image.Image:
    image = decoded.to_image(rendering.pixel_range) if isinstance(decoded, Raster) else decoded
    image = _on_white(image)
    image.info.clear()  # Or whoever reads it next would turn it again.
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def _on_white(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _orientation(image: Image.Image) -> int:
    with suppress(SyntaxError, struct.error):  # Damaged metadata, which a browser ignores too.
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


def _head(path: str) -> bytes:
    if os.path.exists(path) and not os.path.isfile(path):  # Opening a pipe would hang.
        raise UnidentifiedImageError
    with open(path, "rb") as file:
        return file.read(_PNG_DEPTH + 1)


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    """Yield a file's image, not yet decoded."""
    _head(path)
    with Image.open(path) as image:
        check_size(image.width * image.height)
        if image.format == "EPS":  # Whatever its extension; Pillow would run Ghostscript.
            raise UnidentifiedImageError
        yield image


@contextmanager
def _naming_the_fault() -> Iterator[None]:
    _set_up_decoders()
    try:
        yield
    except UnreadableImageError:
        raise
    except Image.DecompressionBombError:
        raise UnreadableImageError(TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("it is corrupt, or in a format that Pillow lacks") from None
    except Exception as error:  # Decoders raise nearly every type on damaged data.
        reason = getattr(error, "strerror", None) or f"it is corrupt ({error})"
        raise UnreadableImageError(reason) from error


@cache
def _set_up_decoders() -> None:
    # Editors leave megabytes of history in a PNG file. Pillow's limit on all of its text stays.
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
    logging.getLogger("tifffile").addHandler(logging.NullHandler())  # It logs every odd tag.
    with suppress(ModuleNotFoundError):  # It comes with the `labelling` extra.
        import pillow_heif

        pillow_heif.register_heif_opener()
