"""Training for one round: the classes, and a model of them if the labels allow one."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from skorch import NeuralNet

from skactive._inference import (
    SelfPreparingNet,
    check_finite_rows,
    comes_trained,
    final_step,
    frozen_classes,
    frozen_width,
    is_frozen,
    learnt_a_matrix,
    make_model,
    predict_probs,
    split_template,
)
from skactive._learner._labelled import LabelledSet
from skactive._learner._learnt import Learnt
from skactive._pool import Pool
from skactive._training import check_takes_weights, fit_clone, needs_more_labels
from skactive._utils.label_matrix import check_columns, column_names, n_columns, own_names
from skactive._utils.validation import (
    TooFewLabelsError,
    check_classes,
    check_labels,
    check_same_kind,
)

_SUPERVISED_STEP = (
    "A pipeline's steps get the whole matrix. If one needs flat labels, put the pipeline inside a "
    "OneVsRestClassifier."
)


def train(
    estimator: Any,
    labelled: LabelledSet,
    declared: Any,
    earlier: Learnt,
    seed: int,
    verbose: int,
) -> tuple[Any, np.ndarray]:
    """Return a trained copy of `estimator`, or ``None`` if there can be none yet; and the classes.

    `earlier` is the round that this one only adds labels to; else an empty record.
    """
    X, y, weights = labelled.X, labelled.y, labelled.weights
    is_multi_label = y.ndim == 2
    classes = declared if is_multi_label else _classes(estimator, declared, y)
    if weights is not None:
        check_takes_weights(estimator, weights)
    if len(y) == 0:
        return None, classes
    pool = Pool(X)
    keeps_columns = is_frozen(estimator, wholly=False)
    if is_frozen(estimator):
        classes = columns_of_frozen(estimator, declared, y, pool)
        model = make_model(estimator, classes, pool, len(y), 0, is_multi_label)
        predict_probs(model, pool)  # Refuses bad rows.
        return estimator, classes
    if not (labelled.is_varied or keeps_columns or comes_trained(split_template(estimator)[1])):
        # Nothing is trained, so nothing else would notice a row that later rounds choke on.
        check_finite_rows(estimator, X, "the labelled set", np.arange(len(y)))
        return None, classes

    reason = _lost_training(estimator, classes) if earlier.estimator is None else None
    if reason:
        warnings.warn(f"warm_start will not keep the model's training: {reason}", stacklevel=5)
    previous = earlier.estimator if np.array_equal(earlier.classes, classes) else None
    try:
        trained = fit_clone(
            estimator, X, y, classes, seed, weights=weights, previous=previous, verbose=verbose
        )
    except ValueError as error:
        if not _are_too_few(error, estimator, labelled, earlier):
            if is_multi_label and split_template(estimator)[0]:
                error.add_note(_SUPERVISED_STEP)
            raise
        warnings.warn(
            f"{len(y)} labels are too few for the estimator ({error}). They are kept, but there is "
            "no model until there are enough, so query spreads its picks over the pool.",
            stacklevel=5,  # The user's call to `fit` or `teach`.
        )
        return None, classes
    if keeps_columns:
        classes = columns_of_frozen(trained, declared, y, pool)
    return trained, classes


def _are_too_few(error: ValueError, estimator: Any, labelled: LabelledSet, earlier: Learnt) -> bool:
    """Whether the number of labels is why training raised `error`."""
    if isinstance(error, TooFewLabelsError):
        return True
    before = None if earlier.estimator is None else earlier.labelled
    if before is not None and before.y.ndim == 1 and np.isin(labelled.y, before.y).all():
        return False  # Fewer labels of the same classes were enough.
    return needs_more_labels(estimator, labelled.X, labelled.y, labelled.weights)


def _lost_training(estimator: Any, classes: np.ndarray) -> str | None:
    """Say why a model that came trained, with ``warm_start=True``, cannot go on as it was."""
    steps, final = split_template(estimator)
    if not comes_trained(final):
        is_warm = getattr(final, "warm_start", False) and not isinstance(final, NeuralNet)
        is_trained = hasattr(final, "classes_")
        return "only a skorch net goes on from it." if is_warm and is_trained else None
    if any(not isinstance(s, FrozenEstimator) and get_tags(s).requires_fit for s in steps):
        return "the steps before it are fitted again. Wrap each in a FrozenEstimator."
    known = getattr(final, "classes_", classes)
    if not set(classes) & set(known) and len(classes) < len(known):
        return f"its outputs for {classes.tolist()} are not known. Name all in the net's classes."
    return None


def _classes(estimator: Any, declared: Any, labels: np.ndarray) -> np.ndarray:
    """Return the sorted classes: those declared, else those of the labels and of a trained net."""
    final = split_template(estimator)[1]
    if declared is None and isinstance(final, SelfPreparingNet):
        declared = final.classes
    classes = check_classes(declared, labels)
    known = getattr(final, "classes_", []) if comes_trained(final) else []
    keeps_known = declared is None or isinstance(final, SelfPreparingNet)
    return np.union1d(classes, known) if keeps_known and set(known) & set(classes) else classes


def with_frozen(learnt: Learnt, frozen: Any, declared: Any, pool: Pool) -> Learnt:
    """Return the records of a learner that has a frozen model, and no labels."""
    if width := frozen_width(frozen, pool, is_expected=learnt.is_multi_label):
        own = getattr(final_step(frozen), "classes_", None) if learnt_a_matrix(frozen) else None
        if declared is None and isinstance(own, np.ndarray):
            declared = own
        classes = column_names(declared, width)
    else:
        classes = columns_of_frozen(frozen, declared, None, pool)
    return replace(learnt, classes=classes, estimator=frozen, is_multi_label=bool(width))


def classes_of_matrix(y: Any, declared: Any, earlier: Learnt) -> np.ndarray:
    """Return what the columns of `y` stand for. A table's own names must be those so far."""
    width = n_columns(y)
    if declared is None and earlier.is_multi_label and len(earlier.classes) == width:
        declared = earlier.classes
    classes = column_names((own_names(y) or None) if declared is None else declared, width)
    check_columns(y, classes)
    return classes


def columns_of_frozen(
    trained: Any, declared: Any, labels: np.ndarray | None, pool: Pool
) -> np.ndarray:
    """Return a frozen model's own classes, followed by any others declared or labelled."""
    if labels is not None and labels.ndim == 2:
        if frozen_width(trained, pool, is_expected=True) != labels.shape[1]:
            raise ValueError(
                f"y is a matrix of {labels.shape[1]} classes, but the frozen model was not trained "
                "on such a matrix."
            )
        return declared
    if labels is not None and learnt_a_matrix(trained):
        raise ValueError("The frozen model gives several labels a row, so y must be a matrix.")
    own = frozen_classes(trained, pool, is_new=True)
    others = [
        check_labels(list(each)) for each in (declared, labels) if each is not None and len(each)
    ]
    for each in others:
        check_same_kind(each, own, "the frozen model's classes")
    return np.concatenate([own, np.setdiff1d(np.concatenate([own, *others]), own)])
