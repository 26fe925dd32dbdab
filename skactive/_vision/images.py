"""Decoding an image as a person sees it: upright, in 8-bit RGB."""

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

_MAY_BE_DEEP = (".jp2", ".pgm", ".png", ".tif", ".tiff")
_OTHERS = ".avif .bmp .gif .heic .heif .jfif .jpe .jpeg .jpg .pbm .ppm .webp"
EXTENSIONS = (*_OTHERS.split(), *_MAY_BE_DEEP)
MAX_PIXELS = 100_000_000  # 400 MB once decoded, in each thread.
_TOO_LARGE = f"it is over the limit of {MAX_PIXELS // 10**6} million pixels"

MAX_RANGE_SAMPLES = 64  # Each is decoded in every run, even if its features are cached.
_ODD_IMAGES = 0.1  # The share that a common range may clip, at either end.
_ODD_PIXELS = 0.001  # Likewise within one image: dead and hot pixels.
# Scientific cameras store 12 bits in 16, which would look black on the full range.
_INTEGER_WHITES = (255, 4095, 65535)
_FLOAT_WHITES = (1, 3, 15, 63, *_INTEGER_WHITES)

PixelRange = tuple[float, float]
"""The values that are black and white in a greyscale image of more than 8 bits."""


class UnreadableImageError(ValueError):
    """A file cannot be used as an image. The message is the reason, without the file's name."""


@contextmanager
def quiet_pillow() -> Iterator[None]:
    """Hide Pillow's warnings on odd metadata and its own pixel limit. Not for worker threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


def open_image(
    path: str | os.PathLike[str], side: int | None = None, pixel_range: PixelRange | None = None
) -> Image.Image:
    """Decode a file. With `side`, a large JPEG is decoded faster, at no less than that size."""
    with opened(path) as image:
        if side:
            image.draft(None, (side, side))
        return to_rgb(image, pixel_range)


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Image.Image]:
    """Yield a file's image, not yet decoded. Any failure becomes an `UnreadableImageError`."""
    _register_heic()
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # Opening a pipe would hang.
            raise UnidentifiedImageError
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.format == "EPS":  # Whatever its extension; Pillow would run Ghostscript.
                raise UnidentifiedImageError
            yield image
    except Image.DecompressionBombError:
        raise UnreadableImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("it is corrupt, or in a format that Pillow lacks") from None
    except Exception as error:  # Decoders raise nearly every type on damaged data.
        reason = getattr(error, "strerror", None) or f"it is corrupt ({error})"
        raise UnreadableImageError(reason) from error


@cache
def _register_heic() -> None:
    with suppress(ModuleNotFoundError):  # It comes with the `labelling` extra.
        import pillow_heif

        pillow_heif.register_heif_opener()


def to_rgb(image: Image.Image, pixel_range: PixelRange | None = None) -> Image.Image:
    """Apply the EXIF rotation, scale deep pixels to 8 bits and put transparency on white."""
    image = ImageOps.exif_transpose(image)
    if is_deep(image):  # Pillow's own conversion would clip at 255.
        black, white = pixel_range or _usual_range(image)
        shares = ((_values(image) - black) / (white - black)).clip(0, 1)
        image = Image.fromarray(np.rint(255 * shares).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def resized(
    image: Image.Image, width: int, height: int, reducing_gap: float | None = None
) -> np.ndarray:
    """Return the pixels of the whole image at that size. `reducing_gap` is Pillow's shortcut."""
    if image.size != (width, height):
        image = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=reducing_gap)
    return np.asarray(image)


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def common_range(sources: Sequence[Any]) -> PixelRange | None:
    """Return one range for the deep ones among some paths and images, judged on a sample.

    It holds nine in ten of them, so that a frame that was overexposed does not darken the rest.
    """
    candidates = [
        each
        for each in sources
        if (isinstance(each, str) and each.lower().endswith(_MAY_BE_DEEP))
        or (isinstance(each, Image.Image) and is_deep(each))
    ]
    ranges = []
    step = max(1, math.ceil(len(candidates) / MAX_RANGE_SAMPLES))
    for source in candidates[::step]:
        if isinstance(source, Image.Image):
            ranges.append(_usual_range(source))
            continue
        with suppress(UnreadableImageError), opened(source) as image:
            if is_deep(image):
                ranges.append(_usual_range(image))
    if not ranges:
        return None
    blacks, whites = np.transpose(ranges)
    black = float(np.quantile(blacks, _ODD_IMAGES, method="lower"))
    white = float(np.quantile(whites, 1 - _ODD_IMAGES, method="higher"))
    if n_clipped := np.sum((blacks < black) | (whites > white)):
        warnings.warn(
            f"Deep images are scaled from {black:g} to {white:g}, which clips {n_clipped} of the "
            f"{len(ranges)} looked at. To change that, give the pixel range (--pixel-range).",
            stacklevel=2,
        )
    return black, white


def _usual_range(image: Image.Image) -> PixelRange:
    """Return the usual range that holds all but a thousandth of the pixels at either end.

    Its ends are round, so that it seldom changes as images are added to a folder.
    """
    values = _values(image)
    low = np.quantile(values, _ODD_PIXELS, method="higher")
    high = np.quantile(values, 1 - _ODD_PIXELS, method="lower")
    black = -_power_of_two(-low) if low < 0 else 0.0
    for white in _FLOAT_WHITES if image.mode == "F" else _INTEGER_WHITES:
        if high <= white:
            return black, float(white)
    return black, _power_of_two(high)


def _power_of_two(at_least: float) -> float:
    return 2.0 ** math.ceil(math.log2(at_least))


def _values(image: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(image).astype(np.float32), posinf=0, neginf=0)
