"""The first part of a job: a folder's images, and their features."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from skactive._vision.rendering import Rendering
from skactive.labelling._backbones import Backbone, open_features
from skactive.labelling._web import thumbnail_url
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
            yield self.features

    def thumbnail_url(self, path: str, side: int) -> str:
        return thumbnail_url(self.root / path, side, self.rendering)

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
