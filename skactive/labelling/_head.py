"""The small classifier that is trained on the backbone's features."""

import warnings
from typing import Any

import numpy as np
from sklearn.metrics import recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import normalize
from torch import nn

from skactive.models import CNNClassifier

_FOLDS = 5


class Head(nn.Sequential):
    """Logistic regression, with the dropout that BALD and its kin need."""

    def __init__(self, input_shape: tuple[int], n_classes: int, dropout: float = 0.2) -> None:
        linear = nn.Linear(*input_shape, n_classes)
        # A random start would change predictions between rounds when the labels had not.
        nn.init.zeros_(linear.weight)
        nn.init.zeros_(linear.bias)
        super().__init__(nn.Dropout(dropout), linear)


def make_head(device: str) -> CNNClassifier:
    """Return the untrained head, for features that `standardize` has scaled."""
    return CNNClassifier(
        Head,
        lr=0.1,
        batch_size=-1,
        max_epochs=60,
        class_weight="balanced",
        optimizer__weight_decay=1e-3,
        iterator_valid__batch_size=4096,
        device=device,
    )


def standardize(features: np.ndarray) -> np.ndarray:
    """Centre the features and give each row unit length, so that one head suits any backbone."""
    mean = features.mean(axis=0, dtype=np.float64).astype(features.dtype)
    return normalize(features - mean, copy=False)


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
