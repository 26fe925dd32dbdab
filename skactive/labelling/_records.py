"""What passes between the readers, the model and the writers."""

import os
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

FilePath = str | os.PathLike[str]

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))


class NotALabelFileError(ValueError):
    """A file has not even the outline of a label file."""


class Naming(Enum):
    """How a row's text names its image."""

    RELATIVE = auto()  # We wrote it, so it is the path within the folder.
    FREE = auto()  # A person or another program wrote it.
    UPLOADED = auto()  # Label Studio dropped its folders and punctuation.


@dataclass(frozen=True)
class Entry:
    """One row or annotation of a label file."""

    place: str
    name: str
    label: str = ""
    skipped: bool = False
    naming: Naming = Naming.FREE


@dataclass(frozen=True)
class Pick:
    """An image to label. There is no prediction until two classes have labels."""

    path: str
    predicted: str | None
    confidence: float | None
    score: float


def tidy(text: str) -> str:
    """Remove the differences that a reader cannot see: stray spaces and the form of accents."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def warn(message: str) -> None:
    """Tell the user of something that is left out, while the round goes on."""
    warnings.warn(message, stacklevel=2)


def as_paths(files: FilePath | Iterable[FilePath]) -> list[Path]:
    """Accept one file or several."""
    return [Path(files)] if isinstance(files, str | os.PathLike) else [Path(f) for f in files]
