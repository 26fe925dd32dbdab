"""Images that are sorted into a folder for each class, read as labels."""

import os
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from skactive._utils.files import file_digest
from skactive._utils.messages import warn
from skactive._vision.folder import images_by_path
from skactive._vision.images import UnreadableImageError
from skactive.labelling._formats._answers import doubting_guesses
from skactive.labelling._formats._cells import tidy, tidy_cell
from skactive.labelling._formats._copies import is_same_picture, look_alike
from skactive.labelling._formats._entry import Entry
from skactive.labelling._formats._exported import EXPORT_RECORD, MODEL, read_export
from skactive.labelling._formats._matching import Matched, Matcher
from skactive.labelling._formats._not_labels import GUESSED, means_unlabelled

_SPLITS = {"train", "test", "val", "valid", "validation", "pool"}


def class_folder_rows(
    sorted_folder: Path, matcher: Matcher, listed: Container[str], multi_label: bool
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
    originals = _Originals(matcher, multi_label)
    as_label = tidy_cell if multi_label else tidy
    entries = []
    for path in paths:
        name, _, rest = path.partition("/")
        label = as_label(name) if rest and name not in unlabelled else ""
        sign = "an export's model put it there" if path in guessed else ""
        entries.append(Entry(str(sorted_folder / path), path, label, guessed=sign, is_part=True))
    if multi_label:
        entries = doubting_guesses(entries, [path.partition("/")[2] for path in paths])
    rows: list[Matched] = []
    for entry in entries:
        if not entry.label:  # It is in no class's folder.
            rows.append((entry, []))
        elif entry.guessed:
            rows.append((replace(entry, label="", left_out=GUESSED), []))
        else:
            file = os.path.realpath(entry.place)
            image = originals.of(file, entry.name.partition("/")[2]) or originals.adopt(file)
            rows.append((entry, [image]))
    if multi_label:
        rows = originals.with_twins(rows)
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


def _contents(file: str) -> bytes | str:
    """Return what a file's copies share with it."""
    with suppress(OSError):
        return file_digest(file)
    return file


class _Originals:
    """Finds the folder's image that a sorted file is, or is a copy of."""

    def __init__(self, matcher: Matcher, multi_label: bool) -> None:
        self.matcher = matcher
        self.multi_label = multi_label
        self.adopted: dict[bytes | str, str] = {}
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

    def adopt(self, file: str) -> str:
        """Take in a file from outside. Its copies in other classes' folders are the same image."""
        if self.multi_label:
            file = self.adopted.setdefault(_contents(file), file)
        return self.matcher.adopt(file)

    def with_twins(self, rows: list[Matched]) -> list[Matched]:
        """Where the sorted files are the folder's own, give each copy the classes of them all."""
        own = {images[0] for entry, images in rows if images and self._is_own(entry, images[0])}
        contents = {image: _contents(str(self.matcher.folder / image)) for image in sorted(own)}
        twins = defaultdict[bytes | str, list[str]](list)
        for image, content in contents.items():
            twins[content].append(image)
        return rows + [
            (entry, [twin])
            for entry, images in rows
            if images and images[0] in own
            for twin in twins[contents[images[0]]]
            if twin != images[0]
        ]

    def _is_own(self, entry: Entry, image: str) -> bool:
        """A link to an image is not that image's own file."""
        return os.path.abspath(entry.place) == os.path.abspath(self.matcher.folder / image)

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
