"""With several labels an image, an edit is about some classes, and leaves the others be."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from skactive._utils.class_sets import NO_CLASS, ClassSet, classes_in
from skactive.labelling._formats import NewNames, named_in, tidy, tidy_cell
from skactive.labelling._store._edits import Answer, Edit, marks_of
from skactive.labelling._store._record import EDIT_NUMBER, Record, once_each, with_cells
from skactive.labelling._store._row_answers import answers_in, joined, with_answers

_NOTHING_KNOWN = ClassSet(frozenset(), frozenset())


def spelt_out(edits: Iterable[Edit], names: NewNames, classes: Iterable[str]) -> Iterator[Edit]:
    """Yield the edits under today's names, each with every class that it answers in `asked`."""
    known = {*classes}
    for edit in edits:
        answer, asked = _tidied(edit.answer, edit.asked, names)
        was, was_asked = _tidied(edit.was, edit.was_asked, names)
        if answer:
            known.update(classes_in(answer), asked or ())
        asked = sorted(known) if asked is None else asked
        yield replace(edit, answer=answer, asked=asked, was=was, was_asked=was_asked)


def _tidied(
    answer: Answer, asked: Sequence[str] | None, names: NewNames
) -> tuple[Answer, list[str] | None]:
    cell = tidy_cell(answer or "")
    scope = None if asked is None else filter(None, map(tidy, asked))
    given = ClassSet.of(cell or NO_CLASS, scope)
    now = names.of_answer(given) or given
    no_label: Answer = False if answer is False else None
    return now.cell if cell else no_label, None if now.asked is None else sorted(now.asked)


def answered_by_class(
    record: Record, edit: Edit, number: int, class_of: dict[str, str]
) -> tuple[Record, str]:
    """As `answered`, for an edit that is `spelt_out`."""
    spelling = NewNames(class_of)
    as_read = {each: spelling.of_answer(each) for each in answers_in(record, edit.column)}
    unreadable = [written for written, read in as_read.items() if read is None]
    earlier = joined([*filter(None, as_read.values())])
    unseen = [] if edit.settles(len(earlier)) else [a for a in earlier if _is_news(a, edit)]
    replaced = [answer for answer in earlier if answer not in unseen]
    notice = edit.meanwhile(unseen[0].cell) if unseen and not replaced else ""
    if notice and not edit.answer:
        return record, notice
    # An answer that is in conflict still takes over the classes that it leaves open.
    starts = replaced or unseen[:1] or [_NOTHING_KNOWN]
    answers = joined([*unseen, *filter(None, (_edited(start, edit) for start in starts))])
    marks = marks_of(record, edit)
    if answers and not edit.answer:  # It has cleared only some classes.
        marks = {}
    rows = with_answers(record, edit.column, answers + unreadable)
    cells = marks | {EDIT_NUMBER: str(number)}
    return once_each([with_cells(row, cells) for row in rows]), notice


def _is_news(answer: ClassSet, edit: Edit) -> bool:
    """Whether an answer says otherwise than the edit on a class, unknown to the edit's author."""
    meant = _as_answer(edit.answer, edit.asked)
    seen = _as_answer(edit.was, edit.was_asked)
    names = edit.asked or ()
    return any(answer.says(n) not in (None, meant.says(n), seen.says(n)) for n in names)


def _as_answer(answer: Answer, asked: Sequence[str] | None) -> ClassSet:
    return ClassSet.of(answer, asked) if answer else _NOTHING_KNOWN


def _edited(answer: ClassSet, edit: Edit) -> ClassSet | None:
    asked = frozenset(edit.asked or ())
    if edit.answer:
        return answer.updated(ClassSet.of(edit.answer, asked))
    left = named_in(answer) - asked
    return ClassSet(answer.held - asked, left) if left else None
