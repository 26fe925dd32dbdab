"""One model's answers on a folder, set against an audit's."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from skactive._learner import ActiveLearner
from skactive._utils.class_sets import NO_CLASS, ClassSet
from skactive.inspection import (
    AuditOfSets,
    Detection,
    Estimate,
    Evaluation,
    as_cells,
    as_matrix,
    evaluate,
    held_out_classes,
)
from skactive.labelling._project._audits import AuditSample
from skactive.labelling._project._job import Job
from skactive.labelling._project._model import class_names


class Judged:
    """With `on_new_images`, the labelled images are judged too, each without its own label."""

    def __init__(
        self, job: Job, sample: AuditSample, learner: ActiveLearner, on_new_images: bool
    ) -> None:
        self.job = job
        self.sample = sample
        self.predicted, _ = job.guesses(learner)
        folder = job.folder
        is_labelled = folder.mask(job.labels.by_path)[: folder.n_own]
        self.labelled = [folder.paths[row] for row in np.flatnonzero(is_labelled)]
        self.on_unlabelled = self.predicted[~is_labelled].tolist()
        self.on_audit = self.predicted[[folder.positions[path] for path in sample.truths]].tolist()
        self.held_out: list[str] | None = None
        if on_new_images and job.labels:
            guesses = held_out_classes(learner)
            is_flat = guesses.ndim == 1
            texts = guesses.astype(str) if is_flat else as_cells(guesses, class_names(learner))
            # A notebook's learner may have other labels, which come last.
            guess_of = dict(
                zip(job.labels.in_order_of(folder.positions), texts.tolist(), strict=False)
            )
            self.held_out = [guess_of.get(path, NO_CLASS) for path in self.labelled]

    def evaluate(self) -> Evaluation:
        if self.job.labels.multi_label:
            return self._evaluate_sets()
        n_labelled = dict.fromkeys(self.job.classes, 0)
        n_labelled |= Counter(map(self.job.labels.by_path.__getitem__, self.labelled))
        return self._evaluate_as(str, n_labelled)

    def detection(self, background: str) -> Detection:
        """Judge it as if there were two classes: the background, and the rest."""
        both = self._evaluate_as(lambda name: name != background, {})
        classes = (both.new_images or both).classes
        caught, passed = (classes.get(is_sought, {}).get("recall") for is_sought in (True, False))
        alarms = passed and Estimate(1 - passed.estimate, 1 - passed.high, 1 - passed.low)
        return Detection(background, caught, alarms)

    def _evaluate_as(self, name_of: Callable[[str], Any], n_labelled: dict[str, int]) -> Evaluation:
        def named(classes: Any) -> list[Any]:
            return [None if name is None else name_of(name) for name in classes]

        labels = map(self.job.labels.by_path.get, self.labelled)
        return evaluate(
            Counter(named(self.on_unlabelled)),
            named(self.on_audit),
            named(self.sample.truths.values()),
            np.array([*self.sample.weights.values()]),
            n_labelled,
            is_worn=self.sample.is_worn,
            n_undrawn=self.sample.n_undrawn,
            held_out=None if self.held_out is None else (named(self.held_out), named(labels)),
        )

    def _evaluate_sets(self) -> Evaluation:
        truths = [*map(self.sample.class_sets.get, self.sample.truths)]
        names = sorted(set(self.job.classes).union(*(each.held for each in truths if each)))

        def matrix(cells: list[str]) -> np.ndarray:
            return as_matrix([*map(ClassSet.of, cells)], names)

        return AuditOfSets(
            names,
            matrix(self.on_unlabelled),
            matrix(self.on_audit),
            as_matrix(truths, names),
            np.array([*self.sample.weights.values()]),
            self.job.labels.matrix(self.labelled, names),
            held_out=None if self.held_out is None else matrix(self.held_out),
            is_worn=self.sample.is_worn,
            n_undrawn=self.sample.n_undrawn,
        ).evaluate()
