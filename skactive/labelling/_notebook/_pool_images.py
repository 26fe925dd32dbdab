"""A pool's rows as the images of a folder: each has a name, a checksum and a picture."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from skactive._pool import Pool, holds_paths, to_host
from skactive._vision.images import to_rgb
from skactive.labelling._backbones import Backbone
from skactive.labelling._formats import Checksums, Matcher, checksum_of
from skactive.labelling._project import Folder

N_FOR_SCALE = 64  # Rows, which nearly always hold a black and a white pixel between them.
_COLOURS = (1, 3, 4)
_OVERSHOOT = 0.02  # Resizing can take a pixel just past black or white.


def open_pool_images(X_pool: Any, backbone: Backbone) -> tuple[Folder, Matcher]:
    pool = Pool(X_pool, "X_pool").check_not_empty()
    if holds_paths(pool.first_row):
        files = [*map(os.path.abspath, pool.read(np.arange(len(pool))))]
        root = Path(os.path.commonpath([*map(os.path.dirname, files)]))
        names = [*dict.fromkeys(Path(file).relative_to(root).as_posix() for file in files)]
        if len(names) < len(files):
            raise ValueError("X_pool names an image twice. Give each path once.")
        return Folder(root, names, (), backbone._suited_to(files)), FixedMatcher(root, names)
    folder = RowFolder(pool, X_pool, backbone)
    return folder, FixedMatcher(folder.root, folder.paths, RowChecksums(folder))


class FixedMatcher(Matcher):
    """A pool has the rows that it was given, whatever comes into their folder."""

    needs_own_file = False  # Cells are often run again on another pool. Its rows stay in the file.

    def __init__(self, folder: Path, names: list[str], checksums: Checksums | None = None) -> None:
        super().__init__(folder, checksums, {name: name for name in names})

    def listed_again(self) -> Matcher:
        return self


class RowFolder(Folder):
    """Its images are arrays, tensors or a dataset's items."""

    def __init__(self, pool: Pool, X_pool: Any, backbone: Backbone) -> None:
        names = [f"row_{row}.png" for row in range(len(pool))]
        super().__init__(Path("X_pool"), names, (), backbone)
        self._pool = pool
        self._given = X_pool
        self.picture(names[0])  # Refuse at once what cannot be shown.

    def readable_rows(self, bar: Any = None) -> Any:
        self.rows = self._given
        return self.rows

    def again(self, paths: list[str]) -> Folder:
        return self

    def raw(self, path: str) -> Any:
        rows = to_host(self._pool.read_raw(np.array([self.positions[path]])))
        if not isinstance(rows, np.ndarray):
            raise ValueError(f"The rows of X_pool must be images, not a {type(rows).__name__}.")
        return rows[0]

    def picture(self, path: str, side: int | None = None) -> Image.Image:
        row = self.raw(path)
        if isinstance(row, Image.Image):
            return to_rgb(row)
        pixels = _channels_last(row)
        if pixels.dtype != np.uint8:
            black, white = self._ends
            shares = (pixels.astype(float) - black) / np.maximum(white - black, 1e-12)
            pixels = np.rint(255 * np.nan_to_num(shares).clip(0, 1)).astype(np.uint8)
        return to_rgb(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))

    def plain_photo(self, path: str) -> bytes | None:
        return None

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Return black and white. A normalisation gives each channel its own, so that is undone."""
        names = self.paths[:: max(1, len(self.paths) // N_FOR_SCALE)]
        sample = [_channels_last(self.raw(name)).astype(float) for name in names]
        low = np.min([np.nanmin(each, axis=(0, 1)) for each in sample], axis=0)
        high = np.max([np.nanmax(each, axis=(0, 1)) for each in sample], axis=0)
        if low.min() < -_OVERSHOOT:
            return low, high
        white = 1 if high.max() <= 1 + _OVERSHOOT else high.max()
        return np.zeros(1), np.full(1, white)


def _channels_last(row: Any) -> np.ndarray:
    pixels = np.asarray(row)
    if pixels.ndim == 2:
        return pixels[..., None]
    if pixels.ndim == 3 and pixels.shape[2] in _COLOURS and pixels.shape[0] > max(_COLOURS):
        return pixels
    if pixels.ndim == 3 and pixels.shape[0] in _COLOURS:
        return np.moveaxis(pixels, 0, 2)
    raise ValueError(
        f"The rows of X_pool have the shape {pixels.shape}, so they cannot be shown. Give images "
        "of (height, width), with 1, 3 or 4 channels first or last."
    )


class RowChecksums(Checksums):
    """A label belongs to a row's values, so another pool gets none of them."""

    def __init__(self, folder: RowFolder) -> None:
        super().__init__(folder.root)
        self._folder = folder
        self._found: dict[str, str] = {}

    def of(self, path: str) -> str:
        if path not in self._found and path in self._folder.positions:
            values = np.ascontiguousarray(self._folder.raw(path))
            self._found[path] = checksum_of(values.nbytes, hashlib.sha256(values.data).digest())
        return self._found.get(path, "")

    def _size(self, path: str) -> int | None:
        return np.asarray(self._folder.raw(path)).nbytes
