"""Reading any label file or batch into entries. The contents tell the format, not the extension."""

import codecs
import io
import json
import re
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from skactive._utils.limits import MAX_BYTES, LimitError, check_limit, parse_json
from skactive._utils.messages import warn
from skactive.labelling._formats._coco import coco_entries, is_coco
from skactive.labelling._formats._cvat import cvat_entries
from skactive.labelling._formats._delimited import (
    LEGACY_ENCODING,
    DelimitedText,
    Row,
    decode,
    is_image_name,
)
from skactive.labelling._formats._entry import (
    Entry,
    LabelMode,
    Naming,
    NotALabelFileError,
    SaysMultiLabelError,
)
from skactive.labelling._formats._header import NamedColumns
from skactive.labelling._formats._label_studio_exports import label_studio_entries
from skactive.labelling._formats._table import RowSource, outside_any_table, table_entries
from skactive.labelling._formats._workbook import workbook_sheets

MAX_UNPACKED_BYTES = MAX_BYTES // 2  # A zip file's parts are held in memory beside it.
_READ_BYTES = 2**24  # How far a pipe may be read past the limit.
_EXAMPLE_SEARCH = 10**6  # How many letters to search for a word that shows a wrong encoding.

# How each format begins.
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r'\s*(\[\s*[{\[\]]|\{\s*")')
_XML_START = re.compile(r"\s*<(\?xml|annotations|!DOCTYPE annotations)")
_PAGE = re.compile(r'<script id="batch" type="application/json">([^<]*)</script>')


@dataclass
class FileParser:
    """Turns one file at a time into entries, given what the user has said of the files."""

    encoding: str | None = None
    columns: NamedColumns = field(default_factory=NamedColumns)
    mode: LabelMode = field(default_factory=LabelMode)
    """It turns to multi-label with the first file that says so."""

    def __post_init__(self) -> None:
        try:
            b" ".decode(codecs.lookup(self.encoding or LEGACY_ENCODING).name, "ignore")
        except LookupError:
            raise ValueError(f"There is no encoding {self.encoding!r}. One is cp1251.") from None

    def entries(self, file: Path, data: bytes, *, need_labels: bool = True) -> list[Entry]:
        """Return what a file says. Without `need_labels`, a page or a list of paths will do."""
        try:
            return self._entries(file, data, need_labels)
        except SaysMultiLabelError:
            self.mode = replace(self.mode, multi_label=True)
            return self._entries(file, data, need_labels)

    def _entries(self, file: Path, data: bytes, need_labels: bool) -> list[Entry]:
        if data.startswith(_OLD_EXCEL):
            raise ValueError(f"{file} is an old or encrypted Excel file. Save it as .xlsx or CSV.")
        if data.startswith(_ZIP):
            return self._from_zip(file, data, need_labels)
        text, _ = self.text(file, data)
        if _JSON_START.match(text):
            return _from_json(file, text, self._mode_for(need_labels), need_labels)
        if _XML_START.match(text):
            return cvat_entries(file, data, self._mode_for(need_labels))
        if page := _PAGE.search(text):
            return _from_page(file, page[1], need_labels)
        return self._from_table(file, text, need_labels)

    def text(self, file: Path, data: bytes) -> tuple[str, str]:
        """Return a file's text and encoding, with a warning if that was assumed."""
        text, encoding = decode(file, data, self.encoding)
        if encoding == LEGACY_ENCODING and self.encoding is None and not text.isascii():
            word = re.search(r"\w{0,20}[^\0-\x7f]+\w{0,20}", text[:_EXAMPLE_SEARCH])
            example = f", which gives {word[0][:40]!r}" if word else ""
            warn(
                f"{file} is not in UTF-8 or UTF-16, so it was read in the encoding Windows-1252"
                f"{example}. If that is wrong, give --encoding, such as cp1251 for Cyrillic."
            )
        return text, encoding

    def _mode_for(self, need_labels: bool) -> LabelMode:
        if not self.mode.multi_label:
            return LabelMode()
        # Where only names matter, an image with no annotation is nothing to warn of.
        return self.mode if need_labels else replace(self.mode, blank_is_none=True)

    def _from_table(self, file: Path, text: str, need_labels: bool) -> list[Entry]:
        table = DelimitedText(file, text)
        entries = table_entries(
            table.rows, self.columns, self._mode_for(need_labels), need_labels=need_labels
        )
        if entries is not None:
            return entries
        if need_labels:
            raise self._no_header(file, need_labels)
        listed = [
            Entry(f"{file}, row {number}", line.strip().strip('"'))
            for number, line in enumerate(table.lines, start=1)
            if line.strip()
        ]
        if listed and not any(is_image_name(entry.name) for entry in listed):
            raise self._no_header(file, need_labels)
        return listed

    def _from_zip(self, file: Path, data: bytes, need_labels: bool) -> list[Entry]:
        if (export := _cvat_export(file, data)) is not None:
            return cvat_entries(file, export, self._mode_for(need_labels))
        entries: list[Entry] = []
        has_header = False
        for rows in workbook_sheets(file, data):
            found = table_entries(
                _already_split(rows),
                self.columns,
                self._mode_for(need_labels),
                need_labels=need_labels,
            )
            if found is None:
                entries.extend(map(outside_any_table, rows))
            else:
                entries.extend(found)
                has_header = True
        if not has_header:
            raise self._no_header(file, need_labels)
        return entries

    def _no_header(self, file: Path, need_labels: bool) -> NotALabelFileError:
        if file.suffix.lower() == ".json":
            return NotALabelFileError(
                f"{file} does not begin as a JSON list of tasks. Export it again."
            )
        named = self.columns
        wanted = " and ".join(map(repr, named.path)) or "'path' (or file, image, image_id)"
        if need_labels:
            label = repr(named.label) if named.label else "'label' (or class, species)"
            wanted += f" and {label}"
        may_be_marks = need_labels and not self.mode.multi_label
        hint = " One column of 0 and 1, named for its class, needs --multi-label."
        return NotALabelFileError(
            f"{file} has no header row that names {wanted}. Add one, or name its columns with "
            f"--path-column and --label-column.{hint if may_be_marks else ''}"
        )


def read_bytes(file: Path) -> bytes:
    if not file.exists():
        raise ValueError(f"{file} is missing.")
    if file.is_dir():
        raise ValueError(f"{file} is a folder, not a file.")
    check_limit(file, file.stat().st_size, MAX_BYTES, "bytes")
    with file.open("rb") as stream, io.BytesIO() as data:
        while part := stream.read(_READ_BYTES):  # A pipe has no size to check first.
            data.write(part)
            check_limit(file, data.tell(), MAX_BYTES, "bytes")
        return data.getvalue()


def _cvat_export(file: Path, data: bytes) -> bytes | None:
    """Return the XML in a zip file of CVAT's. Any other zip file is checked for size."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            is_cvat = "annotations.xml" in archive.namelist()
            members = [archive.getinfo("annotations.xml")] if is_cvat else archive.infolist()
            size = sum(member.file_size for member in members)
            check_limit(file, size, MAX_UNPACKED_BYTES, "bytes once unpacked")
            return archive.read(members[0]) if is_cvat else None
    except LimitError:
        raise
    except Exception as error:  # zipfile and each of its codecs raise their own.
        raise ValueError(
            f"{file} is not a readable .xlsx workbook or zip file ({error}). Save it again."
        ) from error


def _already_split(rows: list[Row]) -> RowSource:
    return lambda _is_header: rows


def _from_json(file: Path, text: str, mode: LabelMode, need_labels: bool) -> list[Entry]:
    content = _parsed(file, text)
    if is_coco(content):
        return coco_entries(file, content, mode)
    if isinstance(content, dict) and "accuracy" in content:
        raise NotALabelFileError(f"{file} is a report, which holds no labels.")
    return label_studio_entries(file, content, mode.multi_label, need_labels=need_labels)


def _parsed(file: Path, text: str) -> Any:
    try:
        return parse_json(text, file)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{file}, line {error.lineno}: the JSON is damaged ({error.msg}). Export it again."
        ) from None
    except LimitError:
        raise
    except ValueError as error:  # A number of thousands of digits.
        raise ValueError(f"{file}: the JSON is damaged ({error}).") from None


def _from_page(file: Path, batch: str, need_labels: bool) -> list[Entry]:
    if need_labels:
        raise NotALabelFileError(
            f"{file} is the page, which holds no labels. Press its Save button, "
            "and pass the CSV that the browser downloads."
        )
    match _parsed(file, batch):
        case {"items": [*items]} if all(isinstance(item, dict) for item in items):
            return [
                _page_entry(f"{file}, image {number}", item)
                for number, item in enumerate(items, start=1)
            ]
    raise ValueError(f"{file} is a damaged page: it has no list of images.")


def _page_entry(place: str, item: dict[str, Any]) -> Entry:
    extras = item.get("extras")
    picked_from = str(extras.get("picked_from", "")) if isinstance(extras, dict) else ""
    return Entry(place, str(item.get("path")), naming=Naming.RELATIVE, picked_from=picked_from)
