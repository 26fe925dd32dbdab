"""A table of labels that can be changed cell by cell, and written back with all else as it was."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from skactive._utils.messages import collecting_warnings
from skactive.labelling._formats import (
    DelimitedText,
    LabelReader,
    LabelRows,
    Matched,
    Row,
    entries_under,
    is_used,
    key_of,
    protect,
    row_entries,
)

_ADVICE = "Give it as --start-from, which copies its labels, and name a new file with --labels."


class Sheet:
    """The rows of one CSV file. Those that are not changed keep their very text."""

    def __init__(self, file: Path, data: bytes, reader: LabelReader) -> None:
        self.file = file
        self._reader = reader
        columns = reader.parser.columns
        text, self._encoding = reader.parser.text(file, data)
        if text.isascii() and data.isascii() and b"\0" not in data:
            self._encoding = "ascii"
        if not text.strip():
            names = columns.path or "path", columns.label or "label", "skipped"
            text = _line([*names], ",", "\r\n")
        self.rows = [*DelimitedText(file, text).rows(columns.header)]
        headers = [*filter(None, map(columns.header, self.rows))]
        delimiters = {row.delimiter for row in self.rows}
        if len(headers) != 1 or len(delimiters) != 1 or headers[0].is_flat_export:
            raise ValueError(
                f"{file} is not one plain table with a column of paths and one of labels, so "
                f"labels cannot be added to it. {_ADVICE}"
            )
        self._header = headers[0]
        self._top = self.rows.index(self._header.row)
        self._newline = "\r\n" if self._header.row.text.endswith("\r\n") else "\n"
        self._matched: list[list[Matched]] = [[] for _ in self.rows]
        self.rows_of = defaultdict[str, list[int]](list)
        self._match()

    def cell(self, at: int, column: str) -> str:
        cells = self.rows[at].cells
        position = self._position(column)
        return cells[position].strip() if position is not None and position < len(cells) else ""

    def entries(self, path: str) -> list[Matched]:
        return [each for at in self.rows_of.get(path, ()) for each in self._matched[at]]

    def as_rows(self) -> LabelRows:
        """Return the sheet as every command reads it."""
        matched = [each for row in self._matched for each in row]
        labelled = [each for each in matched if not each[0].is_audit]
        audit = [each for each in matched if each[0].is_audit]
        return LabelRows(files=[labelled], audits=[audit] if audit else [], corrected=set())

    def add_row(self, path: str) -> int:
        cells = [""] * len(self._header.keys)
        cells[self._header.path] = protect(path)
        place = f"{self.file}, row {len(self.rows) + 1}"
        delimiter = self._header.row.delimiter
        self.rows.append(Row(place, cells, _line(cells, delimiter, self._newline), delimiter))
        self._matched.append([])
        self.rows_of[path].append(len(self.rows) - 1)
        return len(self.rows) - 1

    def write(self, at: int, path: str, values: Mapping[str, str]) -> None:
        """Fill in some of an image's row. A column is added when it is first needed."""
        for column, value in values.items():
            if value and self._position(column) is None:
                self._add_column(column)
        row = self.rows[at]
        cells = row.cells + [""] * (len(self._header.keys) - len(row.cells))
        for column, value in values.items():
            if (position := self._position(column)) is not None:
                cells[position] = protect(value)
        self.rows[at] = row._replace(cells=cells, text=_line(cells, row.delimiter, self._newline))
        self._matched[at] = [(entry, [path]) for entry in row_entries(self.rows[at], self._header)]

    def to_bytes(self) -> bytes:
        ends = ("\n", "\r")
        text = "".join(
            r.text if r.text.endswith(ends) else r.text + self._newline for r in self.rows
        )
        try:
            return text.encode(self._encoding)
        except UnicodeError:
            return text.encode("utf-8-sig")  # Excel needs the mark to read accents.

    def _position(self, column: str) -> int | None:
        return self._header.label if column == "label" else self._header.columns.get(key_of(column))

    def _add_column(self, name: str) -> None:
        width = len(self._header.keys)
        for at, row in enumerate(self.rows):
            if at == self._top or (len(row.cells) > 1 and len(row.cells) <= width):
                more = [""] * (width - len(row.cells)) + [name if at == self._top else ""]
                text = row.delimiter.join([row.text.rstrip("\r\n"), *more]) + self._newline
                self.rows[at] = row._replace(cells=row.cells + more, text=text)
        keys = [*self._header.keys, key_of(name)]
        self._header = replace(self._header, row=self.rows[self._top], keys=keys)

    def _match(self) -> None:
        reader = self._reader
        numbers = {row.place: at for at, row in enumerate(self.rows)}
        entries = entries_under(self.rows, reader.parser.columns.header) or []
        matched = reader.match(self.file, entries)
        reader.settle_classes([matched])
        with collecting_warnings():  # A row that is waiting for its label names an image too.
            named = reader.matcher.match(self.file, entries)
        for (entry, images), found in zip(matched, named, strict=True):
            at = numbers[entry.place]
            self._matched[at].append((entry, images))
            found = images or found
            if len(found) == 1 and reader.matcher.stands_alone(entry, found[0]):
                if not entry.is_audit:
                    self.rows_of[found[0]].append(at)
            elif is_used(entry):
                raise ValueError(
                    f"{entry.place} gives {entry.name!r} for {images[0]}, and rows with whole "
                    f"paths cannot be added to such a table. {_ADVICE}"
                )


def _line(cells: list[str], delimiter: str, newline: str) -> str:
    # Our reader, like many, drops the spaces before a cell that has no quotes.
    quoting: Any = (
        csv.QUOTE_ALL if any(cell.startswith(" ") for cell in cells) else csv.QUOTE_MINIMAL
    )
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, quoting=quoting).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + newline
