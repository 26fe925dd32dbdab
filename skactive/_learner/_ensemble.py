"""A committee of differently seeded copies of one estimator."""

from functools import partial
from operator import call
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from skactive._inference import (
    Committee,
    Portable,
    Setup,
    check_classifier,
    device_of,
    inherit_tags,
    learnt_a_matrix,
    map_final,
    most_probable,
    open_pool,
    overrides,
    predict_probs,
)
from skactive._learner._ensemble_model import EnsembleModel
from skactive._pool import Batch, check_same_rows, holds_images, rows_of
from skactive._training import check_takes_weights, fit_clone
from skactive._utils.label_matrix import check_matrix, is_matrix
from skactive._utils.seeds import derive, draw_seed
from skactive._utils.validation import check_count, check_labels, check_weights, record_features
from skactive._utils.workers import run_jobs


class Ensemble(ClassifierMixin, MetaEstimatorMixin, Committee, BaseEstimator):
    """Differently seeded clones of an estimator, as a committee for BALD and the variation ratio.

    Parameters
    ----------
    estimator : classifier
        Anything that :class:`ActiveLearner` can train. Its training must involve chance, or the
        members will be identical. A module passed as an instance gives them the same first weights.
    n_members : int, default=5
        The number of clones.
    n_jobs : int, default=None
        How many members train at once, through joblib.
    random_state : int, default=None
        Seeds the members, replacing any seed of the estimator's own.

    Attributes
    ----------
    estimators_ : list
        The trained members.
    classes_ : ndarray
        The classes, sorted.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import ExtraTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> Ensemble(ExtraTreeClassifier(), 3, random_state=0).fit(X, y).predict(X[:2])
    array([0, 0])
    """

    def __init__(
        self,
        estimator: Any,
        n_members: int = 5,
        *,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_members = n_members
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train every member on the same rows.

        Parameters
        ----------
        X : pool
            The rows.
        y : array-like of shape (rows,) or (rows, classes)
            Their labels, as :meth:`ActiveLearner.fit` takes them.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts.

        Returns
        -------
        self
        """
        pool = open_pool(X, "X", self)
        labels = (check_matrix if is_matrix(y) else check_labels)(y, len(pool))
        classes = np.unique(labels) if labels.ndim == 1 else np.arange(labels.shape[1])
        weights = check_weights(sample_weight, len(pool))
        if weights is not None:
            check_takes_weights(self, weights)
        return self._fit_members(pool.read_all(), labels, classes, weights, verbose=0)

    def _fit_members(
        self, X: Batch, y: np.ndarray, classes: np.ndarray, weights: np.ndarray | None, verbose: int
    ) -> Self:
        check_classifier(self.estimator)
        n_members = check_count(self.n_members, "n_members", 2)
        seed = draw_seed(self.random_state)
        job = _Job(self.estimator, X, y, classes, weights)
        indices = tqdm(
            range(n_members), "Training", unit="member", leave=False, disable=not verbose
        )
        jobs = (partial(job.run, derive(seed, index)) for index in indices)
        members = run_jobs(call, jobs, self.n_jobs, device_of(self.estimator))
        self.estimators_ = [map_final(member, lambda step: step.estimator) for member in members]
        self.classes_ = classes
        self.multilabel_ = y.ndim == 2
        self._first_row = rows_of(X, np.arange(1))
        if holds_images(X):  # All that matters is that they are objects.
            self._first_row = np.array([None])
        record_features(self, X)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the members' mean probabilities.

        Parameters
        ----------
        X : pool
            The rows.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        check_is_fitted(self)
        pool = open_pool(X, "X", self, self._first_row)
        check_same_rows(pool.first_row, self._first_row, "X", "Ensemble")
        setup = Setup([], self.classes_, pool, len(pool), 0, learnt_a_matrix(self))
        return predict_probs(EnsembleModel(self, setup), pool)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of highest mean probability.

        Parameters
        ----------
        X : pool
            The rows.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
        """
        return most_probable(self, self.predict_proba(X))

    def _as_model(self, setup: Setup) -> EnsembleModel:
        combine = self.predict_proba if overrides(self, "predict_proba") else None
        return EnsembleModel(self, setup, combine)

    def __sklearn_tags__(self) -> Tags:
        return inherit_tags(super().__sklearn_tags__(), self.estimator)


class _Job:
    """Trains one member. As one object, Dask sends it with each task and cannot lose it."""

    def __init__(
        self, estimator: Any, X: Batch, y: np.ndarray, classes: np.ndarray, weights: Any
    ) -> None:
        self.packed = map_final(estimator, Portable)
        self.data = (X, y, classes)
        self.weights = weights

    def run(self, seed: int) -> Any:
        estimator = map_final(self.packed, lambda step: step.estimator)
        return map_final(
            fit_clone(estimator, *self.data, seed, weights=self.weights, reseed=True), Portable
        )
