"""The first part of a job: a folder's images, and their features."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from skactive._vision.images import is_plain_photo, open_image, quiet_pillow
from skactive._vision.rendering import Rendering, UnreadableImageError
from skactive.labelling._backbones import Backbone, open_features, unreadable_images
from skactive.labelling._web import as_url, thumbnail
from skactive.models import PoolFeatures


class Folder:
    """The images, each known by its relative path and by its position in `paths`.

    Labelled images from class folders elsewhere are `outside`. They come after the folder's own,
    and are trained on but never picked or predicted.
    """

    def __init__(
        self, root: Path, paths: list[str], outside: Collection[str], backbone: Backbone
    ) -> None:
        self.root = root
        self.backbone = backbone
        self.rows: Any = None
        """Once it is read, what a learner takes for each of `paths`."""
        self.problems: dict[str, str] = {}
        """Why each image that has left the list could not be read."""
        self._outside = [*outside]
        self._list([*paths, *outside])

    @property
    def own_paths(self) -> list[str]:
        return self.paths[: self.n_own]

    @property
    def rendering(self) -> Rendering:
        """How the model and the screen see the images."""
        return self.backbone._rendering()

    @contextmanager
    def reading_features(
        self, bar: Any = None, fitted: PoolFeatures | None = None
    ) -> Iterator[Any]:
        """Yield `features`, with a row for each of `paths`. Unreadable images leave the list."""
        with open_features(self.root, self.paths, self.backbone, bar, fitted) as self.features:
            self._list(self.features.paths)
            self.rows = self.features
            self.problems = self.features.problems
            yield self.features

    def readable_rows(self, bar: Any = None) -> Any:
        """Return `rows`, the images' files. Unreadable images leave the list."""
        self.problems = unreadable_images(self.root, self.paths, self.backbone, bar)
        self._list([path for path in self.paths if path not in self.problems])
        if not self.paths:
            raise ValueError(f"None of the images in {self.root} can be read.")
        self.rows = [os.path.abspath(self.root / path) for path in self.paths]
        return self.rows

    def again(self, paths: list[str]) -> "Folder":
        """Return the folder with these images, to be read anew."""
        return Folder(self.root, paths, (), self.backbone)

    def picture(self, path: str, side: int | None = None) -> Image.Image:
        """Return an image as the model sees it, at no less than that side."""
        try:
            return open_image(self.root / path, side, self.rendering)
        except UnreadableImageError as error:
            raise ValueError(f"Cannot show {self.root / path}: {error}.") from error

    def plain_photo(self, path: str) -> bytes | None:
        """Return an image's file, if a browser would show it as we do."""
        file = self.root / path
        return file.read_bytes() if is_plain_photo(file) and not self.rendering.channels else None

    def thumbnail(self, path: str, side: int, evidence: np.ndarray | None = None) -> bytes:
        return thumbnail(self.picture(path, side), side, evidence)

    def thumbnail_url(self, path: str, side: int) -> str:
        with quiet_pillow():
            return as_url(self.thumbnail(path, side))

    def mask(self, paths: Iterable[str]) -> np.ndarray:
        """Return the mask of these images and of those outside the folder."""
        mask = np.arange(len(self.paths)) >= self.n_own
        mask[[self.positions[path] for path in paths if path in self.positions]] = True
        return mask

    def n_left(self, taken: Iterable[str]) -> int:
        """Count the folder's own images that are not `taken`."""
        return int(np.sum(~self.mask(taken)))

    def require_left(self, taken: Iterable[str], n_wanted: int) -> None:
        n_left = self.n_left(taken)
        if n_left < n_wanted:
            advice = f" Use -n {n_left}." if n_left else ""
            raise ValueError(
                f"Asked for {n_wanted} images, but {n_left} of the {self.n_own} in {self.root} are "
                f"left to label.{advice}"
            )

    def _list(self, paths: list[str]) -> None:
        self.paths = paths
        self.positions = {path: position for position, path in enumerate(paths)}
        self.n_own = len(paths) - sum(path in self.positions for path in self._outside)
