"""An .xlsx workbook as rows of text cells, read a row at a time.

openpyxl streams the cells, but tells a sheet's extent and merged cells only by making every cell.
So those come from a pass over the XML, which also holds it to the limits before openpyxl sees it.
"""

import io
import posixpath
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from skactive._utils.limits import MAX_CELLS, MAX_ROWS, LimitError, check_limit, scan_xml
from skactive.labelling._formats._delimited import Row

MAX_WORKBOOK_CELLS = MAX_CELLS // 2  # The empty ones to the left of a row's last count too.
_SHEET = b"sheetData"
_STRICT_NAMESPACE = b"http://purl.oclc.org/ooxml/spreadsheetml/main"
# Excel stores white space as "_x000D_" and the like. openpyxl's own `unescape` would take any four
# digits, and spoil the name of an image such as "tile_x0009_y0512".
_ESCAPE = re.compile(r"_x(005F|000[A-D]|0009(?!_[a-z]))_", re.I)


def workbook_sheets(file: Path, data: bytes) -> list[list[Row]]:
    """Return the rows of each sheet that are not empty."""
    try:
        with warnings.catch_warnings(action="ignore"):  # On styles and drop-down lists.
            return _read_sheets(file, data)
    except (LimitError, MemoryError):
        raise
    except Exception as error:  # From zipfile, the XML parser or openpyxl itself.
        raise ValueError(
            f"{file} is not a readable .xlsx workbook ({error}). Save it again, as an Excel "
            "Workbook (.xlsx) or as CSV."
        ) from error


def _read_sheets(file: Path, data: bytes) -> list[list[Row]]:
    from openpyxl import load_workbook

    with ZipFile(io.BytesIO(data)) as archive:
        if _is_strict(archive):  # openpyxl would find no sheets in it.
            raise ValueError("it is a Strict Open XML Spreadsheet")
        by_part = _outlines(file, archive)
        values = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        outlines = {title: by_part[part] for title, part in _sheet_parts(file, archive).items()}
    as_typed = load_workbook(io.BytesIO(data), read_only=True)
    sheets = []
    for sheet in values.worksheets:
        where = f"{file}, sheet {sheet.title!r}" if len(values.worksheets) > 1 else str(file)
        sheets.append([*_rows(where, sheet, as_typed[sheet.title], outlines[sheet.title])])
    return sheets


def _is_strict(archive: ZipFile) -> bool:
    books = (name for name in archive.namelist() if name.endswith("workbook.xml"))
    return any(_STRICT_NAMESPACE in archive.read(name) for name in books)


def _sheet_parts(file: Path, archive: ZipFile) -> dict[str, str]:
    """Map each sheet's title to its file in the archive, by the links that ECMA-376 defines."""

    def elements(part: str, tag: str) -> list[dict[str, str]]:
        found = []

        def note(tags: list[str], attributes: dict[str, str]) -> None:
            if _without_prefix(tags[-1]) == tag:
                found.append({_without_prefix(key): value for key, value in attributes.items()})

        scan_xml(archive.read(part), file, note)
        return found

    book = "xl/workbook.xml"
    for part in elements("[Content_Types].xml", "Override"):
        if part["ContentType"].endswith(".main+xml"):
            book = part["PartName"].removeprefix("/")
    folder, name = posixpath.split(book)
    targets = {
        link["Id"]: posixpath.normpath(posixpath.join(folder, link["Target"])).removeprefix("/")
        for link in elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
    }
    sheets = elements(book, "sheet")
    return {sheet["name"]: targets[sheet["id"]] for sheet in sheets if sheet.get("id")}


def _outlines(file: Path, archive: ZipFile) -> dict[str, "_Outline"]:
    """Check every part against the limits: by its count of tags, which is quick, then exactly."""
    names = [name for name in archive.namelist() if name.endswith((".xml", ".rels"))]
    parts = {name: archive.read(name) for name in names}
    sheets = [xml for xml in parts.values() if _SHEET in xml]
    check_limit(file, sum(xml.count(b"<row") for xml in sheets), MAX_ROWS, "rows")
    check_limit(file, sum(xml.count(b"<c") for xml in sheets), MAX_WORKBOOK_CELLS, "cells")
    found = {name: _Outline(file, xml) for name, xml in parts.items()}
    check_limit(file, sum(each.n_rows for each in found.values()), MAX_ROWS, "rows")
    check_limit(file, sum(each.n_cells for each in found.values()), MAX_WORKBOOK_CELLS, "cells")
    return found


class _Outline:
    """A sheet's extent, whether it has formulas, and its merged cells."""

    def __init__(self, file: Path, xml: bytes) -> None:
        from openpyxl.utils import column_index_from_string, range_boundaries

        self.n_rows = self.n_cells = width = 0
        self.has_formulas = False
        self.merged = defaultdict[int, list[tuple[int, int]]](list)
        """For each row, the column and last row of each merged cell that begins in it."""

        def note(tags: list[str], attributes: dict[str, str]) -> None:
            nonlocal width
            match _without_prefix(tags[-1]):
                case "row":
                    self.n_rows = max(self.n_rows + 1, int(attributes.get("r", 0)))
                    width = 0
                case "c":
                    letters = attributes.get("r", "").rstrip("0123456789")
                    step = max(1, column_index_from_string(letters) - width) if letters else 1
                    width += step
                    self.n_cells += step
                    check_limit(file, self.n_cells, MAX_WORKBOOK_CELLS, "cells")
                case "f":
                    self.has_formulas = True
                case "mergeCell":
                    left, top, _, bottom = range_boundaries(attributes["ref"])
                    self.merged[top].append((left - 1, bottom))
                    rows_below = max(0, min(bottom, self.n_rows) - top)
                    self.n_cells += left * rows_below

        # Other parts have a "c" or a "row" of their own, and are only checked.
        scan_xml(xml, file, note if _SHEET in xml else lambda *_: None)


def _without_prefix(name: str) -> str:
    return name.rpartition(":")[2]


def _rows(where: str, values: Any, as_typed: Any, outline: _Outline) -> Iterator[Row]:
    """Yield a sheet's text. A cell merged down several rows counts for each of them."""
    for sheet in (values, as_typed):
        sheet.reset_dimensions()  # Or every row is padded out to the farthest cell.
    typed_rows = as_typed.iter_rows() if outline.has_formulas else repeat(None)
    carried: dict[int, tuple[str, int]] = {}  # By column: a merged cell's text, and its last row.
    for number, (row, typed) in enumerate(zip(values.iter_rows(), typed_rows, strict=False), 1):
        if not row:
            continue
        cells = [*map(_shown, row, typed or row)]
        carried = {at: (text, last) for at, (text, last) in carried.items() if last >= number}
        for column, (text, _) in carried.items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = text
        for column, last in outline.merged.get(number, ()):
            text = cells[column] if column < len(cells) else ""
            carried[column] = text, last
        if any(cells):
            yield Row(f"{where}, row {number}", cells)


def _shown(cell: Any, typed: Any) -> str:
    """Return a cell's text as the sheet shows it."""
    value = cell.value
    if value is None:
        # A formula that was never computed is text beginning with "=", written by a program.
        return str(typed.value) if typed.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
        return f"{int(value):0{digits}d}"
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), str(value))
