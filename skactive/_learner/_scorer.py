"""Scoring as a pipeline step."""

from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skactive._inference import inherit_tags, is_frozen
from skactive._learner._learner import ActiveLearner
from skactive._pool import Pool
from skactive._utils.validation import record_features
from skactive.strategies import HoldsStrategy, Strategy


class AcquisitionScorer(TransformerMixin, MetaEstimatorMixin, HoldsStrategy):
    """Turn rows into the score and pseudo-label that :class:`EVTRescaler` takes.

    Parameters
    ----------
    estimator : classifier
        As for :class:`ActiveLearner`. Inside a ``FrozenEstimator`` it needs no labels.
    strategy : str or Strategy, default="entropy"
        The score.
    random_state : int, default=None
        Covers training, dropout and hypotheses.

    Attributes
    ----------
    estimator_ : classifier
        The trained estimator.
    classes_ : ndarray
        The classes, in which pseudo-labels are positions.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from skactive import EVTRescaler
    >>> X, y = load_iris(return_X_y=True)
    >>> scorer = AcquisitionScorer(FrozenEstimator(GaussianNB().fit(X[::5], y[::5])))
    >>> make_pipeline(scorer, EVTRescaler(upper=np.log(3))).fit(X).score_samples(X).shape
    (150,)
    """

    def __init__(
        self, estimator: Any, strategy: str | Strategy = "entropy", *, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train a clone of the estimator, unless it is frozen.

        Parameters
        ----------
        X : pool
            The rows.
        y : array-like of shape (rows,), default=None
            Their labels, which only a frozen estimator can do without.

        Returns
        -------
        self
        """
        learner = ActiveLearner(self.estimator, self.strategy, random_state=self.random_state)
        if y is None and is_frozen(self.estimator):
            learner._check_parameters()
            learner._fitted_for(X, "X")
        else:
            learner.fit(X, y)
        self._learner = learner
        self.estimator_ = learner.estimator_
        self.classes_ = learner.classes_
        record_features(self, Pool(X).first_row)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return each row's score and pseudo-label.

        Parameters
        ----------
        X : pool
            The rows.

        Returns
        -------
        ndarray of shape (rows, 2)
        """
        check_is_fitted(self)
        table = self._learner._score_table(X, with_labels=True)
        return np.column_stack([table["score"], table["label"]]).astype(np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the two output columns.

        Parameters
        ----------
        input_features : None
            Ignored.
        """
        check_is_fitted(self)
        return np.array(["score", "pseudo_label"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = inherit_tags(super().__sklearn_tags__(), self.estimator)
        tags.target_tags.required = not is_frozen(self.estimator)
        return tags
