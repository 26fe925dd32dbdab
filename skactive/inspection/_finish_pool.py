"""Labelling a whole pool to a promised accuracy."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skactive._learner import ActiveLearner
from skactive._utils.seeds import draw_seed
from skactive._utils.validation import check_positions
from skactive.inspection._finishing import Finisher, batch_size
from skactive.inspection._pupil import Pupil

WORTH_TRAINING = 0.03  # New labels, as a share of those that the model has.


@dataclass(frozen=True)
class FinishedPool:
    """A label for every row of a pool, and how many of them may be wrong.

    Attributes
    ----------
    labels : ndarray of shape (rows,) or (rows, classes)
        The person's where there is one, and else a model's.
    by_person : ndarray of bool
        The rows with the person's label, those in ``exclude`` included.
    error_bound : float
        With the confidence asked for, no larger a share of the whole pool has a wrong label.
    learner : ActiveLearner
        A copy of the one given, taught the person's labels unless it is frozen. It may have
        changed its mind on a few rows, and the bound is for `labels` alone.
    """

    labels: np.ndarray
    by_person: np.ndarray
    error_bound: float
    learner: ActiveLearner


def finish_pool(
    learner: Any,
    X_pool: Any,
    ask: Callable[[np.ndarray], Any],
    *,
    accuracy: float,
    confidence: float = 0.95,
    exclude: Any = None,
    y_excluded: Any = (),
    random_state: Any = None,
) -> FinishedPool:
    """Label a whole pool to a promised accuracy, asking a person as seldom as it can.

    The person labels what the model is unsure of, and then a random sample, until that proves the
    rest right enough. The promise rests on those labels and on chance. A poor model costs labels,
    and never the promise. It is about the whole pool, and says nothing of a rare class.

    Parameters
    ----------
    learner : ActiveLearner, or a Pipeline that ends in one
        It is not changed. If it has no labels yet, its copy is first taught those of `exclude`.
        Any other classifier is used as it is if it is fitted, and is trained if it is not.
    X_pool : pool
        The rows.
    ask : callable
        Takes positions in `X_pool`, and returns their labels. ``None`` is a row that is too hard
        to label, which then counts as wrong. Show the person no guesses. With several labels a row
        it returns a matrix, and a row is right only if its every class is.
    accuracy : float
        The share of the pool that is to be right, such as 0.98.
    confidence : float, default=0.95
        The probability that the promise is kept.
    exclude : positions or mask, default=None
        The rows that are labelled already.
    y_excluded : array-like, default=()
        Their labels, in the same order.
    random_state : int, default=None
        The seed of the sample.

    Returns
    -------
    FinishedPool

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_digits(return_X_y=True)
    >>> learner = ActiveLearner(LogisticRegression(max_iter=500), random_state=0)
    >>> done = finish_pool(learner, X / 16, lambda rows: y[rows], accuracy=0.98, random_state=0)
    >>> bool(np.mean(done.labels != y) <= done.error_bound <= 0.02)
    True
    >>> bool(done.by_person.mean() < 0.4)
    True
    """
    seed = draw_seed(random_state)
    finisher = Finisher(accuracy, confidence, seed)
    pupil = Pupil(learner, X_pool, seed)
    standing = pupil.standing
    excluded = check_positions([] if exclude is None else exclude, len(standing.labels), "exclude")
    pupil.start_from(excluded, y_excluded)
    opinion = None
    while standing.is_open.any() and not finisher.is_done(standing):
        if pupil.catch_up(WORTH_TRAINING) or opinion is None:
            opinion = pupil.opinion(finisher)
        if opinion is None or pupil.is_beginner:
            rows = pupil.query(batch_size(standing))
        else:
            step = finisher.next_step(standing, opinion)
            rows = np.r_[step.doubtful, step.drawn]
        pupil.note(rows, ask(rows.copy()))
        if opinion:
            finisher.learn_from(opinion, rows, standing.labels)
    pupil.catch_up()
    return _result(finisher, pupil)


def _result(finisher: Finisher, pupil: Pupil) -> FinishedPool:
    standing = pupil.standing
    by_person = standing.is_labelled
    labels = standing.labels
    if not by_person.all() and (opinion := pupil.opinion(finisher)):
        labels = np.where(by_person, labels, finisher.guesses(opinion))
    error_bound = finisher.most_wrong(standing) / len(labels)
    if not finisher.is_done(standing):
        warnings.warn(
            f"{np.sum(~by_person):,} rows were too hard to label, and may all be wrong. So only "
            f"{1 - error_bound:.1%} of the pool is known to be right.",
            stacklevel=3,
        )
    return FinishedPool(pupil.as_given(labels), by_person, error_bound, pupil.learner)
