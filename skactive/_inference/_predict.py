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
from skactive._inference._sklearn import SklearnModel
from skactive._inference._store import predict_probs
from skactive._pool import Pool, to_host


def predict_labels(estimator: Any, classes: np.ndarray, pool: Pool) -> np.ndarray:
    """Return a label for each row of `pool`."""
    final = final_step(estimator)
    model = make_model(estimator, classes, pool, len(pool), 0)
    if isinstance(model, SklearnModel):
        final = model.estimator  # A pipeline with methods of its own stays whole.
    if not _has_own_rule(final):
        probs = predict_probs(model, pool)
        if isinstance(final, NeuralNetBinaryClassifier):
            return classes[(probs[:, 1] > final.threshold).astype(int)]
        return classes[probs.argmax(axis=1)]
    blocks = (model.features(rows) for _, rows in pool.stream(pool.blocks(np.arange(len(pool)))))
    if isinstance(model, NetModel) and not isinstance(final, SelfPreparingNet):
        return classes[np.concatenate([model.own_predictions(rows) for rows in blocks])]
    return np.concatenate([final.predict(to_host(rows)) for rows in blocks])


def _has_own_rule(final: Any) -> bool:
    """Whether a classifier has a threshold, or is a subclass that overrides ``predict``."""
    if isinstance(final, EncodedLabels):
        return _has_own_rule(final.estimator)
    has_threshold = isinstance(final, FixedThresholdClassifier | TunedThresholdClassifierCV)
    return has_threshold or overrides(final, "predict")
