"""Classifiers that know their classes only as the numbers 0, 1, 2..."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone


def needs_codes(classifier: Any, y: np.ndarray) -> bool:
    """Whether `classifier` is or holds XGBoost, and `y` is not what that takes."""
    parts = [classifier, *classifier.get_params(deep=True).values()]
    modules = {kind.__module__.partition(".")[0] for part in parts for kind in type(part).__mro__}
    classes = np.unique(y)
    return "xgboost" in modules and not np.array_equal(classes, np.arange(len(classes)))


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
