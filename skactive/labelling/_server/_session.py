"""What the page can ask for, with no HTTP in it."""

import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from skactive._persistence import save
from skactive._utils.messages import collecting_warnings, warn
from skactive._utils.validation import check_count
from skactive.labelling._formats import Pick
from skactive.labelling._project import (
    Answer,
    Edit,
    Job,
    LabelFile,
    RefusedError,
    audit_picks,
    has_model,
    measure_model,
)
from skactive.labelling._server._trainer import TrainedRound, Trainer
from skactive.labelling._web import as_item

N_OFFERED, GRID_SIZE = 12, 24
WATCH_SECONDS = 1


class Session:
    """A folder, its label file and its model."""

    def __init__(self, job: Job, file: Path) -> None:
        self.job, self.labels = job, LabelFile(file, job.reader)
        self.trainer = Trainer(job, self.labels)
        self._images = dict.fromkeys(job.folder.paths)
        order = np.random.default_rng(job.seed).permutation(len(job.folder.paths))
        self._shuffled = [job.folder.paths[position] for position in order]
        self._offered_to: dict[str, str] = {}

    def file_of(self, path: str) -> Path:
        if path not in self._images:
            raise RefusedError(f"{path} is not one of the folder's images.")
        return self.job.folder.root / path

    @contextmanager
    def running(self) -> Iterator[None]:
        """Train, and watch the label file: a spreadsheet may save over it while no tab is open."""
        is_over = threading.Event()

        def watch() -> None:
            while not is_over.wait(WATCH_SECONDS):
                self._refresh()

        self.trainer.start()
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
            if problem := self._refresh():
                warn(problem)
            self.trainer.stop()

    def state(self) -> dict[str, Any]:
        labels, trainer, problem = self.labels, self.trainer, self._refresh()
        model, answers = trainer.model, [*labels.answers.values()]
        return {
            "classes": [*labels.classes().items()],
            "nImages": len(self.job.folder.paths),
            "nSkipped": answers.count(False),
            "nConflicts": len(labels.conflicts),
            "nAudit": len(labels.audit),
            "nAudited": sum(answer is not None for answer in labels.audit.values()),
            "progress": trainer.progress if model is None else None,
            "version": labels.version,
            "modelVersion": model and model.version,
            "hasModel": model is not None and has_model(model.learner),
            "modelError": trainer.error,
            "fileError": problem,
            "notices": labels.notices,
        }

    def apply(self, edits: list[Edit]) -> None:
        for edit in edits:
            self.file_of(edit.path)
        self.labels.apply(edits)

    def offer(self, view: str, name: str, passed: set[str], tab: str) -> list[dict[str, Any]]:
        """Return the next images of a view, without those that the tab has `passed` over."""
        picks = (pick for pick in self._picks(view, name) if pick.path not in passed)
        size = GRID_SIZE if view == "grid" else N_OFFERED
        unique: dict[str, Pick] = {}
        for pick in islice(picks, 5 * size):
            unique.setdefault(pick.path, pick)
        # What another tab is showing comes last, or the two would label the same images.
        chosen = sorted(unique.values(), key=lambda p: self._offered_to.get(p.path, tab) != tab)
        if view == "label":
            others = {path: each for path, each in self._offered_to.items() if each != tab}
            self._offered_to = others | {pick.path: tab for pick in chosen[:size]}
        return [as_item(pick) for pick in chosen[:size]]

    def answered(self, answer: Answer) -> dict[str, list[str]]:
        """Return the images with an answer, the latest first: the labelled, and the audited."""
        kinds = {"label": self.labels.answers, "audit": self.labels.audit}
        return {
            kind: [path for path, found in reversed(answers.items()) if found == answer]
            for kind, answers in kinds.items()
        }

    def start_audit(self, n_instances: int) -> None:
        model = self._trained("An audit")
        n_instances = check_count(n_instances, "The number of images to audit")
        if n_instances > (left := model.job.folder.n_left(model.job.labels.by_path)):
            raise ValueError(f"Only {left} images have no label, so an audit can have no more.")
        picks = audit_picks(model.job, model.learner, n_instances)
        self.labels.start_audit({pick.path: pick.extras["weight"] for pick in picks})

    def report(self) -> bytes:
        job = self._trained("A report").job
        if not any(self.labels.audit.values()):
            raise ValueError("A report needs an audit with labels. Start one under Audit.")
        with collecting_warnings():  # They are on the page.
            return measure_model(job).to_page()

    def model_file(self, kind: str) -> bytes:
        model = self._trained("A model").job.export()
        if kind == "onnx":
            from skactive.labelling._project.onnx_export import to_onnx

            return to_onnx(model)
        with tempfile.TemporaryDirectory() as folder:
            save(model, file := Path(folder, "model.skactive"))
            return file.read_bytes()

    def _refresh(self) -> str | None:
        """Follow the label file, and return what is wrong with it."""
        try:
            self.labels.refresh()
        except (ValueError, OSError) as error:
            return str(error)
        self.trainer.wake()
        return None

    def _trained(self, task: str) -> TrainedRound:
        if not has_model((model := self.trainer.latest()).learner):
            raise ValueError(f"{task} needs labels of two classes.")
        return model

    def _picks(self, view: str, name: str) -> Iterable[Pick]:
        labels, model = self.labels, self.trainer.model
        if view == "audit":
            return (Pick(path) for path, answer in labels.audit.items() if answer is None)
        if view == "review":
            return chain(
                (Pick(p, extras={"disputed": "\n".join(v)}) for p, v in labels.conflicts.items()),
                self._doubtful(model) if model else (),
            )
        if view == "label":  # Random images fill any wait for the model.
            readable = model.job.folder.positions if model else self._images
            spare = (Pick(path) for path in self._shuffled if path in readable)
            return self._open(chain(model.picks if model else (), spare))
        if model is None:
            return ()
        if view == "grid":
            return self._open(model.guessed(name)) if has_model(model.learner) else ()
        return self._open(model.found(name))

    def _doubtful(self, model: TrainedRound) -> Iterator[Pick]:
        answers, reviewed = self.labels.answers, self.labels.reviewed()
        for pick in model.doubtful:
            if pick.path not in reviewed and answers.get(pick.path) == pick.extras["current"]:
                yield pick

    def _open(self, picks: Iterable[Pick]) -> Iterator[Pick]:
        answers, audit, conflicts = self.labels.answers, self.labels.audit, self.labels.conflicts
        for pick in picks:
            if (
                answers.get(path := pick.path) is None
                and path not in audit
                and path not in conflicts
            ):
                yield pick
