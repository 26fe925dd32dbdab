"""Yes and no in a table's cells, as in a column for each class."""

import re
from collections import Counter
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache

from skactive._utils.class_sets import NO_CLASS, ClassSet
from skactive.labelling._formats._cells import FLAG_HINT, tidy
from skactive.labelling._formats._delimited import Row
from skactive.labelling._formats._entry import Entry, LabelMode
from skactive.labelling._formats._header import Header, key_of

NO_CLASSES = {"unnamed0", "index", "id", "skipped", "confidence"}
_MARK = re.compile(r"(?P<yes>yes|y|x|true|1([.,]0+)?(e\+0+)?)|no|n|false|0([.,]0+)?(e\+0+)?|", re.I)
_NOT_KNOWN = re.compile(r"\?|#?n/?a|<na>|nan|null", re.IGNORECASE)
_MINUS_ONE = re.compile(r"-1([.,]0+)?")
_CACHED_MARKS = 2**6  # A table has few. Any cell is tried, and one may hold a whole image.
_YES_OR_NOTHING = "Write yes or 1, or nothing."


class Mark(Enum):
    YES = auto()
    NO = auto()
    EMPTY = auto()
    NOT_KNOWN = auto()
    MINUS_ONE = auto()  # Some sets mean absent by it, and others not known.
    OTHER = auto()


@lru_cache(_CACHED_MARKS)
def mark_in(cell: str) -> Mark:
    text = tidy(cell)
    if not text:
        return Mark.EMPTY
    if found := _MARK.fullmatch(text):
        return Mark.YES if found["yes"] else Mark.NO
    if _NOT_KNOWN.fullmatch(text):
        return Mark.NOT_KNOWN
    return Mark.MINUS_ONE if _MINUS_ONE.fullmatch(text) else Mark.OTHER


def is_marked(row: Row, header: Header, column: int, advice: str = _YES_OR_NOTHING) -> bool:
    mark = mark_in(row.cells[column])
    if mark not in (Mark.YES, Mark.NO, Mark.EMPTY):
        heading = header.row.cells[column].strip()
        text = tidy(row.cells[column])
        raise ValueError(f"{row.place}: the column {heading!r} says {text!r}. {advice}")
    return mark is Mark.YES


def marked_classes(row: Row, header: Header) -> list[str]:
    """Return the classes that a row marks, where an image should have one."""
    advice = f"{_YES_OR_NOTHING} {FLAG_HINT} Then ? is a class that is not known."
    columns = header.class_names.items()
    return [name for column, name in columns if is_marked(row, header, column, advice)]


def with_marks(entry: Entry, row: Row, header: Header, mode: LabelMode) -> Entry:
    """Return the entry with the answer that a row's marks give, if they give one."""
    advice = "Write 1 for a class that is there, 0 for one that is not, and ? if that is not known."
    marks = {column: mark_in(row.cells[column]) for column in header.class_columns}
    silent = (Mark.NOT_KNOWN, Mark.EMPTY) if header.writes_zeros else (Mark.NOT_KNOWN,)
    names = header.single_class_names
    known = [column for column, mark in marks.items() if mark not in silent]
    held = frozenset(names[column] for column in known if is_marked(row, header, column, advice))
    is_empty = all(mark is Mark.EMPTY for mark in marks.values())
    is_blank = is_empty or (not held and _is_marked_unlabelled(row, header))
    if not known or (is_blank and (entry.skipped or not mode.blank_is_none)):
        return entry
    return entry.with_answer(ClassSet(held, frozenset(map(names.__getitem__, known)) - {NO_CLASS}))


def with_class_columns(header: Header, table: list[Row], mode: LabelMode) -> Header:
    """Return the header with the columns in which most of what is filled in is a yes or a no."""
    votes = {Mark.YES: 1, Mark.NO: 1, Mark.EMPTY: 0}
    if mode.multi_label:  # A column of -1 must be refused, not passed over.
        votes |= {Mark.NOT_KNOWN: 0, Mark.MINUS_ONE: 1}
    balance = Counter[str]()
    with_zeros = set[str]()
    names = [*map(tidy, header.row.cells)]
    of_paths = {names[column] for column in (*header.folders, header.path)}
    for row in table:
        if is_repeat(row, header):
            names = [*map(tidy, row.cells)]
            continue
        for name, cell in zip(names, row.cells, strict=False):
            mark = mark_in(cell)
            balance[name] += votes.get(mark, -1)
            if mark is Mark.NO:
                with_zeros.add(name)
    mostly_marks = {name for name, surplus in balance.items() if surplus > 0} - {"", *of_paths}
    classes = {name for name in mostly_marks if key_of(name) not in NO_CLASSES}
    columns = (column for column, name in enumerate(header.row.cells) if tidy(name) in classes)
    return replace(header, class_columns=tuple(columns), writes_zeros=bool(with_zeros & classes))


def is_repeat(row: Row, header: Header) -> bool:
    """Whether a row has the header's names, in any order."""
    return header.names == {*map(tidy, row.cells)} - {""}


def _is_marked_unlabelled(row: Row, header: Header) -> bool:
    """Some tools give an image with no annotation zeros, and a 1 under "Unlabeled"."""
    return any(mark_in(row.cells[column]) is Mark.YES for column in header.unlabelled_columns)
