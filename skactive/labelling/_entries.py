"""Reading any label file or batch into entries. The contents tell the format, not the extension."""

import json
import re
from pathlib import Path

from skactive._images import EXTENSIONS
from skactive.labelling._label_studio import json_entries
from skactive.labelling._page import paths_in_page
from skactive.labelling._records import Entry, Naming, NotALabelFileError
from skactive.labelling._spreadsheet import DELIMITERS, decode, text_rows, workbook_sheets
from skactive.labelling._table import table_entries

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r'\s*(\[\s*[{\]]|\{\s*")')


def read_entries(file: Path, *, need_labels: bool = True) -> list[Entry]:
    """Return what a file says. Without `need_labels`, a page or a bare list of paths will do."""
    if not file.exists() or file.is_dir():
        raise ValueError(f"{file} {'is a folder, not a file' if file.exists() else 'is missing'}.")
    data = file.read_bytes()
    if data.startswith(_OLD_EXCEL):
        raise ValueError(f"{file} is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    if data.startswith(_ZIP):
        sheets = [table_entries(s, need_labels=need_labels) for s in workbook_sheets(file, data)]
        if all(sheet is None for sheet in sheets):
            raise _no_header(file, need_labels)
        return [entry for sheet in sheets for entry in sheet or []]
    try:
        text = decode(data).rstrip("\0\x1a")
    except UnicodeDecodeError:
        raise NotALabelFileError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252.") from None
    if _JSON_START.match(text):
        return _from_json(file, text)
    if (paths := paths_in_page(text)) is not None:
        if need_labels:
            raise NotALabelFileError(
                f"{file} is the page, which holds no labels. Press its Save button, "
                "and pass the CSV that the browser downloads."
            )
        return [Entry(str(file), path, naming=Naming.RELATIVE) for path in paths]
    return _from_text(file, text, need_labels)


def _from_json(file: Path, text: str) -> list[Entry]:
    try:
        return json_entries(file, json.loads(text))
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{file}, line {error.lineno}: the JSON is damaged ({error.msg}). Export it again."
        ) from None


def _from_text(file: Path, text: str, need_labels: bool) -> list[Entry]:
    # Only the right delimiter gives a row with the columns' names in cells of their own.
    for delimiter in DELIMITERS:
        entries = table_entries(text_rows(file, text, delimiter), need_labels=need_labels)
        if entries is not None:
            return entries
    lines = {n: line.strip() for n, line in enumerate(text.splitlines(), start=1) if line.strip()}
    names = {n: line.strip('"') for n, line in lines.items()}
    if need_labels or (names and not any(n.lower().endswith(EXTENSIONS) for n in names.values())):
        raise _no_header(file, need_labels)
    return [Entry(f"{file}, row {number}", name) for number, name in names.items()]


def _no_header(file: Path, need_labels: bool) -> NotALabelFileError:
    if file.suffix.lower() == ".json":
        return NotALabelFileError(
            f"{file} does not begin as a JSON list of tasks. Export it again."
        )
    columns = "'path' (or file, filename, image)" + " and 'label' (or class)" * need_labels
    return NotALabelFileError(f"{file} has no header row that names {columns}. Add one.")
