"""Training on several labels a row, where an answer that is not known must count for nothing."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.utils import get_tags
from skorch import NeuralNet, NeuralNetBinaryClassifier
from skorch.dataset import ValidSplit
from torch import Tensor, nn

from skactive._inference import (
    NetReader,
    OnePerClass,
    SelfPreparingNet,
    final_step,
    has_flat_loss,
    searched,
)
from skactive._pool import Batch, rows_of
from skactive._utils.label_matrix import class_shares, has_both_answers, known_rows
from skactive._utils.messages import warn
from skactive._utils.validation import NonFiniteRowError

SURELY_NOT = -100.0  # A logit whose loss, against a 0, is 0 in float32.

FitBinary = Callable[[Any, Batch, np.ndarray, np.ndarray | None], Any]


def whole_matrix_for(classifier: Any, y: np.ndarray) -> np.ndarray | None:
    """Return `y` as a scikit-learn classifier takes it, if that can learn it at once."""
    inner = final_step(searched(classifier))
    if inner is not classifier and _needs_a_matrix(inner):
        if np.isnan(y).any():
            raise ValueError(
                f"A search over a {type(inner).__name__} cannot take answers that are not known. "
                "Search over a CNNClassifier, or over a classifier of one class."
            )
        return y.astype(np.float32 if isinstance(inner, NeuralNet) else int)
    is_one_per_class = type(classifier) in (OneVsRestClassifier, MultiOutputClassifier)
    if is_one_per_class or not hasattr(classifier, "__sklearn_tags__"):
        return None
    tags = get_tags(classifier)
    is_able = tags.target_tags.multi_output or getattr(tags.classifier_tags, "multi_label", False)
    is_whole = not np.isnan(y).any() and has_both_answers(y).all()
    return y.astype(int) if is_able and is_whole and y.shape[1] > 1 else None


def _needs_a_matrix(classifier: Any) -> bool:
    if isinstance(classifier, SelfPreparingNet | NeuralNetBinaryClassifier):
        return False
    return isinstance(classifier, NeuralNet | MultiOutputClassifier | ClassifierChain)


def fit_per_class(
    classifier: Any, X: Batch, y: np.ndarray, weights: np.ndarray | None, fit: FitBinary
) -> OnePerClass:
    """Train a copy for each class, on the rows where that class is known."""
    template = binary_classifier(classifier)
    estimators: list[Any] = [None] * y.shape[1]
    errors: dict[int, ValueError] = {}
    for column in np.flatnonzero(has_both_answers(y)).tolist():
        rows = known_rows(y[:, column])
        own_weights = None if weights is None else weights[rows]
        answers = y[rows, column].astype(int)
        own = _for_class(template, column)
        try:
            estimators[column] = fit(own, rows_of(X, rows), answers, own_weights)
        except NonFiniteRowError:
            raise
        except ValueError as error:
            errors[column] = error
    for column, failure in errors.items():
        # If other classes were learnt, the cause lies in this one's answers, as a rule too few.
        if all(each is None for each in estimators):
            raise failure
        warn(f"Column {column} of y is not learnt yet, so gets one probability for all: {failure}")
    return OnePerClass(estimators, class_shares(y))


def _for_class(template: Any, column: int) -> Any:
    """A forest that learns several labels may have a list of weights, with one for each class."""
    weights = getattr(template, "class_weight", None)
    if isinstance(weights, list):
        return clone(template).set_params(class_weight=weights[column])
    return template


def binary_classifier(classifier: Any) -> Any:
    """Return what scikit-learn's multi-label wrappers hold, and any other classifier as it is."""
    if not isinstance(classifier, OneVsRestClassifier | MultiOutputClassifier | ClassifierChain):
        return classifier
    inner = getattr(classifier, "estimator", None)
    return classifier.base_estimator if inner is None else inner  # A chain's, before 1.7.


def prepare_net(net: NeuralNet, reader: NetReader, n_classes: int) -> None:
    """Check that an initialised net suits a matrix, and drop what skorch has for flat labels."""
    name = type(net.criterion_).__name__
    if has_flat_loss(net):
        raise ValueError(
            f"y has several labels a row, but {name} is for one. Give the net "
            "criterion=torch.nn.BCEWithLogitsLoss, or give flat labels: y.argmax(axis=1)."
        )
    if reader.width != n_classes:
        raise ValueError(
            f"y has {n_classes} classes, but the net's outputs are {reader.width}. Give it one for "
            "each class."
        )
    if reader.returns_probabilities and isinstance(net.criterion_, nn.BCEWithLogitsLoss):
        raise ValueError("BCEWithLogitsLoss applies a sigmoid itself. Remove the module's.")
    net.multilabel_ = True
    net.callbacks_ = [named for named in net.callbacks_ if named[0] != "valid_acc"]
    if isinstance(net.train_split, ValidSplit) and net.train_split.stratified:
        net.train_split = copy.copy(net.train_split)
        net.train_split.stratified = False


def without_unknown(output: Tensor, y: Tensor, are_probabilities: bool) -> tuple[Tensor, Tensor]:
    """Make each unknown answer a sure and right no. Any binary loss is then 0 there, and flat."""
    is_unknown = y.to(output.device).isnan()
    output = output.masked_fill(is_unknown, 0 if are_probabilities else SURELY_NOT)
    return output, y.to(output.device, output.dtype).masked_fill(is_unknown, 0)
