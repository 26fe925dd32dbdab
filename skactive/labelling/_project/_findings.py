"""What an audit says of a folder's model, as JSON or a page."""

import dataclasses
import json
from collections import Counter
from dataclasses import dataclass

import numpy as np

from skactive.inspection import Estimate, Evaluation, evaluate
from skactive.labelling._project._audits import Sample, set_aside_sample
from skactive.labelling._project._job import Job, has_model
from skactive.labelling._web import render, thumbnail_url

MAX_STEPS, MAX_CONFUSIONS, MAX_EXAMPLES = 8, 12, 6


@dataclass(frozen=True)
class Step:
    """The model as it was after some of the labels."""

    n_labels: int
    accuracy: Estimate
    changed: float | None
    """The share of the folder whose prediction differs from the step before."""


@dataclass(frozen=True)
class Findings:
    evaluation: Evaluation
    sample: Sample
    guesses: dict[str, str]
    """The model's answer for each audited image."""
    history: list[Step]

    def to_json(self) -> bytes:
        content = dataclasses.asdict(dataclasses.replace(self.evaluation, confusions={}))
        content["confusions"] = [
            {"label": label, "predicted": guess, "count": count}
            for (label, guess), count in self.evaluation.confusions.items()
        ]
        content |= {"history": [*map(dataclasses.asdict, self.history)], "notes": self.sample.notes}
        return json.dumps(content, indent=1).encode() + b"\n"

    def to_page(self, job: Job) -> bytes:
        confusions = []
        for pair, count in [*self.evaluation.confusions.items()][:MAX_CONFUSIONS]:
            paths = [
                p for p, label in self.sample.labels.items() if (label, self.guesses[p]) == pair
            ]
            examples = {
                path: thumbnail_url(job.folder / path, 192, job.backbone.pixel_range)
                for path in paths[:MAX_EXAMPLES]
            }
            confusions.append((*pair, count, len(paths), examples))
        return render(
            "report.html",
            name=job.folder.resolve().name,
            n_images=len(job.own_paths),
            labels=Counter(job.labels.values()),
            confusions=confusions,
            result=self.evaluation,
            history=self.history,
            notes=self.sample.notes,
            advice=self.evaluation._advice(),
        )


def find_out(job: Job) -> Findings:
    """Judge the job's model, and the models of its earlier labels, on its audits."""
    sample = set_aside_sample(job)
    job.require_two_classes("A report")
    audited = [job.positions[path] for path in sample.labels]
    truths, weights = [*sample.labels.values()], np.array([*sample.weights.values()])
    is_open = ~job.mask(job.labels)[: len(job.own_paths)]
    known = dict.fromkeys(job.classes, 0)
    known |= Counter(job.labels[path] for path in job.own_paths if path in job.labels)
    history, before = list[Step](), None
    for n_labels in _steps(job):
        if has_model(learner := job.train(n_labels)):
            now = job.guesses(learner)[0]
            guesses = now[audited].tolist()
            result = evaluate(Counter(now[is_open].tolist()), guesses, truths, weights, known)
            changed = None if before is None else float(np.mean(before != now))
            history.append(Step(n_labels, result.accuracy, changed))
            before = now
    return Findings(result, sample, dict(zip(sample.labels, guesses, strict=True)), history)


def _steps(job: Job) -> list[int]:
    """Return the label counts after some files; or even steps, if the files are few."""
    ends = sorted({*job.label_counts_by_file, len(job.labels)} - {0})
    ends = ends if len(ends) > 2 else [*range(1, len(job.labels) + 1)]
    chosen = np.ceil(np.arange(1, MAX_STEPS + 1) * len(ends) / MAX_STEPS).astype(int)
    return [ends[number - 1] for number in np.unique(chosen)]
