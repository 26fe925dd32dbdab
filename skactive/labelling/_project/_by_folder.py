"""Each class's count in each subfolder."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

import numpy as np

from skactive._learner import ActiveLearner
from skactive._utils.label_matrix import predicted_matrix
from skactive.inspection import Estimate, Guessed, as_matrix, group_counts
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
    count = _counts_of_sets if job.labels.multi_label else _counts
    counts = count(job, learner, sample, classes, groups)
    by_class = (dict(zip(classes, own, strict=True)) for own in counts)
    return dict(zip(names.tolist(), by_class, strict=True))


def _counts_of_sets(
    job: Job, learner: ActiveLearner, sample: AuditSample, classes: list[str], groups: np.ndarray
) -> Iterable[Sequence[Estimate]]:
    """Count each class as a yes or a no, which is guessed wherever no label gives it."""
    paths = job.folder.own_paths
    labels = job.labels.matrix(paths, classes)
    truths = as_matrix([*map(sample.class_sets.get, paths)], classes)
    weights = np.array([sample.weights.get(path, 0) for path in paths])
    by_class = []
    for name, label, truth in zip(classes, labels.T, truths.T, strict=True):
        rows = np.isnan(label)
        n_labelled = np.zeros((groups.max() + 1, 2))
        np.add.at(n_labelled, (groups[~rows], label[~rows].astype(int)), 1)
        chances = job.chances(learner, name)[rows]
        guess = predicted_matrix(chances)
        totals = np.zeros((2, 2))
        np.add.at(totals, guess, np.c_[1 - chances, chances])
        codes = np.nan_to_num(truth[rows], nan=-1).astype(int)
        guessed = Guessed(groups[rows], guess, _as_means(totals), codes, weights[rows])
        by_class.append([yes for _, yes in group_counts(guessed, n_labelled)])
    return zip(*by_class, strict=True)


def _counts(
    job: Job, learner: ActiveLearner, sample: AuditSample, classes: list[str], groups: np.ndarray
) -> Iterable[Sequence[Estimate]]:
    paths = job.folder.own_paths
    code_of = {name: code for code, name in enumerate(classes)}
    n_labelled = np.zeros((groups.max() + 1, len(classes)))
    for path, group in zip(paths, groups, strict=True):
        if path in job.labels.by_path:
            n_labelled[group, code_of[job.labels.by_path[path]]] += 1

    rows = np.flatnonzero(~job.folder.mask(job.labels.by_path))
    guess, mean_probs = _guesses(job, learner, rows, code_of)
    truth = [code_of.get(sample.truths.get(paths[row]) or "", -1) for row in rows]
    weights = [sample.weights.get(paths[row], 0) for row in rows]
    guessed = Guessed(groups[rows], guess, mean_probs, np.array(truth), np.array(weights))
    return group_counts(guessed, n_labelled)


def _guesses(
    job: Job, learner: ActiveLearner, rows: np.ndarray, code_of: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' guesses as codes, and the mean probabilities of those with each guess."""
    codes = np.array([code_of[name] for name in class_names(learner)])
    totals = np.zeros((len(code_of), len(code_of)))
    guesses = []
    for probs in job.guesser(learner).in_parts(rows):
        guesses.append(codes[probs.argmax(axis=1)])
        np.add.at(totals, (guesses[-1][:, None], codes), probs)
    return np.concatenate(guesses), _as_means(totals)


def _as_means(totals: np.ndarray) -> np.ndarray:
    return totals / totals.sum(axis=1, keepdims=True).clip(min=1)
