"""What the label file says of one picture: its rows, as cells by the name of their column."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

Cells = dict[str, str]
"""A row, without its empty cells."""
Record = list[Cells]
"""One row, or more where answers disagree. It is made anew, and never changed."""

PATH = "path"
CHECKSUM = "image_checksum"
LABEL = "label"
SKIPPED = "skipped"
REVIEWED = "label_reviewed"
RULED_OUT = "not_label"
PICKED_FROM = "picked_from"
EDIT_NUMBER = "edit_number"
ASKED = "asked_about"
AUDIT_ASKED = "audit_asked_about"
AUDIT_LABEL = "audit_label"
AUDIT_SKIPPED = "audit_skipped"
AUDIT_WEIGHT = "audit_weight"
AUDIT_DRAW = "audit_draw"

IDENTITY = (PATH, CHECKSUM)
CLASS_COLUMNS = (LABEL, AUDIT_LABEL)
ASKED_OF = {LABEL: ASKED, AUDIT_LABEL: AUDIT_ASKED}
"""With several labels an image, each column of classes has one that says which were asked about."""
NAMING_CLASSES = (*CLASS_COLUMNS, *ASKED_OF.values())
ANSWERS = (*CLASS_COLUMNS, SKIPPED, RULED_OUT, AUDIT_WEIGHT)
OUR_COLUMNS = (
    *(*IDENTITY, *ANSWERS, *ASKED_OF.values()),
    *(REVIEWED, PICKED_FROM, EDIT_NUMBER, AUDIT_SKIPPED, AUDIT_DRAW),
)
YES = "yes"
BETWEEN_CLASSES = " | "  # In `RULED_OUT`.

_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d{0,30})?(e[+-]?\d{1,3})?", re.IGNORECASE)


def values(record: Record, column: str) -> list[str]:
    """Return the different values in a column."""
    return [*dict.fromkeys(row[column] for row in record if column in row)]


def first(record: Record, column: str) -> str:
    return next(iter(values(record, column)), "")


def columns_of(*records: Record) -> list[str]:
    """Return the columns that say something of the picture, and not which it is."""
    names = (name for record in records for row in record for name in row)
    return [name for name in dict.fromkeys(names) if name not in IDENTITY]


def with_cells(row: Cells, cells: Mapping[str, str]) -> Cells:
    return {column: text for column, text in (row | dict(cells)).items() if text}


def with_values(record: Record, column: str, texts: Iterable[str]) -> Record:
    """Return the record with just these values in a column. One that it has stays in its row."""
    wanted = [*texts]
    new = [text for text in wanted if text not in values(record, column)]
    rows = []
    for row in record:
        is_free = row.get(column) not in wanted
        rows.append(with_cells(row, {column: new.pop(0) if new else ""}) if is_free else row)
    return rows + [bare_row(record) | {column: text} for text in new]


def bare_row(record: Record) -> Cells:
    """Return a row that only says which picture it is about."""
    return {column: text for column, text in record[0].items() if column in IDENTITY}


def ruled_out(record: Record) -> list[str]:
    """Return the classes that the picture is known not to be of."""
    return [name for cell in values(record, RULED_OUT) for name in cell.split(BETWEEN_CLASSES)]


def once_each(record: Record) -> Record:
    """Drop a row that has come to say nothing that an earlier one doesn't."""
    rows: Record = []
    for row in record:
        if not any(row.items() <= earlier.items() for earlier in rows):
            rows.append(row)
    return rows


def gist(text: str) -> str | Decimal:
    """Return what is left of a cell when a spreadsheet has been at it: 007 is 7, and true TRUE."""
    if _NUMBER.fullmatch(text):
        return Decimal(text.replace(",", "."))
    return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text
