"""The active learner."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.utils import Tags
from skorch import NeuralNetBinaryClassifier

from skactive._inference import make_model, predict_probs
from skactive._labelled import LabelledSet, check_like, classes_of, columns_of_frozen
from skactive._learnt import HoldsLearnt, LastQuery, Learnt, carrying
from skactive._pool import Pool, Selection
from skactive._query import Query, at_random, select_rows, spread_over
from skactive._random import derive, draw_seed
from skactive._rescaling import EVTRescaler
from skactive._training import (
    check_classifier,
    check_finite_rows,
    final_step,
    fit_clone,
    inherit_tags,
    is_frozen,
)
from skactive._validation import (
    NonFiniteRowError,
    check_count,
    check_labels,
    encode,
    feature_attributes,
)
from skactive.strategies import RandomSampling, Strategy, get_strategy
from skactive.strategies._named import HoldsStrategy


class ActiveLearner(ClassifierMixin, MetaEstimatorMixin, HoldsLearnt, HoldsStrategy):
    """A classifier that says which rows to label next.

    Parameters
    ----------
    estimator : classifier
        A skorch net, any classifier with ``predict_proba``, a ``Pipeline`` that ends in one, or a
        ``FrozenEstimator`` round a trained one. It is never changed.
    strategy : str or Strategy, default="auto"
        See :mod:`skactive.strategies`. ``"auto"`` is the one that measures best, and may change
        between releases.
    rescaler : EVTRescaler, default=None
        Corrects the scores for class size before they are ranked.
    classes : array-like, default=None
        All classes, including ones not yet seen. With ``None``, new ones may arrive in ``teach``.
    subsample : int, default=None
        Score only this many random rows in a query, drawn anew each round.
    n_jobs : int, default=None
        How many workers score the pool, through joblib.
    random_state : int, default=None
        Covers weights, shuffling, dropout, hypotheses and ties. ``None`` draws a seed once.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    estimator_ : classifier or None
        The trained clone; ``None`` while only one class has been seen.
    strategy_ : Strategy
        The strategy, with whatever it carries from round to round.
    classes_ : ndarray
        The classes: sorted, except that a frozen model keeps its own order.
    X_, y_ : array-like
        Copies of the labelled rows and their labels.
    rescaler_ : EVTRescaler
        The rescaler as the last query fitted it. Its pseudo-labels are positions in `classes_`.
    query_info_ : dict
        Figures from the last query, such as LPDR's ``"sigma"`` and ``"disagreement"``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> learner = ActiveLearner(LogisticRegression(), "entropy", random_state=0)
    >>> first = learner.query(X, 6)
    >>> picks = learner.teach(X[first], y[first]).query(X, 4, exclude=first)
    >>> len(learner.teach(X[picks], y[picks]).y_)
    10
    """

    def __init__(
        self,
        estimator: Any,
        strategy: str | Strategy = "auto",
        *,
        rescaler: EVTRescaler | None = None,
        classes: Any = None,
        subsample: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.rescaler = rescaler
        self.classes = classes
        self.subsample = subsample
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Forget everything, and train a clone of the estimator.

        Parameters
        ----------
        X : pool
            The labelled rows. A ``Dataset``'s items are read once.
        y : array-like of shape (rows,)
            Their labels.

        Returns
        -------
        self
        """
        with self._teaching():
            self._learnt, self._last_query = self._with_labels(Learnt(), X, y), LastQuery()
        return self

    def teach(self, X: Any, y: Any) -> Self:
        """Add labels and train again from the start. On failure, the learner stays as it was.

        A skorch net with ``warm_start=True`` continues instead, unless the classes changed.

        Parameters
        ----------
        X : pool
            The newly labelled rows; see :func:`take`.
        y : array-like of shape (rows,)
            Their labels.

        Returns
        -------
        self
        """
        with self._teaching():
            self._learnt = self._with_labels(self._current(), X, y)
        return self

    def query(
        self, X_pool: Any, n_instances: int = 1, *, exclude: Any = None, return_scores: bool = False
    ) -> Any:
        """Return the positions of the rows to label next. The same call gives the same answer.

        With fewer than two classes labelled there is no model, and every strategy but
        ``"random"`` takes the rows nearest the k-means centres of a sample of the pool.

        Parameters
        ----------
        X_pool : pool
            An array, tensor, list, DataFrame, sparse matrix, torch ``Dataset`` or lazy array.
        n_instances : int, default=1
            How many rows to pick.
        exclude : positions or mask, default=None
            Rows to skip, such as those already labelled.
        return_scores : bool, default=False
            Also return the values that the picks were ranked by: log g with a rescaler.

        Returns
        -------
        positions : ndarray of shape (n_instances,)
            Distinct positions in `X_pool`, best first.
        scores : ndarray of shape (n_instances,)
            Only if `return_scores`.
        """
        self._check_parameters()
        n_instances, pool = check_count(n_instances, "n_instances"), Pool(X_pool, "X_pool")
        learnt = self._with_seed(self._current())
        seed, strategy = self._query_seed(learnt), carrying(self.strategy, learnt.strategy)
        selection = select_rows(pool.check_not_empty(), n_instances, exclude, self.subsample, seed)
        learnt = self._ready_for(learnt, pool)
        if learnt.estimator is not None:
            answer = self._query(learnt, strategy, pool, selection).pick(n_instances, self.rescaler)
        elif isinstance(strategy, RandomSampling):
            answer = at_random(selection, n_instances, seed)
        else:
            answer = spread_over(self.estimator, pool, selection, n_instances, seed)
        self._note(
            learnt,
            LastQuery(
                learnt.round, answer.info, answer.rescaler, carrying(self.strategy, strategy)
            ),
        )
        return (answer.positions, answer.scores) if return_scores else answer.positions

    def score_samples(self, X_pool: Any) -> np.ndarray:
        """Return the strategy's raw score for each row; higher is more worth labelling.

        Parameters
        ----------
        X_pool : pool
            The rows.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._score_table(X_pool, with_labels=False)["score"].astype(np.float64)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return class probabilities, with columns in the order of ``classes_``.

        Parameters
        ----------
        X : pool
            The rows.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        pool = Pool(X)
        return self._probabilities(self._fitted_for(pool), pool)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable label, or that given by the estimator's threshold.

        Parameters
        ----------
        X : pool
            The rows.

        Returns
        -------
        ndarray of shape (rows,)
        """
        probs, final = self.predict_proba(X), final_step(self.estimator_)
        if isinstance(final, FixedThresholdClassifier | TunedThresholdClassifierCV):
            return self.estimator_.predict(Pool(X).read_all())
        if isinstance(final, NeuralNetBinaryClassifier):
            return self.classes_[(probs[:, 1] > final.threshold).astype(int)]
        return self.classes_[probs.argmax(axis=1)]

    def _with_labels(self, learnt: Learnt, X: Any, y: Any) -> Learnt:
        """Return the round that follows `learnt`, with these labels added."""
        self._check_parameters()
        pool = Pool(X).check_not_empty()
        labelled = LabelledSet(y=check_labels(y, len(pool)), X=pool.read_all())
        if learnt.labelled is None:
            learnt = replace(learnt, features=feature_attributes(labelled.X))
        else:
            labelled = learnt.labelled.extended(labelled, self.estimator)
        try:
            return self._trained(learnt, labelled)
        except NonFiniteRowError as error:
            if (row := error.args[0] - (len(labelled.y) - len(pool))) >= 0:
                error.args = row, "X", *error.args[2:]  # As the caller counts.
            raise

    def _trained(self, learnt: Learnt, labelled: LabelledSet) -> Learnt:
        """Return the round that follows `learnt`, trained on `labelled`."""
        last, learnt = self._last_query, self._with_seed(learnt)
        strategy = last.next_strategy if last.round == learnt.round else None
        estimator, keeps_columns = self.estimator, is_frozen(self.estimator, wholly=False)
        classes, pool = classes_of(estimator, self.classes, labelled.y), Pool(labelled.X)
        if is_frozen(estimator):
            trained = estimator
        elif len(np.unique(labelled.y)) < 2 and not keeps_columns:
            # Nothing is trained, so nothing else would notice a row that later rounds choke on.
            check_finite_rows(estimator, labelled.X, "the labelled set", np.arange(len(pool)))
            trained = None
        else:
            seed = derive(self._seed(learnt), "training", learnt.round + 1)
            previous = learnt.estimator if np.array_equal(learnt.classes, classes) else None
            trained = fit_clone(
                estimator,
                labelled.X,
                labelled.y,
                classes,
                seed,
                previous=previous,
                verbose=self.verbose,
            )
        if keeps_columns:
            classes = columns_of_frozen(trained, self.classes, labelled.y, pool)
        learnt = replace(
            learnt,
            strategy=carrying(self.strategy, strategy or learnt.strategy),
            labelled=labelled,
            classes=classes,
            estimator=trained,
            round=learnt.round + 1,
        )
        if is_frozen(estimator):
            self._probabilities(learnt, pool)  # Only to refuse rows that the model cannot take.
        return learnt

    def _probabilities(self, learnt: Learnt, pool: Pool) -> np.ndarray:
        if learnt.estimator is None and learnt.labelled is not None:
            return np.tile(learnt.classes == learnt.labelled.y[0], (len(pool), 1)).astype(float)
        return predict_probs(make_model(learnt.estimator, learnt.classes, pool, len(pool), 0), pool)

    def _score_table(self, X_pool: Any, *, with_labels: bool) -> dict[str, np.ndarray]:
        pool = Pool(X_pool, "X_pool")
        learnt = self._fitted_for(pool)
        if learnt.estimator is None:
            raise NotFittedError(
                f"There are no scores yet: the only class labelled is {self.y_.item(0)!r}, so "
                "nothing is trained. Use query to find another class, and teach it."
            )
        strategy, everything = carrying(self.strategy, learnt.strategy), Selection(range(len(pool)))
        return self._query(learnt, strategy, pool, everything).score_all(with_labels=with_labels)

    def _query(self, learnt: Learnt, strategy: Strategy, pool: Pool, selection: Selection) -> Query:
        labelled, labels, seed = pool, np.empty(0, dtype=np.int64), self._query_seed(learnt)
        if learnt.labelled is not None:
            labelled = Pool(learnt.labelled.X, "the labelled set")
            labels = encode(learnt.labelled.y, learnt.classes)
        model = make_model(learnt.estimator, learnt.classes, pool, len(selection), seed)
        return Query(
            model, strategy, pool, selection, labelled, labels, seed, self.n_jobs, self.verbose
        )

    def _fitted_for(self, pool: Pool) -> Learnt:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This ActiveLearner is not fitted yet. Call fit or teach first.")
        learnt = self._ready_for(self._with_seed(self._current()), pool.check_not_empty())
        self._note(learnt)
        return learnt

    def _ready_for(self, learnt: Learnt, pool: Pool) -> Learnt:
        """Check that the rows are like the labelled ones. With no labels, adopt a frozen model."""
        if learnt.labelled is not None:
            check_like(self.estimator, pool.first_row, learnt.labelled.X, pool.name, joining=False)
        elif is_frozen(self.estimator):
            classes = columns_of_frozen(self.estimator, self.classes, None, pool)
            return replace(learnt, classes=classes, estimator=self.estimator)
        return learnt

    def _with_seed(self, learnt: Learnt) -> Learnt:
        """Return `learnt` with a drawn seed, if it needs one and has none yet."""
        if learnt.drawn_seed is None and not isinstance(self.random_state, int | np.integer):
            learnt = replace(learnt, drawn_seed=draw_seed(self.random_state))
        return learnt

    def _seed(self, learnt: Learnt) -> int:
        is_seed = isinstance(self.random_state, int | np.integer)
        return draw_seed(self.random_state if is_seed else learnt.drawn_seed)

    def _query_seed(self, learnt: Learnt) -> int:
        return derive(self._seed(learnt), "query", max(learnt.round, 0), int(learnt.round >= 0))

    def _check_parameters(self) -> None:
        check_classifier(self.estimator)
        get_strategy(self.strategy)
        draw_seed(self.random_state)
        if self.subsample is not None:
            check_count(self.subsample, "subsample")
        if self.rescaler is not None and not isinstance(self.rescaler, EVTRescaler):
            raise ValueError(f"rescaler must be an EVTRescaler() or None, not {self.rescaler!r}.")
        if self.rescaler is not None:
            self.rescaler._bound(None)

    def __sklearn_is_fitted__(self) -> bool:
        return self._learnt is not None or is_frozen(self.estimator)

    def __sklearn_tags__(self) -> Tags:
        return inherit_tags(super().__sklearn_tags__(), self.estimator)


def parse_strategy(name: str) -> dict[str, Any]:
    """Turn a name such as ``"bald+evt"`` into the learner's ``strategy`` and ``rescaler``."""
    strategy = name.removesuffix("+evt")
    get_strategy(strategy)
    return {"strategy": strategy, "rescaler": EVTRescaler() if strategy != name else None}
