"""Looking for particular rows: wrong labels, and the rows of one class."""

import copy
import warnings
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold
from torch import Tensor

from skactive._inference import (
    GivesHeldOut,
    final_step,
    is_frozen,
    most_probable,
    open_pool,
    overrides,
    split_pipeline,
    transform_rows,
)
from skactive._learner import ActiveLearner
from skactive._pool import Pool, n_rows, take
from skactive._query import select_rows
from skactive._utils.label_matrix import chances_of, label_codes
from skactive._utils.scenes import scenes_to_judge_by
from skactive._utils.validation import check_count, encode
from skactive.strategies import Candidates, Context, CosineSpace, Plan, Rows, Strategy, near_copies

N_FOLDS = 10
MAX_SAMPLE_ROWS = 1024
N_STAND_INS = 256  # Random rows, which stand in for the other classes while there is no model.
MIN_SHORTLIST = 2000  # So that near-copies of the best rows cannot fill it.
FLAT_SPREAD = 1e-6  # A sign that varies less says nothing, and must not drown the other.
CLOSE_PAIRS = 0.05
MIN_COPY_DISTANCE = 1e-5  # Rounding.
# Of the distance that the close pairs are within. It takes in most recompressed photos, and few
# distinct ones.
COPY_DISTANCE = 0.08


def suspect_labels(learner: ActiveLearner) -> tuple[np.ndarray, np.ndarray]:
    """Rank a learner's labels by how likely they are to be wrong.

    Each is judged by its probability under a model that saw neither it nor a near-copy of it: in
    closed form with :class:`~skactive.models.BlockRidge`, and otherwise by training ten more times.

    Parameters
    ----------
    learner : ActiveLearner
        Fitted on two classes or more.

    Returns
    -------
    positions : ndarray of shape (labels,)
        Positions in ``y_``, the most doubtful first, as :meth:`~skactive.ActiveLearner.relabel`
        takes them.
    predicted : ndarray of shape (labels,) or (labels, classes)
        What the other labels suggest for each. A row of a matrix is as doubtful as its most
        doubtful answer.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> positions, predicted = suspect_labels(ActiveLearner(LogisticRegression()).fit(X / 8, y))
    >>> int(positions[0]), int(predicted[0])
    (7, 0)
    """
    learner = opened(learner)[0]
    if learner.estimator_ is None:
        raise ValueError("Labels can be judged only once there are enough to train a model.")
    probs = held_out_probs(learner)
    head = final_step(learner.estimator_)
    class_weights = np.ones(len(learner.classes_))
    if _gives_held_out(head):
        class_weights[encode(head.classes_, learner.classes_)] = head.class_weight_
    odds = probs / class_weights  # A weight that favours a class would excuse a wrong label of it.
    if learner.multilabel_:
        probs = odds / (odds + 1 - probs)
        own = chances_of(learner.y_, probs).min(axis=1)
    else:
        probs = odds / odds.sum(axis=1, keepdims=True)
        own = probs[np.arange(len(probs)), encode(learner.y_, learner.classes_)]
    order = np.argsort(own, kind="stable")
    return order, most_probable(learner, probs)[order]


def find_class(
    learner: Any, X_pool: Any, label: Any, n_instances: int = 1, *, exclude: Any = None
) -> np.ndarray:
    """Return the positions of the rows most likely to be of one class, without their near-copies.

    One example is enough, even if it is the only label.

    Parameters
    ----------
    learner : ActiveLearner, or a Pipeline that ends in one
        It must have a label of the class. It is not changed.
    X_pool : pool
        The rows to search.
    label : str or int
        The class.
    n_instances : int, default=1
        How many rows to return.
    exclude : positions or mask, default=None
        Rows to skip, such as those already labelled.

    Returns
    -------
    ndarray of shape (n_instances,)
        The likeliest first.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skactive.models import BlockRidge
    >>> X, y = load_digits(return_X_y=True)
    >>> y[find_class(ActiveLearner(BlockRidge()).fit(X[:1], y[:1]), X, 0, 5, exclude=[0])]
    array([0, 0, 0, 0, 0])
    """
    learner, X_pool = opened(learner, X_pool)
    known = np.unique(_with_examples(learner)).tolist()
    if label not in known:
        raise ValueError(
            f"No row is labelled {label!r}, and a search needs one example. The labels have: "
            f"{', '.join(map(repr, known))}."
        )
    if learner.estimator_ is None:
        pool = Pool(X_pool)
        rows = select_rows(pool, check_count(n_instances, "n_instances"), exclude, None, 0)
        others = pool.read(rows.sample(N_STAND_INS, np.random.default_rng(0)))
        learner = _one_against(learner, label, others)
        label = 1
    strategy = _Likeliest(column=learner.classes_.tolist().index(label))
    return using(learner, strategy).query(X_pool, n_instances, exclude=exclude)


def _with_examples(learner: ActiveLearner) -> np.ndarray:
    """Return the classes that have a label. With no labels, a frozen model knows all its own."""
    if not len(getattr(learner, "y_", ())):
        return learner.classes_
    return learner.classes_[(learner.y_ == 1).any(axis=0)] if learner.multilabel_ else learner.y_


def _are_of(labels: np.ndarray, column: int) -> np.ndarray:
    """Return the mask of a class's rows, from positions in ``classes_`` or from a matrix."""
    return labels == column if labels.ndim == 1 else labels[:, column] == 1


def _one_against(learner: ActiveLearner, label: Any, others: Any) -> ActiveLearner:
    """Return a learner for which the rows of `label` are 1, and its other rows and `others` 0."""
    binary = clone(learner).set_params(classes=None, missing_label=None)
    labels = learner.y_ if learner.multilabel_ else encode(learner.y_, learner.classes_)
    is_example = _are_of(labels, learner.classes_.tolist().index(label))
    with warnings.catch_warnings(action="ignore"):  # That the examples alone are too few.
        binary.fit(learner.X_, is_example.astype(int))
    return binary.teach(others, np.zeros(n_rows(others), int))


class _Likeliest(Strategy):
    """Ranks by the model's odds and by likeness, as from one example the odds say little."""

    shortlist = 20

    def __init__(self, *, column: int) -> None:
        self.column = column

    def plan_query(self) -> Plan:
        return Plan(score=["probs", "embeddings"], min_shortlist=MIN_SHORTLIST, multi_label=True)

    def prepare(self, context: Context) -> None:
        sample = context.sample(MAX_SAMPLE_ROWS)
        self.space = CosineSpace(sample.embeddings, shorten=False)
        self.examples = self.space(
            context.labelled[_are_of(context.labels, self.column)].embeddings
        )
        spreads = self._signs(sample).std(dim=0, correction=0)
        self.spreads = spreads.where(spreads > FLAT_SPREAD, torch.inf)
        distances = torch.pdist(self.space(sample.embeddings).cpu()).square().numpy() / 2
        close = np.quantile(distances, CLOSE_PAIRS) if len(distances) else 0
        self.near = max(COPY_DISTANCE * close, MIN_COPY_DISTANCE)

    def score(self, chunk: Rows) -> Tensor:
        return (self._signs(chunk) / self.spreads).sum(dim=1)

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> np.ndarray:
        copies = near_copies(self.space(candidates.embeddings), self.examples, float(self.near))
        return np.argsort(copies, kind="stable")[:n_instances]

    def _signs(self, rows: Rows) -> Tensor:
        """Return the log odds, since many probabilities may round to 1, and the likeness."""
        probs = rows.probs.clamp(min=1e-30)
        others = torch.cat([probs[:, : self.column], probs[:, self.column + 1 :]], dim=1)
        if rows.is_multi_label:
            others = (1 - probs[:, self.column, None]).clamp(min=torch.finfo(probs.dtype).eps)
        odds = probs[:, self.column].log() - others.sum(dim=1).log()
        likeness = self.space(rows.embeddings) @ self.examples.mean(dim=0)
        return torch.stack([odds.float(), likeness], dim=1)


class _Scenes(Strategy):
    """Scores each labelled row with the number of its scene, as the model sees it."""

    def plan_query(self) -> Plan:
        return Plan(score=["embeddings"], multi_label=True)

    def prepare(self, context: Context) -> None:
        self.scenes = scenes_to_judge_by(context.labelled.embeddings, context.labels)

    def score(self, chunk: Rows) -> np.ndarray:
        return self.scenes[chunk.positions]


def opened(estimator: Any, X: Any = None) -> tuple[ActiveLearner, Any]:
    """Return the fitted learner at the end of `estimator`, and `X` as that learner sees it."""
    transformers, learner = split_pipeline(estimator)
    if not isinstance(learner, ActiveLearner) or not hasattr(learner, "classes_"):
        raise ValueError(f"This needs a fitted ActiveLearner, not {learner!r:.60}.")
    if transformers and X is not None:
        X = open_pool(X, "X", estimator).through(partial(transform_rows, transformers))
    return learner, X


def using(learner: ActiveLearner, strategy: Strategy) -> ActiveLearner:
    return copy.copy(learner).set_params(strategy=strategy, rescaler=None, subsample=None)


def held_out_classes(learner: ActiveLearner) -> np.ndarray:
    """Return each labelled row's class, as predicted without it and its near-copies."""
    return most_probable(learner, held_out_probs(learner))


def knows_held_out(learner: ActiveLearner) -> bool:
    """Whether `held_out_classes` needs no more training."""
    head = final_step(learner.estimator_)
    if not _gives_held_out(head) or is_frozen(learner.estimator):
        return False
    return len(head.held_out_) == len(learner.y_)


def _gives_held_out(head: Any) -> bool:
    return isinstance(head, GivesHeldOut) and not overrides(head, "fit", "predict_proba")


def labelled_scenes(learner: ActiveLearner) -> np.ndarray:
    """Return a number for each labelled row, which its near-copies share."""
    return using(learner, _Scenes()).score_samples(learner.X_).astype(int)


def held_out_probs(learner: ActiveLearner) -> np.ndarray:
    """Return each labelled row's probabilities, as predicted without it and its near-copies."""
    X, y, classes, weights = learner.X_, learner.y_, learner.classes_, learner.sample_weight_
    probs = np.zeros((len(y), len(classes)))
    if knows_held_out(learner):
        head = final_step(learner.estimator_)
        probs[:, encode(head.classes_, classes)] = head.held_out_
        return probs
    codes = label_codes(y)
    scenes = labelled_scenes(learner)
    n_folds = min(N_FOLDS, np.bincount(codes).max(), len(np.unique(scenes)))
    if n_folds < 2:
        raise ValueError("Labels can be judged only once some class has two.")
    with warnings.catch_warnings(action="ignore"):  # That a class has fewer labels than folds.
        folds = [*StratifiedGroupKFold(n_folds).split(codes, codes, scenes)]
    for train, test in folds:
        fold = clone(learner).fit(
            take(X, train), y[train], None if weights is None else weights[train]
        )
        columns = np.arange(len(classes)) if learner.multilabel_ else encode(fold.classes_, classes)
        probs[np.ix_(test, columns)] = fold.predict_proba(take(X, test))
    return probs
