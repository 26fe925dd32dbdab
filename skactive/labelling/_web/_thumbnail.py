"""Copies of images that a browser can show."""

import base64
import io

import numpy as np
from PIL import Image, ImageFilter, ImageOps

PAGE_SIDE, TASK_SIDE, TILE_SIDE = 1280, 512, 320
_SHADE = 0.35  # The brightness that is left to a place with no evidence.
_STRONG = 0.5  # Evidence that is fully lit, and outlined.
_YELLOW = (255, 210, 0)


def thumbnail(image: Image.Image, side: int, evidence: np.ndarray | None = None) -> bytes:
    """Return a JPEG of the image, of at most that side and with none of its metadata."""
    is_small = max(image.size) <= 512  # The page enlarges it, and its compression marks with it.
    image.thumbnail((side, side))
    if evidence is not None:
        image = _lit_by(evidence, image)
    image.save(jpeg := io.BytesIO(), "JPEG", quality=92 if is_small else 80)
    return jpeg.getvalue()


def as_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _lit_by(evidence: np.ndarray, image: Image.Image) -> Image.Image:
    """Shade all but the evidence, whose own colours stay. Outline it, for a dark image's sake."""
    # A small image is enlarged first, or the outline would cover it.
    image = ImageOps.contain(image, (PAGE_SIDE, PAGE_SIDE))
    strength = np.asarray(Image.fromarray(evidence).resize(image.size, Image.Resampling.BILINEAR))
    light = _SHADE + (1 - _SHADE) * (strength / _STRONG).clip(0, 1)
    pixels = (np.asarray(image) * light[..., None]).astype(np.uint8)
    is_strong = strength >= _STRONG
    grown = Image.fromarray(is_strong).convert("L").filter(ImageFilter.MaxFilter(5))
    pixels[(np.asarray(grown) > 0) & ~is_strong] = _YELLOW
    return Image.fromarray(pixels)
