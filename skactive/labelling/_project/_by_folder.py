"""Each class's count in each subfolder."""

from pathlib import PurePosixPath

import numpy as np

from skactive._learner import ActiveLearner
from skactive._pool import take
from skactive._utils.parts import in_parts
from skactive.inspection import PART_ROWS, Estimate, Guessed, group_counts
from skactive.labelling._project._audits import AuditSample
from skactive.labelling._project._job import Job
from skactive.labelling._project._model import class_names


def subfolder_of(path: str, depth: int) -> str:
    """Return the first `depth` folders of an image's path; ``.`` for one in the folder itself."""
    return PurePosixPath(*PurePosixPath(path).parent.parts[:depth]).as_posix()


def counts_by_folder(
    job: Job, learner: ActiveLearner, sample: AuditSample, classes: list[str], depth: int
) -> dict[str, dict[str, Estimate]]:
    paths = job.folder.own_paths
    names, groups = np.unique([subfolder_of(path, depth) for path in paths], return_inverse=True)
    code_of = {name: code for code, name in enumerate(classes)}
    n_labelled = np.zeros((len(names), len(classes)))
    for path, group in zip(paths, groups, strict=True):
        if path in job.labels.by_path:
            n_labelled[group, code_of[job.labels.by_path[path]]] += 1

    rows = np.flatnonzero(~job.folder.mask(job.labels.by_path))
    guess, mean_probs = _guesses(job, learner, rows, code_of)
    truth = [code_of.get(sample.truths.get(paths[row]) or "", -1) for row in rows]
    weights = [sample.weights.get(paths[row], 0) for row in rows]
    guessed = Guessed(groups[rows], guess, mean_probs, np.array(truth), np.array(weights))
    counts = (dict(zip(classes, own, strict=True)) for own in group_counts(guessed, n_labelled))
    return dict(zip(names.tolist(), counts, strict=True))


def _guesses(
    job: Job, learner: ActiveLearner, rows: np.ndarray, code_of: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' guesses as codes, and the mean probabilities of those with each guess."""
    codes = np.array([code_of[name] for name in class_names(learner)])
    totals = np.zeros((len(code_of), len(code_of)))
    guesses = []
    for part in in_parts(rows, PART_ROWS):
        probs = learner.predict_proba(take(job.pool, part))
        guesses.append(codes[probs.argmax(axis=1)])
        np.add.at(totals, (guesses[-1][:, None], codes), probs)
    return np.concatenate(guesses), totals / totals.sum(axis=1, keepdims=True).clip(min=1)
