"""Finding a folder's images, and decoding each as a person sees it: upright, in 8-bit RGB."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

# HEIC is listed so that, where Pillow cannot open it, a phone's photos are named and not ignored.
EXTENSIONS = (
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"),
    *(".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)
# Control characters, and the surrogates that stand for bytes that are not UTF-8.
UNWRITABLE = re.compile("[\x00-\x1f\ud800-\udfff]")

MAX_PIXELS = 100_000_000
_TOO_LARGE = f"it is over the limit of {MAX_PIXELS // 10**6} million pixels"


class UnreadableImageError(ValueError):
    """A file cannot be used as an image. The message is the reason, without the file's name."""


def find_images(folder: Path) -> list[str]:
    """Return the images' paths relative to `folder`, sorted and with forward slashes."""
    if not folder.is_dir():
        reason = "is not a folder" if folder.exists() else "does not exist"
        raise ValueError(f"{folder} {reason}. Give the folder that holds the images.")
    paths, encoding = [], sys.getfilesystemencoding()
    for path in sorted(_walk(folder, "", frozenset())):
        if UNWRITABLE.search(path):
            warnings.warn(f"Skipped {path!r}: its name is not plain {encoding} text.", stacklevel=2)
        else:
            paths.append(path)
    if not paths:
        raise ValueError(f"{folder} has no images (JPEG, PNG, TIFF, WebP, BMP, GIF...).")
    return paths


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[str]:
    """Follow links to folders, as `os.walk` does only at the risk of going round a loop."""
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
    except OSError as error:
        warnings.warn(f"Skipped the folder {folder}: {error.strerror}.", stacklevel=2)
        return
    for entry in entries:
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", ancestors | {real})
        elif entry.name.lower().endswith(EXTENSIONS):
            yield prefix + entry.name


@contextmanager
def quiet_pillow() -> Iterator[None]:
    """Hide Pillow's warnings on odd metadata and its own pixel limit. Not for worker threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


def open_image(path: str | os.PathLike[str], side: int | None = None) -> Image.Image:
    """Decode a file. With `side`, a large JPEG is decoded faster, at no less than that size."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # Opening a pipe would hang.
            raise UnidentifiedImageError
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.format == "EPS":  # Whatever its extension; Pillow would run Ghostscript.
                raise UnidentifiedImageError
            if side:
                image.draft(None, (side, side))
            return to_rgb(image)
    except Image.DecompressionBombError:
        raise UnreadableImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("it is corrupt, or in a format that Pillow lacks") from None
    except Exception as error:  # Decoders raise nearly every type on damaged data.
        reason = getattr(error, "strerror", None) or f"it is corrupt ({error})"
        raise UnreadableImageError(reason) from error


def to_rgb(image: Image.Image) -> Image.Image:
    """Apply the EXIF rotation, scale deep pixels to 8 bits and put transparency on white."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Scale by the usual range that holds the values: Pillow's own conversion clips at 255."""
    # Scientific cameras store 12 bits in 16, which would look black on the full range.
    whites = (1, 255, 4095, 65535) if pixels.dtype.kind == "f" else (255, 4095, 65535)
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    values -= min(values.min(), 0)
    brightest = values.max()
    white = next((white for white in whites if brightest <= white), brightest)
    return np.rint(values * (255 / white)).astype(np.uint8)
