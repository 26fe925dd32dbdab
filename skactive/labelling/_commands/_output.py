"""Writing a command's files without ever costing the user a label."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skactive._learner import ActiveLearner
from skactive._utils.class_sets import as_cell, classes_in
from skactive._utils.files import atomic_write
from skactive._utils.messages import warn
from skactive.labelling._formats import (
    NamedColumns,
    Pick,
    may_hold_labels,
    to_config,
    to_csv,
    to_tasks,
)
from skactive.labelling._project import Job, Report, summarise
from skactive.labelling._web import PAGE_SIDE, TASK_SIDE, batch_page

MODEL_SUFFIXES = (".skactive", ".onnx")
# A table's columns between label and checksum, by purpose. Each is a field of `Pick`, or an extra.
_COLUMNS = {
    "query": ("predicted", "confidence", "score", "picked_from"),
    "review": ("current", "predicted"),
    "audit": ("weight", "draw"),
}


class Output:
    """The files that a command will write, checked before the work and again before writing.

    `reading` is the command's options for label files, which may say where a table's labels are.
    """

    def __init__(
        self,
        path: Path,
        suffixes: Sequence[str],
        inputs: list[Path],
        force: bool,
        reading: Mapping[str, Any] | None = None,
    ) -> None:
        self.kind = path.suffix.lower()
        if self.kind not in suffixes:
            raise ValueError(f"The output {path} must end in {' or '.join(suffixes)}.")
        self.paths = [path]
        self._inputs = inputs
        self._force = force
        self._reading = reading or {}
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
            is_input = is_among(path, self._inputs)
            if is_input or (self.kind not in MODEL_SUFFIXES and self._may_hold_labels(path)):
                raise ValueError(
                    f"{path} may hold labels, and those are never overwritten, even with --force. "
                    "Choose another name for the output."
                )
            if not self._force:
                raise ValueError(f"{path} exists. Choose another name, or replace it with --force.")

    def _may_hold_labels(self, path: Path) -> bool:
        reading = self._reading
        columns = NamedColumns.of(reading.get("path_column"), reading.get("label_column"))
        return may_hold_labels(path, reading.get("encoding"), columns)


class BatchOutput(Output):
    """A batch to label, in the form that the extension asks for."""

    def __init__(
        self,
        path: Path,
        inputs: list[Path],
        force: bool,
        reading: Mapping[str, Any],
        purpose: str = "query",
    ) -> None:
        super().__init__(path, (".html", ".csv", ".json"), inputs, force, reading)
        self.purpose = purpose
        self.sought: str | None = None
        """With several labels an image, the only class that a table asks about."""
        if self.kind == ".json":
            self.paths.append(path.with_suffix(".xml"))
            self.check()

    def write_batch(self, job: Job, learner: ActiveLearner, picks: Sequence[Pick]) -> Report:
        report = summarise(job, learner, [pick.path for pick in picks], self.paths)
        writers = {".csv": self._write_table, ".html": self._write_page, ".json": self._write_tasks}
        writers[self.kind](job, [_with_checksum(job, pick) for pick in picks])
        return replace(report, n_free=sum(pick.label is not None for pick in picks))

    def _write_table(self, job: Job, picks: Sequence[Pick]) -> None:
        columns = ("path", "label", *_COLUMNS[self.purpose], "checksum")
        records = [vars(pick) | pick.extras for pick in picks]
        if job.labels.multi_label:
            columns += ("classes_so_far", "asked_about")
            classes = _classes(job, picks)
            for record in records:
                record["classes_so_far"] = as_cell(classes) if classes else None
                record["asked_about"] = self.sought if record["label"] is None else None
        rows = ([record.get(column) for column in columns] for record in records)
        self.write(to_csv(columns, rows))

    def _write_page(self, job: Job, picks: Sequence[Pick]) -> None:
        urls = [job.folder.thumbnail_url(pick.path, PAGE_SIDE) for pick in picks]
        name = self.paths[0].stem
        classes = _classes(job, picks)
        are_fixed = job.labels.declared_classes is not None
        settings = classes, are_fixed, self.purpose
        page = batch_page(
            job.folder.root, name, picks, urls, *settings, multi_label=job.labels.multi_label
        )
        self.write(page)

    def _write_tasks(self, job: Job, picks: Sequence[Pick]) -> None:
        urls = [job.folder.thumbnail_url(pick.path, TASK_SIDE) for pick in picks]
        classes = _classes(job, picks)
        multi_label = job.labels.multi_label
        if multi_label and classes:
            asked = {"asked_about": as_cell(classes)}
            picks = [replace(pick, extras=pick.extras | asked) for pick in picks]
        self.write(
            to_tasks(picks, urls, multi_label=multi_label),
            to_config(classes, multi_label=multi_label),
        )
        if len(classes) < (1 if multi_label else 2):
            warn(f"{self.paths[1]} lacks classes, which Label Studio needs. Give --classes.")


def _with_checksum(job: Job, pick: Pick) -> Pick:
    checksum = job.reader.matcher.checksums.of(pick.path)
    return replace(pick, extras=pick.extras | {"checksum": checksum})


def _classes(job: Job, picks: Sequence[Pick]) -> list[str]:
    """A free label may be of a class that only the audit has met."""
    free = [pick.label for pick in picks if pick.label is not None]
    if job.labels.multi_label:
        free = [name for cell in free for name in classes_in(cell)]
    return [*dict.fromkeys([*job.classes, *free])]


def is_among(path: Path, files: Sequence[Path]) -> bool:
    """Whether a file is one of these, by whatever name."""
    return path.exists() and any(file.exists() and path.samefile(file) for file in files)


def check_no_labels(model: object, label_files: Sequence[Path]) -> None:
    if model is not None and label_files:
        raise ValueError(
            "A shipped model is judged as it is, so leave out --labels. An audit goes in --audit."
        )


def check_apart(audits: Sequence[Path], trained_on: Sequence[Path]) -> None:
    for file in audits:
        if is_among(file, trained_on):
            raise ValueError(
                f"{file} is given as both labels and audit, but a model cannot be judged on what "
                "it was trained on. Give it only as --audit."
            )


def check_writable(path: Path) -> None:
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: the folder {path.parent} is read-only.")
    if path.exists() and not path.is_file():
        raise ValueError(f"Cannot write {path}: it is not a file. Choose another name.")
