"""Keeping the epoch that does best on a validation set, as the LPDR paper does."""

import sys
from typing import Any

import numpy as np
from sklearn.base import clone
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping
from skorch.dataset import Dataset
from skorch.helper import predefined_split

from skactive._learner import Ensemble


def with_validation(estimator: Any, X: Any, y: np.ndarray) -> Any:
    """Return a copy of a net, or of an ensemble of nets, that ends on its best epoch."""
    if isinstance(estimator, Ensemble):
        member = with_validation(estimator.estimator, X, y)
        return clone(estimator).set_params(estimator=member)
    if not isinstance(estimator, NeuralNet):
        raise ValueError(
            f"A validation set picks the best epoch of a skorch net, and the estimator is a "
            f"{type(estimator).__name__}. Use a validation set of 0 rows."
        )
    keep_best = EarlyStopping(
        "valid_acc", patience=sys.maxsize, threshold=0, lower_is_better=False, load_best=True
    )
    callbacks = estimator.callbacks if isinstance(estimator.callbacks, list | tuple) else []
    return clone(estimator).set_params(
        train_split=predefined_split(Dataset(X, y)),
        callbacks=[*callbacks, ("keep_best_epoch", keep_best)],
    )
