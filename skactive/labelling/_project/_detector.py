"""Making a folder's model miss no more than a promised share of all that is not background."""

import math
from dataclasses import replace

import numpy as np

from skactive._learner import ActiveLearner
from skactive._pool import take
from skactive._utils.messages import collecting_warnings, warn
from skactive._utils.parts import in_parts
from skactive.inspection import (
    PART_ROWS,
    Scored,
    held_out_probs,
    labelled_scenes,
    least_recall,
    n_needed,
    threshold_for,
    with_free_room,
)
from skactive.labelling._project._audits import AuditSample, audit_sample
from skactive.labelling._project._draws import audit_answers
from skactive.labelling._project._job import Job
from skactive.labelling._project._model import class_names
from skactive.labelling._project._promise import RecallPromise

_LEAST_PROBABILITY = 1e-300


def as_detector(job: Job, learner: ActiveLearner) -> tuple[Job, ActiveLearner]:
    """Return the job and its learner, set to keep any promise. A shipped model is set already.

    The threshold becomes the background's class weight, so the likeliest class is the answer.
    """
    promise = job.promise
    if promise is None or job.is_shipped:
        return job, learner
    promise.check_class(job.labels.by_path.values())  # Some images may have been unreadable.
    labelled, is_background = _labelled(learner, promise.background)
    positives, negatives = labelled.where(~is_background), labelled.where(is_background)
    expected = positives.joined(_suspected(job, learner, promise.background))
    # A model expects about half as many hard images as it has.
    by_model = expected.threshold_catching((1 + promise.recall) / 2)
    threshold = max(threshold_for(positives, promise.recall), by_model)
    n_known = positives.n_effective
    basis = (
        f"{len(positives.scores):,} labelled images of other classes, each predicted without its "
        "label. It holds if new ones are no harder than those. Labels from Grid or Find are "
        "easier, so after those, draw an audit"
    )
    if sample := _fair_audit(job):
        audited, is_background = _audited(job, learner, sample, promise.background)
        positives = positives.joined(audited.where(~is_background))
        negatives = negatives.joined(audited.where(is_background))
        threshold = max(threshold, threshold_for(positives, promise.recall))
        n_known = max(n_known, positives.n_effective)
        basis = (
            f"{len(positives.scores):,} labelled or audited images of other classes, each "
            "predicted without its label. It holds if new images are like this folder's"
        )
    _require_enough(promise, n_known, len(positives.scores))
    threshold = with_free_room(threshold, negatives)
    notes = [
        f"Threshold: on average {promise.recall:.1%} or more of new images that are not "
        f"{promise.background} are caught, and at least {least_recall(positives, threshold):.0%} "
        f"with 95% confidence. This rests on {basis}.",
        f"False alarms: {negatives.share_caught(threshold):.1%}, judged in the same way on "
        f"{len(negatives.scores):,} images of {promise.background}.",
    ]
    model = job.model.favouring(learner, promise.background, math.exp(-threshold))
    job = replace(job, model=model, threshold_notes=notes)
    return job, job.fit()


def _labelled(learner: ActiveLearner, background: str) -> tuple[Scored, np.ndarray]:
    """Return the labelled images' held-out scores, and the mask of those that are background."""
    scenes = labelled_scenes(learner)
    scores = _scores(held_out_probs(learner), learner, background)
    lumps = np.bincount(scenes)[scenes].astype(float)
    return Scored(scores, np.ones(len(scores)), lumps), learner.y_.astype(str) == background


def _audited(
    job: Job, learner: ActiveLearner, sample: AuditSample, background: str
) -> tuple[Scored, np.ndarray]:
    paths = [path for path, truth in sample.truths.items() if truth is not None]
    rows = [job.folder.positions[path] for path in paths]
    scores = _scores(learner.predict_proba(take(job.pool, rows)), learner, background)
    weights = np.array([sample.weights[path] for path in paths])
    weights *= job.folder.n_left(job.labels.by_path) / weights.sum()
    is_background = np.array([sample.truths[path] == background for path in paths])
    return Scored(scores, weights, weights), is_background


def _suspected(job: Job, learner: ActiveLearner, background: str) -> Scored:
    """Return the unlabelled images, each weighing its probability of not being background.

    Labels from grids and searches are the easy ones. This stands in for the hard ones left behind.
    """
    rows = np.flatnonzero(~job.folder.mask(job.labels.by_path))
    scores, weights = [np.empty(0)], [np.empty(0)]
    for part in in_parts(rows, PART_ROWS):
        probs = learner.predict_proba(take(job.pool, part))
        scores.append(_scores(probs, learner, background))
        weights.append(probs[:, class_names(learner) != background].sum(axis=1))
    return Scored(np.concatenate(scores), np.concatenate(weights), np.ones(len(rows)))


def _scores(probs: np.ndarray, learner: ActiveLearner, background: str) -> np.ndarray:
    """Return the log odds of the background against the likeliest other class."""
    logs = np.log(probs.astype(float).clip(min=_LEAST_PROBABILITY))
    is_background = class_names(learner) == background
    return logs[:, is_background][:, 0] - logs[:, ~is_background].max(axis=1)


def _fair_audit(job: Job) -> AuditSample | None:
    """Return the job's audit if it has answers, and is a sample of what the model has not seen."""
    if not audit_answers(job.labels):
        return None
    try:
        with collecting_warnings():  # They are about a report's figures.
            sample = audit_sample(job)
    except ValueError as error:
        warn(f"The threshold is set without the audit. {error}")
        return None
    if sample.n_later_labels or not any(sample.truths.values()):
        warn("The threshold is set without the audit, which cannot judge this model.")
        return None
    return sample


def _require_enough(promise: RecallPromise, n_known: float, n_images: int) -> None:
    needed = n_needed(promise.recall)
    n_lacking = math.ceil(round(needed - n_known, 6))
    if n_lacking <= 0:
        return
    worth = ""
    if round(n_known) < n_images:
        worth = f", which count as {n_known:.0f} since some are near-copies"
    raise ValueError(
        f"A recall of {promise.recall:g} needs {needed:,} labelled images that are not "
        f"{promise.background!r}, and there are {n_images:,}{worth}. Label {n_lacking:,} more of "
        "them, or lower --recall."
    )
