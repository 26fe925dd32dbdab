"""Writing a command's files without ever costing the user a label."""

import os
from collections.abc import Sequence
from pathlib import Path

from skactive._learner import ActiveLearner
from skactive._utils.files import atomic_write
from skactive._utils.messages import collecting_warnings, warn
from skactive.labelling._formats import (
    Formats,
    NotALabelFileError,
    Pick,
    to_config,
    to_csv,
    to_tasks,
)
from skactive.labelling._project import Job, Report
from skactive.labelling._web import PAGE_SIDE, TASK_SIDE, batch_page, thumbnail_url

MODEL_SUFFIXES = (".skactive", ".onnx")
_COLUMNS = {
    "query": ("predicted", "confidence", "score"),
    "review": ("current", "predicted"),
    "audit": ("weight", "checksum"),
}


class Output:
    """The files that a command will write, checked before the work and again before writing."""

    def __init__(
        self, path: Path, suffixes: Sequence[str], inputs: list[Path], force: bool
    ) -> None:
        self.kind = path.suffix.lower()
        if self.kind not in suffixes:
            raise ValueError(f"The output {path} must end in {' or '.join(suffixes)}.")
        self.paths, self._inputs, self._force = [path], inputs, force
        self.check()

    def write(self, *contents: bytes) -> None:
        """Write each of `paths`. The main file comes last, so it never lacks its companion."""
        self.check()  # A batch may have been filled in while the features were computed.
        for path, content in reversed(list(zip(self.paths, contents, strict=True))):
            with atomic_write(path) as file:
                file.write(content)

    def check(self) -> None:
        for path in self.paths:
            check_writable(path)
            if not path.exists():
                continue
            is_input = any(file.exists() and path.samefile(file) for file in self._inputs)
            if is_input or (self.kind not in MODEL_SUFFIXES and _may_hold_labels(path)):
                raise ValueError(
                    f"{path} is a label file, and those are never overwritten, even with --force. "
                    "Choose another name for the output."
                )
            if not self._force:
                raise ValueError(f"{path} exists. Choose another name, or replace it with --force.")


class BatchOutput(Output):
    """A batch to label, in the form that the extension asks for."""

    def __init__(self, path: Path, inputs: list[Path], force: bool, purpose: str = "query") -> None:
        super().__init__(path, (".html", ".csv", ".json"), inputs, force)
        self.purpose = purpose
        if self.kind == ".json":
            self.paths.append(path.with_suffix(".xml"))
            self.check()

    def write_batch(self, job: Job, learner: ActiveLearner, picks: Sequence[Pick]) -> Report:
        report = job.report(learner, [pick.path for pick in picks], self.paths)
        if self.kind == ".csv":
            columns = _COLUMNS[self.purpose]
            rows = ((p.path, None, *map((vars(p) | p.extras).get, columns)) for p in picks)
            self.write(to_csv(("path", "label", *columns), rows))
            return report
        side = PAGE_SIDE if self.kind == ".html" else TASK_SIDE
        urls = [thumbnail_url(job.folder / p.path, side, job.backbone.pixel_range) for p in picks]
        if self.kind == ".html":
            name, is_fixed = self.paths[0].stem, job.reader.classes is not None
            self.write(
                batch_page(job.folder, name, picks, urls, job.classes, is_fixed, self.purpose)
            )
            return report
        self.write(to_tasks(picks, urls), to_config(job.classes))
        if len(job.classes) < 2:
            warn(f"{self.paths[1]} lacks classes, which Label Studio needs. Give --classes.")
        return report


def check_writable(path: Path) -> None:
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: the folder {path.parent} is read-only.")
    if path.exists() and not path.is_file():
        raise ValueError(f"Cannot write {path}: it is not a file. Choose another name.")


def _may_hold_labels(path: Path) -> bool:
    try:
        with collecting_warnings():
            return any(entry.label or entry.skipped for entry in Formats().entries(path))
    except NotALabelFileError:
        return False
    except ValueError:  # A label file with a fault in it is still somebody's work.
        return True
