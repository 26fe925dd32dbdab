"""What ``skactive report`` writes: the model's figures on an audit, as JSON or a page."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from skactive._learner import ActiveLearner
from skactive.inspection import Detection, Estimate, Evaluation, evaluate, held_out_classes
from skactive.labelling._project._audits import AuditSample, audit_sample
from skactive.labelling._project._by_folder import counts_by_folder
from skactive.labelling._project._detector import as_detector
from skactive.labelling._project._job import Job
from skactive.labelling._project._labels import JobLabels
from skactive.labelling._project._model import has_model
from skactive.labelling._web import render
from skactive.labelling.defaults import DRAW_AGAIN

MAX_STEPS = 8  # Each point of the history costs a fit, and a prediction of the whole folder.
# The page holds its images, so these three bound its size.
MAX_CONFUSIONS = 12
MAX_EXAMPLES = 6
EXAMPLE_SIDE = 192


@dataclass(frozen=True)
class HistoryStep:
    """The model as it was after some of the labels."""

    n_labels: int
    accuracy: Estimate
    changed: float | None
    """The share of the folder whose prediction differs from the step before."""


@dataclass(frozen=True)
class AuditReport:
    job: Job
    """The job that was judged, with the labels of that model."""
    evaluation: Evaluation
    sample: AuditSample
    guesses: dict[str, str]
    """The model's answer for each audited image."""
    history: list[HistoryStep]

    @property
    def notes(self) -> list[str]:
        return self.sample.notes + self.evaluation.notes

    def to_json(self) -> bytes:
        content = asdict(replace(self.evaluation, confusions={}))
        content["confusions"] = [
            {"label": label, "predicted": guess, "count": count}
            for (label, guess), count in self.evaluation.confusions.items()
        ]
        content["history"] = [asdict(step) for step in self.history]
        content["notes"] = self.notes
        if self.evaluation.detection is None:
            del content["detection"]
        if folders := content.pop("folders"):
            content["folders"] = {
                folder: {"classes": {name: {"count": count} for name, count in counts.items()}}
                for folder, counts in folders.items()
            }
        return json.dumps(content, indent=1).encode() + b"\n"

    def to_page(self) -> bytes:
        folder = self.job.folder
        confusions = []
        for (label, guess), count in [*self.evaluation.confusions.items()][:MAX_CONFUSIONS]:
            paths = [
                path
                for path, truth in self.sample.truths.items()
                if truth == label and self.guesses[path] == guess
            ]
            examples = {}
            for path in paths[:MAX_EXAMPLES]:
                with suppress(ValueError):  # It may have been removed since it was read.
                    examples[path] = folder.thumbnail_url(path, EXAMPLE_SIDE)
            confusions.append((label, guess, count, len(paths), examples))
        return render(
            "report.html",
            name=folder.root.resolve().name,
            n_images=folder.n_own,
            labels=Counter(self.job.labels.by_path.values()),
            confusions=confusions,
            result=self.evaluation,
            history=self.history,
            is_quick=self.job.model.is_quick,
            notes=self.notes,
            advice=self.evaluation._advice(),
            draw_again=DRAW_AGAIN,
        )


def measure_model(job: Job, depth: int | None = None) -> AuditReport:
    """Judge the job's model, and those of its earlier labels, on its audits.

    With a `depth`, also count the classes in each subfolder that far down.
    """
    sample = audit_sample(job)
    job = replace(job, labels=sample.judged)
    job.require_two_classes("A report")
    if job.promise:
        job, _ = as_detector(job, job.fit())
    folder, labels = job.folder, job.labels

    audited = [folder.positions[path] for path in sample.truths]
    is_unlabelled = ~folder.mask(labels.by_path)[: folder.n_own]
    n_labelled = dict.fromkeys(job.classes, 0)
    n_labelled |= Counter(labels.by_path[p] for p in folder.own_paths if p in labels.by_path)

    history = []
    before: np.ndarray | None = None
    for n_labels in _history_sizes(labels) if job.model.is_quick else [len(labels)]:
        learner = job.model.fit(folder, labels.first(n_labels))
        if not has_model(learner):
            continue
        predicted, _ = job.guesses(learner)
        guesses = predicted[audited].tolist()
        is_last = n_labels == len(labels)
        held_out = _held_out(job, learner) if is_last and labels else None
        judged = _Judged(sample, predicted[is_unlabelled].tolist(), guesses, held_out)
        evaluation = judged.evaluate(n_labelled)
        changed: float | None = None if before is None else float(np.mean(before != predicted))
        history.append(HistoryStep(n_labels, evaluation.accuracy, changed))
        before = predicted
    # The last step has all the labels, so its figures are the report's.
    evaluation = replace(evaluation, n_later_labels=sample.n_later_labels)
    if job.promise:
        detection = judged.detection(job.promise.background)
        evaluation = replace(evaluation, detection=detection, notes=job.threshold_notes)
    if depth:
        folders = counts_by_folder(job, learner, sample, [*evaluation.classes], depth)
        evaluation = replace(evaluation, folders=folders)
    guess_of = dict(zip(sample.truths, guesses, strict=True))
    return AuditReport(job, evaluation, sample, guess_of, history)


@dataclass(frozen=True)
class _Judged:
    """One model's answers, on all that it is judged by."""

    sample: AuditSample
    on_unlabelled: list[str]
    on_audit: list[str]
    held_out: tuple[list[str], list[str]] | None

    def evaluate(
        self, n_labelled: dict[str, int], name_of: Callable[[str], Any] = str
    ) -> Evaluation:
        def named(classes: Iterable[str | None]) -> list[Any]:
            return [None if name is None else name_of(name) for name in classes]

        return evaluate(
            Counter(named(self.on_unlabelled)),
            named(self.on_audit),
            named(self.sample.truths.values()),
            np.array([*self.sample.weights.values()]),
            n_labelled,
            is_worn=self.sample.is_worn,
            n_undrawn=self.sample.n_undrawn,
            held_out=self.held_out and (named(self.held_out[0]), named(self.held_out[1])),
        )

    def detection(self, background: str) -> Detection:
        """Judge it as if there were two classes: the background, and the rest."""
        both = self.evaluate({}, lambda name: name != background)
        classes = (both.new_images or both).classes
        caught, passed = (classes.get(is_sought, {}).get("recall") for is_sought in (True, False))
        alarms = passed and Estimate(1 - passed.estimate, 1 - passed.high, 1 - passed.low)
        return Detection(background, caught, alarms)


def _held_out(job: Job, learner: ActiveLearner) -> tuple[list[str], list[str]]:
    """Return the held-out guesses and the labels of the folder's own labelled images."""
    n_own = job.folder.n_own - job.folder.n_left(job.labels.by_path)  # They come first.
    guesses, labels = (each[:n_own].astype(str) for each in (held_out_classes(learner), learner.y_))
    return guesses.tolist(), labels.tolist()


def _history_sizes(labels: JobLabels) -> list[int]:
    """Return the label counts after some files; or even steps, if those make no curve."""
    if not labels:  # A shipped model has no history here.
        return [0]
    sizes = sorted({*labels.count_after_file, len(labels)} - {0})
    if len(sizes) <= 2:
        sizes = [*range(1, len(labels) + 1)]
    chosen = np.ceil(np.arange(1, MAX_STEPS + 1) * len(sizes) / MAX_STEPS).astype(int)
    return [sizes[number - 1] for number in np.unique(chosen)]
