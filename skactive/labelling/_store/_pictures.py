"""A sheet's rows, gathered by the picture that they are about."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from skactive._utils.messages import collecting_warnings
from skactive.labelling._formats import (
    Entry,
    Matched,
    Matcher,
    Naming,
    NewNames,
    as_checksum,
    locate,
    with_new_names,
)
from skactive.labelling._store._record import (
    ANSWERS,
    CHECKSUM,
    EDIT_NUMBER,
    PATH,
    Cells,
    Record,
    first,
    gist,
    values,
)
from skactive.labelling._store._sheet import Sheet

_ABSENT = "\0"  # No path has it.

Key = str
"""A picture's path in the folder today; or for one that is not there, what else it is known by."""


def is_present(key: Key) -> bool:
    return not key.startswith(_ABSENT)


def keys_of(rows: Sequence[Cells], matcher: Matcher) -> list[Key]:
    entries = [*map(_as_entry, rows)]
    with collecting_warnings():
        matches = matcher.match(Path(), entries)
    return [
        images[0] if len(images) == 1 else _ABSENT + (entry.checksum or entry.name)
        for entry, images in zip(entries, matches, strict=True)
    ]


def by_picture(rows: Sequence[Cells], matcher: Matcher) -> dict[Key, Record]:
    records = defaultdict(list)
    for key, row in zip(keys_of(rows, matcher), rows, strict=True):
        records[key].append(row)
    return dict(records)


class Pictures:
    """The records of a sheet. Setting one changes the sheet."""

    def __init__(self, sheet: Sheet, matcher: Matcher) -> None:
        self.sheet = sheet
        self.matcher = matcher
        self._rows_of: dict[Key, list[int]] = {}
        numbers = [*sheet.entries]
        keys = keys_of([sheet.cells(number) for number in numbers], matcher)
        for key, number in zip(keys, numbers, strict=True):
            self._rows_of.setdefault(key, []).append(number)

    def __iter__(self) -> Iterator[Key]:
        return iter([*self._rows_of])

    def __getitem__(self, key: Key) -> Record:
        return [self.sheet.cells(number) for number in self._rows_of.get(key, ())]

    def __setitem__(self, key: Key, record: Record) -> None:
        numbers = self._rows_of.setdefault(key, [])
        while len(numbers) > len(record):
            self.sheet.remove_row(numbers.pop())
        while len(numbers) < len(record):
            numbers.append(self.sheet.add_row())
        for number, row in zip(numbers, record, strict=True):
            self.sheet.write(number, row)
        if not numbers:
            del self._rows_of[key]

    def entries(self, key: Key) -> list[Entry]:
        return [e for number in self._rows_of.get(key, ()) for e in self.sheet.entries[number]]

    def last_edit(self) -> int:
        cells = (self.sheet.cells(number).get(EDIT_NUMBER, "") for number in self.sheet.entries)
        return max((int(n) for n in map(gist, cells) if isinstance(n, Decimal)), default=0)

    def matched(self, class_of: dict[str, str]) -> list[Matched]:
        """Return the entries of the pictures that are in the folder, each label as its class."""
        keys = filter(is_present, self._rows_of)
        found = [(entry, [key]) for key in keys for entry in self.entries(key)]
        return with_new_names(found, NewNames(class_of), self.sheet.multi_label)

    def bound(self, key: Key, record: Record) -> Record:
        """Return the record with its picture's path of today, and once answered its checksum."""
        if not is_present(key):
            return record
        is_answered = any(values(record, column) for column in ANSWERS)
        checksum = self.matcher.checksums.of(key) if is_answered else first(record, CHECKSUM)
        rows = []
        for row in record:
            is_named = row.get(PATH) == key or self.matcher.stands_alone(_as_entry(row), key)
            row = row if is_named else row | {PATH: key}
            rows.append(row | {CHECKSUM: checksum} if checksum else row)
        return rows


def _as_entry(row: Cells) -> Entry:
    name, naming = locate(row.get(PATH, ""), Naming.RELATIVE)
    return Entry("", name, naming=naming, checksum=as_checksum(row.get(CHECKSUM, "")))
