"""Delimited text as rows of cells."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import chardet

from skactive._utils.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_limit
from skactive._vision.images import EXTENSIONS
from skactive.labelling._formats._entry import NotALabelFileError

DELIMITERS = ",;\t|"
LEGACY_ENCODING = "cp1252"
MAX_HEADER_LINES = 20  # A column's name may be wrapped.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", LEGACY_ENCODING]


class Row(NamedTuple):
    """A row of a table. Its place is for messages, as in "labels.csv, row 3"."""

    place: str
    cells: list[str]
    text: str = ""
    delimiter: str = ""


def decode(file: Path, data: bytes, legacy: str | None) -> tuple[str, str]:
    """Return a file's text and its encoding: a Unicode one, or else `legacy`."""
    # Padding would pass for binary data, and a last letter with an accent for UTF-8 cut short.
    ended = data.rstrip(b"\0\x1a") + b"\n\n"
    found = chardet.detect(
        ended, max_bytes=len(ended), include_encodings=_ENCODINGS, compat_names=False
    )
    encoding = found["encoding"] or "ascii"
    if encoding == "ascii":
        encoding = "utf-8"
    elif encoding == LEGACY_ENCODING and legacy:
        encoding = legacy
    try:
        return data.decode(encoding).removeprefix("\ufeff").rstrip("\0\x1a"), encoding
    except UnicodeError:
        raise NotALabelFileError(
            f"{file} is not text in UTF-8, UTF-16 or {legacy or 'Windows-1252'}. If it is in "
            "another encoding, name that with --encoding."
        ) from None


class DelimitedText:
    """A file's lines, and the rows in them."""

    def __init__(self, file: Path, text: str) -> None:
        check_limit(file, max(map(text.count, "\r\n")), MAX_ROWS, "rows")
        check_limit(file, max(map(text.count, DELIMITERS)), MAX_CELLS, "cells")
        self.file = file
        self.lines = io.StringIO(text, newline="").readlines()
        # Label Studio's exports hold whole images in a cell.
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))

    def rows(self, is_header: Callable[[Row], object]) -> Iterator[Row]:
        """Yield the rows, numbered as a spreadsheet shows them; nothing if none is a header.

        The separator is the one that splits the first header. Where files were joined it may
        change: a row that it leaves in one piece is split by another, as are all below a header.
        """
        header = next(filter(is_header, self._possible_headers()), None)
        if header is None:
            return
        check_limit(self.file, len(self.lines) * len(header.cells), MAX_CELLS, "cells")
        delimiter = header.delimiter
        rest = iter(self.lines)
        start = 0
        for number, line in enumerate(rest, start=1):
            place = f"{self.file}, row {number}"
            reader = csv.reader(chain([line], rest), delimiter=delimiter, skipinitialspace=True)
            cells = next(reader)  # It takes more lines from `rest` if a quoted cell has several.
            lines = self.lines[start : start + reader.line_num]
            start += len(lines)
            check_limit(self.file, len(cells), MAX_COLUMNS, "columns")
            if len(lines) > 1:
                _check_quotes(place, lines, delimiter)
            row = Row(place, cells, "".join(lines), delimiter)
            if len(cells) == 1 and (other := self._split_again(row, lines)):
                if is_header(other):
                    row = header = other
                    delimiter = header.delimiter
                elif len(other.cells) == len(header.cells) and not is_image_name(cells[0]):
                    row = other
            yield row

    def _possible_headers(self) -> Iterator[Row]:
        for start in range(len(self.lines)):
            place = f"{self.file}, row {start + 1}"
            n_lines = MAX_HEADER_LINES if '"' in self.lines[start] else 1
            lines = self.lines[start : start + n_lines]
            for delimiter in DELIMITERS:
                if delimiter == "," or any(delimiter in line for line in lines):
                    yield Row(place, self._cells(lines, delimiter), delimiter=delimiter)

    def _split_again(self, row: Row, lines: list[str]) -> Row | None:
        delimiter = max(DELIMITERS, key=row.text.count)
        if delimiter == row.delimiter or delimiter not in row.text:
            return None
        return row._replace(cells=self._cells(lines, delimiter), delimiter=delimiter)

    def _cells(self, lines: list[str], delimiter: str) -> list[str]:
        cells = _split(lines, delimiter)
        check_limit(self.file, len(cells), MAX_COLUMNS, "columns")
        return cells


def is_image_name(cell: str) -> bool:
    return cell.rstrip().lower().endswith(EXTENSIONS)


def _split(lines: list[str], delimiter: str, strict: bool = False) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict))


def _check_quotes(place: str, lines: list[str], delimiter: str) -> None:
    """Tell a cell of several lines from a stray quote that has swallowed the rows below it."""
    try:
        _split(lines, delimiter, strict=True)
    except csv.Error:
        raise ValueError(f'{place}: a quote (") is not closed. Close or remove it.') from None
