"""Predicted labels, by the largest probability or by the estimator's own rule."""

from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from skorch import NeuralNetBinaryClassifier

from skactive._inference._declarations import SelfPreparingNet
from skactive._inference._factory import make_model
from skactive._inference._label_codes import EncodedLabels
from skactive._inference._net import NetModel
from skactive._inference._overrides import overrides
from skactive._inference._parts import final_step
from skactive._inference._per_class import NO_AND_YES, OnePerClass
from skactive._inference._sklearn import SklearnModel
from skactive._inference._store import predict_probs
from skactive._pool import Pool, to_host
from skactive._utils.label_matrix import predicted_matrix


def predict_labels(
    estimator: Any, classes: np.ndarray, pool: Pool, is_multi_label: bool = False
) -> np.ndarray:
    """Return a label for each row of `pool`, or a matrix of them."""
    final = final_step(estimator)
    model = make_model(estimator, classes, pool, len(pool), 0, is_multi_label)
    if isinstance(model, SklearnModel):
        final = model.estimator  # A pipeline with methods of its own stays whole.
    if not _has_own_rule(final):
        probs = predict_probs(model, pool)
        if is_multi_label:
            return predicted_matrix(probs)
        if isinstance(final, NeuralNetBinaryClassifier):
            return classes[(probs[:, 1] > final.threshold).astype(int)]
        return classes[probs.argmax(axis=1)]
    blocks = (model.features(rows) for _, rows in pool.stream(pool.blocks(np.arange(len(pool)))))
    if isinstance(model, NetModel) and not isinstance(final, SelfPreparingNet):
        chosen = np.concatenate([model.own_predictions(rows) for rows in blocks])
        return chosen if is_multi_label else classes[chosen]
    if isinstance(final, OnePerClass):
        return np.concatenate([_by_each_rule(final, Pool(rows)) for rows in blocks])
    return np.concatenate([final.predict(to_host(rows)) for rows in blocks])


def _by_each_rule(whole: OnePerClass, pool: Pool) -> np.ndarray:
    matrix = np.tile(predicted_matrix(whole.shares), (len(pool), 1))
    for column, estimator in enumerate(whole.estimators):
        if estimator is not None:
            matrix[:, column] = predict_labels(estimator, NO_AND_YES, pool)
    return matrix


def _has_own_rule(final: Any) -> bool:
    """Whether a classifier has a threshold, or is a subclass that overrides ``predict``."""
    if isinstance(final, EncodedLabels):
        return _has_own_rule(final.estimator)
    if isinstance(final, OnePerClass):
        return any(map(_has_own_rule, final.estimators))
    has_threshold = isinstance(final, FixedThresholdClassifier | TunedThresholdClassifierCV)
    return has_threshold or overrides(final, "predict")
