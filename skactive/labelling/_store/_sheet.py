"""A table of labels that can be changed record by record, and written with all else as it was."""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from skactive.labelling._formats import (
    DelimitedText,
    Entry,
    FileParser,
    LabelMode,
    Row,
    is_image_name,
    key_of,
    protect,
    row_entries,
    tidy,
    tidy_cell,
    unprotect,
)
from skactive.labelling._store._record import (
    ASKED,
    CHECKSUM,
    LABEL,
    NAMING_CLASSES,
    OUR_COLUMNS,
    PATH,
    SKIPPED,
    Cells,
)

ADVICE = "Give it as --start-from, which copies its labels, and name a new file with --labels."
# It is in the header, so that it outlasts sorting, and the deleting of any row.
_VERSION = re.compile(r"version_\d+_[0-9a-f]+")
_OURS_BY_KEY = {key_of(name): name for name in OUR_COLUMNS if name not in (PATH, LABEL)}


class Sheet:
    """The rows of one CSV file, by number. Those that are not changed keep their very text."""

    version: str
    """The version of the journal that it was written from, if it says."""

    def __init__(self, file: Path, data: bytes, parser: FileParser) -> None:
        self.file = file
        text, self._encoding = parser.text(file, data)
        if text.isascii() and data.isascii() and b"\0" not in data:
            self._encoding = "ascii"
        if not text.strip():
            path = parser.columns.path[0] if len(parser.columns.path) == 1 else PATH
            asked = [ASKED] if parser.mode.multi_label else []
            names = [path, parser.columns.label or LABEL, *asked, SKIPPED]
            text = _line(names, ",", "\r\n")
        self._rows = [*DelimitedText(file, text).rows(parser.columns.header)]
        headers = [*filter(None, map(parser.columns.header, self._rows))]
        delimiters = {row.delimiter for row in self._rows}
        if len(headers) != 1 or len(delimiters) != 1 or headers[0].is_flat_export:
            raise ValueError(
                f"{file} is not one plain table with a column of paths and one of labels, so "
                f"labels cannot be added to it. {ADVICE}"
            )
        self._header = headers[0]
        if self._header.folders:
            raise ValueError(
                f"{file} has its paths in several columns, so labels cannot be added to it. "
                f"{ADVICE}"
            )
        self.multi_label = parser.mode.multi_label or self._header.says_multi_label
        self._mode = LabelMode(self.multi_label)
        self._top = self._rows.index(self._header.row)
        self._newline = "\r\n" if self._header.row.text.endswith("\r\n") else "\n"
        self._name_columns()
        self._cells: dict[int, Cells] = {}
        self.entries: dict[int, list[Entry]] = {
            number: [*row_entries(row, self._header, self._mode)]
            for number, row in enumerate(self._rows)
            if self._is_in_table(number)
        }
        """What each row of the table says, as every command reads it."""
        self._refuse_guesses()

    @property
    def has_checksums(self) -> bool:
        return CHECKSUM in self._columns

    def lacks(self, column: str) -> bool:
        return column not in self._columns

    @property
    def headings(self) -> list[str]:
        """What the columns of paths and of labels are called."""
        return [self._header.row.cells[self._columns[name]].strip() for name in (PATH, LABEL)]

    def cells(self, number: int) -> Cells:
        if number not in self._cells:
            texts = zip(self._columns, self._rows[number].cells, strict=False)
            read = ((column, self._read(column, text)) for column, text in texts if text.strip())
            cells = {column: text for column, text in read if text}
            cells.pop(self.version, None)
            self._cells[number] = cells
        return self._cells[number]

    def write(self, number: int, cells: Cells) -> None:
        """Make a row hold these cells. A column is added when it is first needed."""
        before = self.cells(number)
        changed = [name for name in before | cells if before.get(name) != cells.get(name)]
        if not changed:
            return
        for column in changed:
            if column not in self._columns:
                self._add_column(column)
        texts = self._rows[number].cells
        texts = texts + [""] * (len(self._columns) - len(texts))
        for column in changed:
            text = cells.get(column, "")
            texts[self._columns[column]] = protect(text) if column in OUR_COLUMNS else text
        self._set(number, texts)
        self.entries[number] = [*row_entries(self._rows[number], self._header, self._mode)]

    def add_row(self) -> int:
        place = f"{self.file}, row {len(self._rows) + 1}"
        self._rows.append(Row(place, [], self._newline, self._header.row.delimiter))
        return len(self._rows) - 1

    def remove_row(self, number: int) -> None:
        self._rows[number] = self._rows[number]._replace(cells=[], text="")
        del self.entries[number]
        self._cells.pop(number, None)

    def to_bytes(self, version: str) -> bytes:
        if self.multi_label and ASKED not in self._columns:  # It is how the file says so.
            self._add_column(ASKED)
        if version:  # A journal has none until it has a row.
            self._name_version(version)
        lines = (row.text for row in self._rows if row.text)
        text = "".join(line if line[-1] in "\r\n" else line + self._newline for line in lines)
        try:
            return text.encode(self._encoding)
        except UnicodeError:
            return text.encode("utf-8-sig")  # Excel needs the mark to read accents.

    def _name_version(self, version: str) -> None:
        if not self.version:
            self._add_column(version)
        headings = [*self._header.row.cells]
        headings[self._columns[self.version]] = version
        self._set_header(headings)

    def _read(self, column: str, text: str) -> str:
        """A user's own cells stay exactly as they are."""
        if column in NAMING_CLASSES:
            return tidy_cell(text) if self.multi_label else unprotect(tidy(text))
        return unprotect(text) if column in OUR_COLUMNS else text

    def _refuse_guesses(self) -> None:
        """Once answers were added, nothing would tell them from a machine's."""
        for entry, *_ in self.entries.values():
            if entry.guessed:
                raise ValueError(
                    f"{entry.place} is not a person's label: {entry.guessed}. Labels cannot be "
                    f"added to a table that has guesses. {ADVICE}"
                )

    def _is_in_table(self, number: int) -> bool:
        """Above the header are titles, and any rows that sorting has put there."""
        cells = self._rows[number].cells
        if number < self._top:
            return len(cells) > self._header.path and is_image_name(cells[self._header.path])
        return number > self._top and any(map(tidy, cells))

    def _name_columns(self) -> None:
        """Find each column's position, in order. Ours go by our names, however they are spelt."""
        roles = {self._header.path: PATH, self._header.label: LABEL}
        columns: dict[str, int] = {}
        for position, heading in enumerate(self._header.row.cells):
            name = _OURS_BY_KEY.get(key_of(heading), heading.strip())
            if not name or name in columns or name in roles.values():
                name = f"{name} (column {position + 1})".strip()
            columns[roles.get(position, name)] = position
        self._columns = columns
        self.version = next(filter(_VERSION.fullmatch, columns), "")

    def _add_column(self, name: str) -> None:
        width = len(self._columns)
        for number, row in enumerate(self._rows):
            if number != self._top and 1 < len(row.cells) <= width:
                more = [""] * (width + 1 - len(row.cells))
                text = row.delimiter.join([row.text.rstrip("\r\n"), *more]) + self._newline
                self._rows[number] = row._replace(cells=row.cells + more, text=text)
        self._set_header([*self._header.row.cells, name])

    def _set_header(self, headings: list[str]) -> None:
        self._set(self._top, headings)
        keys = [*map(key_of, headings)]
        self._header = replace(self._header, row=self._rows[self._top], keys=keys)
        self._name_columns()

    def _set(self, number: int, cells: list[str]) -> None:
        row = self._rows[number]
        text = _line(cells, row.delimiter, self._newline)
        self._rows[number] = row._replace(cells=cells, text=text)
        self._cells.pop(number, None)


def _line(cells: list[str], delimiter: str, newline: str) -> str:
    # Our reader, like many, drops the spaces before a cell that has no quotes.
    has_spaces = any(cell.startswith(" ") for cell in cells)
    quoting: Any = csv.QUOTE_ALL if has_spaces else csv.QUOTE_MINIMAL
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, quoting=quoting).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + newline
