"""Text, CSV and .xlsx files as rows of text cells, and CSV that is safe in a spreadsheet."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

DELIMITERS = ",;\t|"

# A place for messages ("labels.csv, row 3") and the cells.
Row = tuple[str, list[str]]

# What a spreadsheet would run, after any apostrophes of its own. A negative number is harmless.
_FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?$)'*[=+\-@]")


class UnclosedQuoteError(ValueError):
    """A stray quote has made one cell of many rows."""


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def to_csv(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """Return a CSV file, with numbers to four digits and ``None`` as an empty cell."""

    def show(cell: str | float | None) -> str:
        if cell is None:
            return ""
        return protect(cell) if isinstance(cell, str) else f"{cell:.4g}"

    table = io.StringIO()
    csv.writer(table).writerows(chain([header], (map(show, row) for row in rows)))
    text = table.getvalue()
    # Excel needs the mark to read accents, and other programs are better off without it.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def decode(data: bytes) -> str:
    """Decode UTF-16, UTF-8 or, failing those, Windows-1252."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")


def text_rows(file: Path, text: str, delimiter: str) -> Iterator[Row]:
    """Yield the rows of delimited text, numbered as a spreadsheet shows them."""
    # Label Studio's exports hold whole images in a cell.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for number, cells in enumerate(reader, start=1):
        place = f"{file}, row {number}"
        if reader.line_num > start + 1:
            _check_quotes(place, lines[start : reader.line_num], delimiter)
        start = reader.line_num
        yield place, cells


def _check_quotes(place: str, lines: list[str], delimiter: str) -> None:
    """Tell a cell of several lines from a stray quote that has swallowed the rows below it."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise UnclosedQuoteError(
            f'{place}: a quote (") is not closed. Close or remove it.'
        ) from None


def workbook_sheets(file: Path, data: bytes) -> list[list[Row]]:
    """Return the rows of each sheet of an .xlsx file."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # On styles and drop-down lists.
            computed = openpyxl.load_workbook(io.BytesIO(data), data_only=True).worksheets
            typed = openpyxl.load_workbook(io.BytesIO(data)).worksheets
    except Exception as error:  # From zipfile, the XML parser or openpyxl itself.
        raise ValueError(
            f"{file} is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV."
        ) from error
    sheets = []
    for values, sources in zip(computed, typed, strict=True):
        where = f"{file}, sheet {values.title!r}" if len(computed) > 1 else file
        sheets.append(
            [(f"{where}, row {n}", cells) for n, cells in enumerate(_grid(values, sources), 1)]
        )
    return sheets


def _grid(values: Any, sources: Any) -> list[list[str]]:
    """Return a sheet's text. A cell merged down several rows counts for each of them."""
    grid = [[_shown(cell, sources[cell.coordinate]) for cell in row] for row in values.iter_rows()]
    for merged in values.merged_cells.ranges:
        top, column = merged.min_row - 1, merged.min_col - 1
        for row in grid[top : merged.max_row]:
            row[column] = grid[top][column]
    return grid


def _shown(cell: Any, source: Any) -> str:
    """Return a cell's text as the sheet shows it."""
    value = cell.value
    if value is None:
        # A formula that was never computed is text beginning with "=", written by a program.
        return str(source.value) if source.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
        return f"{int(value):0{digits}d}"
    return str(value)
