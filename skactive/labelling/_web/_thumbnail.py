"""Copies of images that a browser can show."""

import base64
import io
from pathlib import Path

from skactive._vision.images import NO_CHOICES, open_image, quiet_pillow
from skactive._vision.rendering import Rendering, UnreadableImageError

PAGE_SIDE, TASK_SIDE, TILE_SIDE = 1280, 512, 320


def thumbnail(path: Path, side: int, rendering: Rendering = NO_CHOICES) -> bytes:
    """Return a JPEG of the image, of at most that side and with none of its metadata."""
    try:
        image = open_image(path, side, rendering)
    except UnreadableImageError as error:
        raise ValueError(f"Cannot show {path}: {error}.") from error
    is_small = max(image.size) <= 512  # The page enlarges it, and its compression marks with it.
    image.thumbnail((side, side))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=92 if is_small else 80)
    return jpeg.getvalue()


def thumbnail_url(path: Path, side: int, rendering: Rendering = NO_CHOICES) -> str:
    """Return the thumbnail as a ``data:`` URL."""
    with quiet_pillow():
        jpeg = thumbnail(path, side, rendering)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
