"""What ``skactive report`` writes: the model's figures on an audit, as JSON or a page."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

import numpy as np

from skactive.inspection import Estimate, Evaluation
from skactive.labelling._project._audits import AuditSample, audit_sample
from skactive.labelling._project._by_folder import counts_by_folder
from skactive.labelling._project._detector import as_detector
from skactive.labelling._project._job import Job
from skactive.labelling._project._judging import Judged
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
        if not self.evaluation.multi_label:
            del content["multi_label"]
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
            labels=self.job.labels.counts,
            n_labels=len(self.job.labels),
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

    history = []
    before: np.ndarray | None = None
    for n_labels in _history_sizes(labels) if job.model.is_quick else [len(labels)]:
        learner = job.model.fit(folder, labels.first(n_labels))
        if not has_model(learner):
            continue
        judged = Judged(job, sample, learner, on_new_images=n_labels == len(labels))
        evaluation = judged.evaluate()
        predicted = judged.predicted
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
    guess_of = dict(zip(sample.truths, judged.on_audit, strict=True))
    return AuditReport(job, evaluation, sample, guess_of, history)


def _history_sizes(labels: JobLabels) -> list[int]:
    """Return the label counts after some files; or even steps, if those make no curve."""
    if not labels:  # A shipped model has no history here.
        return [0]
    sizes = sorted({*labels.count_after_file, len(labels)} - {0})
    if len(sizes) <= 2:
        sizes = [*range(1, len(labels) + 1)]
    chosen = np.ceil(np.arange(1, MAX_STEPS + 1) * len(sizes) / MAX_STEPS).astype(int)
    return [sizes[number - 1] for number in np.unique(chosen)]
