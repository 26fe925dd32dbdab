"""Predicted labels, by the largest probability or by the estimator's own rule."""

from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from skorch import NeuralNet, NeuralNetBinaryClassifier

from skactive._inference._factory import make_model
from skactive._inference._net import NetModel
from skactive._inference._store import predict_probs
from skactive._pool import Pool, to_host
from skactive._training import SelfPreparingNet, final_step, is_stock


def predict_labels(estimator: Any, classes: np.ndarray, pool: Pool) -> np.ndarray:
    """Return a label for each row of `pool`."""
    final, model = final_step(estimator), make_model(estimator, classes, pool, len(pool), 0)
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
    if isinstance(final, NeuralNet):
        return not is_stock(final, "predict")
    libraries = [
        kind.__module__.partition(".")[0] for kind in type(final).__mro__ if "predict" in vars(kind)
    ]
    is_overridden = len(libraries) > 1 and libraries[0] not in ("sklearn", "skactive")
    return is_overridden or isinstance(final, FixedThresholdClassifier | TunedThresholdClassifierCV)
