"""Small copies of images, to embed in a page or a task."""

import base64
import io
from pathlib import Path

from skactive._images import UnreadableImageError, open_image, quiet_pillow

_SIDE = 512


def thumbnail_url(path: Path) -> str:
    """Return a small JPEG of the image as a ``data:`` URL, with none of its metadata."""
    try:
        with quiet_pillow():
            image = open_image(path, _SIDE)
    except UnreadableImageError as error:
        raise ValueError(f"Cannot show {path}: {error}.") from error
    image.thumbnail((_SIDE, _SIDE))
    image.info.clear()
    jpeg = io.BytesIO()
    # The page enlarges a small image, and its compression marks with it.
    image.save(jpeg, "JPEG", quality=75 if max(image.size) > 128 else 95, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
