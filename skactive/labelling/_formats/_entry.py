"""What every format is read into."""

import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))


class NotALabelFileError(ValueError):
    """A file has not even the outline of a label file."""


class Naming(Enum):
    """How a row's text names its image."""

    RELATIVE = auto()  # We wrote it, so it is the path within the folder.
    FREE = auto()  # A person or another program wrote it.
    UPLOADED = auto()  # Label Studio dropped its folders and punctuation.


@dataclass(frozen=True, slots=True)
class Entry:
    """One row or annotation of a label file."""

    place: str
    name: str
    label: str = ""
    skipped: bool = False
    naming: Naming = Naming.FREE
    weight: str = ""
    checksum: str = ""
    is_audit: bool = False
    """Whether it is from the audit that ``skactive label`` keeps beside the labels."""
    cells: tuple[str, ...] = ()
    """The text of a row with no header above it, which may be a title."""
    left_out: str = ""
    """Why it gives no label, as the summary words it."""


def tidy(text: str) -> str:
    """Remove the differences that a reader cannot see: stray spaces and the form of accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return " ".join(text.split())
