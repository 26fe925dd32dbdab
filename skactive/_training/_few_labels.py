"""Telling an estimator that needs more labels from one that cannot be trained at all."""

import math
import warnings
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from skorch import NeuralNet

from skactive._inference import map_final, split_template
from skactive._pool import Batch, rows_of
from skactive._training._fit import fit_clone
from skactive._training._multi_label import binary_classifier
from skactive._utils.label_matrix import has_both_answers, known_rows

MIN_TRIAL_ROWS = 1000
MIN_TRIAL_ROWS_PER_CLASS = 20


def needs_more_labels(estimator: Any, X: Batch, y: np.ndarray, weights: np.ndarray | None) -> bool:
    """Whether `estimator` fails on these rows, but trains once they are repeated."""
    if y.ndim == 2:
        return _any_class_needs_more(map_final(estimator, binary_classifier), X, y)
    if isinstance(split_template(estimator)[1], NeuralNet):
        estimator = _without_net(estimator)  # A net takes any number of rows, and is slow to try.
    if weights is not None:
        X, y = rows_of(X, np.flatnonzero(weights)), y[weights > 0]
    by_class = [np.flatnonzero(y == label) for label in np.unique(y)]
    size = max(MIN_TRIAL_ROWS_PER_CLASS, math.ceil(MIN_TRIAL_ROWS / len(by_class)))
    rows = np.concatenate([np.resize(each, max(size, len(each))) for each in by_class])
    if len(rows) == len(y) or _failure(estimator, X, y) is None:
        return False
    error = _failure(estimator, rows_of(X, rows), y[rows])
    if isinstance(error, np.linalg.LinAlgError):  # Copies add nothing to a class's covariance.
        return min(map(len, by_class)) <= math.prod(X.shape[1:])
    return error is None


def _any_class_needs_more(estimator: Any, X: Batch, y: np.ndarray) -> bool:
    for column in y.T[has_both_answers(y)]:
        rows = known_rows(column)
        if needs_more_labels(estimator, rows_of(X, rows), column[rows].astype(int), None):
            return True
    return False


def _without_net(estimator: Any) -> Any:
    def replace(final: Any) -> Any:
        return DummyClassifier() if isinstance(final, NeuralNet) else _without_net(final.estimator)

    return map_final(estimator, replace)


def _failure(estimator: Any, X: Batch, y: np.ndarray) -> Exception | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            fit_clone(estimator, X, y, np.unique(y), seed=0)
        except Exception as error:
            return error
    return None
