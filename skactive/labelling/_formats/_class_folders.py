"""Images that are sorted into a folder for each class, read as labels."""

import os
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from skactive._utils.files import file_digest
from skactive._utils.messages import warn
from skactive._vision.folder import images_by_path
from skactive._vision.images import UnreadableImageError
from skactive.labelling._formats._copies import is_same_picture, look_alike
from skactive.labelling._formats._entry import Entry, tidy
from skactive.labelling._formats._exported import EXPORT_RECORD, MODEL, read_export
from skactive.labelling._formats._matching import Matched, Matcher
from skactive.labelling._formats._not_labels import GUESSED, means_unlabelled

_SPLITS = {"train", "test", "val", "valid", "validation", "pool"}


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
    guessed = _sorted_by_model(sorted_folder) & set(paths)
    if guessed:
        warn(
            f"{len(guessed):,} images in {sorted_folder} are where an export's model put them, and "
            f"are left out. To take them as labels, delete {sorted_folder / EXPORT_RECORD}."
        )
    originals = _Originals(matcher)
    rows: list[Matched] = []
    for path in paths:
        label, _, rest = path.partition("/")
        place = str(sorted_folder / path)
        if not rest or label in unlabelled:  # It is in no class's folder.
            rows.append((Entry(place, path), []))
            continue
        if path in guessed:
            rows.append((Entry(place, path, left_out=GUESSED), []))
            continue
        file = os.path.realpath(place)
        image = originals.of(file, rest) or matcher.adopt(file)
        rows.append((Entry(place, path, tidy(label)), [image]))
    if originals.unproven:
        file, namesake = min(originals.unproven.items())
        warn(
            f"{file} looks like {namesake}, but cannot be shown to be a copy of it. Such images, "
            f"{len(originals.unproven):,} in all, are trained on where they are, and their "
            "namesakes get no label. If they are copies, sort the originals instead."
        )
    return rows


def _sorted_by_model(sorted_folder: Path) -> set[str]:
    return {
        row.path for row in read_export(sorted_folder / EXPORT_RECORD) or () if row.source == MODEL
    }


class _Originals:
    """Finds the folder's image that a sorted file is, or is a copy of."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.unproven: dict[str, Path] = {}
        """The sorted files that only look like a namesake, and those namesakes."""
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
        with suppress(OSError):
            for path in self.by_size.pop(os.path.getsize(file), ()):  # Each is read once at most.
                with suppress(OSError):
                    self.by_digest[file_digest(folder / path)].append(path)
            if copies := self.by_digest.get(file_digest(file)):
                return next((path for path in namesakes if path in copies), copies[0])
        return self._resaved_from(file, namesakes)

    def _resaved_from(self, file: str, namesakes: list[str]) -> str | None:
        """Return the namesake that a file was resized or saved again from, if only one fits."""
        folder = self.matcher.folder
        alike = []
        fitting: dict[bytes, str] = {}  # By digest, since exact copies are one picture.
        for path in namesakes:
            with suppress(OSError, UnreadableImageError):
                if look_alike(Path(file), folder / path):
                    alike.append(path)
                    if is_same_picture(Path(file), folder / path):
                        fitting.setdefault(file_digest(folder / path), path)
        if len(fitting) == 1:
            return next(iter(fitting.values()))
        if alike:
            self.unproven[file] = folder / alike[0]
        return None
