"""With several labels an image, a user's table whose other columns may hold answers too.

Passing over such a column would make a class absent, or present, against what the table says.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from skactive.labelling._formats._delimited import Row
from skactive.labelling._formats._header import Header, NamedColumns, key_of
from skactive.labelling._formats._marks import NO_CLASSES, Mark, mark_in
from skactive.labelling._formats._not_labels import marks_of_a_guess

# Open Images gives a class that a person found absent a confidence of 0.
_VERDICT_COLUMN = re.compile(r"(is)?(present|presence|positive|exists)|confidence|value|answer")


def check_one_reading(rows: Iterable[Row], columns: NamedColumns) -> None:
    header = None
    marks = defaultdict[str, set[Mark]](set)
    for row in rows:
        if found := columns.header(row):
            header = None if found.has_answer_a_row or found.is_flat_export else found
            is_named = found.label is not None and found.keys[found.label] == columns.label_key
            if header and not is_named:
                _check_no_second_label(header)
        elif header:
            _check_is_no_denial(row, header)
            if not is_named:
                for name, cell in zip(header.row.cells, row.cells, strict=False):
                    marks[name.strip()].add(mark_in(cell))
    of_classes = [name for name, seen in marks.items() if _may_be_a_class(key_of(name), seen)]
    if header and header.label is not None and len(of_classes) > 1:
        label = header.row.cells[header.label].strip()
        raise ValueError(
            f"{header.row.place}: the classes could be in the column {label!r}, or be the columns "
            f"{', '.join(map(repr, of_classes))}. For the first, give --label-column {label}. For "
            f"the second, rename the column {label!r}."
        )


def _may_be_a_class(key: str, marks: set[Mark]) -> bool:
    is_varied = Mark.YES in marks and len(marks) > 1 and Mark.OTHER not in marks
    return is_varied and key not in ("", *NO_CLASSES) and not marks_of_a_guess(key)


def _check_no_second_label(header: Header) -> None:
    for key, name in zip(header.keys, header.row.cells, strict=True):
        stem = key.rstrip("0123456789")
        if stem != key and header.columns.get(stem, -1) == header.label:
            raise ValueError(
                f"{header.row.place}: the column {name.strip()!r} may hold more classes. Put all "
                "of an image's in one cell, with | between them, or give --label-column."
            )


def _check_is_no_denial(row: Row, header: Header) -> None:
    for column, (key, cell) in enumerate(zip(header.keys, row.cells, strict=False)):
        if column != header.label and _VERDICT_COLUMN.fullmatch(key) and mark_in(cell) is Mark.NO:
            name = header.row.cells[column].strip()
            raise ValueError(
                f"{row.place}: its {name!r} is {cell.strip()!r}, so it may say that its class is "
                "absent. Give a column for each class instead, or delete such rows. If it means "
                f"something else, rename the column {name!r}."
            )
