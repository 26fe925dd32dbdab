"""Telling whether to replace a file could cost somebody their labels."""

from pathlib import Path

from skactive._utils.messages import collecting_warnings
from skactive.labelling._formats._any_file import FileParser, read_bytes
from skactive.labelling._formats._delimited import DELIMITERS, DelimitedText, Row
from skactive.labelling._formats._entry import LabelMode, NotALabelFileError
from skactive.labelling._formats._header import NamedColumns, key_of

_PREDICTION_COLUMNS = {"path", "predicted", "confidence"}


def may_hold_labels(file: Path, encoding: str | None, columns: NamedColumns) -> bool:
    """Whether a file has labels, in the named columns or the usual ones, or cannot be told."""
    # Only as multi-label is an annotation with nothing ticked an answer.
    as_multi_label = FileParser(encoding, columns, LabelMode(multi_label=True))
    parsers = (FileParser(encoding, columns), FileParser(encoding), as_multi_label)
    with collecting_warnings():
        return any(_may_hold_labels(file, parser) for parser in parsers)


def _may_hold_labels(file: Path, parser: FileParser) -> bool:
    try:
        entries = parser.entries(file, read_bytes(file))
    except NotALabelFileError:
        return file.suffix.lower() == ".csv" and _is_unknown_table(file, parser)
    except ValueError:  # A label file with a fault in it is still somebody's work.
        return True
    return any(entry.label or entry.skipped for entry in entries)


def _is_unknown_table(file: Path, parser: FileParser) -> bool:
    """Whether it has several columns, of which any may be the labels, and is not `predict`'s."""
    try:
        text, _ = parser.text(file, read_bytes(file))
        is_ours = any(DelimitedText(file, text).rows(_heads_predictions))
    except ValueError:
        return True
    return not is_ours and any(delimiter in text for delimiter in DELIMITERS)


def _heads_predictions(row: Row) -> bool:
    return _PREDICTION_COLUMNS.issubset(map(key_of, row.cells))
