"""Writing a round's files without ever costing the user a label."""

import os
from collections.abc import Sequence
from pathlib import Path

from skactive._files import atomic_write
from skactive.labelling._entries import read_entries
from skactive.labelling._label_studio import to_config, to_tasks
from skactive.labelling._page import to_page
from skactive.labelling._records import NotALabelFileError, Pick, warn
from skactive.labelling._spreadsheet import to_csv
from skactive.labelling._thumbnail import thumbnail_url

BATCH_SUFFIXES = (".html", ".csv", ".json")


class Output:
    """The files that a round will write, checked before the work and again before writing."""

    def __init__(
        self, path: Path, suffixes: Sequence[str], inputs: list[Path], force: bool
    ) -> None:
        self.kind = path.suffix.lower()
        if self.kind not in suffixes:
            raise ValueError(f"The output {path} must end in {' or '.join(suffixes)}.")
        self.paths = [path, path.with_suffix(".xml")] if self.kind == ".json" else [path]
        self._inputs = inputs
        self._force = force
        self._check()

    def write(self, *contents: bytes) -> None:
        """Write each of `paths`. The main file comes last, so it never lacks its companion."""
        self._check()  # A batch may have been filled in while the features were computed.
        for path, content in reversed(list(zip(self.paths, contents, strict=True))):
            with atomic_write(path) as file:
                file.write(content)

    def write_batch(self, folder: Path, picks: Sequence[Pick], classes: Sequence[str]) -> None:
        """Write the picks in the form that the extension asks for."""
        if self.kind == ".csv":
            rows = [(p.path, None, p.predicted, p.confidence, p.score) for p in picks]
            self.write(to_csv(("path", "label", "predicted", "confidence", "score"), rows))
            return
        urls = [thumbnail_url(folder / pick.path) for pick in picks]
        if self.kind == ".html":
            self.write(to_page(self.paths[0].stem, picks, urls, classes))
            return
        self.write(to_tasks(picks, urls), to_config(classes))
        if len(classes) < 2:
            warn(f"{self.paths[1]} lacks classes, which Label Studio needs. Give --classes.")

    def _check(self) -> None:
        for path in self.paths:
            if not path.parent.is_dir():
                raise ValueError(f"Cannot write {path}: the folder {path.parent} does not exist.")
            if not os.access(path.parent, os.W_OK):
                raise ValueError(f"Cannot write {path}: the folder {path.parent} is read-only.")
            if not path.exists():
                continue
            if not path.is_file():
                raise ValueError(f"Cannot write {path}: it is not a file. Choose another name.")
            is_input = any(file.exists() and path.samefile(file) for file in self._inputs)
            if is_input or _may_hold_labels(path):
                raise ValueError(
                    f"{path} is a label file, and those are never overwritten, even with --force. "
                    "Choose another name for the output."
                )
            if not self._force:
                raise ValueError(f"{path} exists. Choose another name, or replace it with --force.")


def _may_hold_labels(path: Path) -> bool:
    try:
        return any(entry.label or entry.skipped for entry in read_entries(path))
    except NotALabelFileError:
        return False
    except ValueError:  # A label file with a fault in it is still somebody's work.
        return True
