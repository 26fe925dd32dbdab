"""Joining the journal with a label file that another program may have saved."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from skactive.labelling._formats import FileParser, LabelReader, Matcher, NamedColumns, is_used
from skactive.labelling._store._journal import Change, Journal
from skactive.labelling._store._pictures import Key, Pictures, by_picture, is_present, keys_of
from skactive.labelling._store._record import (
    CHECKSUM,
    CLASS_COLUMNS,
    PATH,
    Cells,
    Record,
    gist,
    renamed,
    values,
    with_cells,
)
from skactive.labelling._store._sheet import ADVICE, Sheet
from skactive.labelling._store._side_files import journal_of
from skactive.labelling._store._three_way import is_alike, merged


class Saved(NamedTuple):
    """A file as another program saved it."""

    version: str
    rows: list[Cells]


@dataclass
class Joined:
    """The sheet as it should be, and how that differs from the journal and from the file."""

    pictures: Pictures
    saved: Saved
    changes: list[Change] = field(default_factory=list)
    is_as_saved: bool = True
    n_put_back: int = 0
    n_deleted: int = 0

    def remarks(self) -> list[str]:
        if not self.n_put_back:
            return []
        file = self.pictures.sheet.file
        return [
            f"{file.name} was saved from an older copy, so the later changes to {self.n_put_back} "
            "of its rows were put back. Open it again before you edit it. To take a file just as "
            f"it is, delete {journal_of(file).name} first."
        ]


def parser_for(reader: LabelReader, journal: Journal) -> FileParser:
    """Return a parser that keeps to the file's columns, whatever others have been added."""
    named = reader.parser.columns
    kept = NamedColumns.of(*journal.state.headings or (None, None))
    # Columns to be joined are another file's: the store keeps a path in one.
    path = named.path if len(named.path) == 1 else kept.path or named.path
    columns = NamedColumns(path, named.label or kept.label, named.seen)
    return FileParser(reader.parser.encoding, columns)


def join(
    file: Path,
    data: bytes,
    journal: Journal,
    reader: LabelReader,
    *,
    is_new: bool,
    held: Saved | None = None,
) -> Joined:
    """Return the journal's records in the form of `data`, with its changes if it `is_new`.

    `held` is the save before, if the file has not been replaced since.
    """
    matcher = reader.matcher
    sheet = Sheet(file, data, parser_for(reader, journal))
    had_checksums = sheet.has_checksums
    if is_new:
        _check_whole_paths(sheet, matcher)
        _mend_checksums(sheet, journal, matcher)
    pictures = Pictures(sheet, matcher)
    in_file = {key: pictures[key] for key in pictures}
    saved = Saved(sheet.version, [row for record in in_file.values() for row in record])
    joined = Joined(pictures, saved, is_as_saved=had_checksums)
    ours = in_file if journal.is_in(data) else by_picture(journal.rows(), matcher)
    save = _Save(saved.version, held, journal, matcher, ours) if is_new else None

    for key in in_file | ours:
        before = ours.get(key, [])
        theirs = in_file.get(key, [])
        record = pictures.bound(key, save.merged(key, before, theirs) if save else before)
        if record != theirs:
            pictures[key] = record
            joined.is_as_saved = False
        if save and not is_alike(record, save.as_meant(key, theirs)):
            joined.n_put_back += 1
        if record != before:
            joined.changes.append((before, record))
        if before and not record:
            joined.n_deleted += 1
    return joined


class _Save:
    """Another program's save, as changes to the version that it opened.

    A file that names none of our versions has no base, so it can only add to the journal.
    """

    def __init__(
        self,
        version: str,
        held: Saved | None,
        journal: Journal,
        matcher: Matcher,
        ours: dict[Key, Record],
    ) -> None:
        number, n_renames = journal.find_version(version)
        if held and held.version == version:  # The program has had it open all along.
            self._base = by_picture(held.rows, matcher)
            self._since: dict[Key, Record] = {}
        else:
            self._base = by_picture(journal.rows(number), matcher)
            self._since = by_picture(journal.rows_since(number), matcher)
        in_use = _classes(ours.values())
        self._new_names = journal.state.classes.new_names(n_renames)
        if not number:  # It may be younger than a class that has taken an old name.
            self._new_names = {a: b for a, b in self._new_names.items() if a not in in_use}
        self._known = {*in_use, *self._new_names, *_classes(self._base.values())}
        self._by_gist = {gist(name): name for name in sorted(self._known)}

    def merged(self, key: Key, ours: Record, theirs: Record) -> Record:
        base = renamed(self._base.get(key, []), self._new_names)
        since = renamed(self._since.get(key, []), self._new_names)
        return merged(base, ours, renamed(self.as_meant(key, theirs), self._new_names), since)

    def as_meant(self, key: Key, theirs: Record) -> Record:
        """Return the record with its classes spelt as they were: a spreadsheet turns 007 into 7."""
        own = _classes([self._base.get(key, [])])
        names = {}
        for name in _classes([theirs]):
            twins = [each for each in own if gist(each) == gist(name)]
            if twins and name not in twins:
                names[name] = twins[0]
            elif name not in self._known:
                names[name] = self._by_gist.get(gist(name), name)
        return renamed(theirs, names)


def _classes(records: Iterable[Record]) -> list[str]:
    found = (name for record in records for c in CLASS_COLUMNS for name in values(record, c))
    return [*dict.fromkeys(found)]


def _check_whole_paths(sheet: Sheet, matcher: Matcher) -> None:
    """Refuse a table of bare names, or of another machine's paths. Our rows would not fit it."""
    entries = [
        each[0] for each in sheet.entries.values() if is_used(each[0]) and not each[0].checksum
    ]
    for entry, images in zip(entries, matcher.match(sheet.file, entries), strict=True):
        if len(images) == 1 and not matcher.stands_alone(entry, images[0]):
            raise ValueError(
                f"{entry.place} gives {entry.name!r} for {images[0]}, and rows with whole "
                f"paths cannot be added to such a table. {ADVICE}"
            )


def _mend_checksums(sheet: Sheet, journal: Journal, matcher: Matcher) -> None:
    """Give back the checksums of a copy that has none, and drop one whose path was typed over."""
    if not sheet.has_checksums:
        first_seen = reversed(journal.rows_since(0))
        checksums = {row[PATH]: row[CHECKSUM] for row in first_seen if CHECKSUM in row}
        for number in sheet.entries:
            row = sheet.cells(number)
            sheet.write(number, with_cells(row, {CHECKSUM: checksums.get(row.get(PATH, ""), "")}))
        return
    if not journal.find_version(sheet.version)[0]:
        return
    paths_of = defaultdict(set)
    for path, checksum in journal.names():
        paths_of[checksum].add(gist(path))
    for number in sheet.entries:
        row = sheet.cells(number)
        paths = paths_of.get(row.get(CHECKSUM, ""))
        if CHECKSUM in row and paths and gist(row.get(PATH, "")) not in paths:
            by_path = with_cells(row, {CHECKSUM: ""})
            if is_present(keys_of([by_path], matcher)[0]):
                sheet.write(number, by_path)
