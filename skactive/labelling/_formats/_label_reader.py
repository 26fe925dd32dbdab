"""Reading all of a job's files, so that every row is either used or accounted for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from skactive._utils.files import FilePath, as_paths
from skactive._utils.messages import collecting_warnings, warn
from skactive.labelling._formats._answers import (
    classes_named,
    correct,
    doubting_guesses,
    unite_parts,
)
from skactive.labelling._formats._any_file import FileParser, read_bytes
from skactive.labelling._formats._cells import tidy
from skactive.labelling._formats._class_folders import class_folder_rows
from skactive.labelling._formats._class_names import (
    check_classes,
    check_single_classes,
    classes_in_entries,
)
from skactive.labelling._formats._delimited import DELIMITERS, is_image_name
from skactive.labelling._formats._entry import Entry, LabelMode
from skactive.labelling._formats._header import NamedColumns
from skactive.labelling._formats._label_studio_names import as_uploads
from skactive.labelling._formats._matching import Matched, Matcher
from skactive.labelling._formats._new_names import NewNames, with_new_names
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
    multi_label: bool = False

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
        multi_label: bool = False,
        blank_is_none: bool = False,
    ) -> None:
        self.rename = {tidy(str(old)): tidy(str(new)) for old, new in (rename or {}).items()}
        if "" in (*self.rename, *self.rename.values()):
            raise ValueError(f"A class cannot be renamed from or to nothing: {rename}.")
        self._declared = check_classes(classes, multi_label)
        self.classes = None
        if self._declared:
            renamed = (self.rename.get(name, name) for name in self._declared)
            self.classes = check_classes(renamed, multi_label)
        self.corrections = as_paths(corrections)
        columns = NamedColumns.of(path_column, label_column)
        self.parser = FileParser(encoding, columns, LabelMode(multi_label, blank_is_none))
        self._piped: dict[Path, bytes] = {}
        self.matcher = folder if isinstance(folder, Matcher) else Matcher(Path(folder))

    @property
    def multi_label(self) -> bool:
        """Whether an image may have several classes, as the user or one of our files has said."""
        return self.parser.mode.multi_label

    @multi_label.setter
    def multi_label(self, multi_label: bool) -> None:
        self.parser.mode = replace(self.parser.mode, multi_label=multi_label)

    def read_all(self, label_files: Sequence[Path], audits: Sequence[Path] = ()) -> LabelRows:
        """Return the files' rows, renamed and corrected, with each label a class or a cell."""
        read = self.read_each([*label_files, *self.corrections, *audits])
        files = read[: len(read) - len(audits)]
        samples = read[len(files) :]
        if files:  # A job's first round has the same options, and no file yet.
            self.parser.columns.check_all_seen()
            if self.parser.mode.blank_is_none and not self.multi_label:
                raise ValueError("--blank-is-none needs --multi-label.")
        for rows in files:
            rows[:], draws = without_audits(rows)
            samples += draws
        self._rename([*files, *samples])
        corrections = range(len(label_files), len(files))
        corrected = set[str]()
        for number in corrections:
            used = [(entry, images[0]) for entry, images in files[number] if is_used(entry)]
            whole = {image for entry, image in used if entry.asked is None or not entry.label}
            for rows in files[:number]:
                _leave_out(rows, whole, "corrected")
            corrected.update(image for _, image in used)
        self.settle_classes([*files, *samples])
        if self.multi_label:
            for rows in (*files, *samples):
                unite_parts(rows)
            for number in corrections:
                for rows in files[:number]:
                    correct(rows, files[number])
        return LabelRows(files, samples, corrected, self.multi_label)

    def read_each(self, files: list[Path]) -> list[list[Matched]]:
        """Read the files, all as multi-label if any of them says so, whatever their order."""
        if self.multi_label or len(files) == 1:
            return [self.read(file) for file in files]
        read = []
        errors = []
        with collecting_warnings() as warnings:
            for file in files:
                try:
                    read.append(self.read(file))
                except ValueError as error:
                    errors.append((error, len(warnings)))
                if self.multi_label:
                    break
        if self.multi_label:
            return self.read_each(files)
        for message in warnings[: errors[0][1]] if errors else warnings:
            warn(message)
        if errors:
            raise errors[0][0]
        return read

    def listed_in(self, files: Sequence[Path]) -> list[Matched]:
        """Return every row of these files, labelled or not."""
        return [row for file in files for row in self.read(file, need_labels=False)]

    def read(self, file: Path, *, need_labels: bool = True) -> list[Matched]:
        if file.is_dir() and need_labels:
            listed = {*(self._declared or ()), *self.rename}
            return class_folder_rows(file, self.matcher, listed, self.multi_label)
        entries = as_uploads(self.entries(file, need_labels), self.matcher.namesakes)
        if need_labels and self.multi_label:
            entries = doubting_guesses(entries, [entry.name for entry in entries])
        if need_labels:
            entries = _without_guesses(entries)
        rows = self.match(file, entries, need_labels=need_labels)
        if not any(_is_wanted(entry, need_labels) or entry.guessed for entry in entries):
            kind = "labels" if need_labels else "paths"
            warn(f"{file} holds no {kind}. Was it filled in and saved?")
        return rows

    def entries(self, file: Path, need_labels: bool) -> list[Entry]:
        data = self._piped.get(file) or read_bytes(file)
        if not file.is_file():  # A pipe can be read only once.
            self._piped[file] = data
        return self.parser.entries(file, data, need_labels=need_labels)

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
        used = (entry for entry, _ in chain(*files) if entry.label and not entry.left_out)
        self._relabel(files, NewNames(classes_in_entries(used, self.classes, self.multi_label)))

    def classes_in(self, rows: Iterable[Matched]) -> set[str]:
        """Return the names that rows give as classes."""
        entries = (entry for entry, _ in rows)
        return classes_named(entries) if self.multi_label else {e.label for e in entries} - {""}

    def _rename(self, files: list[list[Matched]]) -> None:
        if not self.rename:
            return
        if self.multi_label:
            check_single_classes(self.rename.values())
        present = self.classes_in(chain(*files)).union(self._declared or ())
        if absent := self.rename.keys() - present:
            raise ValueError(
                f"There is no class {min(absent)!r} to rename. The labels have: "
                f"{', '.join(sorted(present)) or 'none'}."
            )
        self._relabel(files, NewNames(self.rename, present))

    def _relabel(self, files: list[list[Matched]], names: NewNames) -> None:
        for rows in files:
            rows[:] = with_new_names(rows, names, self.multi_label)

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
