"""Merging two changed versions of a record, given the `base` that both began from."""

from collections.abc import Sequence
from typing import TypeVar

from skactive._utils.class_sets import ClassSet
from skactive.labelling._formats import named_in
from skactive.labelling._store._record import (
    ASKED_OF,
    CLASS_COLUMNS,
    NAMING_CLASSES,
    Cells,
    Record,
    columns_of,
    gist,
    values,
    with_values,
)
from skactive.labelling._store._row_answers import answers_in, joined, with_answers

T = TypeVar("T")


def merged(base: Record, ours: Record, theirs: Record, since: Sequence[Cells] = ()) -> Record:
    """Return a record with the changes of both. `since` has the rows that ours had on the way.

    Two different classes are both kept, as a conflict. In any other column, theirs is the later.
    Answers of several classes are merged class by class.
    """
    if is_alike(ours, base):
        return theirs
    if not theirs:
        return ours  # They did not delete what they never saw.
    changed = [name for name in columns_of(base, theirs) if _is_news(name, base, theirs, since)]
    if not changed:
        return ours
    if not ours:
        return theirs
    record = theirs
    columns = columns_of(base, ours, theirs)
    pairs = {column: asked for column, asked in ASKED_OF.items() if asked in columns}
    for column in columns:
        if column in (*pairs, *pairs.values()):
            continue
        before, mine, other = (values(each, column) for each in (base, ours, theirs))
        if column not in changed:
            record = with_values(record, column, mine)
        elif column in CLASS_COLUMNS:
            record = with_values(record, column, _of_both(before, mine, other))
        elif not other and mine != before:
            record = with_values(record, column, mine)
    for column, asked in pairs.items():
        answers = answers_in(ours, column)
        has_same_label = _gists(theirs, column) == _gists(base, column)
        if column in changed or (asked in changed and has_same_label):
            answers = _by_class(answers_in(base, column), answers, answers_in(theirs, column))
        record = with_answers(record, column, answers)
    return record


def _of_both(before: list[T], mine: list[T], other: list[T]) -> list[T]:
    """Return what neither has taken away, and what either has added."""
    kept = [each for each in other if each in mine or each not in before]
    return kept + [each for each in mine if each not in before + kept]


def _by_class(
    before: list[ClassSet], mine: list[ClassSet], other: list[ClassSet]
) -> list[ClassSet]:
    """Return one answer; or two, if a class that had no answer has been given one of each kind."""
    sides = [joined(answers) for answers in (before, mine, other)]
    if mine == before or any(len(answers) > 1 for answers in sides):
        return _of_both(before, mine, other)
    names = {name for answers in sides for answer in answers for name in named_in(answer)}
    says = {name: [each[0].says(name) if each else None for each in sides] for name in names}
    as_theirs = {name: _later(was, theirs, ours) for name, (was, ours, theirs) in says.items()}
    as_ours = {name: _later(was, ours, theirs) for name, (was, ours, theirs) in says.items()}
    answers = joined([_as_answer(as_theirs), _as_answer(as_ours)])
    return [answer for answer in answers if answer.asked]


def _later(was: bool | None, one: bool | None, other: bool | None) -> bool | None:
    """Return what the side that changed says of a class; `one`, if both did."""
    return other if one == was else one


def _as_answer(says: dict[str, bool | None]) -> ClassSet:
    held = frozenset(name for name, is_held in says.items() if is_held)
    return ClassSet(held, frozenset(name for name, is_held in says.items() if is_held is not None))


def is_alike(one: Record, other: Record) -> bool:
    columns = columns_of(one, other)
    return bool(one) == bool(other) and all(_gists(one, c) == _gists(other, c) for c in columns)


def _is_news(column: str, base: Record, theirs: Record, since: Sequence[Cells]) -> bool:
    """A value that ours has had since is no news: a spreadsheet saves its changes again."""
    found = _gists(theirs, column)
    if found == _gists(base, column):
        return False
    return not found or not found <= _gists([*since], column)


def _gists(record: Record, column: str) -> set[object]:
    texts = values(record, column)
    return {*texts} if column in NAMING_CLASSES else {*map(gist, texts)}
