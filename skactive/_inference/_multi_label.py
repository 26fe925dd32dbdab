"""Which estimators give several labels a row, and how scikit-learn's lay those out."""

from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier
from skorch import NeuralNet
from torch import nn

from skactive._inference._overrides import overrides
from skactive._inference._parts import searched, split_pipeline
from skactive._utils.label_matrix import predicted_matrix

_BINARY_LOSSES = (nn.BCEWithLogitsLoss, nn.BCELoss, nn.MultiLabelSoftMarginLoss)


def has_binary_loss(net: NeuralNet) -> bool:
    return isinstance(getattr(net, "criterion_", None), _BINARY_LOSSES)


def has_flat_loss(net: NeuralNet) -> bool:
    """Whether a net is trained as if each row had one class."""
    is_for_one = isinstance(net.criterion_, nn.NLLLoss | nn.CrossEntropyLoss)
    return is_for_one and not overrides(net, "get_loss")


def learnt_a_matrix(estimator: Any) -> bool:
    """Whether a trained estimator says that it was given a matrix."""
    final = split_pipeline(searched(split_pipeline(estimator)[1]))[1]
    if isinstance(final, MLPClassifier):
        return getattr(final, "out_activation_", "") == "logistic" and final.n_outputs_ > 1
    has_classes_by_column = isinstance(getattr(final, "classes_", None), list)
    # The attribute has OneVsRestClassifier's name, in our own estimators too.
    return has_classes_by_column or bool(getattr(final, "multilabel_", False))


def most_probable(estimator: Any, probs: np.ndarray) -> np.ndarray:
    """Return what one of our own estimators predicts from these probabilities."""
    if learnt_a_matrix(estimator):
        return predicted_matrix(probs)
    return estimator.classes_[probs.argmax(axis=1)]


def yes_probabilities(probs: Any, classes: Any) -> np.ndarray:
    """Return (rows, classes) of a ``predict_proba`` that may give one array for each class."""
    if not isinstance(probs, list):
        return np.array(probs)
    if not all(np.isin(each, (0, 1)).all() for each in classes):
        raise ValueError("The estimator has several outputs, but their classes are not 0 and 1.")
    return np.column_stack([each @ own for each, own in zip(probs, classes, strict=True)])
