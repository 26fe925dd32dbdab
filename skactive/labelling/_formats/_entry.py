"""What every format is read into."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Self

from skactive._utils.class_sets import ClassSet, classes_in
from skactive.labelling._formats._cells import asked_in
from skactive.labelling._formats._checksums import as_checksum, is_short

WHOLE_FOLDER = "all"
UNNAMED_DRAW = "unnamed"


class NotALabelFileError(ValueError):
    """A file has not even the outline of a label file."""


class SaysMultiLabelError(Exception):
    """A file has our column ``asked_about``, so it must be read again as multi-label."""


class Naming(Enum):
    """How a row's text names its image."""

    RELATIVE = auto()  # We wrote it, so it is the path within the folder.
    FREE = auto()  # A person or another program wrote it.
    UPLOADED = auto()  # Label Studio dropped its folders and punctuation.


@dataclass(frozen=True)
class LabelMode:
    """What the user has said of how many classes an image has."""

    multi_label: bool = False
    blank_is_none: bool = False


@dataclass(frozen=True, slots=True)
class Entry:
    """One row or annotation of a label file."""

    place: str
    name: str
    label: str = ""
    """A class; or with several labels an image, a cell as `as_cell` writes it."""
    skipped: bool = False
    naming: Naming = Naming.FREE
    weight: str = ""
    checksum: str = ""
    """That of the picture that it is about. It decides where the name says otherwise."""
    draw: str = ""
    """Which draw of an audit it is from, in a file that says."""
    picked_from: str = ""
    """`WHOLE_FOLDER` if it was picked as if there were no audit."""
    is_audit: bool = False
    """Whether it is from the audit that ``skactive label`` keeps beside the labels."""
    guessed: str = ""
    """What in its file marks the label as a machine's guess, as a message words it."""
    cells: tuple[str, ...] = ()
    """The text of a row with no header above it, which may be a title."""
    left_out: str = ""
    """Why it gives no label, as the summary words it."""
    asked: frozenset[str] | None = None
    """The classes that a cell is the answer about; ``None`` for every class."""
    offered: frozenset[str] | None = None
    """In a batch's table, the classes that there were when it was written."""
    is_part: bool = False
    """Whether its file's entries about one image are together one answer, as boxes are."""

    @property
    def answer(self) -> ClassSet:
        return ClassSet(frozenset(classes_in(self.label)), self.asked)

    def with_answer(self, answer: ClassSet) -> Self:
        return replace(self, label=answer.cell, asked=answer.asked)

    @property
    def has_short_checksum(self) -> bool:
        return is_short(self.checksum)

    @property
    def is_drawn(self) -> bool:
        """Whether it is from an audit. A user's own table may have a column of weights too."""
        return bool(self.weight and (self.draw or self.is_audit or self.has_short_checksum))


def carried_fields(cell: Callable[[str], str]) -> dict[str, Any]:
    """Return the fields of an `Entry` that went out with its image. Keys have no underscores."""
    return {
        "weight": cell("weight").strip(),
        "checksum": as_checksum(cell("imagechecksum")) or as_checksum(cell("checksum")),
        "draw": cell("draw").strip(),
        "picked_from": cell("pickedfrom").strip(),
        "asked": asked_in(cell("askedabout")),
    }
