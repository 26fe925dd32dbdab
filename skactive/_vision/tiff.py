"""TIFF files, in which microscopes and satellites keep their channels, pages and depths."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from skactive._vision.limits import check_size
from skactive._vision.raster import Raster, full_value
from skactive._vision.rendering import Rendering, UnreadableImageError

_GDAL_NO_DATA = 42113  # The tag, which holds a number as text.
_PLAIN_COLOURS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
_ALPHAS = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)

Page = list[tuple[Any, int]]
"""One view of the scene: the series and place of its directory, or of one for each channel."""


def read_tiff(path: str, rendering: Rendering) -> tuple[Raster, int]:
    """Return the chosen values, and the EXIF orientation that is still to be applied."""
    with tifffile.TiffFile(path) as file:
        if not any(series.is_multifile for series in file.series):
            return _read(file, rendering)
    with tifffile.TiffFile(path, is_ome=False) as file:  # An image is what its own file holds.
        return _read(file, rendering)


def count_tiff_pixels(path: str) -> int:
    with tifffile.TiffFile(path) as file:
        return file.pages.first.imagewidth * file.pages.first.imagelength


def _read(file: Any, rendering: Rendering) -> tuple[Raster, int]:
    scenes = [series for series in file.series if not series.keyframe.is_reduced] or file.series
    pages = [page for series in scenes for page in _pages_of(series)]
    first = scenes[0].keyframe
    is_grey = first.samplesperpixel == 1 and len(pages[0]) == 1
    if is_grey and rendering.channels and rendering.page is None:
        pages = [[page[0] for page in pages]]  # Nothing but the choice says that they are channels.

    if first.samplesperpixel == 1 and len(pages[0]) > 1:  # Read only those that are chosen.
        chosen = rendering.channels_of(len(pages[0]))
        pages = [[page[at] for at in chosen] for page in pages]
        rendering = Rendering(page=rendering.page)
    bands = rendering.one_page(len(pages), lambda at: _bands(file, pages[at]))
    has_alpha = _is_marked_alpha(first) and _is_mask(bands[..., -1])
    raster = Raster.of_bands(bands, has_alpha, rendering, _no_data(first))
    is_turned_by_pillow = _needs_pillow(first)
    return raster, 1 if is_turned_by_pillow else first.tags.valueof("Orientation", 1)


def _pages_of(series: Any) -> list[Page]:
    """Every axis beyond a directory's own is one of pages, but for that of the channels."""
    own = series.keyframe
    n_directories = series.size // own.size
    if len(series) < n_directories:
        raise UnreadableImageError("its pages have no directories. Save it as a BigTIFF")
    places = np.arange(n_directories)[:, None]
    n_outer = series.ndim - own.ndim
    axis = series.axes.find("C", 0, max(0, n_outer))
    if axis >= 0 and math.prod(series.shape[:n_outer]) == n_directories:
        grid = places.reshape(series.shape[:n_outer])
        places = np.moveaxis(grid, axis, -1).reshape(-1, series.shape[axis])
    return [[(series, place) for place in page] for page in places.tolist()]


def _bands(file: Any, page: Page) -> np.ndarray:
    """Return a page as (height, width, bands)."""
    own = page[0][0].keyframe
    check_size(own.imagewidth * own.imagelength, own.nbytes * len(page))
    planes = [_planes(file, series[place]) for series, place in page]
    if len({plane.shape for plane in planes}) > 1:
        raise UnreadableImageError("its pages differ in size. Choose one, as in --page 1")
    return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)


def _planes(file: Any, directory: Any) -> np.ndarray:
    own = directory.keyframe
    if own.imagedepth > 1:
        raise UnreadableImageError("it is a volume in one page. Save it with a page for each slice")
    if _needs_pillow(own):
        # Given a path, Pillow maps the file, and garbles it if it lies on its side.
        with open(file.filehandle.path, "rb") as stream, Image.open(stream) as image:
            image.seek(directory.index)
            return np.asarray(image.convert("RGB"))
    values = directory.asarray(maxworkers=1)  # Each image has a thread already.
    if values.dtype.kind not in "uif":
        raise UnreadableImageError(f"its values are {values.dtype}, and not brightnesses")
    if own.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        values = (full_value(values) - values).astype(values.dtype)
    planes_first = values.reshape(own.shaped)[:, 0]
    return np.moveaxis(planes_first, 0, 2).reshape(own.imagelength, own.imagewidth, -1)


def _needs_pillow(own: Any) -> bool:
    """Whether it is a picture in another colour space: CMYK, a palette, or ink on white."""
    return own.bitspersample in range(9) and (
        own.photometric not in _PLAIN_COLOURS or own.bitspersample < 8
    )


def _is_marked_alpha(own: Any) -> bool:
    marks: Sequence[int] = own.extrasamples
    return bool(marks) and marks[-1] in _ALPHAS and not _needs_pillow(own)


def _is_mask(band: np.ndarray) -> bool:
    """Many programs mark any fourth band as alpha, so only one that is on or off is believed."""
    return bool(np.all((band == 0) | (band == full_value(band))))


def _no_data(own: Any) -> float | None:
    text = own.tags.valueof(_GDAL_NO_DATA)
    return float(text.replace(",", ".")) if text else None
