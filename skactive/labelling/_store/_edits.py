"""What an answer, an audit's draw or an undoing makes of a picture's record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from skactive.labelling._formats import UNNAMED_DRAW, WHOLE_FOLDER, NewNames
from skactive.labelling._store._record import (
    AUDIT_DRAW,
    AUDIT_LABEL,
    AUDIT_SKIPPED,
    AUDIT_WEIGHT,
    BETWEEN_CLASSES,
    CLASS_COLUMNS,
    EDIT_NUMBER,
    LABEL,
    PICKED_FROM,
    REVIEWED,
    RULED_OUT,
    SKIPPED,
    YES,
    Record,
    bare_row,
    columns_of,
    first,
    gist,
    once_each,
    ruled_out,
    values,
    with_cells,
    with_values,
)
from skactive.labelling._store._three_way import merged

Answer = str | Literal[False] | None
"""A class, or with several labels an image a cell of them; ``False`` for a skipped image; ``None``
for no answer, or for answers that disagree."""

PURPOSES = ("label", "review", "audit", "not", "import")


class RefusedError(ValueError):
    """A change that would be no better if it were tried again."""


@dataclass(frozen=True)
class Edit:
    """A new answer, and the one that its author saw."""

    path: str
    answer: Answer
    was: Answer = None
    purpose: str = "label"
    """One of `PURPOSES`. With "not", `answer` is a class that the picture is not of."""
    checksum: str = ""
    """Of the picture that its author saw; by default, of the one that is at `path` now."""
    asked: Sequence[str] | None = None
    """With several labels an image, the classes that it answers or clears; by default, all."""
    was_asked: Sequence[str] | None = None
    """The classes that `was` answered; by default, all."""

    def __post_init__(self) -> None:
        if self.purpose not in PURPOSES:
            raise RefusedError(f"{self.purpose!r} is not the purpose of an answer.")
        for names in (self.asked or (), self.was_asked or ()):
            if not isinstance(names, list | tuple | set | frozenset) or not all(
                isinstance(n, str) for n in names
            ):
                raise RefusedError(f"{names!r} is not a list of classes.")

    @property
    def column(self) -> str:
        return AUDIT_LABEL if self.purpose == "audit" else LABEL

    def settles(self, n_answers: int) -> bool:
        """Whether it is the verdict on a conflict, and not one more opinion."""
        return self.purpose in ("review", "audit") and n_answers > 1 and bool(self.answer)

    def meanwhile(self, other: str) -> str:
        """Tell its author of an answer that they had not seen."""
        given = f"{self.path} was labelled {other!r} meanwhile."
        if not self.answer:
            return f"{given} That label stays."
        view = "Audit" if self.purpose == "audit" else "Review"
        return f"{given} Both that and {self.answer!r} are kept, for you to settle under {view}."

    def with_names(self, names: NewNames) -> Self:
        answer, was = (each and names.of(each) for each in (self.answer, self.was))
        return replace(self, answer=answer, was=was)


def answered(record: Record, edit: Edit, number: int) -> tuple[Record, str]:
    """Return the record with the edit's answer, and what to tell its author of anyone else's."""
    stamp = {EDIT_NUMBER: str(number)}
    if edit.purpose == "not":
        names = dict.fromkeys([*ruled_out(record), edit.answer or ""])
        cell = BETWEEN_CLASSES.join(name for name in names if name and name != edit.was)
        return [with_cells(row, {RULED_OUT: cell} | stamp) for row in record], ""
    column = edit.column
    cells = {column: edit.answer or ""} | marks_of(record, edit) | stamp
    labels = values(record, column)
    others = [name for name in labels if name not in (edit.was, edit.answer)]
    if edit.settles(len(labels)) or not others:
        return once_each([with_cells(row, cells) for row in record]), ""
    own = edit.was if edit.was in labels else edit.answer
    if own in labels:  # Of two answers, this changes only its author's.
        rows = [with_cells(row, cells) if row.get(column) == own else row for row in record]
        return once_each(rows), ""
    notice = edit.meanwhile(min(others))
    if not edit.answer:
        return record, notice
    second = bare_row(record)
    if column == AUDIT_LABEL:
        second |= {name: first(record, name) for name in (AUDIT_WEIGHT, AUDIT_DRAW)}
    return [*record, with_cells(second, cells)], notice


def drawn(record: Record, draw: str, weight: str) -> Record:
    """Return the record as one of an audit's draw too."""
    weights = first(record, AUDIT_WEIGHT).split()
    draws = first(record, AUDIT_DRAW).split() or [UNNAMED_DRAW] * len(weights)
    cells = {AUDIT_WEIGHT: " ".join([*weights, weight]), AUDIT_DRAW: " ".join([*draws, draw])}
    holders = [row for row in record if AUDIT_WEIGHT in row] or record[:1]
    return [row | cells if row in holders else row for row in record]


def undone(record: Record, before: Record, after: Record) -> Record | None:
    """Return the record without the change from `before` to `after`, if it is still the latest."""
    edit_numbers = [{*map(gist, values(each, EDIT_NUMBER))} for each in (record, after)]
    has_same_classes = all({*values(record, c)} == {*values(after, c)} for c in CLASS_COLUMNS)
    if not record or edit_numbers[0] != edit_numbers[1] or not has_same_classes:
        return None
    rows = merged(after, before or [bare_row(record)], record)
    rows = with_values(rows, EDIT_NUMBER, values(before, EDIT_NUMBER))
    return [row for row in rows if columns_of([row])] or before


def marks_of(record: Record, edit: Edit) -> dict[str, str]:
    """Return the cells that go with an edit's answer."""
    skipped = YES if edit.answer is False else ""
    if edit.purpose == "audit":
        if not values(record, AUDIT_WEIGHT):
            raise RefusedError(f"{edit.path} is not in the audit.")
        return {AUDIT_SKIPPED: skipped}
    cells = {SKIPPED: skipped}
    if edit.purpose == "review":
        cells[REVIEWED] = YES
    if not edit.answer:
        cells |= {PICKED_FROM: "", REVIEWED: ""}
    elif edit.purpose == "label" and not values(record, LABEL):
        cells[PICKED_FROM] = WHOLE_FOLDER  # The page picks as if there were no audit.
    return cells
