"""An .xlsx workbook as rows of text cells, read a row at a time."""

import io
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


def workbook_sheets(file: Path, data: bytes) -> dict[str, list[Row]]:
    """Return the rows of each sheet that are not empty."""
    from openpyxl import load_workbook
    from openpyxl.reader.excel import ExcelReader

    try:
        with warnings.catch_warnings(action="ignore"):  # On styles and drop-down lists.
            reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
            parts = _outlines(file, reader.archive)
            reader.read()
            outlines = {sheet.name: parts[at.target] for sheet, at in reader.parser.find_sheets()}
            typed = load_workbook(io.BytesIO(data), read_only=True)
            return {
                sheet.title: [*_rows(file, sheet, typed[sheet.title], outlines[sheet.title])]
                for sheet in reader.wb.worksheets
            }
    except (LimitError, MemoryError):
        raise
    except Exception as error:  # From zipfile, the XML parser or openpyxl itself.
        raise ValueError(
            f"{file} is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV."
        ) from error


def _outlines(file: Path, archive: ZipFile) -> dict[str, "_Outline"]:
    """Check every part against the limits: by its count of tags, which is quick, then exactly."""

    def check(n_rows: int, n_cells: int) -> None:
        check_limit(file, n_rows, MAX_ROWS, "rows")
        check_limit(file, n_cells, MAX_WORKBOOK_CELLS, "cells")

    parts = {n: archive.read(n) for n in archive.namelist() if n.endswith((".xml", ".rels"))}
    sheets = [xml for xml in parts.values() if _SHEET in xml]
    check(*(sum(xml.count(tag) for xml in sheets) for tag in (b"<row", b"<c")))
    found = {name: _Outline(file, xml) for name, xml in parts.items()}
    check(sum(p.n_rows for p in found.values()), sum(p.n_cells for p in found.values()))
    return found


class _Outline:
    """A sheet's extent and merged cells, which openpyxl tells only after making every cell."""

    def __init__(self, file: Path, xml: bytes) -> None:
        from openpyxl.utils import column_index_from_string, range_boundaries

        self.n_rows = self.n_cells = width = 0
        self.has_formulas, self.merged = False, defaultdict[int, list[tuple[int, int]]](list)

        def note(tags: list[str], attributes: dict[str, str]) -> None:
            nonlocal width
            match tags[-1].rpartition(":")[2]:
                case "row":
                    self.n_rows, width = max(self.n_rows + 1, int(attributes.get("r", 0))), 0
                case "c":
                    letters = attributes.get("r", "").rstrip("0123456789")
                    step = max(1, column_index_from_string(letters) - width) if letters else 1
                    self.n_cells, width = self.n_cells + step, width + step
                    check_limit(file, self.n_cells, MAX_WORKBOOK_CELLS, "cells")
                case "f":
                    self.has_formulas = True
                case "mergeCell":
                    left, top, _, bottom = range_boundaries(attributes["ref"])
                    self.merged[top].append((left - 1, bottom))
                    self.n_cells += left * max(0, min(bottom, self.n_rows) - top)

        # Other parts have a "c" or a "row" of their own, and are only checked.
        scan_xml(xml, file, note if _SHEET in xml else lambda *_: None)


def _rows(file: Path, values: Any, sources: Any, outline: _Outline) -> Iterator[Row]:
    """Yield a sheet's text. A cell merged down several rows counts for each of them."""
    where = f"{file}, sheet {values.title!r}" if len(values.parent.worksheets) > 1 else file
    for sheet in (values, sources):
        sheet.reset_dimensions()  # Or every row is padded out to the farthest cell.
    typed = sources.iter_rows() if outline.has_formulas else repeat(None)
    carried: dict[int, tuple[str, int]] = {}
    for number, (row, source) in enumerate(zip(values.iter_rows(), typed, strict=False), start=1):
        if not row:
            continue
        cells = [*map(_shown, row, source or row)]
        carried = {column: above for column, above in carried.items() if above[1] >= number}
        for column, (text, _) in carried.items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = text
        for column, bottom in outline.merged.get(number, ()):
            carried[column] = "".join(cells[column : column + 1]), bottom
        if any(cells):
            yield Row(f"{where}, row {number}", cells)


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
