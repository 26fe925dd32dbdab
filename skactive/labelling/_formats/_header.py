"""Telling a table's header, and which of its columns hold the images and the labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from skactive.labelling._formats._cells import one_class, tidy
from skactive.labelling._formats._delimited import DELIMITERS, Row, is_image_name
from skactive.labelling._formats._entry import Naming
from skactive.labelling._formats._label_studio_exports import (
    choices_columns,
    is_flat_export,
)
from skactive.labelling._formats._not_labels import marks_of_a_guess, means_unlabelled
from skactive.labelling._formats._safe_csv import unprotect

# Headers in lower case without spaces or punctuation. Of two path columns, the earlier one wins.
_PATH_HEADERS = (
    *("path", "filepath", "imagepath", "relativepath", "file", "filename", "imagefile"),
    *("imagename", "image", "img", "photo", "picture", "imagefilename", "imgpath", "imgname"),
    *("imageid", "imgid", "photoid", "fileid", "id", "name"),
)
_PLAIN_LABELS = {"label", "labels"}
_BROAD_LABELS = {"class", "classname", "category"}
_NARROW_LABELS = {
    *("species", "taxon", "breed", "diagnosis", "dx", "target", "tag", "labelname"),
    "categoryname",
}
_NUMBERED_LABELS = {"classid", "labelid", "categoryid", "speciesid"}
# Each kind counts only where there is none of the kinds before it.
_LABEL_HEADERS = (_PLAIN_LABELS | _BROAD_LABELS, _NARROW_LABELS, _NUMBERED_LABELS)
# Beside one of these, "class" or "category" may be only one level of a hierarchy.
_OTHER_LEVELS = _NARROW_LABELS | {
    *("kingdom", "phylum", "order", "family", "subfamily", "tribe", "genus", "subspecies"),
    *("scientificname", "commonname", "vernacularname", "speciesname", "taxonname"),
    *("subclass", "subclassname", "subcategory", "subtype", "variety", "cultivar"),
}
_ANY_PATH_HEADER = frozenset(_PATH_HEADERS)
# A table with any one of these sets of columns was written by us.
_OUR_COLUMNS = (
    {"confidence"},
    {"skipped"},
    {"imagechecksum"},
    {"askedabout"},
    {"path", "weight", "checksum"},
    {"path", "current", "predicted"},
)
# A table of boxes may have a confidence too, so it takes more to show a row to be a whole answer.
_OUR_ANSWERS = (
    {"askedabout"},
    {"imagechecksum"},
    {"path", "checksum", "weight"},
    {"path", "predicted"},
    {"path", "checksum", "skipped"},
    {"path", "source", "confidence"},
)
# Delimiters stay, or the unsplit line "image;path" would pass for one header.
_NOT_IN_KEYS = re.compile(rf"[^\w{DELIMITERS}]|_")
_MAX_KEY_LENGTH = 100  # Any cell is tried as a header, and one may hold a whole image.


def key_of(cell: str) -> str:
    return _NOT_IN_KEYS.sub("", cell[:_MAX_KEY_LENGTH].strip()).casefold()


@dataclass(frozen=True)
class Header:
    """The columns' names, and the positions of those that matter."""

    row: Row
    keys: list[str]
    path: int
    label: int | None = None
    class_columns: tuple[int, ...] = ()
    writes_zeros: bool = False
    """Whether its class columns have a mark for absent, so that an empty cell is not one."""
    folders: tuple[int, ...] = ()
    """The columns that go before `path`, where several are joined."""

    @cached_property
    def is_flat_export(self) -> bool:
        return is_flat_export(self.keys)

    @cached_property
    def is_kept(self) -> bool:
        """Whether ``skactive label`` has kept its answers in this table."""
        return "editnumber" in self.keys or "auditweight" in self.keys

    @cached_property
    def says_multi_label(self) -> bool:
        return "askedabout" in self.keys or "auditaskedabout" in self.keys

    @cached_property
    def has_answer_a_row(self) -> bool:
        """Whether it is our batch or label file. Others' tables may list an image's classes."""
        return self.is_kept or any(keys <= self.columns.keys() for keys in _OUR_ANSWERS)

    @cached_property
    def names(self) -> set[str]:
        return {*map(tidy, self.row.cells)} - {""}

    @cached_property
    def class_names(self) -> dict[int, str]:
        return {column: unprotect(tidy(self.row.cells[column])) for column in self.class_columns}

    @cached_property
    def single_class_names(self) -> dict[int, str]:
        """The same, once each is seen to fit in a cell of several."""
        return {at: one_class(self.row.place, name) for at, name in self.class_names.items()}

    @cached_property
    def unlabelled_columns(self) -> list[int]:
        return [column for column, key in enumerate(self.keys) if means_unlabelled(key)]

    @cached_property
    def naming(self) -> Naming:
        is_ours = any(keys <= self.columns.keys() for keys in _OUR_COLUMNS)
        return Naming.RELATIVE if is_ours or self.folders else Naming.FREE

    @cached_property
    def columns(self) -> dict[str, int]:
        """The first column of each name."""
        return {key: column for column, key in reversed([*enumerate(self.keys)])}

    @cached_property
    def _guess_marks(self) -> dict[int, set[str]]:
        if self.is_kept:  # A person may have answered since, in the same row.
            return {}
        marks = {column: marks_of_a_guess(key) for column, key in enumerate(self.keys)}
        taken = {self.path, self.label, *self.folders, *self.class_columns}
        return {column: cells for column, cells in marks.items() if cells and column not in taken}

    def sign_of_a_guess(self, cells: list[str]) -> str:
        """Return what marks a row's label as a machine's guess, if anything does."""
        for column, marks in self._guess_marks.items():
            if key_of(cells[column]) in marks:
                return f"its {self.row.cells[column].strip()!r} is {cells[column].strip()!r}"
        return ""

    def cell(self, cells: list[str], key: str) -> str:
        return cells[self.columns[key]] if key in self.columns else ""

    def path_in(self, cells: list[str]) -> str:
        """Return the path that a row gives. A folder without a file's name is none."""
        name = cells[self.path]
        if not (self.folders and name.strip()):
            return name
        parts = (cells[column].strip() for column in (*self.folders, self.path))
        return "/".join(filter(None, parts))


@dataclass
class NamedColumns:
    """The columns that the user named. A table that lacks them is read by the usual names."""

    path: tuple[str, ...] = ()
    """Several are joined, and count only in a table that has them all."""
    label: str | None = None
    seen: set[tuple[str, ...]] = field(default_factory=set)

    @classmethod
    def of(cls, path: str | Iterable[str] | None, label: str | None) -> Self:
        """Return the columns of the options ``path_column`` and ``label_column``."""
        names = [path] if isinstance(path, str) else path or ()
        return cls(tuple(filter(None, names)), label)

    def check_all_seen(self) -> None:
        for names in (self.path, self._label_names):
            if names and names not in self.seen:
                columns = "a column" if len(names) == 1 else "the columns"
                raise ValueError(f"No label file has {columns} {' and '.join(map(repr, names))}.")

    @property
    def label_key(self) -> str | None:
        return key_of(self.label) if self.label else None

    @property
    def _label_names(self) -> tuple[str, ...]:
        return (self.label,) if self.label else ()

    def _find(self, names: tuple[str, ...], keys: list[str]) -> list[int]:
        """Return the positions of these columns, or none unless all are there."""
        if not names or any(key_of(name) not in keys for name in names):
            return []
        self.seen.add(names)
        return [keys.index(key_of(name)) for name in names]

    def path_header(self, row: Row) -> Header | None:
        """Return the row as a header if it names a column of paths."""
        named = {*map(key_of, self.path)}
        if any("." in cell and key_of(cell) not in named for cell in row.cells):
            return None  # A data row's label may be "photo", but a header names no file.
        return self._with_path(row)

    def wide_header(self, row: Row, n_classes: int = 2) -> Header | None:
        """Return the row as a header if it has room for a column for each class."""
        return self._with_path(row) if sum(map(bool, row.cells)) > n_classes else None

    def header(self, row: Row) -> Header | None:
        """Return the row as a header if it names a column of paths and one of labels."""
        if (header := self._with_path(row)) is None:
            return None
        keys = header.keys
        if named := self._find(self._label_names, keys):
            return replace(header, label=named[0])
        if header.is_kept and "label" in keys:  # Whatever the user has added to it.
            return replace(header, label=keys.index("label"))
        labels = _label_columns(header)
        if not labels and header.is_flat_export:
            tags = choices_columns(key for key in keys if key not in _PATH_HEADERS)
            if not tags:
                return header  # Nothing has been annotated yet.
            labels = [keys.index(tag) for tag in tags]
        if len(labels) > 1:
            names = " and ".join(repr(row.cells[column].strip()) for column in labels)
            raise ValueError(
                f"{row.place}: the columns {names} could each hold the labels. "
                "Name the right one with --label-column."
            )
        return replace(header, label=labels[0]) if labels else None

    def _with_path(self, row: Row) -> Header | None:
        keys = [key_of(cell) if cell else "" for cell in row.cells]
        parts = self._find(self.path, keys)
        if not parts and not _ANY_PATH_HEADER.isdisjoint(keys):
            parts = [next(keys.index(key) for key in _PATH_HEADERS if key in keys)]
        if not parts or any(map(is_image_name, row.cells)):  # As in "a.jpg,target,photo".
            return None
        return Header(row, keys, parts[-1], folders=tuple(parts[:-1]))


def _label_columns(header: Header) -> list[int]:
    """Return the columns that could hold the labels, by their usual names."""

    def named(keys: set[str]) -> list[int]:
        return [column for column, key in enumerate(header.keys) if key in keys]

    kinds = _LABEL_HEADERS[:1] if header.is_flat_export else _LABEL_HEADERS
    labels = next(filter(None, map(named, kinds)), [])
    # Format 2 has no checksums, and no journal to say which column its answers went into.
    is_format_2 = header.is_kept and "imagechecksum" not in header.keys
    if named(_BROAD_LABELS) and not is_format_2:
        return sorted(labels + named(_OTHER_LEVELS))
    return labels
