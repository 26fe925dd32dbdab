"""The active learner."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.utils import Tags
from skorch import NeuralNetBinaryClassifier

from skactive._inference import Context, Model, Rows, make_model
from skactive._labelled import check_like, classes_of, columns_of_frozen, extended
from skactive._pool import Pool, Selection, to_host
from skactive._query import Answer, at_random, pick, score_all, select_rows, spread_over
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
    check_same_kind,
    encode,
    record_features,
)
from skactive.strategies import RandomSampling, Strategy, get_strategy
from skactive.strategies._named import HoldsStrategy

_PRIVATE_STATE = ("_round", "_pending", "_drawn_seed")


class ActiveLearner(ClassifierMixin, MetaEstimatorMixin, HoldsStrategy):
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
        with self._draft() as draft:
            for name in vars(self):
                if name.endswith("_") or name in _PRIVATE_STATE:
                    delattr(draft, name)
            draft._learn(X, y)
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
        with self._draft() as draft:
            draft._learn(X, y)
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
        with self._draft() as draft:
            answer = draft._answer(X_pool, check_count(n_instances, "n_instances"), exclude)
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
        pool = self._ready_for(Pool(X))
        positions = np.arange(len(pool))
        if self.estimator_ is None:
            return np.tile(self.classes_ == self.y_[0], (len(pool), 1)).astype(np.float64)
        return to_host(
            Rows(self._model(pool, len(pool), 0), pool, positions, 0, needs={"probs"}).probs
        )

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

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """Work on a shallow copy, whose attributes become ours in one step if all goes well."""
        draft = copy.copy(self)
        yield draft
        self.__dict__ = draft.__dict__

    def _learn(self, X: Any, y: Any) -> None:
        self._check_parameters()
        pool = Pool(X).check_not_empty()
        labels, is_first = check_labels(y, len(pool)), not hasattr(self, "y_")
        if is_first:
            self.X_, self.y_, self._round = pool.read_all(), labels, 0
            record_features(self, self.X_)
        else:
            check_same_kind(labels, self.y_, "the earlier labels")
            self.X_ = extended(self.estimator, self.X_, pool)
            self.y_, self._round = np.concatenate([self.y_, labels]), self._round + 1
        self.strategy_ = self._strategy()
        self.strategy_.__dict__.update(self.__dict__.pop("_pending", {}))

        try:
            self._train(pool)
        except NonFiniteRowError as error:
            if (row := error.args[0] - (len(self.y_) - len(pool))) >= 0:
                error.args = row, "X"  # As the caller counts.
            raise

    def _train(self, pool: Pool) -> None:
        estimator, keeps_columns = self.estimator, is_frozen(self.estimator, wholly=False)
        classes = classes_of(estimator, self.classes, self.y_)
        if is_frozen(estimator):
            self.estimator_ = estimator
        elif len(np.unique(self.y_)) < 2 and not keeps_columns:
            # Nothing is trained, so nothing else would notice a row that later rounds choke on.
            check_finite_rows(estimator, self.X_, "the labelled set", np.arange(len(self.y_)))
            self.estimator_ = None
        else:
            is_same_task = np.array_equal(getattr(self, "classes_", []), classes)
            self.estimator_ = fit_clone(
                estimator,
                self.X_,
                self.y_,
                classes,
                derive(self._seed(), "training", self._round),
                previous=self.estimator_ if is_same_task else None,
                verbose=self.verbose,
            )
        if keeps_columns:
            classes = columns_of_frozen(self.estimator_, self.classes, self.y_, pool)
        self.classes_ = classes
        if is_frozen(estimator):
            self.predict_proba(self.X_)  # Only to refuse rows that the model cannot take.

    def _answer(self, X_pool: Any, n_instances: int, exclude: Any) -> Answer:
        self._check_parameters()
        pool, seed = Pool(X_pool, "X_pool").check_not_empty(), self._query_seed()
        selection = select_rows(pool, n_instances, exclude, self.subsample, seed)
        if self.__sklearn_is_fitted__():
            self._ready_for(pool)
        strategy = self._strategy()
        self.__dict__.pop("rescaler_", None)
        if getattr(self, "estimator_", None) is None:
            self.query_info_ = {}
            if isinstance(strategy, RandomSampling):
                return at_random(selection, n_instances, seed)
            return spread_over(self.estimator, pool, selection, n_instances, seed)

        self.strategy_ = copy.deepcopy(strategy)
        context = self._context(pool, selection, n_instances)
        answer = pick(context, strategy, self.rescaler, n_jobs=self.n_jobs, verbose=self.verbose)
        self._pending, self.query_info_ = strategy._next_state(), strategy._report()
        if answer.rescaler is not None:
            self.rescaler_ = answer.rescaler
        return answer

    def _score_table(self, X_pool: Any, *, with_labels: bool) -> dict[str, np.ndarray]:
        pool = self._ready_for(Pool(X_pool, "X_pool"))
        if self.estimator_ is None:
            raise NotFittedError(
                f"There are no scores yet: the only class labelled is {self.y_.item(0)!r}, so "
                "nothing is trained. Use query to find another class, and teach it."
            )
        context = self._context(pool, Selection(range(len(pool))), None)
        options = {"with_labels": with_labels, "n_jobs": self.n_jobs, "verbose": self.verbose}
        return score_all(context, self._strategy(), **options)

    def _ready_for(self, pool: Pool) -> Pool:
        """Check that there is a model, and that the rows are like the labelled ones."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This ActiveLearner is not fitted yet. Call fit or teach first.")
        pool.check_not_empty()
        if not hasattr(self, "y_"):
            self.classes_ = columns_of_frozen(self.estimator, self.classes, None, pool)
            self.estimator_ = self.estimator
            return pool
        check_like(self.estimator, pool.first_row, self.X_, pool.name, joining=False)
        return pool

    def _model(self, pool: Pool, n_rows: int, seed: int) -> Model:
        return make_model(self.estimator_, self.classes_, pool, n_rows, seed)

    def _context(self, pool: Pool, selection: Selection, n_instances: int | None) -> Context:
        labelled, labels, seed = None, np.empty(0, dtype=np.int64), self._query_seed()
        if hasattr(self, "y_"):
            labelled, labels = Pool(self.X_, "the labelled set"), encode(self.y_, self.classes_)
        model = self._model(pool, len(selection), seed)
        return Context(model, pool, selection, labelled, labels, n_instances, seed)

    def _strategy(self) -> Strategy:
        """Return a copy with the carried state; or a fresh one, if the parameter has changed."""
        fresh, state = get_strategy(self.strategy), getattr(self, "strategy_", None)
        initial = fresh._initial_state()
        if type(state) is type(fresh) and repr(state.get_params()) == repr(fresh.get_params()):
            initial = {name: getattr(state, name, value) for name, value in initial.items()}
        else:
            self.__dict__.pop("_pending", None)
        fresh.__dict__.update(initial)
        return fresh

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return draw_seed(self.random_state)
        if not hasattr(self, "_drawn_seed"):
            self._drawn_seed = draw_seed(self.random_state)
        return self._drawn_seed

    def _query_seed(self) -> int:
        return derive(self._seed(), "query", getattr(self, "_round", 0), int(hasattr(self, "y_")))

    def _check_parameters(self) -> None:
        check_classifier(self.estimator)
        get_strategy(self.strategy)
        self._seed()
        if self.subsample is not None:
            check_count(self.subsample, "subsample")
        if self.rescaler is not None and not isinstance(self.rescaler, EVTRescaler):
            raise ValueError(f"rescaler must be an EVTRescaler() or None, not {self.rescaler!r}.")
        if self.rescaler is not None:
            self.rescaler._bound(None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "y_") or is_frozen(self.estimator)

    def __sklearn_tags__(self) -> Tags:
        return inherit_tags(super().__sklearn_tags__(), self.estimator)


def parse_strategy(name: str) -> dict[str, Any]:
    """Turn a name such as ``"bald+evt"`` into the learner's ``strategy`` and ``rescaler``."""
    strategy = name.removesuffix("+evt")
    get_strategy(strategy)
    return {"strategy": strategy, "rescaler": EVTRescaler() if strategy != name else None}
