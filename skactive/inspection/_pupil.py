"""The learner that finishes a pool, and the answers that it is given."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from skactive._inference import is_frozen, open_pool, split_pipeline, transform_rows
from skactive._learner import ActiveLearner
from skactive._pool import Pool, take
from skactive._utils.class_sets import ClassSet
from skactive._utils.label_matrix import check_columns, check_matrix, is_matrix, own_names
from skactive._utils.seeds import derive
from skactive._utils.validation import is_gap, off_the_gpu
from skactive.inspection._finishing import Finisher, Opinion, is_beginner
from skactive.inspection._guesser import Guesser, as_cells, as_matrix, column_numbers
from skactive.inspection._proof import Standing


class Pupil:
    """A copy of the user's learner, and the person's answers that it is to learn."""

    def __init__(self, model: Any, X_pool: Any, seed: int) -> None:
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
        n_rows = len(Pool(X_pool, "X_pool").check_not_empty())
        self.standing = Standing(np.full(n_rows, None), np.ones(n_rows, bool))
        self._matrix: np.ndarray | None = None
        """With several labels a row, the answers so far. Only a whole row of it is a label."""
        self._names = last.classes_ if getattr(last, "multilabel_", False) else last.classes
        self._can_learn = not is_frozen(last.estimator)
        self._is_news = np.zeros(n_rows, bool)

    @property
    def is_beginner(self) -> bool:
        return self._can_learn and is_beginner(self._n_known, len(self.standing.labels))

    @property
    def _n_known(self) -> int:
        return len(getattr(self.learner, "y_", ()))

    def start_from(self, rows: np.ndarray, answers: Any) -> None:
        """Take in earlier labels, which a learner that has any is taken to know."""
        self.note(rows, answers, "y_excluded must have")
        if self._n_known:
            self._is_news[:] = False
        if self._matrix is not None:  # One that lacks a class may be asked about again.
            self.standing.is_open[rows] = ~self.standing.is_labelled[rows]

    def note(self, rows: np.ndarray, answers: Any, demand: str = "ask must return") -> None:
        answers = _with_gaps_as_rows(answers)
        if is_matrix(answers, self.learner.classes):
            labels = self._note_matrix(rows, answers, demand)
        else:
            labels = self._flat_labels(answers, len(rows), demand)
            self._is_news[rows] = [label is not None for label in labels]
        self.standing.labels[rows] = labels
        self.standing.is_open[rows] = False

    def catch_up(self, least_share: float = 0) -> bool:
        """Teach the new labels if there are enough. Return whether there were."""
        rows = np.flatnonzero(self._is_news)
        if not self._can_learn or len(rows) <= least_share * self._n_known:
            return False
        y = self.standing.labels[rows].tolist() if self._matrix is None else self._matrix[rows]
        self.learner.teach(take(self.pool, rows), np.asarray(y))
        self._is_news[rows] = False
        return True

    def opinion(self, finisher: Finisher) -> Opinion | None:
        known = None if self._matrix is None else self._matrix.__getitem__
        guesser = Guesser(self.learner, self.pool, known=known)
        try:
            return Opinion.of(guesser, self.standing, finisher.proof)
        except NotFittedError:
            return None

    def query(self, n_instances: int) -> np.ndarray:
        is_open = self.standing.is_open
        return self.learner.query(self.pool, min(n_instances, is_open.sum()), exclude=~is_open)

    def as_given(self, labels: np.ndarray) -> np.ndarray:
        """Return every row's label in the form of the person's, whose answers win."""
        if self._matrix is None and not getattr(self.learner, "multilabel_", False):
            return np.asarray(labels.tolist())
        width = len(self.learner.classes_) if self._matrix is None else self._matrix.shape[1]
        matrix = as_matrix([cell and ClassSet.of(cell) for cell in labels], column_numbers(width))
        if self._matrix is not None:
            matrix = np.where(np.isnan(self._matrix), matrix, self._matrix)
        return matrix if np.isnan(matrix).any() else matrix.astype(int)

    def _note_matrix(self, rows: np.ndarray, answers: Any, demand: str) -> list[Any]:
        if self._names is None:
            self._names = own_names(answers) or None
        else:
            check_columns(answers, self._names)
        given = check_matrix(answers, missing_label=self.learner.missing_label)
        if self._matrix is None:
            self._matrix = np.full((len(self._is_news), given.shape[1]), np.nan)
        earlier = self._matrix[rows]
        if given.shape != earlier.shape:
            raise ValueError(f"{demand} a matrix of shape {earlier.shape}, not {given.shape}.")
        now = self._matrix[rows] = np.where(np.isnan(given), earlier, given)
        self._is_news[rows] = ~np.isnan(now).all(axis=1)
        cells = as_cells(now, column_numbers(now.shape[1]))
        return np.where(np.isnan(now).any(axis=1), np.array(None), cells).tolist()

    def _flat_labels(self, answers: Any, n_rows: int, demand: str) -> list[Any]:
        """Return labels as Python's own values, with ``None`` for a gap."""
        given = np.asarray(off_the_gpu(answers), dtype=object)
        if given.shape != (n_rows,):
            raise ValueError(f"{demand} one label for each of {n_rows} rows, not {given.shape}.")
        labels = [None if is_gap(label) or label == "" else label for label in given]
        classes = np.asarray(getattr(self.learner, "classes_", ())).tolist()
        for label in filter(lambda label: label is not None, labels):
            if self._matrix is not None or getattr(self.learner, "multilabel_", False):
                raise ValueError(f"{demand} a matrix, as there are several labels a row.")
            if classes and isinstance(label, str) != isinstance(classes[0], str):
                raise ValueError(f"ask gave {label!r}, but the classes are like {classes[0]!r}.")
        return [None if label == self.learner.missing_label else label for label in labels]


def _with_gaps_as_rows(answers: Any) -> Any:
    """Among the rows of a matrix, ``None`` stands for one of NaN."""
    if not isinstance(answers, list | tuple):
        return answers
    answers = off_the_gpu(answers)
    width = max((np.size(each) for each in answers if np.ndim(each)), default=0)
    return [np.full(width, np.nan) if width and is_gap(each) else each for each in answers]


def _is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True
