"""The table that ``skactive export`` writes."""

import csv
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skactive.labelling._formats._safe_csv import unprotect

PERSON, MODEL = "person", "model"
EXPORT_RECORD = ".export.csv"
"""Beside exported class folders, it says which images the model sorted."""


class Exported(NamedTuple):
    path: str
    label: str | None = None
    source: str | None = None
    confidence: float | None = None


def read_export(file: Path) -> list[Exported] | None:
    """Return the paths, labels and sources in a file that is still as an export was written."""
    with (
        suppress(OSError, ValueError, csv.Error),
        file.open(encoding="utf-8-sig", newline="") as text,
    ):
        header, *rows = csv.reader(text)
        if tuple(header) == Exported._fields:
            return [
                Exported(unprotect(path), unprotect(label), source)
                for path, label, source, _ in rows
            ]
    return None
