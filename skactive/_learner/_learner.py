"""The active learner."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from skactive._inference import (
    check_classifier,
    final_step,
    inherit_tags,
    is_frozen,
    is_plain_net,
    open_pool,
    overrides,
    predict_labels,
    predict_probs,
)
from skactive._learner._labelled import (
    LabelledSet,
    are_missing,
    check_like,
    known_labels,
    warn_if_misread,
)
from skactive._learner._learnt import HoldsLearnt, LastQuery, Learnt, carrying
from skactive._learner._teaching import classes_of_matrix, train, with_frozen
from skactive._pool import Pool, Selection
from skactive._query import Query, at_random, select_rows, spread_over
from skactive._rescaling import EVTRescaler
from skactive._utils.label_matrix import (
    are_right,
    check_columns,
    class_shares,
    is_matrix,
    n_columns,
    predicted_matrix,
)
from skactive._utils.seeds import derive, draw_seed
from skactive._utils.validation import (
    NonFiniteRowError,
    check_count,
    check_weights,
    encode,
    feature_attributes,
    off_the_gpu,
)
from skactive.strategies import HoldsStrategy, RandomSampling, Strategy, for_rescaler, get_strategy


class ActiveLearner(ClassifierMixin, MetaEstimatorMixin, HoldsLearnt, HoldsStrategy):
    """A classifier that says which rows to label next.

    Parameters
    ----------
    estimator : classifier
        A skorch net, any classifier with ``predict_proba``, a ``Pipeline`` that ends in one, or a
        ``FrozenEstimator`` round a trained one. It is never changed.
    strategy : str or Strategy, default="auto"
        See :mod:`skactive.strategies`. ``"auto"`` is the one that measures best, and may change
        between releases. With a rescaler, it is the best of those that a rescaler acts on.
    rescaler : EVTRescaler, default=None
        Corrects the scores for class size before they are ranked.
    classes : array-like, default=None
        All classes, including ones not yet seen. With ``None``, new ones may arrive in ``teach``.
        With :doc:`several labels a row </multi_label>`, the names of the columns of ``y``.
    missing_label : scalar, default=None
        Rows with this label, such as ``-1``, ``np.nan`` or ``""``, are unlabelled and left out.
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
        The trained clone; ``None`` while the labels are of one class, or too few for it.
    strategy_ : Strategy
        The strategy, with whatever it carries from round to round.
    classes_ : ndarray
        The classes: sorted, except that a frozen model or a matrix keeps its own order.
    multilabel_ : bool
        Whether a row may have several labels.
    X_, y_ : array-like
        Copies of the labelled rows and their labels.
    sample_weight_ : ndarray or None
        Their weights, if any were given.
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
        missing_label: Any = None,
        subsample: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.rescaler = rescaler
        self.classes = classes
        self.missing_label = missing_label
        self.subsample = subsample
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and train a clone of the estimator.

        Parameters
        ----------
        X : pool
            The labelled rows. A ``Dataset``'s items are read once.
        y : array-like of shape (rows,) or (rows, classes)
            Their labels. A matrix has 1 for each class that a row holds, 0 for each that it does
            not, and NaN where that is not known.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts in training; by default 1. A row of weight 0 is left out.

        Returns
        -------
        self
        """
        with self._teaching():
            self._learnt = self._with_labels(Learnt(), X, y, sample_weight)
            self._last_query = LastQuery()
        return self

    def teach(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add labels and train again from the start. On failure, the learner stays as it was.

        A skorch net with ``warm_start=True`` continues instead, unless the classes changed.

        Parameters
        ----------
        X : pool
            The newly labelled rows; see :func:`take`.
        y : array-like of shape (rows,) or (rows, classes)
            Their labels, in the form of the earlier ones.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts in training; by default 1. A row of weight 0 is left out.

        Returns
        -------
        self
        """
        with self._teaching():
            self._learnt = self._with_labels(self._carried(), X, y, sample_weight)
        return self

    def relabel(self, positions: Any, y: Any) -> Self:
        """Correct labels, and train again from the start. On failure, the learner stays as it was.

        Parameters
        ----------
        positions : positions or mask
            Positions in ``y_``, not in a pool.
        y : array-like of shape (positions,) or (positions, classes), or one label for all
            The right labels. A row whose label is `missing_label` is forgotten.

        Returns
        -------
        self
        """
        with self._teaching():
            labelled = self._labelled().relabelled(positions, y, self.missing_label)
            if self.multilabel_:
                check_columns(y, self.classes_)
            self._learnt = self._next_round(self._carried(), labelled, restart=True)
        return self

    def forget(self, positions: Any) -> Self:
        """Drop labelled rows, and train again from the start. On failure, nothing changes.

        Parameters
        ----------
        positions : positions or mask
            Positions in ``y_``, not in a pool. Later rows move up.

        Returns
        -------
        self
        """
        with self._teaching():
            labelled = self._labelled().without(positions)
            self._learnt = self._next_round(self._carried(), labelled, restart=True)
        return self

    def query(
        self, X_pool: Any, n_instances: int = 1, *, exclude: Any = None, return_scores: bool = False
    ) -> Any:
        """Return the positions of the rows to label next. The same call gives the same answer.

        While there is no model, as with fewer than two classes labelled, every strategy but
        ``"random"`` spreads its picks over a sample of the pool.

        Parameters
        ----------
        X_pool : pool
            An array, tensor, list, DataFrame, sparse matrix, torch ``Dataset`` or lazy array.
        n_instances : int, default=1
            How many rows to pick.
        exclude : positions or mask, default=None
            Rows to skip, such as those already labelled.
        return_scores : bool, default=False
            Also return the scores that put the picks on the shortlist: log g with a rescaler.

        Returns
        -------
        positions : ndarray of shape (n_instances,)
            Distinct positions in `X_pool`, best first.
        scores : ndarray of shape (n_instances,)
            Only if `return_scores`.
        """
        self._check_parameters()
        n_instances = check_count(n_instances, "n_instances")
        learnt = self._with_seed(self._current())
        seed = self._query_seed(learnt)
        strategy = carrying(self._strategy(), learnt.strategy)
        pool = open_pool(X_pool, "X_pool", self.estimator, learnt.rows)
        selection = select_rows(pool, n_instances, exclude, self.subsample, seed)
        learnt = self._ready_for(learnt, pool)
        self._check_suits(strategy, learnt)
        if learnt.estimator is not None:
            result = self._query(learnt, strategy, pool, selection).pick(n_instances, self.rescaler)
        elif isinstance(strategy, RandomSampling):
            result = at_random(selection, n_instances, seed)
        else:
            result = spread_over(
                self.estimator, strategy, pool, selection, learnt.rows, n_instances, seed
            )
        carried = carrying(self._strategy(), strategy)
        self._note(learnt, LastQuery(learnt.round, result.info, result.rescaler, carried))
        return (result.positions, result.scores) if return_scores else result.positions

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
        learnt, pool = self._fitted_for(X, "X")
        if learnt.estimator is None:
            return np.tile(self._constant_probs(learnt), (len(pool), 1))
        return predict_probs(learnt.model_for(pool, len(pool), 0), pool)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable label, or that which the estimator's own rule gives.

        Parameters
        ----------
        X : pool
            The rows.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            With several labels a row, 1 for each class that is likelier than not.
        """
        learnt, pool = self._fitted_for(X, "X")
        if learnt.estimator is not None and not overrides(self, "predict_proba"):
            return predict_labels(learnt.estimator, learnt.classes, pool, learnt.is_multi_label)
        probs = self.predict_proba(X)
        if learnt.is_multi_label:
            return predicted_matrix(probs)
        return learnt.classes[probs.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows that have a label.

        Parameters
        ----------
        X : pool
            The rows.
        y : array-like of shape (rows,) or (rows, classes)
            Their labels. A row of a matrix is right if all that is known of it is.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts.
        """
        predicted = self.predict(X)
        rows, labels = known_labels(
            y, len(predicted), self.missing_label, predicted.ndim == 2 and n_columns(y) > 0
        )
        weights = check_weights(sample_weight, len(predicted))
        if weights is not None:
            weights = weights[rows]
        if predicted.ndim == 2:
            check_columns(y, self.classes_)
            return float(np.average(are_right(labels, predicted[rows]), weights=weights))
        return accuracy_score(labels, predicted[rows], sample_weight=weights)

    def _with_labels(self, learnt: Learnt, X: Any, y: Any, sample_weight: Any) -> Learnt:
        """Return the round that follows `learnt`, with these labels added."""
        self._check_parameters()
        pool = open_pool(X, "X", self.estimator, learnt.rows)
        is_multi_label = is_matrix(y, self.classes)
        rows, labels = known_labels(y, len(pool), self.missing_label, is_multi_label)
        weights = check_weights(sample_weight, len(pool))
        if weights is not None:
            weights = weights[rows]
        labelled = LabelledSet(pool.read_all(rows), labels, weights)
        if learnt.labelled is not None:
            labelled = learnt.labelled.extended(labelled, self.estimator)
        if self.missing_label is None and self.classes is None:
            warn_if_misread(labelled.y)
        if is_multi_label and labelled.y.ndim == 2:
            learnt = replace(learnt, classes=classes_of_matrix(y, self.classes, learnt))
        try:
            return self._next_round(learnt, labelled, restart=False)
        except NonFiniteRowError as error:
            new_row = error.args[0] - (len(labelled.y) - len(rows))
            if new_row >= 0:
                error.args = rows[new_row], "X", *error.args[2:]  # As the caller counts.
            raise

    def _next_round(self, learnt: Learnt, labelled: LabelledSet, *, restart: bool) -> Learnt:
        """Return the round after `learnt`. With `restart`, not even a warm net remembers it."""
        self._check_parameters()
        learnt = self._with_seed(learnt)
        number = learnt.round + 1
        seed = derive(self._seed(learnt), "training", number)
        earlier = Learnt() if restart else learnt
        is_multi_label = labelled.y.ndim == 2
        declared = learnt.classes if is_multi_label else self.classes
        estimator, classes = train(self.estimator, labelled, declared, earlier, seed, self.verbose)
        strategy = carrying(self._strategy(), learnt.strategy)
        features = feature_attributes(labelled.X)
        return Learnt(
            learnt.drawn_seed,
            strategy,
            labelled,
            classes,
            estimator,
            number,
            features,
            is_multi_label,
        )

    def _strategy(self) -> str | Strategy:
        return for_rescaler(self.strategy, self.rescaler)

    def _labelled(self) -> LabelledSet:
        labelled = self._current().labelled
        if labelled is None:
            raise NotFittedError("This ActiveLearner has no labels yet. Call fit or teach first.")
        return labelled

    def _constant_probs(self, learnt: Learnt) -> np.ndarray:
        """Return what is predicted with no model, if the labels leave no doubt."""
        labelled = learnt.labelled or self._labelled()
        if labelled.is_varied or not len(labelled.counted):
            raise NotFittedError("There is no model yet, as the labels are too few. Teach more.")
        if learnt.is_multi_label:
            return class_shares(labelled.counted)
        return (learnt.classes == labelled.counted[0]).astype(float)

    def _check_suits(self, strategy: Strategy, learnt: Learnt) -> None:
        if learnt.is_multi_label and not strategy.plan_query().multi_label:
            raise ValueError(
                f"The strategy {self.strategy!r} ({type(strategy).__name__}) has no form for "
                'several labels a row. Use "auto", "entropy", "bald", "variation_ratio" or "lpdr".'
            )

    def _score_table(self, X_pool: Any, *, with_labels: bool) -> dict[str, np.ndarray]:
        learnt, pool = self._fitted_for(X_pool, "X_pool")
        if learnt.estimator is None:
            only = learnt.classes.item(self._constant_probs(learnt).argmax())
            cause = f"the only class labelled is {only!r}"
            if learnt.is_multi_label:
                cause = "no class has both a 0 and a 1"
            raise NotFittedError(
                f"There are no scores yet: {cause}, so nothing is trained. Use query to find "
                "another class, and teach it."
            )
        strategy = carrying(self._strategy(), learnt.strategy)
        self._check_suits(strategy, learnt)
        everything = Selection(range(len(pool)))
        return self._query(learnt, strategy, pool, everything).score_all(with_labels=with_labels)

    def _query(self, learnt: Learnt, strategy: Strategy, pool: Pool, selection: Selection) -> Query:
        seed = self._query_seed(learnt)
        labelled = pool  # None of its rows is read while there are no labels.
        labels = np.empty((0, len(learnt.classes)) if learnt.is_multi_label else 0, np.int64)
        if learnt.labelled is not None and len(learnt.labelled.y):
            labelled = Pool(learnt.labelled.X, "the labelled set")
            y = learnt.labelled.y
            labels = y if learnt.is_multi_label else encode(y, learnt.classes)
        model = learnt.model_for(pool, len(selection), seed)
        workers = self.n_jobs, self.verbose
        return Query(model, strategy, pool, selection, labelled, labels, seed, *workers)

    def _fitted_for(self, X: Any, name: str) -> tuple[Learnt, Pool]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This ActiveLearner is not fitted yet. Call fit or teach first.")
        learnt = self._with_seed(self._current())
        pool = open_pool(X, name, self.estimator, learnt.rows)
        learnt = self._ready_for(learnt, pool)
        self._note(learnt)
        return learnt, pool

    def _ready_for(self, learnt: Learnt, pool: Pool) -> Learnt:
        """Check that the rows are like the labelled ones. With no labels, adopt a frozen model."""
        if learnt.rows is not None:
            check_like(self.estimator, pool.first_row, learnt.rows, pool.name, joining=False)
        elif is_frozen(self.estimator):
            return with_frozen(learnt, self.estimator, self.classes, pool)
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
        declared = [] if self.classes is None else list(off_the_gpu(self.classes))
        if are_missing(np.array(declared, dtype=object), self.missing_label).any():
            raise ValueError(f"classes must not list missing_label, {self.missing_label!r}.")
        if self.subsample is not None:
            check_count(self.subsample, "subsample")
        if self.rescaler is not None and not isinstance(self.rescaler, EVTRescaler):
            raise ValueError(f"rescaler must be an EVTRescaler() or None, not {self.rescaler!r}.")
        if self.rescaler is not None:
            self.rescaler.check_parameters()

    def __sklearn_is_fitted__(self) -> bool:
        return self._learnt is not None or is_frozen(self.estimator)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # That of a plain net hangs on its loss.
        tags.classifier_tags.multi_label = not is_plain_net(final_step(self.estimator))
        return inherit_tags(tags, self.estimator)


def parse_strategy(name: str) -> dict[str, Any]:
    """Turn a name such as ``"bald+evt"`` into the learner's ``strategy`` and ``rescaler``."""
    strategy = name.removesuffix("+evt")
    get_strategy(strategy)
    return {"strategy": strategy, "rescaler": EVTRescaler() if strategy != name else None}
