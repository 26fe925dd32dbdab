"""Making one array of Pillow images that differ in size or mode."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from skactive._pool._batch import Batch, holds_images, holds_objects
from skactive._vision.images import is_deep, resized, to_rgb

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_MAX_GREY_SPREAD = 8  # Between a pixel's channels. JPEG leaves a few levels in a grey image.


def common_shape(images: Sequence[Image.Image]) -> tuple[int, ...]:
    """Return the first image's shape as an array; in RGB if the images differ in mode."""
    first = images[0]
    is_plain = not first.palette and all(image.mode == first.mode for image in images)
    n_channels = len(first.getbands()) if is_plain else 3
    if n_channels == 1:
        return first.height, first.width
    return first.height, first.width, n_channels


def shape_like(rows: Batch, own: tuple[int, ...]) -> tuple[int, ...] | None:
    """Return the shape that makes images like `rows`: ``None`` if those are Pillow images too."""
    if holds_objects(rows):
        return None
    shape = tuple(getattr(rows, "shape", ())[1:])
    has_bands = len(shape) == 3 and shape[2] in _MODES
    return shape if len(shape) == 2 or has_bands else own


def to_pixels(rows: Batch, shape: tuple[int, ...]) -> Batch:
    """Replace Pillow images by one array, whose rows have `shape`: height, width and any bands."""
    if isinstance(rows, Mapping):
        return {name: to_pixels(values, shape) for name, values in rows.items()}
    return np.stack([_pixels(image, shape) for image in rows]) if holds_images(rows) else rows


def _pixels(image: Image.Image, shape: tuple[int, ...]) -> np.ndarray:
    if not isinstance(image, Image.Image):
        raise ValueError(f"The rows mix Pillow images with {type(image).__name__}. Use one kind.")
    n_channels = shape[2] if len(shape) == 3 else 1
    if image.palette or len(image.getbands()) != n_channels:
        if n_channels < 3 and _has_colour(image):
            raise ValueError(
                "The first images were grey, and a later one would lose its colour to be like "
                'them. Call convert("RGB") on every image, or convert("L"), and fit again.'
            )
        if is_deep(image):  # Pillow's own conversion would clip at 255.
            image = to_rgb(image)
        image = image.convert(_MODES[n_channels])
    height, width = shape[:2]
    return resized(image, width, height).reshape(shape)


def _has_colour(image: Image.Image) -> bool:
    spreads = np.ptp(np.asarray(image.convert("RGB")), axis=2)
    return spreads.max() > _MAX_GREY_SPREAD
