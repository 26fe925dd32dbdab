"""Joining the journal with a label file that another program may have saved."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from skactive.labelling._formats import (
    FileParser,
    LabelMode,
    LabelReader,
    Matcher,
    NamedColumns,
    NewNames,
    is_used,
    possible_classes,
)
from skactive.labelling._store._journal import Change, Journal
from skactive.labelling._store._pictures import Key, Pictures, by_picture, is_present, keys_of
from skactive.labelling._store._record import (
    ASKED_OF,
    CHECKSUM,
    CLASS_COLUMNS,
    LABEL,
    NAMING_CLASSES,
    PATH,
    Cells,
    Record,
    first,
    gist,
    values,
    with_cells,
)
from skactive.labelling._store._row_answers import names_in, renamed, with_asked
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
    mode = LabelMode(reader.multi_label or journal.state.multi_label)
    return FileParser(reader.parser.encoding, columns, mode)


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
    is_whole = sheet.has_checksums
    is_plain = any(entry.is_part for entry, *_ in sheet.entries.values())
    if is_new:
        _check_whole_paths(sheet, matcher)
        _mend_checksums(sheet, journal, matcher)
    pictures = Pictures(sheet, matcher)
    if is_new and sheet.multi_label and _mend_asked(pictures, journal):
        is_whole = False
    in_file = {key: pictures[key] for key in pictures}
    saved = Saved(sheet.version, [row for record in in_file.values() for row in record])
    joined = Joined(pictures, saved, is_as_saved=is_whole)
    ours = in_file if journal.is_in(data) else by_picture(journal.rows(), matcher)
    in_journal: frozenset[str] | None = None
    in_save = None
    if sheet.multi_label:
        if is_plain:
            _refuse_lists(pictures)
        # A class that only this start has listed is new, unless the journal is too.
        known = [*journal.state.classes.places] or reader.classes or []
        is_older = journal.find_version(saved.version)[0] and saved.version != journal.state.version
        in_journal = _every_class(ours, known)
        in_save = _every_class(in_file, [] if is_older else known)
    spelt = {key: with_asked(record, in_journal) for key, record in ours.items()}
    save = _Save(saved.version, held, journal, matcher, spelt, in_save) if is_new else None

    for key in in_file | ours:
        before = ours.get(key, [])
        theirs = in_file.get(key, [])
        record = spelt.get(key, [])
        record = pictures.bound(key, save.merged(key, record, theirs) if save else record)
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
    With several labels an image, `classes` are those that an empty ``asked_about`` stands for.
    """

    def __init__(
        self,
        version: str,
        held: Saved | None,
        journal: Journal,
        matcher: Matcher,
        ours: dict[Key, Record],
        classes: frozenset[str] | None,
    ) -> None:
        self._classes = classes
        number, n_renames = journal.find_version(version)
        if held and held.version == version:  # The program has had it open all along.
            self._base = by_picture(held.rows, matcher)
            self._since: dict[Key, Record] = {}
        else:
            self._base = by_picture(journal.rows(number), matcher)
            self._since = by_picture(journal.rows_since(number), matcher)
        in_use = self._names(ours.values())
        self._new_names = journal.state.classes.new_names(n_renames)
        if not number:  # It may be younger than a class that has taken an old name.
            names = {old: new for old, new in self._new_names.names.items() if old not in in_use}
            self._new_names = NewNames(names, classes or ())
        self._known = {*in_use, *self._new_names.names, *self._names(self._base.values())}
        self._by_gist = {gist(name): name for name in sorted(self._known)}

    def merged(self, key: Key, ours: Record, theirs: Record) -> Record:
        base = renamed(with_asked(self._base.get(key, []), self._classes), self._new_names)
        since = renamed(self._since.get(key, []), self._new_names)
        return merged(base, ours, renamed(self.as_meant(key, theirs), self._new_names), since)

    def as_meant(self, key: Key, theirs: Record) -> Record:
        """Return the record with its classes spelt as they were: a spreadsheet turns 007 into 7."""
        theirs = with_asked(theirs, self._classes)
        own = self._names([self._base.get(key, [])], CLASS_COLUMNS)
        names = {}
        for name in self._names([theirs]):
            twins = [each for each in own if gist(each) == gist(name)]
            if twins and name not in twins:
                names[name] = twins[0]
            elif name not in self._known:
                names[name] = self._by_gist.get(gist(name), name)
        return renamed(theirs, NewNames(names))

    def _names(
        self, records: Iterable[Record], columns: Sequence[str] = NAMING_CLASSES
    ) -> list[str]:
        return names_in(records, columns, multi_label=self._classes is not None)


def _every_class(records: dict[Key, Record], known: list[str]) -> frozenset[str]:
    return possible_classes({*known, *names_in(records.values(), NAMING_CLASSES, multi_label=True)})


def _refuse_lists(pictures: Pictures) -> None:
    """In a user's table an image's rows are one answer, but in ours each row is one."""
    for key in pictures:
        if len(values(pictures[key], LABEL)) > 1:
            raise ValueError(
                f"{pictures.entries(key)[0].place} is one of several rows for one image, and "
                f"labels cannot be added to such a table. {ADVICE}"
            )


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


def _mend_asked(pictures: Pictures, journal: Journal) -> bool:
    """Give back a deleted column of asked classes, or every open class would pass for absent.

    Return whether one was deleted.
    """
    sheet = pictures.sheet
    lacking = {column: asked for column, asked in ASKED_OF.items() if sheet.lacks(asked)}
    number, _ = journal.find_version(sheet.version)
    opened = by_picture(journal.rows(number or None), pictures.matcher)
    for key in pictures:
        record = pictures[key]
        for column, asked in lacking.items():
            cells = {asked: first(opened.get(key, []), asked)}
            record = [with_cells(row, cells) if column in row else row for row in record]
        pictures[key] = record
    return not all(map(sheet.lacks, lacking.values()))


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
