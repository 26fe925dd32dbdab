"""Telling whether one image file is another, resized or saved again.

Likeness proves nothing: under a fixed camera, a scratched part is much like a good one. So the two
may differ only as far as their compression explains. JPEG rounds the cosine transform of each block
of 8 by 8 pixels, by steps that the file states, so that is where they are compared.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin
from scipy.fft import dctn

from skactive._vision.images import open_image, quiet_pillow

MAX_DIFFERENCE = 12  # Of 255, anywhere in a thumbnail. Resizing or compressing does less.
# An image is decoded small, which is quick, and averaged further so that its noise cancels.
_DECODED_SIDE = 128
_COMPARED_SIDE = 16

BLOCK = 8
PIXEL_ROUNDING = 6  # What rounding the pixels to whole numbers can do to a coefficient.
RESIZED_ERROR = 1.5  # In steps. Resizing mixes many rounding errors: this is 5 deviations.
MAX_BIAS = 0.5  # Of 255. Some programs round every pixel down.

_FILTERS = (
    Image.Resampling.BICUBIC,
    Image.Resampling.LANCZOS,
    Image.Resampling.BILINEAR,
    Image.Resampling.BOX,
    Image.Resampling.NEAREST,
    Image.Resampling.HAMMING,
)
_THUMBNAIL_GAP = 2  # `Image.thumbnail` takes shortcuts down to this many times the final size.
# From upright to as stored, by EXIF's orientation. Cameras do not mirror.
_TURNS_BACK = {
    3: Image.Transpose.ROTATE_180,
    6: Image.Transpose.ROTATE_90,
    8: Image.Transpose.ROTATE_270,
}


def look_alike(one: Path, other: Path) -> bool:
    """Whether two files pass for one picture at a glance. It is quick, and rules out most."""
    with quiet_pillow():
        images = [open_image(file, _DECODED_SIDE) for file in (one, other)]
    # Within a block, JPEG keeps little of the colours, so a small image is averaged further.
    n_blocks = min(min(image.size) for image in images) // BLOCK
    side = int(np.clip(n_blocks, 1, _COMPARED_SIDE))
    first, second = (np.asarray(image.resize((side, side)), float) for image in images)
    return bool(np.abs(first - second).max() <= MAX_DIFFERENCE)


def is_same_picture(one: Path, other: Path) -> bool:
    """Whether either, resized in a usual way, has the other's brightness in every detail."""
    with quiet_pillow():
        small, large = sorted(map(_Saved, (one, other)), key=lambda saved: saved.n_pixels)
        return _comes_from(small, large) or _comes_from(large, small)


class _Saved:
    """An image file's pixels, and the steps that its brightness was rounded by."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.upright = open_image(file)
        self.n_pixels = self.upright.width * self.upright.height
        self.steps = np.zeros((BLOCK, BLOCK))
        self._turn_back = None
        self.brightness = self.as_stored(self.upright)
        with suppress(OSError), Image.open(file, formats=["JPEG"]) as image:
            if isinstance(image, JpegImagePlugin.JpegImageFile):
                self.steps = np.reshape(image.quantization[min(image.quantization)], (BLOCK, BLOCK))
                self._turn_back = _TURNS_BACK.get(image.getexif().get(ExifTags.Base.Orientation, 1))
                image.draft("L", None)  # Its own brightness, with no error from clipped colours.
                self.brightness = np.asarray(image.convert("L"), np.float32)

    def as_stored(self, upright: Image.Image) -> np.ndarray:
        """Return an image's brightness, turned so that its blocks are this file's."""
        image = upright if self._turn_back is None else upright.transpose(self._turn_back)
        return np.asarray(image.convert("L"), np.float32)


def _comes_from(copy: _Saved, original: _Saved) -> bool:
    allowed = _allowed_errors(copy, original)
    for resized in _resizings(original, copy.upright.size):
        errors = copy.as_stored(resized) - copy.brightness
        errors -= errors.mean().clip(-MAX_BIAS, MAX_BIAS)
        if np.all(np.abs(dctn(_blocks(errors), axes=(-2, -1), norm="ortho")) <= allowed):
            return True
    return False


def _allowed_errors(copy: _Saved, original: _Saved) -> np.ndarray:
    """Return how far compression can have moved each coefficient of each of the copy's blocks."""
    lost = copy.steps / 2
    # Both may have been saved from a third file, so the original's own loss counts too.
    shrinking = np.sqrt(original.n_pixels / copy.n_pixels)
    if shrinking == 1:
        lost = lost + original.steps / 2
    elif shrinking > 1:
        frequencies = np.ceil(np.arange(BLOCK) / shrinking).astype(int)
        lost = lost + RESIZED_ERROR * original.steps[np.ix_(frequencies, frequencies)] / shrinking
    # Clipping, at black, white or the image's edge, spreads a block's error over its coefficients.
    is_clipped = np.isin(_blocks(copy.brightness), (0, 255)).any(axis=(-2, -1), keepdims=True)
    return PIXEL_ROUNDING + np.where(is_clipped, lost + lost.mean(), lost)


def _resizings(saved: _Saved, size: tuple[int, int]) -> Iterator[Image.Image]:
    image = saved.upright
    if image.size == size:
        yield image
        return
    for method in _FILTERS:
        yield image.resize(size, method)
    # OpenCV's way, which does not smooth first.
    yield image.transform(
        size, Image.Transform.EXTENT, (0, 0, *image.size), Image.Resampling.BILINEAR
    )
    draft = open_image(saved.file, _THUMBNAIL_GAP * min(size))
    scale = round(image.width / draft.width)
    box = (0, 0, min(draft.width, image.width / scale), min(draft.height, image.height / scale))
    for method in (Image.Resampling.BICUBIC, Image.Resampling.LANCZOS):
        yield draft.resize(size, method, box, _THUMBNAIL_GAP)


def _blocks(pixels: np.ndarray) -> np.ndarray:
    """Cut an image into (rows, columns, 8, 8), with zeros beyond its edges."""
    padded = np.pad(pixels, [(0, -side % BLOCK) for side in pixels.shape])
    return padded.reshape(len(padded) // BLOCK, BLOCK, -1, BLOCK).swapaxes(1, 2)
