"""What ``skactive report`` writes: the model's figures on an audit, as JSON or a page."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

import numpy as np

from skactive._learner import ActiveLearner
from skactive.inspection import Estimate, Evaluation, evaluate, held_out_classes
from skactive.labelling._project._audits import AuditSample, audit_sample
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

    def to_json(self) -> bytes:
        content = asdict(replace(self.evaluation, confusions={}))
        content["confusions"] = [
            {"label": label, "predicted": guess, "count": count}
            for (label, guess), count in self.evaluation.confusions.items()
        ]
        content["history"] = [asdict(step) for step in self.history]
        content["notes"] = self.sample.notes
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
            notes=self.sample.notes,
            advice=self.evaluation._advice(),
            draw_again=DRAW_AGAIN,
        )


def measure_model(job: Job) -> AuditReport:
    """Judge the job's model, and the models of its earlier labels, on its audits."""
    sample = audit_sample(job)
    job = replace(job, labels=sample.judged)
    job.require_two_classes("A report")
    folder, labels = job.folder, job.labels

    audited = [folder.positions[path] for path in sample.truths]
    is_unlabelled = ~folder.mask(labels.by_path)[: folder.n_own]
    n_labelled = dict.fromkeys(labels.classes, 0)
    n_labelled |= Counter(labels.by_path[p] for p in folder.own_paths if p in labels.by_path)

    history = []
    before: np.ndarray | None = None
    for n_labels in _history_sizes(labels):
        learner = job.model.fit(folder, labels.first(n_labels))
        if not has_model(learner):
            continue
        predicted, _ = job.guesses(learner)
        guesses = predicted[audited].tolist()
        evaluation = evaluate(
            Counter(predicted[is_unlabelled].tolist()),
            guesses,
            [*sample.truths.values()],
            np.array([*sample.weights.values()]),
            n_labelled,
            is_worn=sample.is_worn,
            n_undrawn=sample.n_undrawn,
            held_out=_held_out(job, learner) if n_labels == len(labels) else None,
        )
        changed: float | None = None if before is None else float(np.mean(before != predicted))
        history.append(HistoryStep(n_labels, evaluation.accuracy, changed))
        before = predicted
    # The last step has all the labels, so its figures are the report's.
    evaluation = replace(evaluation, n_later_labels=sample.n_later_labels)
    guess_of = dict(zip(sample.truths, guesses, strict=True))
    return AuditReport(job, evaluation, sample, guess_of, history)


def _held_out(job: Job, learner: ActiveLearner) -> tuple[list[str], list[str]]:
    """Return the held-out guesses and the labels of the folder's own labelled images."""
    n_own = job.folder.n_own - job.folder.n_left(job.labels.by_path)  # They come first.
    return held_out_classes(learner)[:n_own].tolist(), learner.y_[:n_own].tolist()


def _history_sizes(labels: JobLabels) -> list[int]:
    """Return the label counts after some files; or even steps, if those make no curve."""
    sizes = sorted({*labels.count_after_file, len(labels)} - {0})
    if len(sizes) <= 2:
        sizes = [*range(1, len(labels) + 1)]
    chosen = np.ceil(np.arange(1, MAX_STEPS + 1) * len(sizes) / MAX_STEPS).astype(int)
    return [sizes[number - 1] for number in np.unique(chosen)]
