"""Reading all of a job's files, so that every row is either used or accounted for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from skactive._utils.files import FilePath, as_paths
from skactive._utils.messages import warn
from skactive.labelling._formats._any_file import FileParser, read_bytes
from skactive.labelling._formats._class_folders import class_folder_rows
from skactive.labelling._formats._class_names import check_classes, classes_of
from skactive.labelling._formats._delimited import DELIMITERS, is_image_name
from skactive.labelling._formats._entry import Entry, tidy
from skactive.labelling._formats._header import NamedColumns
from skactive.labelling._formats._label_studio_names import as_uploads
from skactive.labelling._formats._matching import Matched, Matcher
from skactive.labelling._formats._not_labels import GUESSED
from skactive.labelling._formats._table import HEADER_OR_TITLE, NO_HEADER

MAX_WARNINGS = 10  # Of one kind, for one file.
MAX_QUOTED = 200  # Letters of a cell in a message. It may hold a whole image.
MAX_SUGGESTED = 3  # Images that a message offers for an ambiguous name.

# What became of a row, as the summary words it.
USED = "used"
NO_LABEL = "with no label"
NO_IMAGE = "matching no image"
AMBIGUOUS = "ambiguous"

_SEPARATORS = re.compile(rf"[\s:{DELIMITERS}]+")


@dataclass(frozen=True)
class LabelRows:
    """The rows of each label file, the corrections last, and of each audit."""

    files: list[list[Matched]]
    audits: list[list[Matched]]
    corrected: set[str]

    def counts(self) -> dict[str, int]:
        """Count the label files' rows by what became of them."""
        outcomes: dict[str, str] = {}
        for entry, _ in chain(*self.files):  # A task has an entry for each of its annotations.
            if is_used(entry) or outcomes.get(entry.place, NO_LABEL) == NO_LABEL:
                outcomes[entry.place] = USED if is_used(entry) else entry.left_out or NO_LABEL
        return dict(Counter(outcomes.values()).most_common())


class LabelReader:
    """Reads files about one folder, with the options of :func:`read_labels`."""

    def __init__(
        self,
        folder: FilePath | Matcher,
        *,
        classes: Iterable[str] | None = None,
        corrections: FilePath | Iterable[FilePath] = (),
        rename: Mapping[str, str] | None = None,
        encoding: str | None = None,
        path_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
    ) -> None:
        self.rename = {tidy(str(old)): tidy(str(new)) for old, new in (rename or {}).items()}
        if "" in (*self.rename, *self.rename.values()):
            raise ValueError(f"A class cannot be renamed from or to nothing: {rename}.")
        self._declared = check_classes(classes)
        self.classes = None
        if self._declared:
            self.classes = check_classes(self.rename.get(name, name) for name in self._declared)
        self.corrections = as_paths(corrections)
        self.parser = FileParser(encoding, NamedColumns.of(path_column, label_column))
        self.matcher = folder if isinstance(folder, Matcher) else Matcher(Path(folder))

    def read_all(self, label_files: Sequence[Path], audits: Sequence[Path] = ()) -> LabelRows:
        """Return the files' rows, renamed and corrected, with each label a class."""
        files = [self.read(file) for file in (*label_files, *self.corrections)]
        samples = [self.read(file) for file in audits]
        if files:  # A job's first round has the same options, and no file yet.
            self.parser.columns.check_all_seen()
        for rows in files:
            rows[:], draws = without_audits(rows)
            samples += draws
        self._rename([*files, *samples])
        corrected = set[str]()
        for number in range(len(label_files), len(files)):
            answered = {images[0] for entry, images in files[number] if is_used(entry)}
            for rows in files[:number]:
                _leave_out(rows, answered, "corrected")
            corrected |= answered
        self.settle_classes([*files, *samples])
        return LabelRows(files, samples, corrected)

    def listed_in(self, files: Sequence[Path]) -> list[Matched]:
        """Return every row of these files, labelled or not."""
        return [row for file in files for row in self.read(file, need_labels=False)]

    def read(self, file: Path, *, need_labels: bool = True) -> list[Matched]:
        if file.is_dir() and need_labels:
            listed = {*(self._declared or ()), *self.rename}
            return class_folder_rows(file, self.matcher, listed)
        entries = as_uploads(self.entries(file, need_labels), self.matcher.namesakes)
        if need_labels:
            entries = _without_guesses(entries)
        rows = self.match(file, entries, need_labels=need_labels)
        if not any(_is_wanted(entry, need_labels) or entry.guessed for entry in entries):
            kind = "labels" if need_labels else "paths"
            warn(f"{file} holds no {kind}. Was it filled in and saved?")
        return rows

    def entries(self, file: Path, need_labels: bool) -> list[Entry]:
        return self.parser.entries(file, read_bytes(file), need_labels=need_labels)

    def match(self, file: Path, entries: list[Entry], *, need_labels: bool = True) -> list[Matched]:
        """Match a file's entries to images, with a warning for each that fails."""
        wanted = [entry for entry in entries if _is_wanted(entry, need_labels) or entry.weight]
        matches = dict(zip(map(id, wanted), self.matcher.match(file, wanted), strict=True))
        rows = []
        problems: dict[str, list[str]] = {}
        for entry in entries:
            images = matches.get(id(entry), [])
            reason, problem = self._fault(entry, images, need_labels)
            rows.append((replace(entry, left_out=reason) if reason else entry, images))
            if problem:
                problems.setdefault(reason, []).append(problem)
        lost = problems.get(NO_IMAGE)
        if need_labels and lost and not any(matches.values()):
            raise ValueError(
                f"{lost[0]} No row of this file does: is it for another folder, or does it need "
                "--path-column? That takes several columns, if folder and name are apart."
            )
        audited = [
            images
            for entry, images in rows
            if entry.weight and entry.checksum and not entry.is_audit
        ]
        if lost and sum(map(bool, audited)) < len(audited) / 2:
            raise ValueError(f"{lost[0]} So it is with most. Is the audit of another folder?")
        for reason, messages in problems.items():
            for message in messages[:MAX_WARNINGS]:
                warn(f"{message} The row is left out.")
            if rest := messages[MAX_WARNINGS:]:
                warn(f"{file}: {len(rest)} more rows are left out, {reason}.")
        return rows

    def settle_classes(self, files: list[list[Matched]]) -> None:
        """Make each label a class, or leave its row out."""
        places: dict[str, str] = {}
        for entry, _ in chain(*files):
            if entry.label and not entry.left_out:
                places.setdefault(entry.label, entry.place)
        _relabel(files, classes_of(places, self.classes))

    def _rename(self, files: list[list[Matched]]) -> None:
        present = {entry.label for entry, _ in chain(*files)}.union(self._declared or ()) - {""}
        if absent := self.rename.keys() - present:
            raise ValueError(
                f"There is no class {min(absent)!r} to rename. The labels have: "
                f"{', '.join(sorted(present)) or 'none'}."
            )
        _relabel(files, self.rename)

    def _fault(self, entry: Entry, images: list[str], need_labels: bool) -> tuple[str, str]:
        """Return why an entry is left out, and what to tell the user; either may be nothing."""
        if len(images) == 1:
            return "", ""
        if entry.cells:
            if not any(self._names_an_image(cell) or self._is_joined(cell) for cell in entry.cells):
                return HEADER_OR_TITLE, ""
            return NO_HEADER, f"{entry.place} names an image, but has no header above it. Add one."
        if not _is_wanted(entry, need_labels):
            if not self._is_joined(entry.name):
                return "", ""
            problem = f"{entry.place}: {entry.name[:MAX_QUOTED]!r} is one cell."
            return "not split into cells", f"{problem} Separate it as the header is."
        if entry.checksum and self.matcher.knows(entry.name):
            return NO_IMAGE, (
                f"{entry.place}: {entry.name!r} is now another picture, and the one that the row "
                f"is about is not in {self.matcher.folder}. If it was only saved again, clear the "
                "row's checksum."
            )
        options = images or self.matcher.namesakes(entry.name)
        if len(options) > 1:
            could_be = " or ".join(options[:MAX_SUGGESTED])
            if len(options) > MAX_SUGGESTED:
                could_be += " or others"
            problem = f"{entry.place}: {entry.name!r} is ambiguous, and could be {could_be}."
            if not images:
                return NO_IMAGE, problem
            return AMBIGUOUS, problem if need_labels else ""  # A list holds back all of them.
        hint = f" (did you mean {options[0]}?)" if options else ""
        if entry.label and self._names_an_image(entry.label):
            hint = " (its columns seem to be in another order than the header's)"
        problem = f"{entry.name[:MAX_QUOTED]!r} matches no image in {self.matcher.folder}{hint}."
        return NO_IMAGE, f"{entry.place}: {problem}"

    def _names_an_image(self, text: str) -> bool:
        return bool(self.matcher.namesakes(text.replace("\\", "/").rpartition("/")[2]))

    def _is_joined(self, cell: str) -> bool:
        """Whether a cell has an image's name and more besides, as in "a.jpg cat"."""
        parts = _SEPARATORS.split(cell.strip())
        if len(parts) < 2 or self.matcher.knows(cell):
            return False
        return any(is_image_name(part) and self._names_an_image(part) for part in parts)


def without_audits(rows: list[Matched]) -> tuple[list[Matched], list[list[Matched]]]:
    """Split a label file's rows into its own, and those of each draw of the audit kept in it."""
    own = []
    draws = defaultdict(list)
    for entry, images in rows:
        if entry.is_audit:
            draws[entry.draw].append((entry, images))
        else:
            own.append((entry, images))
    return own, [*draws.values()]


def is_used(entry: Entry) -> bool:
    """Whether an entry labels or skips exactly one image."""
    return bool(entry.label or entry.skipped) and not entry.left_out


def _without_guesses(entries: list[Entry]) -> list[Entry]:
    guesses = [number for number, entry in enumerate(entries) if entry.guessed and entry.label]
    if not guesses:
        return entries
    first = entries[guesses[0]]
    warn(
        f"{first.place} is not a person's label: {first.guessed}. Such guesses are left out, "
        f"{len(guesses):,} in all. To train on them, take that mark out of the file."
    )
    kept = [*entries]
    for number in guesses:
        kept[number] = replace(entries[number], label="", left_out=GUESSED)
    return kept


def _is_wanted(entry: Entry, need_labels: bool) -> bool:
    if need_labels or not entry.name:
        return is_used(entry)
    return not entry.left_out


def _leave_out(rows: list[Matched], images: set[str], reason: str) -> None:
    for index, (entry, found) in enumerate(rows):
        if is_used(entry) and found[0] in images:
            rows[index] = replace(entry, left_out=reason), found


def _relabel(files: list[list[Matched]], names: Mapping[str, str]) -> None:
    for rows in files:
        for index, (entry, images) in enumerate(rows):
            name = names.get(entry.label, entry.label)
            if name != entry.label:
                reason = entry.left_out
                if not name and not reason:
                    reason = "with no class"
                rows[index] = replace(entry, label=name, left_out=reason), images
