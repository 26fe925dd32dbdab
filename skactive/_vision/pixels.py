"""Any kind of image as bytes, at the size that a net is to see."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from PIL import Image

from skactive._vision.images import (
    NO_CHOICES,
    count_pixels,
    open_image,
    quiet_pillow,
    resized,
    to_rgb,
)
from skactive._vision.rendering import Rendering, UnreadableImageError

MIN_SIDE = 8  # A smaller square shows a pretrained net nothing.
# A large image is first shrunk by a whole factor. From this gap on, the eye cannot tell.
_REDUCING_GAP = 3
SIDE_STEP = 14  # DINOv2's patch. It also gives images of nearly one shape a batch together.
MAX_ASPECT = 16  # A longer strip is squashed, or it would be less than a few patches wide.
_MAX_CHANNELS = 4  # RGBA. A longer axis is a side of the image.
_N_SIZES = 200  # Enough for a steady median, and few enough to read in every run.


def as_sources(X: Any, owner: str) -> list[Any]:
    """Return a list of images, arrays and paths, with the paths as text."""
    if isinstance(X, str | os.PathLike | Image.Image):
        raise ValueError(f"{owner} takes a list of images or their paths, not the single {X!r}.")
    if getattr(X, "ndim", None) == 2 and X.shape[1] == 1:  # One column of paths.
        X = np.asarray(X)[:, 0]
    sources = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in X]
    if not sources:
        raise ValueError(f"{owner} was given no images.")
    return sources


def read_pixels(
    source: Any, side: int, rendering: Rendering = NO_CHOICES, keeps_shape: bool = False
) -> np.ndarray | UnreadableImageError:
    """Return an image as (side, side, 3) bytes, or as many in its own shape; or its fault."""
    try:
        if isinstance(source, str):
            image = open_image(source, side, rendering)
        else:
            image = to_rgb(_as_image(source), rendering)
    except UnreadableImageError as error:
        return error
    size = size_at(image.size, side) if keeps_shape else (side, side)
    return resized(image, *size, _REDUCING_GAP)


def read_all_pixels(sources: Sequence[Any], side: int, rendering: Rendering) -> np.ndarray:
    """Return squares of (images, side, side, 3), or raise for the first that cannot be read."""
    with quiet_pillow():
        images: list[Any] = [read_pixels(each, side, rendering) for each in sources]
    for source, image in zip(sources, images, strict=True):
        if isinstance(image, UnreadableImageError):
            raise ValueError(f"Cannot read the image {source}: {image}.")
    return np.stack(images)


def size_at(size: tuple[int, int], side: int) -> tuple[int, int]:
    """Return a width and height of the same shape, with about the area of a square of `side`."""
    width, height = size
    stretch = math.sqrt(min(max(width / height, 1 / MAX_ASPECT), MAX_ASPECT))
    return _in_steps(side * stretch), _in_steps(side / stretch)


def usual_side(sources: Sequence[str]) -> float:
    """Return the side of a square as large as the median image, from a sample's headers."""
    areas = []
    for source in sources[:: max(1, math.ceil(len(sources) / _N_SIZES))]:
        with suppress(UnreadableImageError):
            areas.append(count_pixels(source))
    return math.sqrt(np.median(areas)) if areas else 0.0


def _in_steps(length: float) -> int:
    return SIDE_STEP * max(1, round(length / SIDE_STEP))


def _as_image(source: Any) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    array = np.asarray(source.cpu() if isinstance(source, torch.Tensor) else source)
    if array.ndim == 3 and array.shape[0] <= _MAX_CHANNELS < array.shape[2]:
        array = np.moveaxis(array, 0, 2)
    has_channels = array.ndim == 3 and array.shape[2] <= _MAX_CHANNELS
    if array.dtype != np.uint8 or not (array.ndim == 2 or has_channels):
        raise ValueError(
            "An image must be a path, a Pillow image, or a uint8 array of (height, width) with up "
            f"to {_MAX_CHANNELS} channels, not {array.dtype} of shape {array.shape}."
        )
    return Image.fromarray(array[:, :, 0] if array.shape[2:] == (1,) else array)
