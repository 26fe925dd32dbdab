"""Merging two changed versions of a record, given the `base` that both began from."""

from collections.abc import Sequence

from skactive.labelling._store._record import (
    CLASS_COLUMNS,
    Cells,
    Record,
    columns_of,
    gist,
    values,
    with_values,
)


def merged(base: Record, ours: Record, theirs: Record, since: Sequence[Cells] = ()) -> Record:
    """Return a record with the changes of both. `since` has the rows that ours had on the way.

    Two different classes are both kept, as a conflict. In any other column, theirs is the later.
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
    for column in columns_of(base, ours, theirs):
        before, mine, other = (values(each, column) for each in (base, ours, theirs))
        if column not in changed:
            record = with_values(record, column, mine)
        elif column in CLASS_COLUMNS:
            kept = [name for name in other if name in mine or name not in before]
            added = [name for name in mine if name not in before + kept]
            record = with_values(record, column, kept + added)
        elif not other and mine != before:
            record = with_values(record, column, mine)
    return record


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
    return {*texts} if column in CLASS_COLUMNS else {*map(gist, texts)}
