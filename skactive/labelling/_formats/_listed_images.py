"""What CVAT and COCO have in common: a list of images, each with any number of annotations."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from skactive._utils.class_sets import NO_CLASS
from skactive._utils.messages import warn
from skactive.labelling._formats._cells import one_class
from skactive.labelling._formats._entry import Entry, LabelMode


def as_parts(
    file: Path, entries: list[Entry], listed: Iterable[str], mode: LabelMode
) -> list[Entry]:
    """Return annotations as the parts of answers about the classes that the file names."""
    names = {*listed, *(entry.label for entry in entries)} - {""}
    cells = {name: one_class(str(file), name) for name in names}
    asked = frozenset(cells.values()) - {NO_CLASS} or None
    annotated = {entry.name for entry in entries if entry.label}
    blank = [entry for entry in entries if entry.name not in annotated]
    if blank and not mode.blank_is_none:
        warn(
            f"{blank[0].place} has no annotation, so it has no label. In all, {len(blank):,} "
            "images have none. If they were looked at and hold no class, give --blank-is-none."
        )

    def cell(entry: Entry) -> str:
        is_none = mode.blank_is_none and entry.name not in annotated
        return NO_CLASS if is_none else cells.get(entry.label, "")

    return [replace(entry, label=cell(entry), asked=asked, is_part=True) for entry in entries]
