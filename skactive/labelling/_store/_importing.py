"""Copying other files' answers into a store, where it has none of its own."""

from dataclasses import replace
from itertools import chain

from skactive._utils.class_sets import ClassSet, as_cell
from skactive._utils.messages import warn
from skactive.labelling._formats import (
    WHOLE_FOLDER,
    LabelRows,
    Labels,
    classes_named,
    merge,
    named_in,
)
from skactive.labelling._store._edits import Edit
from skactive.labelling._store._store import LabelStore


def edits_to_import(rows: LabelRows, store: LabelStore) -> list[Edit]:
    """Return the edits that add what the rows say. An answer that the store has stays."""
    found = merge(rows)
    answers = store.known.answers
    skips = [Edit(path, False) for path in sorted(found.skipped)]
    edits, kept = _by_class(found, rows, store) if rows.multi_label else _whole(found, store)
    if kept:
        warn(f"{len(kept)} images, such as {kept[0]}, keep their answers in {store.file}.")
    # What `query` picked with no regard to an audit counts as the page's own picks do.
    marked = {
        path
        for entry, images in chain(*rows.files)
        for path in images
        if entry.label and entry.picked_from == WHOLE_FOLDER
    }
    edits = [skip for skip in skips if answers.get(skip.path) is None] + edits
    return [replace(edit, purpose="label" if edit.path in marked else "import") for edit in edits]


def _whole(found: Labels, store: LabelStore) -> tuple[list[Edit], list[str]]:
    """Return the edits, and the images for which the store says otherwise."""
    answers = store.known.answers
    edits = [Edit(path, label) for path, label in found.labels.items() if answers.get(path) is None]
    kept = [path for path, label in found.labels.items() if answers.get(path) not in (None, label)]
    return edits, kept


def _by_class(found: Labels, rows: LabelRows, store: LabelStore) -> tuple[list[Edit], list[str]]:
    """As `_whole`. A class that the files never name may be newer than they are."""
    named = classes_named(entry for entry, _ in chain(*rows.files) if not entry.left_out)
    known = store.known
    edits = []
    kept = []
    for path, cell in found.labels.items():
        own = known.answers.get(path)
        every_class = named if own else named.union(store.declared or ())
        given = ClassSet.of(cell, found.asked.get(path, every_class))
        if own is False or (own and not given.agrees_with(ClassSet.of(own, known.asked.get(path)))):
            kept.append(path)
            continue
        asked = [name for name in sorted(named_in(given)) if known.says(path, name) is None]
        if asked or not own:
            edits.append(Edit(path, as_cell(given.held.intersection(asked)), asked=asked))
    return edits, kept
