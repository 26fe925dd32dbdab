"""An image's values as its file stores them, and their conversion to bytes."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from skactive._vision.rendering import N_COLOURS, PixelRange, Rendering

ODD_PIXELS = 0.001  # The share of an image that may be dead or hot pixels, at either end.
_NEARLY_OPAQUE = 0.98  # Lossy encoders and some editors leave alpha a little short.
_LARGEST_VALUE = 1e30  # The ends of float32's range mark missing data, often with no tag.
_STRIP_VALUES = 2**22  # Converted at a time, since floats take four times the memory of bytes.
_INTEGER_WHITES = (255, 4095, 65535)  # Cameras store 8 and 12 bits in 16.
_FLOAT_WHITES = (1, 3, 15, 63, *_INTEGER_WHITES)


@dataclass(frozen=True)
class Raster:
    values: np.ndarray
    """Of shape (height, width, channels), with one to three channels."""
    alpha: np.ndarray | None = None
    no_data: float | None = None
    """The value that the file declares to be no measurement."""

    @classmethod
    def of_bands(
        cls, bands: np.ndarray, has_alpha: bool, rendering: Rendering, no_data: float | None = None
    ) -> Self:
        """Take the chosen channels. If it `has_alpha`, the last band is one only by choice."""
        n_bands = bands.shape[2]
        if has_alpha and n_bands not in (rendering.channels or ()):
            chosen = rendering.channels_of(n_bands - 1)
            return cls(bands[..., chosen], bands[..., -1], no_data)
        return cls(bands[..., rendering.channels_of(n_bands)], None, no_data)

    @property
    def is_deep(self) -> bool:
        return self.values.dtype != np.uint8

    def measured(self, rows: slice = slice(None)) -> np.ndarray:
        """Return the values as floats, with NaN where there is no data."""
        stored = self.values[rows]
        with np.errstate(over="ignore"):
            values = stored.astype(np.float32)
        values[np.abs(values) > _LARGEST_VALUE] = np.nan
        if self.no_data is not None:
            values[stored == self.no_data] = np.nan
        if self.alpha is not None:
            values[self.alpha[rows] == 0] = np.nan
        return values

    def strips(self) -> list[slice]:
        n_rows = max(2, _STRIP_VALUES // self.values[0].size)
        return [slice(start, start + n_rows) for start in range(0, len(self.values), n_rows)]

    def to_image(self, pixel_range: PixelRange | None) -> Image.Image:
        """Return it in 8 bits. Two channels are red and green, and missing data is black."""
        pixels = self._scaled(pixel_range or self._round_range()) if self.is_deep else self.values
        n_channels = pixels.shape[2]
        if n_channels == 1:
            image = Image.fromarray(pixels[..., 0])
        else:
            image = Image.fromarray(np.pad(pixels, [(0, 0), (0, 0), (0, N_COLOURS - n_channels)]))
        if self.alpha is not None:
            opacity = self.alpha * np.float32(255 / full_value(self.alpha))
            image.putalpha(Image.fromarray(np.rint(opacity).astype(np.uint8)))
        return image

    def _scaled(self, pixel_range: PixelRange) -> np.ndarray:
        black, white = pixel_range
        pixels = np.empty(self.values.shape, np.uint8)
        for rows in self.strips():
            shares = (self.measured(rows) - black) / (white - black)
            pixels[rows] = np.rint(255 * np.nan_to_num(shares.clip(0, 1)))
        return pixels

    def _round_range(self) -> PixelRange:
        """Return a scale for an image on its own: a usual one, which others are likely to share."""
        values = np.nan_to_num(self.measured(), copy=False)
        low = np.quantile(values, ODD_PIXELS, method="higher")
        high = np.quantile(values, 1 - ODD_PIXELS, method="lower")
        black = -_power_of_two(-low) if low < 0 else 0.0
        for white in _FLOAT_WHITES if self.values.dtype.kind == "f" else _INTEGER_WHITES:
            if high <= white:
                return black, float(white)
        return black, _power_of_two(high)


def full_value(band: np.ndarray) -> float:
    return 1.0 if band.dtype.kind == "f" else float(np.iinfo(band.dtype).max)


def is_transparency(band: np.ndarray) -> bool:
    """Whether a band that is marked as alpha may be that. An infrared one is nowhere opaque."""
    most = band.max()
    return bool(most == 0 or most >= _NEARLY_OPAQUE * full_value(band))


def _power_of_two(at_least: float) -> float:
    return 2.0 ** math.ceil(math.log2(at_least))
