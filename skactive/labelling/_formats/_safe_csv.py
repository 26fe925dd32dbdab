"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain

# What a spreadsheet would run, after any apostrophes of its own. A negative number is harmless.
_FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?$)'*[=+\-@]")


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def to_csv(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """Return a CSV file, with numbers to four digits and ``None`` as an empty cell."""

    def show(cell: str | float | None) -> str:
        if cell is None:
            return ""
        return protect(cell) if isinstance(cell, str) else f"{cell:.4g}"

    table = io.StringIO()
    csv.writer(table).writerows(map(show, row) for row in chain([header], rows))
    text = table.getvalue()
    # Excel needs the mark to read accents, and other programs are better off without it.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
