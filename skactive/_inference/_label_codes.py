"""Classifiers that know their classes only as the numbers 0, 1, 2..."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone


def holds_xgboost(classifier: Any) -> bool:
    parts = [classifier, *classifier.get_params(deep=True).values()]
    return any(kind.__module__.startswith("xgboost.") for p in parts for kind in type(p).__mro__)


class EncodedLabels(ClassifierMixin, BaseEstimator):
    """Trains `estimator` on each label's position in ``classes_``, and predicts the labels."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: np.ndarray, **fit_params: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, codes, **fit_params)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.estimator_.predict(X)]

    def __getattr__(self, name: str) -> Any:
        """Pass on fitted attributes, such as ``feature_importances_``."""
        if name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(name)
