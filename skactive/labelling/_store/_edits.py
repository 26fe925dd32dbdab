"""What an answer, an audit's draw or an undoing makes of a picture's record."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

from skactive.labelling._formats import UNNAMED_DRAW, WHOLE_FOLDER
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
    ruled_out,
    values,
    with_cells,
    with_values,
)
from skactive.labelling._store._three_way import merged

Answer = str | Literal[False] | None
"""A class; ``False`` for a skipped image; ``None`` for no answer, or for answers that disagree."""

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

    def __post_init__(self) -> None:
        if self.purpose not in PURPOSES:
            raise RefusedError(f"{self.purpose!r} is not the purpose of an answer.")

    def with_names(self, names: Mapping[str, str]) -> Self:
        answer, was = (each and names.get(each, each) for each in (self.answer, self.was))
        return replace(self, answer=answer, was=was)


def answered(record: Record, edit: Edit, number: int) -> tuple[Record, str]:
    """Return the record with the edit's answer, and what to tell its author of anyone else's."""
    stamp = {EDIT_NUMBER: str(number)}
    if edit.purpose == "not":
        names = dict.fromkeys([*ruled_out(record), edit.answer or ""])
        cell = BETWEEN_CLASSES.join(name for name in names if name and name != edit.was)
        return [with_cells(row, {RULED_OUT: cell} | stamp) for row in record], ""
    column = AUDIT_LABEL if edit.purpose == "audit" else LABEL
    cells = _cells(record, edit) | stamp
    labels = values(record, column)
    others = [name for name in labels if name not in (edit.was, edit.answer)]
    settles = edit.purpose in ("review", "audit") and len(labels) > 1 and bool(edit.answer)
    if settles or not others:
        return _once_each([with_cells(row, cells) for row in record]), ""
    own = edit.was if edit.was in labels else edit.answer
    if own in labels:  # Of two answers, this changes only its author's.
        rows = [with_cells(row, cells) if row.get(column) == own else row for row in record]
        return _once_each(rows), ""
    meanwhile = f"{edit.path} was labelled {min(others)!r} meanwhile."
    if not edit.answer:
        return record, f"{meanwhile} That label stays."
    second = bare_row(record)
    if column == AUDIT_LABEL:
        second |= {name: first(record, name) for name in (AUDIT_WEIGHT, AUDIT_DRAW)}
    view = "Audit" if column == AUDIT_LABEL else "Review"
    notice = f"{meanwhile} Both that and {edit.answer!r} are kept, for you to settle under {view}."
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


def _cells(record: Record, edit: Edit) -> dict[str, str]:
    answer = edit.answer or ""
    skipped = YES if edit.answer is False else ""
    if edit.purpose == "audit":
        if not values(record, AUDIT_WEIGHT):
            raise RefusedError(f"{edit.path} is not in the audit.")
        return {AUDIT_LABEL: answer, AUDIT_SKIPPED: skipped}
    cells = {LABEL: answer, SKIPPED: skipped}
    if edit.purpose == "review":
        cells[REVIEWED] = YES
    if not answer:
        cells |= {PICKED_FROM: "", REVIEWED: ""}
    elif edit.purpose == "label" and not values(record, LABEL):
        cells[PICKED_FROM] = WHOLE_FOLDER  # The page picks as if there were no audit.
    return cells


def _once_each(record: Record) -> Record:
    """Drop a row that has come to say nothing that an earlier one doesn't."""
    rows: Record = []
    for row in record:
        if not any(row.items() <= earlier.items() for earlier in rows):
            rows.append(row)
    return rows
