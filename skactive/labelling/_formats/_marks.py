"""Yes and no in a table's cells, as in a column for each class."""

import re
from collections import Counter
from dataclasses import replace

from skactive._utils.class_sets import NO_CLASS, ClassSet
from skactive.labelling._formats._cells import FLAG_HINT, one_class, tidy
from skactive.labelling._formats._delimited import Row
from skactive.labelling._formats._entry import Entry, LabelMode
from skactive.labelling._formats._header import Header, key_of
from skactive.labelling._formats._not_labels import means_unlabelled
from skactive.labelling._formats._safe_csv import unprotect

_NO_CLASSES = {"unnamed0", "index", "id", "skipped", "confidence"}
_MARK = re.compile(r"(?P<yes>yes|y|x|true|1([.,]0+)?(e\+0+)?)|no|n|false|0([.,]0+)?(e\+0+)?|", re.I)
_NOT_KNOWN = re.compile(r"\?|#?n/?a|<na>|nan|null", re.IGNORECASE)
# Some sets mean absent by it, and others not known. So its column is refused, not passed over.
_MINUS_ONE = re.compile(r"-1([.,]0+)?")


def is_marked(row: Row, header: Header, column: int, hint: str = "") -> bool:
    text = tidy(row.cells[column])
    mark = _MARK.fullmatch(text)
    if not mark:
        raise ValueError(
            f"{row.place}: the column {header.row.cells[column].strip()!r} says {text!r}. "
            f"Write yes or 1, or nothing.{hint}"
        )
    return bool(mark["yes"])


def marked_classes(row: Row, header: Header) -> list[str]:
    """Return the classes that a row marks, where an image should have one."""
    hint = f" {FLAG_HINT} Then ? is a class that is not known."
    marked = [column for column in header.class_columns if is_marked(row, header, column, hint)]
    return [_name_of(header, column) for column in marked]


def with_marks(entry: Entry, row: Row, header: Header, mode: LabelMode) -> Entry:
    """Return the entry with the answer that a row's marks give, if they give one."""
    hint = " Write 0 for a class that is absent, and ? for one that is not known."
    says: dict[str, bool] = {}
    for column in header.class_columns:
        text = tidy(row.cells[column])
        if not _NOT_KNOWN.fullmatch(text) and (text or not header.writes_zeros):
            name = one_class(header.row.place, _name_of(header, column))
            says[name] = is_marked(row, header, column, hint) or says.get(name, False)
    is_blank = not any(tidy(row.cells[column]) for column in header.class_columns)
    held = frozenset(name for name, is_held in says.items() if is_held)
    is_open = is_blank or (not held and _is_marked_unlabelled(row, header))
    if not says or (is_open and (entry.skipped or not mode.blank_is_none)):
        return entry
    return entry.with_answer(ClassSet(held, frozenset(says) - {NO_CLASS}))


def with_class_columns(header: Header, table: list[Row], mode: LabelMode) -> Header:
    """Return the header with the columns in which most of what is filled in is a yes or a no."""
    balance = Counter[str]()
    with_zeros = set[str]()
    names = [*map(tidy, header.row.cells)]
    of_paths = {names[column] for column in (*header.folders, header.path)}
    for row in table:
        if is_repeat(row, header):
            names = [*map(tidy, row.cells)]
            continue
        for name, cell in zip(names, map(str.strip, row.cells), strict=False):
            if not cell or (mode.multi_label and _NOT_KNOWN.fullmatch(cell)):
                continue
            mark = _MARK.fullmatch(cell)
            balance[name] += 1 if mark or (mode.multi_label and _MINUS_ONE.fullmatch(cell)) else -1
            if mark and not mark["yes"]:
                with_zeros.add(name)
    mostly_marks = {name for name, surplus in balance.items() if surplus > 0} - {"", *of_paths}
    classes = {name for name in mostly_marks if key_of(name) not in _NO_CLASSES}
    columns = (column for column, name in enumerate(header.row.cells) if tidy(name) in classes)
    return replace(header, class_columns=tuple(columns), writes_zeros=bool(with_zeros & classes))


def is_repeat(row: Row, header: Header) -> bool:
    """Whether a row has the header's names, in any order."""
    return header.names == {*map(tidy, row.cells)} - {""}


def _name_of(header: Header, column: int) -> str:
    return unprotect(tidy(header.row.cells[column]))


def _is_marked_unlabelled(row: Row, header: Header) -> bool:
    """Some tools give an image with no annotation zeros, and a 1 under "Unlabeled"."""
    cells = (row.cells[at] for at, key in enumerate(header.keys) if means_unlabelled(key))
    return any(mark and mark["yes"] for mark in map(_MARK.fullmatch, map(tidy, cells)))
