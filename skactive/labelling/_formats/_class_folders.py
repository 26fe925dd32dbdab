"""Images that are sorted into a folder for each class, read as labels."""

import os
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

import numpy as np

from skactive._utils.files import file_digest
from skactive._utils.messages import warn
from skactive._vision.folder import images_by_path
from skactive._vision.images import UnreadableImageError, open_image, quiet_pillow
from skactive.labelling._formats._entry import Entry, tidy
from skactive.labelling._formats._matching import Matched, Matcher
from skactive.labelling._formats._not_labels import means_unlabelled

_SPLITS = {"train", "test", "val", "valid", "validation", "pool"}
MAX_DIFFERENCE = 12  # Of 255, anywhere in a thumbnail. Resizing or compressing does less.
# An image is decoded small, which is quick, and averaged further so that its noise cancels.
_DECODED_SIDE = 64
_COMPARED_SIZE = (16, 16)


def class_folder_rows(
    sorted_folder: Path, matcher: Matcher, listed: Container[str]
) -> list[Matched]:
    """Match each sorted image to itself or its original, or else adopt it as one from outside.

    A name that the user has `listed` is a class, whatever it seems to mean.
    """
    paths = [*images_by_path(sorted_folder)]
    if all("/" not in path for path in paths):
        raise ValueError(
            f"{sorted_folder} is a folder with no class folders in it, such as "
            f"{sorted_folder / 'cat'}. Give a label file, or sort its images."
        )
    with_images = {path.partition("/")[0] for path in paths if path.count("/") == 1}
    for name in sorted({path.partition("/")[0] for path in paths} - with_images):
        if name.lower() in _SPLITS:
            raise ValueError(f"{sorted_folder / name} holds class folders itself. Give that one.")
    folders = {path.partition("/")[0] for path in paths if "/" in path}
    unlabelled = {name for name in folders if means_unlabelled(name) and tidy(name) not in listed}
    for name in sorted(unlabelled):
        warn(
            f"{sorted_folder / name} is taken to hold images that have no label. If it is a class, "
            "list it in --classes."
        )
    originals = _Originals(matcher)
    rows: list[Matched] = []
    for path in paths:
        label, _, rest = path.partition("/")
        place = str(sorted_folder / path)
        if not rest or label in unlabelled:  # It is in no class's folder.
            rows.append((Entry(place, path), []))
            continue
        file = os.path.realpath(place)
        image = originals.of(file, rest) or matcher.adopt(file)
        rows.append((Entry(place, path, tidy(label)), [image]))
    return rows


class _Originals:
    """Finds the folder's image that a sorted file is, or is a copy of."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.by_file: dict[str, str] = {}
        self.by_size = defaultdict[int, list[str]](list)
        self.by_digest = defaultdict[bytes, list[str]](list)
        for path in matcher.paths:
            file = os.path.realpath(matcher.folder / path)
            self.by_file[file] = path
            with suppress(OSError):
                self.by_size[os.path.getsize(file)].append(path)

    def of(self, file: str, name: str) -> str | None:
        if file in self.by_file:
            return self.by_file[file]
        folder = self.matcher.folder
        # A name alone proves nothing: every camera has an IMG_0001.
        namesakes = sorted(self.matcher.namesakes(Path(name).stem), key=lambda path: path != name)
        with suppress(OSError, UnreadableImageError):
            for path in self.by_size.pop(os.path.getsize(file), ()):  # Each is read once at most.
                with suppress(OSError):
                    self.by_digest[file_digest(folder / path)].append(path)
            if copies := self.by_digest.get(file_digest(file)):
                return next((path for path in namesakes if path in copies), copies[0])
            differences = {path: _difference(file, folder / path) for path in namesakes}
            if differences and min(differences.values()) <= MAX_DIFFERENCE:
                return min(differences, key=differences.__getitem__)
        return None


def _difference(one: str | Path, other: str | Path) -> float:
    return float(np.abs(_thumbnail(one) - _thumbnail(other)).max())


def _thumbnail(file: str | Path) -> np.ndarray:
    with quiet_pillow():
        return np.asarray(open_image(file, _DECODED_SIDE).resize(_COMPARED_SIZE), float)
