"""Labelling a whole pool to a promised accuracy."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from skactive._inference import is_frozen, open_pool, split_pipeline, transform_rows
from skactive._learner import ActiveLearner
from skactive._pool import Pool, take
from skactive._utils.seeds import derive, draw_seed
from skactive._utils.validation import check_positions, is_gap, off_the_gpu
from skactive.inspection._finishing import Finisher, Opinion, batch_size, is_beginner
from skactive.inspection._proof import Standing

WORTH_TRAINING = 0.03  # New labels, as a share of those that the model has.


@dataclass(frozen=True)
class FinishedPool:
    """A label for every row of a pool, and how many of them may be wrong.

    Attributes
    ----------
    labels : ndarray of shape (rows,)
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
        to label, which then counts as wrong. Show the person no guesses.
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
    pupil = _Pupil(learner, X_pool, _first_standing(X_pool, exclude, y_excluded), seed)
    standing = pupil.standing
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


class _Pupil:
    """A copy of the user's learner, and the person's answers that it is to learn."""

    def __init__(self, model: Any, X_pool: Any, standing: Standing, seed: int) -> None:
        transformers, last = split_pipeline(model)
        self.pool = X_pool
        if not isinstance(last, ActiveLearner):
            estimator = FrozenEstimator(model) if _is_fitted(model) else model
            last = ActiveLearner(estimator)
        elif transformers:
            through = partial(transform_rows, transformers)
            self.pool = open_pool(X_pool, "X_pool", model).through(through)
        self.learner = copy.deepcopy(last)
        if last.random_state is None:
            self.learner.random_state = derive(seed, "learner")
        self.standing = standing
        self._can_learn = not is_frozen(last.estimator)
        self._is_taught = standing.is_labelled & (self._n_known > 0)

    @property
    def is_beginner(self) -> bool:
        return self._can_learn and is_beginner(self._n_known, len(self.standing.labels))

    @property
    def _n_known(self) -> int:
        return len(getattr(self.learner, "y_", ()))

    def catch_up(self, least_share: float = 0) -> bool:
        """Teach the new labels if there are enough. Return whether there were."""
        rows = np.flatnonzero(self.standing.is_labelled & ~self._is_taught)
        if not self._can_learn or len(rows) <= least_share * self._n_known:
            return False
        self.learner.teach(take(self.pool, rows), np.asarray(self.standing.labels[rows].tolist()))
        self._is_taught[rows] = True
        return True

    def opinion(self, finisher: Finisher) -> Opinion | None:
        try:
            return Opinion.of(self.learner, self.pool, self.standing, finisher.proof)
        except NotFittedError:
            return None

    def query(self, n_instances: int) -> np.ndarray:
        is_open = self.standing.is_open
        return self.learner.query(self.pool, min(n_instances, is_open.sum()), exclude=~is_open)

    def note(self, rows: np.ndarray, answers: Any) -> None:
        labels = _as_objects(answers, len(rows), "ask must return")
        classes = np.asarray(getattr(self.learner, "classes_", ())).tolist()
        for label in filter(lambda label: label is not None, labels):
            if classes and isinstance(label, str) != isinstance(classes[0], str):
                raise ValueError(f"ask gave {label!r}, but the classes are like {classes[0]!r}.")
        missing = self.learner.missing_label
        self.standing.labels[rows] = [None if label == missing else label for label in labels]
        self.standing.is_open[rows] = False


def _first_standing(X_pool: Any, exclude: Any, y_excluded: Any) -> Standing:
    n_rows = len(Pool(X_pool, "X_pool").check_not_empty())
    rows = np.empty(0, int) if exclude is None else check_positions(exclude, n_rows, "exclude")
    standing = Standing(np.full(n_rows, None), np.ones(n_rows, bool))
    standing.labels[rows] = _as_objects(y_excluded, len(rows), "y_excluded must have")
    standing.is_open[rows] = False
    return standing


def _as_objects(labels: Any, n_rows: int, demand: str) -> np.ndarray:
    """Return labels as Python's own values, with ``None`` for a gap."""
    given = np.asarray(off_the_gpu(labels), dtype=object)
    if given.shape != (n_rows,):
        raise ValueError(f"{demand} one label for each of {n_rows} rows, not {given.shape}.")
    return np.array([None if is_gap(label) or label == "" else label for label in given], object)


def _is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def _result(finisher: Finisher, pupil: _Pupil) -> FinishedPool:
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
    return FinishedPool(np.asarray(labels.tolist()), by_person, error_bound, pupil.learner)
