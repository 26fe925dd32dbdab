"""Reading the images and labels under a table's headers."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from skactive._utils.messages import warn
from skactive.labelling._formats._delimited import Row, is_image_name
from skactive.labelling._formats._entry import UNNAMED_DRAW, Entry, carried_fields, tidy
from skactive.labelling._formats._header import Header, NamedColumns, key_of
from skactive.labelling._formats._label_studio_exports import flat_entries
from skactive.labelling._formats._label_studio_names import locate
from skactive.labelling._formats._not_labels import means_unlabelled
from skactive.labelling._formats._safe_csv import unprotect

_NO_CLASSES = {"unnamed0", "index", "id", "skipped", "confidence"}
_MARK = re.compile(r"(?P<yes>yes|y|x|true|1([.,]0+)?(e\+0+)?)|no|n|false|0([.,]0+)?(e\+0+)?|", re.I)


# Why a row gives no label, as the summary words it.
HEADER_OR_TITLE = "headers and titles"
NO_HEADER = "under no header"


RowSource = Callable[[Callable[[Row], object]], Iterable[Row]]
"""Gives a table's rows, once told how to know a header."""


def table_entries(
    rows: RowSource, columns: NamedColumns, *, need_labels: bool
) -> list[Entry] | None:
    """Return an entry for each row that is not empty, or ``None`` if no row is a header."""
    as_header = columns.header if need_labels else columns.path_header
    entries = entries_under(rows(as_header), as_header)
    if entries is None and need_labels:
        return _wide_entries(rows, columns)
    return entries


def _wide_entries(rows: RowSource, columns: NamedColumns) -> list[Entry] | None:
    """Read a table that has a column for each class, with a mark where an image is of it."""
    table = [*rows(columns.wide_header)]
    header = next(filter(None, map(columns.wide_header, table)), None)
    if header is None or "predicted" in header.keys:  # Our own predictions are no labels.
        return None
    classes = _class_names(header, table)
    if len(classes) < 2:
        return None
    classes = {name for name in classes if not means_unlabelled(name)}

    def as_wide_header(row: Row) -> Header | None:
        again = columns.wide_header(row)
        if again is None or not _is_repeat(row, header):
            return None
        order = (column for column, name in enumerate(row.cells) if tidy(name) in classes)
        return replace(again, class_columns=tuple(order))

    entries = entries_under(table, as_wide_header) or []
    unmarked = [entry for entry in entries if not (entry.label or entry.left_out or entry.cells)]
    if unmarked:
        warn(f"{unmarked[0].place} marks no class, so has no label. In all, {len(unmarked)} do so.")
    return entries


def entries_under(
    rows: Iterable[Row], as_header: Callable[[Row], Header | None]
) -> list[Entry] | None:
    """Return the entries of the rows, each read by the header above it; ``None`` if none is."""
    entries: list[Entry] = []
    above: list[Row] = []
    header = None
    for row in rows:
        # A header may come again, even in another order, where files were joined.
        if found := as_header(row):
            entries += [entry for each in above for entry in _above_header(each, found)]
            entries.append(Entry(row.place, "", left_out=HEADER_OR_TITLE))
            above = []
            header = found
        elif any(cell and tidy(cell) for cell in row.cells):
            if header is None:
                above.append(row)
            else:
                entries.extend(row_entries(row, header))
    return None if header is None else entries


def outside_any_table(row: Row) -> Entry:
    return Entry(row.place, "", cells=tuple(filter(None, row.cells)))


def _above_header(row: Row, header: Header) -> list[Entry]:
    """Read a row that sorting has put above its header, or else a title.

    The name needs its extension here, or a legend's "1,cat" would label 1.jpg.
    """
    with suppress(ValueError):
        entries = [*row_entries(row, header)]
        if is_image_name(entries[0].name):
            return entries
    return [outside_any_table(row)]


def _is_repeat(row: Row, header: Header) -> bool:
    """Whether a row has the header's names, in any order."""
    return header.names == {*map(tidy, row.cells)} - {""}


def _class_names(header: Header, table: list[Row]) -> set[str]:
    """Return the names of the columns in which most of what is filled in is a yes or a no."""
    balance = Counter[str]()
    names = [*map(tidy, header.row.cells)]
    of_paths = {names[column] for column in (*header.folders, header.path)}
    for row in table:
        if _is_repeat(row, header):
            names = [*map(tidy, row.cells)]
            continue
        for name, cell in zip(names, row.cells, strict=False):
            if cell := cell.strip():
                balance[name] += 1 if _MARK.fullmatch(cell) else -1
    mostly_marks = {name for name, surplus in balance.items() if surplus > 0} - {"", *of_paths}
    return {name for name in mostly_marks if key_of(name) not in _NO_CLASSES}


def row_entries(row: Row, header: Header) -> Iterator[Entry]:
    place = row.place
    width = len(header.keys)
    if header.label is not None and row.delimiter and any(map(tidy, row.cells[width:])):
        raise ValueError(
            f"{place} has more cells than the header's {width}. "
            "Put quotes round a name or a label that contains the separator."
        )
    cells = row.cells + [""] * (width - len(row.cells))
    name = header.path_in(cells)
    label = "" if header.label is None else cells[header.label]
    carried = carried_fields(partial(header.cell, cells))
    carried["guessed"] = header.sign_of_a_guess(cells)
    if header.is_flat_export:
        entries = flat_entries(place, name, label, header.keys[header.path])
        yield from (replace(entry, **carried) for entry in entries)
        return

    def is_marked(column: int) -> bool:
        text = tidy(cells[column])
        mark = _MARK.fullmatch(text)
        if not mark:
            raise ValueError(
                f"{place}: the column {header.row.cells[column].strip()!r} says {text!r}. "
                "Write yes or 1, or nothing."
            )
        return bool(mark["yes"])

    def says_yes(key: str) -> bool:
        return key in header.columns and is_marked(header.columns[key])

    name, naming = locate(unprotect(name), header.naming)
    skipped = says_yes("skipped")
    labels = [header.row.cells[column] for column in header.class_columns if is_marked(column)]
    for each in labels or [label]:
        entry = Entry(place, name, unprotect(tidy(each)), skipped, naming, **carried)
        yield entry

    # An image may be in several draws of the audit, with a weight in each.
    weights = header.cell(cells, "auditweight").split()
    draws = header.cell(cells, "auditdraw").split()[: len(weights)]
    for weight, draw in zip_longest(weights, draws, fillvalue=UNNAMED_DRAW):
        is_named = draw != UNNAMED_DRAW
        yield replace(
            entry,
            label=unprotect(tidy(header.cell(cells, "auditlabel"))),
            # Format 2 named no draw, and had one column for both kinds of skipping.
            skipped=says_yes("auditskipped") or (skipped and not is_named),
            weight=weight,
            draw=draw if is_named else "",
            is_audit=True,
        )
