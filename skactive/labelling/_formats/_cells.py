"""Text as people type it, made into a class or a cell of several."""

import unicodedata
from functools import lru_cache

from skactive._utils.class_sets import BETWEEN, NO_CLASS, as_cell, classes_in
from skactive.labelling._formats._safe_csv import unprotect

FLAG_HINT = "If an image may have several classes, or none, give --multi-label."

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))
_CACHED_CELLS = 2**12  # Most rows repeat a few cells, and can then share one set.


def tidy(text: str) -> str:
    """Remove the differences that a reader cannot see: stray spaces and the form of accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return " ".join(text.split())


@lru_cache(_CACHED_CELLS)
def tidy_cell(text: str) -> str:
    """Return a table's cell of classes as `as_cell` writes it, or nothing if it is empty."""
    parts = [unprotect(tidy(part)) for part in text.split(BETWEEN)]
    names = [NO_CLASS if means_no_class(part) else part for part in parts if part]
    return as_cell(names) if names else ""


@lru_cache(_CACHED_CELLS)
def asked_in(text: str) -> frozenset[str] | None:
    """Return the classes that a cell of ``asked_about`` lists. An empty one is every class."""
    cell = tidy_cell(text)
    return frozenset(classes_in(cell)) - {NO_CLASS} if cell else None


def means_no_class(name: str) -> bool:
    return name.replace(" ", "").lower() == NO_CLASS


def one_class(place: str, name: str) -> str:
    """Return the cell for a tag, a choice or a column, each of which is one class or none."""
    if BETWEEN in name:
        raise ValueError(
            f"{place}: the class {name!r} has {BETWEEN!r} in its name, which with --multi-label "
            "stands between classes. Rename it there."
        )
    return NO_CLASS if means_no_class(name) else name
