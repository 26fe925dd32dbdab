"""One scale from black to white for all of a folder's images of more than 8 bits."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from PIL import Image

from skactive._vision.images import MAY_BE_DEEP, NO_CHOICES, deep_raster, is_deep
from skactive._vision.raster import ODD_PIXELS, Raster
from skactive._vision.rendering import PixelRange, Rendering, UnreadableImageError

MAX_SAMPLES = 64  # Each is decoded in every run, even if its features are cached.
_ODD_IMAGES = 0.1  # The share that may be over- or underexposed.
_MAX_STRETCH = 2  # Those still fit if that costs the others no more than half their contrast.
_N_STEPS = 16  # The ends are rounded to about this part of the range, so they seldom change.
# As shares of a model's range. Values of 12 bits have a sixteenth of the contrast of 16.
_MAX_OVERSHOOT = 0.5
_MIN_CONTRAST = 0.1


def with_scale(rendering: Rendering, sources: Sequence[Any]) -> Rendering:
    """Return `rendering`, with the common range of `sources` if it has none of its own."""
    return replace(rendering, pixel_range=rendering.pixel_range or common_range(sources, rendering))


def common_range(sources: Sequence[Any], rendering: Rendering = NO_CHOICES) -> PixelRange | None:
    """Return the range of the deep ones among some paths and images, judged on a sample."""
    extents = _extents(sources, rendering)
    if not extents:
        return None
    black, white = _usual_range(extents)
    if n_clipped := sum(low < black or high > white for low, high in extents):
        warnings.warn(
            f"Deep images are scaled from {black:g} to {white:g}, which clips {n_clipped} of the "
            f"{len(extents)} looked at. To change that, give the pixel range (--pixel-range).",
            stacklevel=2,
        )
    return black, white


def warn_of_another_scale(trained: Rendering, sources: Sequence[Any]) -> None:
    """Warn if a model's scale would clip new images badly, or leave them almost no contrast."""
    extents = _extents(sources, trained) if trained.pixel_range else []
    if not (trained.pixel_range and extents):
        return
    black, white = trained.pixel_range
    low, high = _usual_range(extents)
    is_clipped = max(black - low, high - white) > _MAX_OVERSHOOT * (white - black)
    is_flat = high - low < _MIN_CONTRAST * (white - black)
    if is_clipped or is_flat:
        warnings.warn(
            f"The model scales deep images from {black:g} to {white:g}, but these seem to run "
            f"from {low:g} to {high:g}. If they are on another scale, give --pixel-range.",
            stacklevel=2,
        )


def _extents(sources: Sequence[Any], rendering: Rendering) -> list[PixelRange]:
    return [*filter(None, map(_extent, _sample(sources, rendering)))]


def _usual_range(extents: list[PixelRange]) -> PixelRange:
    lows, highs = np.transpose(extents)
    usual_low = np.quantile(lows, _ODD_IMAGES, method="lower")
    usual_high = np.quantile(highs, 1 - _ODD_IMAGES, method="higher")
    reach = _MAX_STRETCH * (usual_high - usual_low) or math.inf
    darkest = lows[lows >= usual_high - reach].min()
    brightest = highs[highs <= usual_low + reach].max()
    return _rounded_out(darkest, brightest)


def _sample(sources: Sequence[Any], rendering: Rendering) -> Iterator[Raster]:
    candidates = [
        each
        for each in sources
        if (isinstance(each, str) and each.lower().endswith(MAY_BE_DEEP))
        or (isinstance(each, Image.Image) and is_deep(each))
    ]
    step = max(1, math.ceil(len(candidates) / MAX_SAMPLES))
    for source in candidates[::step]:
        with suppress(UnreadableImageError):
            if raster := deep_raster(source, rendering):
                yield raster


def _extent(raster: Raster) -> PixelRange | None:
    """Return an image's darkest and brightest values, but for lone dead and hot pixels."""
    ends = []
    for rows in raster.strips():
        values = raster.measured(rows)
        if np.isnan(values).all():
            continue
        ends.append(np.nanquantile(values, ODD_PIXELS, method="higher"))
        ends.append(np.nanquantile(values, 1 - ODD_PIXELS, method="lower"))
        # A spot of two pixels by two is no fault of the sensor, and may be what is sought.
        corners = values[1:, 1:], values[1:, :-1], values[:-1, 1:], values[:-1, :-1]
        ends.append(np.fmin.reduce(reduce(np.maximum, corners), axis=None, initial=np.nan))
        ends.append(np.fmax.reduce(reduce(np.minimum, corners), axis=None, initial=np.nan))
    return (float(np.nanmin(ends)), float(np.nanmax(ends))) if ends else None


def _rounded_out(low: float, high: float) -> PixelRange:
    if low == high:  # Blank images, which any scale suits.
        return float(min(low, 0)), float(max(high, 0) or 1)
    step = 2.0 ** round(math.log2((high - low) / _N_STEPS))
    return step * math.floor(low / step), step * math.ceil(high / step)
