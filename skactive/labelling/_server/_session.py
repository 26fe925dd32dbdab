"""What the page can ask for, with no HTTP in it."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from skactive._persistence import save
from skactive._utils.messages import collecting_warnings, warn
from skactive._utils.validation import check_count
from skactive.labelling._formats import Pick
from skactive.labelling._project import (
    Job,
    audit_picks,
    has_model,
    measure_model,
)
from skactive.labelling._server._trainer import TrainedRound, Trainer
from skactive.labelling._server._views import Situation, View
from skactive.labelling._store import Answer, Edit, LabelStore, RefusedError

CANDIDATES_PER_OFFER = 5  # An offer is cut from this many times its size, to suit several tabs.
WATCH_SECONDS = 1  # How soon a save by another program is noticed, if no tab is asking.


class Session:
    """A job, the file that its labels are kept in, and the thread that trains on them."""

    def __init__(self, job: Job, file: Path) -> None:
        self.job = job
        self.store = LabelStore(file, job.reader)
        self.trainer = Trainer(job, self.store)
        paths = job.folder.paths
        self._images = set(paths)
        order = np.random.default_rng(job.seed).permutation(len(paths))
        self._shuffled = [paths[position] for position in order]
        self._offered_to: dict[str, str] = {}

    def file_of(self, path: str) -> Path:
        self._check_image(path)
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
            self.store.settle()
            if problem := self._refresh():
                warn(problem)
            self.trainer.stop()

    def state(self) -> dict[str, Any]:
        problem = self._refresh()
        store = self.store
        trained = self.trainer.trained
        return {
            "classes": [*store.classes().items()],
            "nImages": len(self.job.folder.paths),
            "nSkipped": [*store.known.answers.values()].count(False),
            "nConflicts": len(store.known.conflicts),
            "nAudit": len(store.known.audit),
            "nAudited": sum(answer is not None for answer in store.known.audit.values()),
            "progress": None if trained else self.trainer.progress,
            "version": store.version,
            "modelVersion": trained.version if trained else None,
            "hasModel": trained is not None and has_model(trained.learner),
            "modelError": self.trainer.error,
            "fileError": problem,
            "notices": store.notices,
        }

    def apply(self, edits: list[Edit]) -> None:
        for edit in edits:
            self._check_image(edit.path)
        self.store.apply(edits)

    def offer(self, view: View, class_name: str, passed: set[str], tab: str) -> list[Pick]:
        """Return the next images of a view, without those that the tab has `passed` over."""
        now = Situation(self.store, self.trainer.trained, self._shuffled, class_name)
        picks = (pick for pick in view.picks(now) if pick.path not in passed)
        candidates: dict[str, Pick] = {}
        for pick in islice(picks, CANDIDATES_PER_OFFER * view.size):
            candidates.setdefault(pick.path, pick)
        of_others = {path: owner for path, owner in self._offered_to.items() if owner != tab}
        chosen = sorted(candidates.values(), key=lambda pick: pick.path in of_others)[: view.size]
        if view.keeps_tabs_apart:
            self._offered_to = of_others | {pick.path: tab for pick in chosen}
        return chosen

    def answered(self, answer: Answer) -> dict[str, list[str]]:
        """Return the images with an answer, the latest first: the labelled, and the audited."""
        kinds = {"label": self.store.known.answers, "audit": self.store.known.audit}
        return {
            kind: [path for path, found in reversed(answers.items()) if found == answer]
            for kind, answers in kinds.items()
        }

    def start_audit(self, n_instances: int) -> None:
        trained = self._trained("An audit")
        job = trained.job
        n_instances = check_count(n_instances, "The number of images to audit")
        n_left = job.folder.n_left(job.labels.by_path)
        if n_instances > n_left:
            raise ValueError(f"Only {n_left} images have no label, so an audit can have no more.")
        picks = audit_picks(job, trained.learner, n_instances)
        self.store.add_audit([replace(p, extras={"draw": "first"} | p.extras) for p in picks])

    def report(self) -> bytes:
        job = self._trained("A report").job
        if not any(self.store.known.audit.values()):
            raise ValueError("A report needs an audit with labels. Start one under Audit.")
        with collecting_warnings():  # They are on the page.
            return measure_model(job).to_page()

    def model_file(self, kind: str) -> bytes:
        model = self._trained("A model").job.export()
        if kind == "onnx":
            from skactive.labelling._project.onnx_export import to_onnx

            return to_onnx(model)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.skactive")
            save(model, file)
            return file.read_bytes()

    def _refresh(self) -> str | None:
        """Follow the label file, and return what is wrong with it."""
        try:
            self.store.refresh()
        except (ValueError, OSError) as error:
            return str(error)
        self.trainer.wake()
        return self.store.problem

    def _trained(self, task: str) -> TrainedRound:
        trained = self.trainer.latest()
        if not has_model(trained.learner):
            raise ValueError(f"{task} needs labels of two classes.")
        return trained

    def _check_image(self, path: str) -> None:
        if path not in self._images:
            raise RefusedError(f"{path} is not one of the folder's images.")
