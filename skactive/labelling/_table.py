"""Finding the header of a table, and the images and labels under it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from skactive.labelling import _label_studio
from skactive.labelling._records import Entry, Naming, tidy
from skactive.labelling._spreadsheet import DELIMITERS, Row, UnclosedQuoteError, unprotect

# Headers in lower case without spaces or punctuation. Of two path columns, the earlier one wins.
_PATH_HEADERS = (
    *("path", "filepath", "imagepath", "relativepath", "file", "filename", "imagefile"),
    *("imagename", "image", "img", "photo", "picture"),
)
_LABEL_HEADERS = ("label", "labels", "class", "classname", "category")
# Delimiters stay, or the unsplit line "image;path" would pass for one header.
_NOT_IN_KEYS = re.compile(rf"[^\w{DELIMITERS}]|_")
_SKIP_MARKS = {"yes": True, "y": True, "x": True, "true": True, "1": True}
_SKIP_MARKS |= {"no": False, "n": False, "": False, "false": False, "0": False}


@dataclass(frozen=True)
class _Header:
    """The columns' names, and the positions of those that matter."""

    keys: list[str]
    path: int
    label: int | None

    def cell(self, cells: list[str], key: str) -> str:
        return cells[self.keys.index(key)] if key in self.keys else ""


def table_entries(rows: Iterable[Row], *, need_labels: bool) -> list[Entry] | None:
    """Return the entries under the table's header, or ``None`` if no row is a header."""
    rows, header = iter(rows), None
    with suppress(UnclosedQuoteError):  # Under the wrong delimiter, good quotes can look stray.
        header = next(filter(None, (_as_header(*row, need_labels) for row in rows)), None)
    if header is None:
        return None
    entries: list[Entry] = []
    for place, cells in rows:
        # A header may come again, even in another order, where files were joined.
        if found := _as_header(place, cells, need_labels):
            header = found
        elif any(map(tidy, cells)):
            entries.extend(_row_entries(place, cells, header))
    return entries


def _as_header(place: str, cells: list[str], need_labels: bool) -> _Header | None:
    keys = [_NOT_IN_KEYS.sub("", cell[:100].strip()).casefold() for cell in cells]
    path = next((keys.index(key) for key in _PATH_HEADERS if key in keys), None)
    if path is None:
        return None
    if not need_labels:
        # A data row's label may be "photo", but a header has no cell that names a file.
        return None if any("." in cell for cell in cells) else _Header(keys, path, None)
    labels = [column for column, key in enumerate(keys) if key in _LABEL_HEADERS]
    if not labels and _label_studio.is_flat_export(keys):
        tags = _label_studio.choices_columns(key for key in keys if key not in _PATH_HEADERS)
        labels = [keys.index(tag) for tag in tags]
        if not labels:  # Nothing has been annotated yet.
            return _Header(keys, path, None)
    if len(labels) > 1:
        names = " and ".join(repr(cells[column].strip()) for column in labels)
        raise ValueError(
            f"{place}: the columns {names} could each hold the labels. "
            "Name the right one 'label', and the others something else."
        )
    return _Header(keys, path, labels[0]) if labels else None


def _row_entries(place: str, cells: list[str], header: _Header) -> Iterator[Entry]:
    width = len(header.keys)
    if header.label is not None and any(map(tidy, cells[width:])):
        raise ValueError(
            f"{place} has more cells than the header's {width}. "
            "Put quotes round a name or a label that contains the separator."
        )
    cells = cells + [""] * (width - len(cells))
    name = cells[header.path]
    label = "" if header.label is None else cells[header.label]
    if _label_studio.is_flat_export(header.keys):
        yield from _label_studio.flat_entries(place, name, label, header.keys[header.path])
        return
    mark = tidy(header.cell(cells, "skipped")).casefold()
    if mark not in _SKIP_MARKS:
        raise ValueError(f"{place}: the column 'skipped' says {mark!r}. Write yes, or nothing.")
    ours = "confidence" in header.keys or "skipped" in header.keys
    name, naming = _label_studio.locate(unprotect(name), Naming.RELATIVE if ours else Naming.FREE)
    yield Entry(place, name, unprotect(tidy(label)), _SKIP_MARKS[mark], naming)
