"""How large an image may be. Several are decoded at once, each in a thread of its own."""

from skactive._vision.rendering import UnreadableImageError

MAX_PIXELS = 100_000_000
MAX_BYTES = 4 * MAX_PIXELS  # What Pillow takes for that many in colour.
TOO_MANY_PIXELS = f"it is over the limit of {MAX_PIXELS // 10**6} million pixels"


def check_size(n_pixels: int, n_bytes: int = 0) -> None:
    """Refuse a page from its header, before any of it is decoded."""
    if n_pixels > MAX_PIXELS:
        raise UnreadableImageError(TOO_MANY_PIXELS)
    if n_bytes > MAX_BYTES:
        raise UnreadableImageError(f"a page of it is over the limit of {MAX_BYTES // 10**6} MB")
