"""What is to be seen of an image that holds more than a picture in 8-bit colour."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from numbers import Integral
from typing import Any

import numpy as np

N_COLOURS = 3
BRIGHTEST = "max"
AS_IN_FORMAT_2 = "format 2"
"""The `page` of a model that was stored then: it learnt from the first frame, as Pillow gave it."""

PixelRange = tuple[float, float]
"""The values that are black and white in an image of more than 8 bits."""


class UnreadableImageError(ValueError):
    """A file cannot be used as an image. The message is the reason, without the file's name."""


@dataclass(frozen=True)
class Rendering:
    """The user's choices, as on ``Backbone``. Channels and pages are counted from 1."""

    pixel_range: PixelRange | None = None
    channels: tuple[int, ...] | None = None
    page: int | str | None = None

    @classmethod
    def checked(cls, pixel_range: Any, channels: Any, page: Any) -> "Rendering":
        if pixel_range is not None:
            pixel_range = _checked_range(pixel_range)
        if channels is not None:
            channels = _checked_channels(channels)
        if page not in (None, BRIGHTEST, AS_IN_FORMAT_2) and not _is_number(page):
            raise ValueError(f"The page must be a number from 1, or {BRIGHTEST!r}, not {page!r}.")
        return cls(pixel_range, channels, int(page) if _is_number(page) else page)

    def channels_of(self, n_channels: int) -> list[int]:
        """Return the positions of the channels to show as red, green and blue."""
        if self.channels is None or n_channels == 1:
            if n_channels > N_COLOURS:
                raise UnreadableImageError(
                    f"it has {n_channels} channels or bands, and three can be seen. Choose them, "
                    "as in --channels 1 2 3"
                )
            return [*range(n_channels)]
        if max(self.channels) > n_channels:
            raise UnreadableImageError(f"it has no channel {max(self.channels)}, only {n_channels}")
        return [number - 1 for number in self.channels]

    def one_page(self, n_pages: int, read: Callable[[int], np.ndarray]) -> np.ndarray:
        """Return the chosen page, or each pixel's maximum. Pages are `read` one at a time."""
        if n_pages == 1:
            return read(0)
        if self.page == BRIGHTEST:
            return reduce(_brighter, map(read, range(n_pages)))
        if not isinstance(self.page, int):
            raise UnreadableImageError(
                f"it has {n_pages} pages or frames. Choose one with --page 1, or their brightest "
                "with --page max. If each is a channel, choose those, as in --channels 1 2"
            )
        if self.page > n_pages:
            raise UnreadableImageError(f"it has no page {self.page}, only {n_pages}")
        return read(self.page - 1)


def _brighter(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.shape != second.shape:
        raise UnreadableImageError("its pages differ in size. Choose one, as in --page 1")
    return np.fmax(first, second)


def _checked_range(ends: Any) -> PixelRange:
    if np.shape(ends) != (2,) or not -math.inf < ends[0] < ends[1] < math.inf:
        raise ValueError(f"The pixel range must be a low and a high value, not {ends!r}.")
    return float(ends[0]), float(ends[1])


def _checked_channels(channels: Any) -> tuple[int, ...]:
    numbers = channels if isinstance(channels, Sequence | np.ndarray) else [channels]
    if not (1 <= len(numbers) <= N_COLOURS and all(map(_is_number, numbers))):
        raise ValueError(f"The channels must be one to three numbers from 1, not {channels!r}.")
    return tuple(map(int, numbers))


def _is_number(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1
