"""A record's answers of several classes: each is a row's label, with the classes asked about."""

from collections.abc import Iterable, Sequence

from skactive._utils.class_sets import ClassSet, as_cell, classes_in
from skactive.labelling._formats import NewNames, agreed, asked_in, named_in
from skactive.labelling._store._record import (
    ASKED_OF,
    AUDIT_DRAW,
    AUDIT_LABEL,
    AUDIT_WEIGHT,
    BETWEEN_CLASSES,
    CLASS_COLUMNS,
    RULED_OUT,
    Cells,
    Record,
    bare_row,
    first,
    ruled_out,
    values,
    with_cells,
)


def answers_in(record: Record, column: str) -> list[ClassSet]:
    """Return the different answers in a column of classes."""
    return [*dict.fromkeys(_answer_in(row, column) for row in record if column in row)]


def joined(answers: Sequence[ClassSet]) -> list[ClassSet]:
    """Return answers as one, unless they are in conflict."""
    one = agreed(answers)
    return [one] if one else [*dict.fromkeys(answers)]


def with_answers(record: Record, column: str, answers: Sequence[ClassSet]) -> Record:
    """Return the record with just these answers."""
    present = answers_in(record, column)
    # Fewer answers move up, so that it is the last rows that are left with nothing to say.
    staying = {*present} & {*answers} if len(answers) >= len(present) else set()
    new = [_cells(answer, column) for answer in answers if answer not in staying]
    if column == AUDIT_LABEL:  # It is read only beside its weight.
        drawn = {name: first(record, name) for name in (AUDIT_WEIGHT, AUDIT_DRAW)}
        new = [cells | drawn for cells in new]
    rows = []
    for row in record:
        if column in row and _answer_in(row, column) not in staying:
            row = with_cells(row, {column: "", ASKED_OF[column]: ""})
        rows.append(with_cells(row, new.pop(0)) if new and column not in row else row)
    return rows + [with_cells(bare_row(record), cells) for cells in new]


def with_asked(record: Record, classes: frozenset[str] | None) -> Record:
    """Spell out "every class", so that one which is added later does not pass for absent.

    With one label an image, `classes` is ``None``.
    """
    if classes is None:
        return record

    def blanks(row: Cells) -> Cells:
        lacking = (ASKED_OF[c] for c in CLASS_COLUMNS if c in row and ASKED_OF[c] not in row)
        return {column: as_cell(classes) for column in lacking}

    return [row | blanks(row) for row in record]


def names_in(records: Iterable[Record], columns: Sequence[str], multi_label: bool) -> list[str]:
    """Return the names in these columns, once each."""
    cells = dict.fromkeys(cell for record in records for c in columns for cell in values(record, c))
    if not multi_label:
        return [*cells]
    return [*dict.fromkeys(name for cell in cells for name in classes_in(cell))]


def renamed(record: Record, names: NewNames) -> Record:
    """Return the record with its classes under new names."""
    if not names:
        return record
    rows = []
    for row in record:
        cells = {RULED_OUT: BETWEEN_CLASSES.join(dict.fromkeys(map(names.of, ruled_out([row]))))}
        for column in CLASS_COLUMNS:
            cells |= _renamed_cells(row, column, names)
        rows.append(with_cells(row, cells))
    return rows


def _renamed_cells(row: Cells, column: str, names: NewNames) -> Cells:
    if column not in row:
        return {}
    if ASKED_OF[column] not in row:  # It is one class, or `with_asked` would have filled that in.
        return {column: names.of(row[column])}
    before = _answer_in(row, column)
    after = names.of_answer(before)
    return _cells(after, column) if after and after != before else {}


def _answer_in(row: Cells, column: str) -> ClassSet:
    held = frozenset(classes_in(row[column]))
    asked = asked_in(row.get(ASKED_OF[column], ""))
    return ClassSet(held, asked if asked is None or held <= asked else held | asked)


def _cells(answer: ClassSet, column: str) -> Cells:
    asked = "" if answer.asked is None else as_cell(named_in(answer))
    return {column: answer.cell, ASKED_OF[column]: asked}
