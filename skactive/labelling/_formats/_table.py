"""Reading the images and labels under a table's headers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from skactive._utils.class_sets import NO_CLASS
from skactive._utils.messages import warn
from skactive.labelling._formats._answers import answering_batch
from skactive.labelling._formats._cells import FLAG_HINT, asked_in, tidy, tidy_cell
from skactive.labelling._formats._delimited import Row, is_image_name
from skactive.labelling._formats._entry import (
    UNNAMED_DRAW,
    Entry,
    LabelMode,
    SaysMultiLabelError,
    carried_fields,
)
from skactive.labelling._formats._header import Header, NamedColumns
from skactive.labelling._formats._label_studio_exports import flat_entries, is_submitted
from skactive.labelling._formats._label_studio_names import locate
from skactive.labelling._formats._marks import (
    is_marked,
    is_repeat,
    marked_classes,
    with_class_columns,
    with_marks,
)
from skactive.labelling._formats._not_labels import means_unlabelled
from skactive.labelling._formats._safe_csv import unprotect
from skactive.labelling._formats._two_readings import check_one_reading

# Why a row gives no label, as the summary words it.
HEADER_OR_TITLE = "headers and titles"
NO_HEADER = "under no header"


RowSource = Callable[[Callable[[Row], object]], Iterable[Row]]
"""Gives a table's rows, once told how to know a header."""


def table_entries(
    rows: RowSource, columns: NamedColumns, mode: LabelMode, *, need_labels: bool
) -> list[Entry] | None:
    """Return an entry for each row that is not empty, or ``None`` if no row is a header."""
    if not need_labels:
        return entries_under(rows(columns.path_header), columns.path_header, LabelMode())

    def as_header(row: Row) -> Header | None:
        header = columns.header(row)
        if header and header.says_multi_label and not mode.multi_label:
            raise SaysMultiLabelError
        return header

    entries = entries_under(rows(columns.header), as_header, mode)
    if entries is None:
        entries = _wide_entries(rows, columns, mode, n_classes=2)
    elif mode.multi_label:
        check_one_reading(rows(columns.header), columns)
    if entries is None and mode.multi_label:
        entries = _wide_entries(rows, columns, mode, n_classes=1)
    return entries


def _wide_entries(
    rows: RowSource, columns: NamedColumns, mode: LabelMode, n_classes: int
) -> list[Entry] | None:
    """Read a table that has a column for each class, with a mark where an image is of it."""
    wide_header = partial(columns.wide_header, n_classes=n_classes)
    table = [*rows(wide_header)]
    first = next(filter(None, map(wide_header, table)), None)
    if first is None or "predicted" in first.keys:  # Our own predictions are no labels.
        return None
    header = with_class_columns(first, table, mode)
    classes = {tidy(header.row.cells[column]) for column in header.class_columns}
    if len(classes) < (1 if mode.multi_label else n_classes):
        return None
    classes = {name for name in classes if not means_unlabelled(name)}

    def as_wide_header(row: Row) -> Header | None:
        again = wide_header(row)
        if again is None or not is_repeat(row, header):
            return None
        order = (column for column, name in enumerate(row.cells) if tidy(name) in classes)
        return replace(again, class_columns=tuple(order), writes_zeros=header.writes_zeros)

    entries = entries_under(table, as_wide_header, mode) or []
    unmarked = [entry for entry in entries if not (entry.label or entry.left_out or entry.cells)]
    if unmarked and not (mode.multi_label and header.writes_zeros):
        hint = "If they hold none, give --blank-is-none." if mode.multi_label else FLAG_HINT
        warn(
            f"{unmarked[0].place} marks no class, so has no label. In all, {len(unmarked)} do so. "
            f"{hint}"
        )
    return entries


def entries_under(
    rows: Iterable[Row], as_header: Callable[[Row], Header | None], mode: LabelMode
) -> list[Entry] | None:
    """Return the entries of the rows, each read by the header above it; ``None`` if none is."""
    entries: list[Entry] = []
    above: list[Row] = []
    start = 0
    header = None
    for row in rows:
        # A header may come again, even in another order, where files were joined.
        if found := as_header(row):
            entries[start:] = answering_batch(entries[start:])
            start = len(entries)
            entries += [entry for each in above for entry in _above_header(each, found, mode)]
            entries.append(Entry(row.place, "", left_out=HEADER_OR_TITLE))
            above = []
            header = found
        elif any(cell and tidy(cell) for cell in row.cells):
            if header is None:
                above.append(row)
            else:
                entries.extend(row_entries(row, header, mode))
    entries[start:] = answering_batch(entries[start:])
    return None if header is None else entries


def outside_any_table(row: Row) -> Entry:
    return Entry(row.place, "", cells=tuple(filter(None, row.cells)))


def _above_header(row: Row, header: Header, mode: LabelMode) -> list[Entry]:
    """Read a row that sorting has put above its header, or else a title.

    The name needs its extension here, or a legend's "1,cat" would label 1.jpg.
    """
    with suppress(ValueError):
        entries = [*row_entries(row, header, mode)]
        if is_image_name(entries[0].name):
            return entries
    return [outside_any_table(row)]


def row_entries(row: Row, header: Header, mode: LabelMode) -> Iterator[Entry]:
    place = row.place
    width = len(header.keys)
    if header.label is not None and row.delimiter and any(map(tidy, row.cells[width:])):
        raise ValueError(
            f"{place} has more cells than the header's {width}. "
            "Put quotes round a name or a label that contains the separator."
        )
    cells = row.cells + [""] * (width - len(row.cells))
    row = row._replace(cells=cells)
    name = header.path_in(cells)
    label = "" if header.label is None else cells[header.label]
    carried = carried_fields(partial(header.cell, cells))
    carried["guessed"] = header.sign_of_a_guess(cells)
    if header.is_flat_export:
        is_cell = mode.multi_label and is_submitted(label, header.cell(cells, "annotationid"))
        entries = flat_entries(place, name, label, header.keys[header.path], is_cell=is_cell)
        yield from (replace(entry, **carried) for entry in entries)
        return

    def says_yes(key: str) -> bool:
        return key in header.columns and is_marked(row, header, header.columns[key])

    name, naming = locate(unprotect(name), header.naming)
    skipped = says_yes("skipped")
    is_part = not header.has_answer_a_row
    entry = Entry(place, name, _label(label, mode), skipped, naming, is_part=is_part, **carried)
    if mode.multi_label and "classessofar" in header.columns:
        entry = replace(entry, offered=asked_in(header.cell(cells, "classessofar")) or frozenset())
    if not header.class_columns:
        is_blank = is_part and name and not (entry.label or skipped)
        yield replace(entry, label=NO_CLASS) if is_blank and mode.blank_is_none else entry
    elif mode.multi_label:
        yield with_marks(entry, row, header, mode)
    else:
        yield from (replace(entry, label=each) for each in marked_classes(row, header) or [""])

    # An image may be in several draws of the audit, with a weight in each.
    weights = header.cell(cells, "auditweight").split()
    draws = header.cell(cells, "auditdraw").split()[: len(weights)]
    for weight, draw in zip_longest(weights, draws, fillvalue=UNNAMED_DRAW):
        is_named = draw != UNNAMED_DRAW
        yield replace(
            entry,
            label=_label(header.cell(cells, "auditlabel"), mode),
            asked=asked_in(header.cell(cells, "auditaskedabout")),
            # Format 2 named no draw, and had one column for both kinds of skipping.
            skipped=says_yes("auditskipped") or (skipped and not is_named),
            weight=weight,
            draw=draw if is_named else "",
            is_audit=True,
        )


def _label(cell: str, mode: LabelMode) -> str:
    return tidy_cell(cell) if mode.multi_label else unprotect(tidy(cell))
