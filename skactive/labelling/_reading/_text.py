"""Delimited text as rows of cells."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import chardet

from skactive._images import EXTENSIONS
from skactive._limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_limit
from skactive.labelling._records import NotALabelFileError

DELIMITERS = ",;\t|"
LEGACY = "cp1252"
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", LEGACY]


class Row(NamedTuple):
    """A row of a table. Its place is for messages, as in "labels.csv, row 3"."""

    place: str
    cells: list[str]
    text: str = ""
    delimiter: str = ""


def decode(file: Path, data: bytes, legacy: str | None) -> tuple[str, str]:
    """Return a file's text and its encoding: a Unicode one, or else `legacy`."""
    ended = data + b"\n\n"  # Or a last letter with an accent would pass for UTF-8 cut short.
    found = chardet.detect(
        ended, max_bytes=len(ended), include_encodings=_ENCODINGS, compat_names=False
    )
    encoding = (legacy or LEGACY) if found["encoding"] == LEGACY else found["encoding"] or "utf-8"
    try:
        return data.decode(encoding).removeprefix("\ufeff").rstrip("\0\x1a"), encoding
    except UnicodeError:
        raise NotALabelFileError(
            f"{file} is not text in UTF-8, UTF-16 or {legacy or 'Windows-1252'}. If it is in "
            "another encoding, name that with --encoding."
        ) from None


class Text:
    """A file's lines, and the rows in them."""

    def __init__(self, file: Path, text: str) -> None:
        check_limit(file, max(map(text.count, "\r\n")), MAX_ROWS, "rows")
        check_limit(file, max(map(text.count, DELIMITERS)), MAX_CELLS, "cells")
        self.file, self.lines = file, io.StringIO(text, newline="").readlines()
        for line in self.lines:
            if len(line) > MAX_COLUMNS:
                check_limit(file, max(map(line.count, DELIMITERS)), MAX_COLUMNS, "columns")
        # Label Studio's exports hold whole images in a cell.
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))

    def rows(self, is_header: Callable[[Row], object]) -> Iterator[Row]:
        """Yield the rows, numbered as a spreadsheet shows them; nothing if none is a header.

        The separator is the one that splits the first header. Where files were joined it may
        change: a row that it leaves in one piece is split by another, as are all below a header.
        """
        splits = (
            Row(f"{self.file}, row {number}", _split([line], delimiter), line, delimiter)
            for number, line in enumerate(self.lines, start=1)
            for delimiter in DELIMITERS
            if delimiter in line or delimiter == ","
        )
        if (first := next(filter(is_header, splits), None)) is None:
            return
        delimiter, start, rest = first.delimiter, 0, iter(self.lines)
        for number, line in enumerate(rest, start=1):
            place = f"{self.file}, row {number}"
            reader = csv.reader(chain([line], rest), delimiter=delimiter, skipinitialspace=True)
            cells, lines = next(reader), self.lines[start : start + reader.line_num]
            start += len(lines)
            if len(lines) > 1:
                _check_quotes(place, lines, delimiter)
            row = Row(place, cells, "".join(lines), delimiter)
            if len(cells) == 1 and (other := _split_again(row, lines)):
                if is_header(other):
                    row, delimiter = other, other.delimiter
                elif len(first.cells) > 1 and not cells[0].strip().lower().endswith(EXTENSIONS):
                    row = other
            yield row


def _split(lines: list[str], delimiter: str, strict: bool = False) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict))


def _split_again(row: Row, lines: list[str]) -> Row | None:
    delimiter = max(DELIMITERS, key=row.text.count)
    if delimiter == row.delimiter or delimiter not in row.text:
        return None
    return row._replace(cells=_split(lines, delimiter), delimiter=delimiter)


def _check_quotes(place: str, lines: list[str], delimiter: str) -> None:
    """Tell a cell of several lines from a stray quote that has swallowed the rows below it."""
    try:
        _split(lines, delimiter, strict=True)
    except csv.Error:
        raise ValueError(f'{place}: a quote (") is not closed. Close or remove it.') from None
