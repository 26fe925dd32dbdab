"""What the page can ask for, with no HTTP in it."""

import tempfile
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
from skactive.labelling._project import Job, audit_picks, check_fits_onnx, has_model, measure_model
from skactive.labelling._server._finishing import Finishing
from skactive.labelling._server._gaps import Gaps, as_known, is_listed_under, with_labels
from skactive.labelling._server._listing import Lister
from skactive.labelling._server._round import TrainedRound
from skactive.labelling._server._trainer import Trainer
from skactive.labelling._server._views import Situation, View
from skactive.labelling._server._watcher import Watcher
from skactive.labelling._store import Answer, Edit, LabelStore, RefusedError

CANDIDATES_PER_OFFER = 5  # An offer is cut from this many times its size, to suit several tabs.
BOTH_ANSWERS = "an image that holds some class, and one that is known not to"


class GoneError(LookupError):
    """The picture that a tab asks for is no longer at its path."""


class Session:
    """A job, the store that its labels are kept in, and the thread that trains on them."""

    def __init__(
        self, job: Job, file: Path, finish: float | None = None, labeller: str | None = None
    ) -> None:
        self.job = job
        self.store = LabelStore(file, job.reader, labeller)
        self.finish = finish
        finishing = None if finish is None else Finishing(finish, job.seed, self.store)
        self.trainer = Trainer(job, self.store, finishing)
        self._lister = Lister(job.reader, job.seed)
        self._offered_to: dict[str, str] = {}
        self._gaps: Gaps | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Train, and watch the files: other programs may change them while no tab is open."""
        watcher = Watcher(self.store, self._refresh)
        self.trainer.start()
        watcher.start()
        try:
            yield
        finally:
            watcher.stop()
            self.store.settle()
            if problem := self._refresh():
                warn(problem)
            self.trainer.stop()

    @contextmanager
    def reading(self, path: str, checksum: str | None) -> Iterator[None]:
        """Check that an image is that picture, both before and after it is read."""
        self._check_image(path)
        self._check_picture(path, checksum)
        yield
        self._check_picture(path, checksum)

    def state(self) -> dict[str, Any]:
        problem = self._refresh()
        store = self.store
        gaps = self._gaps_now()
        known = gaps.known
        trained = self.trainer.trained
        n_audit_answers = sum(answer is not None for answer in known.audit.values())
        return {
            "classes": [*store.classes().items()],
            "places": [*store.places.items()],
            "renames": store.renames,
            "nImages": len(self._lister.now().paths),
            "nLabels": sum(isinstance(answer, str) for answer in known.answers.values()),
            **gaps.as_state(),
            "nSkipped": [*known.answers.values()].count(False),
            "nConflicts": len(known.conflicts),
            "nAudit": len(known.audit),
            "nAudited": n_audit_answers - len(gaps.audited),
            "progress": None if trained else self.trainer.progress,
            "version": store.version,
            "modelVersion": trained.version if trained else None,
            "hasModel": trained is not None and has_model(trained.learner),
            "finishing": trained and trained.finishing and trained.finishing.as_state(),
            "nLearnt": len(trained.job.labels) if trained else None,
            "isSlow": not self.job.model.is_quick,
            "modelError": self.trainer.error,
            "fileError": problem,
            "notices": store.notices,
        }

    def standing(
        self, path: str, checksum: str, purpose: str, sought: str | None = None
    ) -> dict[str, Any] | None:
        """Return what is known of an image that a tab holds; nothing, if it should drop it."""
        gaps = self._gaps_now()
        known = gaps.known
        if path not in self._lister.now().present or self.store.checksum(path) != checksum:
            return None
        if purpose == "audit" and path not in known.audit:
            return None
        if purpose == "label" and path in known.conflicts:
            return None
        answers = known.audit if purpose == "audit" else known.answers
        standing: dict[str, Any] = {
            "answer": answers.get(path),
            "audited": known.audit.get(path) or None,
            "isRuledOut": sought in known.ruled_out.get(path, ()),
        }
        if not known.multi_label:
            return standing
        if sought is None:
            standing["hasGaps"] = path in (gaps.audited if purpose == "audit" else gaps.labelled)
        elif standing["answer"]:  # A tab that asks about one class hears only of that.
            holds = known.says(path, sought)
            standing |= {"answer": sought if holds else None, "isRuledOut": holds is False}
        return standing | as_known(known, path)

    def apply(self, edits: list[Edit], step: str = "", n_renames_seen: int | None = None) -> None:
        for edit in edits:
            self._check_image(edit.path)
            if edit.asked is not None and not self.store.multi_label:
                raise RefusedError("This server takes one label an image. Reload the page.")
        self.store.apply(edits, step, n_renames_seen)

    def offer(self, view: View, class_name: str, passed: set[str], tab: str) -> list[Pick]:
        """Return the next images of a view, without those that the tab has `passed` over."""
        listing = self._lister.now()
        now = Situation(self._gaps_now(), self.trainer.trained, listing.shuffled, class_name)
        picks = (pick for pick in view.picks(now) if pick.path in listing.present)
        picks = (pick for pick in picks if pick.path not in passed)
        if now.trained and now.trained.finishing and not view.hides_guesses:
            drawn = now.trained.finishing.drawn
            picks = (pick for pick in picks if pick.path not in drawn)
        candidates: dict[str, Pick] = {}
        for pick in islice(picks, CANDIDATES_PER_OFFER * view.size):
            candidates.setdefault(pick.path, pick)
        of_others = {path: owner for path, owner in self._offered_to.items() if owner != tab}
        in_order = sorted(candidates.values(), key=lambda pick: pick.path in of_others)
        if view.keeps_tabs_apart:  # The other tab may have closed, so the unlabelled stay first.
            in_order.sort(key=lambda pick: pick.path in now.gaps.labelled)
        still_there = (pick for pick in in_order if self.store.checksum(pick.path))
        chosen = [*islice(still_there, view.size)]
        if view.keeps_tabs_apart:
            self._offered_to = of_others | {pick.path: tab for pick in chosen}
        if view.tells_who:
            said = self.store.who_said([pick.path for pick in chosen])
            chosen = [replace(p, extras=p.extras | {"said": said[p.path]}) for p in chosen]
        if view.keeps_labels:
            chosen = [
                replace(pick, predicted=with_labels(now.known, pick.path, pick.predicted))
                for pick in chosen
            ]
        return [replace(pick, label=now.known.audit.get(pick.path) or None) for pick in chosen]

    def answered(self, answer: Answer) -> Iterator[tuple[str, str]]:
        """Yield each image with an answer, and its purpose: the labelled, and then the audited."""
        known = self.store.known
        for purpose, answers in {"label": known.answers, "audit": known.audit}.items():
            for path, found in reversed(answers.items()):  # The latest first.
                if is_listed_under(known, found, answer):
                    yield path, purpose

    def draw_audit(self, n_instances: int) -> None:
        n_instances = check_count(n_instances, "The number of images to audit")
        trained = self._trained("An audit")
        job = trained.job
        n_left = job.folder.n_left(job.labels.by_path)
        if n_instances > n_left:
            raise ValueError(f"Only {n_left} images have no label, so an audit can have no more.")
        with self.trainer.device.turn():
            picks = audit_picks(job, trained.learner, n_instances)
        self.store.add_audit(picks)

    def report(self) -> bytes:
        job = self._trained("A report").job
        if not any(self.store.known.audit.values()):
            raise ValueError("A report needs an audit with labels. Start one under Audit.")
        with self.trainer.device.turn(), collecting_warnings():  # They are on the page.
            return measure_model(job).to_page()

    def evidence(self, path: str, name: str) -> np.ndarray:
        """Return where in an image the last model finds a class. It waits for no newer one."""
        trained = self.trainer.trained
        if trained is None or not has_model(trained.learner):
            raise ValueError("There is no model yet.")
        job = trained.job
        with self.trainer.device.turn():
            return job.model.evidence(job.folder, trained.learner, path, name)

    def model_file(self, kind: str) -> bytes:
        job = self._trained("A model").job
        with self.trainer.device.turn():
            model = job.export()
        if kind == "onnx":
            check_fits_onnx(job.model)
            from skactive.labelling._project.onnx_export import to_onnx

            return to_onnx(model)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.skactive")
            save(model, file)
            return file.read_bytes()

    def wait_for_model(self) -> None:
        self.trainer.wait_for_first()
        self.trainer.latest()

    def _refresh(self) -> str | None:
        """Follow the label file, and return what is wrong with it."""
        try:
            self.store.refresh()
        except (ValueError, OSError) as error:
            return str(error)
        self.trainer.wake()
        return self.store.problem

    def _gaps_now(self) -> Gaps:
        known = self.store.known
        gaps = self._gaps
        if gaps is None or gaps.known is not known:
            gaps = self._gaps = Gaps.of(known, [*(self.store.declared or known.counts())])
        return gaps

    def _trained(self, task: str) -> TrainedRound:
        """Wait for the model of the labels and the images as they are at this moment."""
        self.store.follow_images()
        trained = self.trainer.latest()
        if not has_model(trained.learner):
            needs = BOTH_ANSWERS if self.store.multi_label else "labels of two classes"
            raise ValueError(f"{task} needs {needs}.")
        return trained

    def _check_image(self, path: str) -> None:
        if path not in self._lister.now().ever_present:
            raise RefusedError(f"{path} is not one of the folder's images.")

    def _check_picture(self, path: str, checksum: str | None) -> None:
        if checksum is not None and self.store.checksum(path) != checksum:
            raise GoneError(f"{path} has been changed or removed.")
