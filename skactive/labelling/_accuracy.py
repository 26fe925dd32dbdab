"""The accuracy that a round reports."""

import warnings
from typing import Any

import numpy as np
from sklearn.metrics import recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

_FOLDS = 5


def cross_validated_accuracy(learner: Any, X: np.ndarray, y: np.ndarray) -> float | None:
    """Return the mean recall of the classes with two labels or more, if there are two such."""
    classes, counts = np.unique(y, return_counts=True)
    # A class's only label is never in training and test at once.
    testable = classes[counts > 1]
    if len(testable) < 2:
        return None
    folds = StratifiedKFold(min(_FOLDS, counts.max()), shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        predicted = cross_val_predict(learner, X, y, cv=folds)
        return float(recall_score(y, predicted, labels=testable, average="macro"))
