"""Working out which image each entry of a label file means."""

import os
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from skactive._utils.messages import warn
from skactive._vision.folder import images_by_path
from skactive.labelling._formats._cells import tidy
from skactive.labelling._formats._checksums import Checksums
from skactive.labelling._formats._entry import Entry, Naming

_ABSOLUTE = re.compile(r"/|~/|\.\./|[a-z]:/")
_SLASH = re.compile("/")
MAX_PATH_LENGTH = 4096  # A cell may hold a whole image, with a slash every few letters.

Matched = tuple[Entry, list[str]]
"""An entry, and the images that it could mean."""


class Matcher:
    """Matches names to the images of a folder."""

    needs_own_file = True
    """Whether a live label file that is all about other pictures is refused."""

    def __init__(
        self,
        folder: Path,
        checksums: Checksums | None = None,
        known_as: dict[str, str] | None = None,
    ) -> None:
        self.folder = folder
        self.checksums = checksums or Checksums(folder)
        self._known_as = known_as or images_by_path(folder)
        self.paths = [path for path, known_as in self._known_as.items() if path == known_as]
        self.outside: dict[str, None] = {}
        """Labelled images that are not in the folder, by their absolute paths."""
        self._folder_names = {
            _loose(Path(os.path.abspath(folder)).name),
            _loose(folder.resolve().name),
        }

    def listed_again(self) -> "Matcher":
        return Matcher(self.folder, self.checksums)

    def match(self, file: Path, entries: Sequence[Entry]) -> list[list[str]]:
        """Return the images that each entry could mean: none, one, or several."""
        matches = self._by_name(file, entries)
        strayed = []
        for number, entry in enumerate(entries):
            if entry.checksum:
                found = [i for i in matches[number] if self.checksums.is_of(i, entry.checksum)]
                matches[number] = found[:1]
                if not found:
                    strayed.append(number)
        taken = {images[0] for images in matches if len(images) == 1}
        moved_to = self._follow([entries[number] for number in strayed], taken)
        for number in strayed:
            matches[number] = moved_to[entries[number].name, entries[number].checksum]
        return matches

    def _follow(self, entries: list[Entry], taken: set[str]) -> dict[tuple[str, str], list[str]]:
        """Find pictures that have left their names. Of exact copies, each name gets its own."""
        copies = self.checksums.find({entry.checksum for entry in entries}, self.paths)
        moved_to = {}
        for name, checksum in sorted({(entry.name, entry.checksum) for entry in entries}):
            free = [path for path in copies[checksum] if path not in taken] or copies[checksum]
            alike = [path for path in free if posixpath.basename(path) == posixpath.basename(name)]
            moved_to[name, checksum] = (alike or free)[:1]
            taken.update(moved_to[name, checksum])
        return moved_to

    def _by_name(self, file: Path, entries: Sequence[Entry]) -> list[list[str]]:
        """Return the images that each entry's name could mean.

        A row is read in the light of its file's other rows. Otherwise the label of a removed
        ``day3/img.jpg`` would pass to ``img.jpg``, or the other way round.
        """
        readings = [self._readings(entry) for entry in entries]
        support = Counter(prefix for reading in readings for prefix in reading)
        main = min(support, key=lambda prefix: (-support[prefix], len(prefix)), default="")
        if not self._is_folder(main):
            warn(f"{file}: took the folder {main} in its paths to be {self.folder}.")
        bare_names = self._lists_bare_names([entry for entry in entries if entry.name])

        matches = []
        for entry, reading in zip(entries, readings, strict=True):
            if entry.naming is Naming.UPLOADED:
                matches.append(self._by_upload_name.get(entry.name, []))
            elif bare_names:
                matches.append(self.namesakes(entry.name))
            else:
                others = (images for prefix, images in reading.items() if self._is_folder(prefix))
                matches.append(reading.get(main) or next(others, []))
        return matches

    def adopt(self, file: str) -> str:
        """Take in a labelled image from outside the folder, and return what it is known by."""
        self.outside[file] = None
        return file

    def namesakes(self, name: str) -> list[str]:
        """Return the images, in any subfolder, whose file is called `name`, less any extension."""
        name = _loose(name)
        return self._by_file_name.get(name) or self._by_file_stem.get(name, [])

    def knows(self, name: str) -> bool:
        """Whether a name or a path could mean an image."""
        return bool(self.namesakes(name) or self._readings(Entry("", name)))

    def stands_alone(self, entry: Entry, image: str) -> bool:
        """Whether an entry means that image whatever the other rows of its file say."""
        readings = self._readings(entry)
        return [found for start, found in readings.items() if self._is_folder(start)] == [[image]]

    def _at(self, loose_path: str) -> list[str]:
        return self._by_loose_path.get(loose_path) or self._by_path_stem.get(loose_path, [])

    def _readings(self, entry: Entry) -> dict[str, list[str]]:
        """Map each start of a name that might stand for the folder to the images the rest means."""
        if entry.naming is Naming.UPLOADED:
            return {}
        if entry.name in self.outside:
            return {"": [entry.name]}
        if entry.naming is Naming.RELATIVE and entry.name in self._known_as:
            return {"": [self._known_as[entry.name]]}
        written = entry.name.strip().replace("\\", "/")
        name = _loose(written)
        # A path from another machine may call the folder anything. One that exists here may not.
        foreign = bool(_ABSOLUTE.match(name)) and not os.path.exists(written)
        readings = {}
        slashes = _SLASH.finditer(name, len(name) - MAX_PATH_LENGTH)
        for cut in [0, *(slash.end() for slash in slashes)]:
            prefix = name[:cut]
            images = self._at(name[cut:])
            if images and (foreign or self._is_folder(prefix)):
                # Images that differ only in case or in an accent's form need the very spelling.
                exact = [image for image in images if f"/{written}".endswith(f"/{image}")]
                readings[prefix] = exact or images
        return readings

    def _is_folder(self, prefix: str) -> bool:
        return not prefix or posixpath.basename(prefix[:-1]) in self._folder_names

    def _lists_bare_names(self, entries: Sequence[Entry]) -> bool:
        """Whether a file gives names without their subfolders, and not paths."""
        if any(e.naming is not Naming.FREE or "/" in _loose(e.name) for e in entries):
            return False
        return any(not self._at(_loose(e.name)) and self.namesakes(e.name) for e in entries)

    @cached_property
    def _by_loose_path(self) -> dict[str, list[str]]:
        return self._index(lambda path: [_loose(path)])

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        return self._index(lambda path: [_loose(posixpath.basename(path))])

    @cached_property
    def _by_path_stem(self) -> dict[str, list[str]]:
        return self._index(lambda path: [_loose(path.rpartition(".")[0])])

    @cached_property
    def _by_file_stem(self) -> dict[str, list[str]]:
        return self._index(lambda path: [_loose(posixpath.basename(path).rpartition(".")[0])])

    @cached_property
    def _by_upload_name(self) -> dict[str, list[str]]:
        return self._index(_upload_names)

    def _index(self, keys_of: Callable[[str], Iterable[str]]) -> dict[str, list[str]]:
        index = defaultdict[str, dict[str, None]](dict)
        for path, known_as in self._known_as.items():
            for key in keys_of(path):
                index[key][known_as] = None
        return {key: [*images] for key, images in index.items()}


def _loose(name: str) -> str:
    """Return a path without what varies between systems and typists."""
    return posixpath.normpath(tidy(name).replace("\\", "/")).casefold()


def _upload_names(path: str) -> set[str]:
    """Return what Label Studio calls an uploaded file, with its accents in either form."""
    name = posixpath.basename(path).strip().replace(" ", "_")
    return {re.sub(r"[^-\w.]", "", unicodedata.normalize(form, name)) for form in ("NFC", "NFD")}
