"""A sample with known weights, by which to judge a model."""

from collections import Counter
from typing import Any

import numpy as np

from skactive._pool import Pool, take
from skactive._query import select_rows
from skactive._utils.parts import in_parts
from skactive._utils.seeds import derive, draw_seed
from skactive._utils.validation import (
    check_count,
    check_positions,
    check_weights,
    is_gap,
    off_the_gpu,
)
from skactive.inspection._estimates import evaluate
from skactive.inspection._evaluation import Evaluation

PART_ROWS = 4096
# The rows of rare classes that a model misses are mostly among a large class's doubts.
DOUBTFUL_SHARE = 1 / 3
LARGE_CLASS = 1.5  # Times the mean size.


def draw_audit(
    model: Any, X_pool: Any, n_instances: int, *, exclude: Any = None, random_state: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw rows to label for :func:`evaluate_audit`. Never train that model on them.

    Each predicted class gets a share in proportion to the root of its size, so rare classes are
    reached. A large class counts as two, its least confident third and the rest.

    Parameters
    ----------
    model : fitted classifier
        A learner, or any other with ``predict_proba``.
    X_pool : pool
        The rows.
    n_instances : int
        How many to draw.
    exclude : positions or mask, default=None
        The rows that the model was trained on.
    random_state : int, default=None
        The seed of the draw.

    Returns
    -------
    positions : ndarray of shape (n_instances,)
        In random order, so that any first part is a fair sample too.
    weights : ndarray of shape (n_instances,)
        How many rows each stands for.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_digits(return_X_y=True)
    >>> model = LogisticRegression(max_iter=500).fit(X[:100], y[:100])
    >>> positions, weights = draw_audit(model, X, 200, exclude=range(100), random_state=0)
    >>> result = evaluate_audit(model, X, positions, y[positions], weights, exclude=range(100))
    >>> result.accuracy.low < model.score(X[100:], y[100:]) < result.accuracy.high
    True
    """
    n_instances = check_count(n_instances, "n_instances")
    rows = select_rows(Pool(X_pool, "X_pool"), n_instances, exclude, None, 0).positions()
    guesses, confidences = top_classes(model, X_pool, rows)
    chosen, weights = stratified_sample(guesses, confidences, n_instances, random_state)
    return rows[chosen], weights


def evaluate_audit(
    model: Any,
    X_pool: Any,
    positions: Any,
    y: Any,
    weights: Any,
    *,
    exclude: Any = None,
    y_excluded: Any = (),
) -> Evaluation:
    """Estimate how well a model does on a pool, and the size of each class, from an audit.

    Parameters
    ----------
    model : fitted classifier
        It must never learn from the audit's rows. If it has picked and learnt others since the
        draw, the audit is harder than the rows that are left, and accuracy may come out too low.
    X_pool : pool
        The rows.
    positions : array-like of shape (audited,)
        The audit's rows that have been labelled: all of them, or a random part.
    y : array-like of shape (audited,)
        Their labels.
    weights : array-like of shape (audited,)
        Their weights, from :func:`draw_audit`.
    exclude : positions or mask, default=None
        The rows that the model was trained on.
    y_excluded : array-like, default=()
        The labels of those rows, if the classes' counts are to include them.

    Returns
    -------
    Evaluation
    """
    pool = Pool(X_pool, "X_pool")
    positions = check_positions(positions, len(pool), "positions")
    rows = select_rows(pool, 1, exclude, None, 0).positions()
    truth = np.asarray(off_the_gpu(y))
    checked = check_weights(weights, len(positions))
    if truth.shape != positions.shape or len(np.unique(positions)) != len(truth) or not len(truth):
        raise ValueError(
            f"Give one label for each of some distinct positions, not {truth.shape} for "
            f"{len(np.unique(positions))}."
        )
    for position, label in zip(positions, truth.tolist(), strict=True):
        if is_gap(label) or label == "":
            raise ValueError(f"Row {position} has no label. Leave it and its weight out.")
    if checked is None or checked.min() <= 0:
        raise ValueError("Each row of an audit needs its weight from draw_audit, above 0.")
    if len(trained := np.setdiff1d(positions, rows)):
        raise ValueError(
            f"Row {trained[0]} is in both the audit and exclude. A model cannot be judged on rows "
            "that it was trained on."
        )
    guesses = np.concatenate(
        [model.predict(take(X_pool, part)) for part in in_parts(rows, PART_ROWS)]
    )
    if isinstance(truth.item(0), str) != isinstance(guesses.item(0), str):
        raise ValueError(f"y has {truth[0]!r}, but the model's classes are like {guesses[0]!r}.")
    known = dict.fromkeys(np.asarray(model.classes_).tolist(), 0)
    known |= Counter(np.asarray(off_the_gpu(y_excluded)).tolist())
    audited = guesses[np.searchsorted(rows, positions)]
    return evaluate(Counter(guesses.tolist()), audited.tolist(), truth.tolist(), checked, known)


def top_classes(model: Any, X: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the column and the size of these rows' largest probabilities."""
    probs = (model.predict_proba(take(X, part)) for part in in_parts(rows, PART_ROWS))
    columns, sizes = zip(*((part.argmax(axis=1), part.max(axis=1)) for part in probs), strict=True)
    return np.concatenate(columns), np.concatenate(sizes)


def stratified_sample(
    guesses: np.ndarray, confidences: np.ndarray, n: int, random_state: Any
) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(derive(draw_seed(random_state), "audit"))
    order = np.lexsort((rng.random(len(guesses)), confidences, guesses))
    by_class = np.split(order, np.flatnonzero(np.diff(guesses[order])) + 1)
    strata = []
    for rows in by_class:
        n_doubtful = int(DOUBTFUL_SHARE * len(rows))
        is_large = n_doubtful > 0 and len(rows) >= LARGE_CLASS * len(order) / len(by_class)
        strata += np.split(rows, [n_doubtful]) if is_large else [rows]
    strata.sort(key=len, reverse=True)
    if len(strata) > n:  # Every row must have a chance, so the smallest strata share theirs.
        strata[n // 2 :] = [np.concatenate(strata[n // 2 :])]
    positions = []
    weights = []
    for rows, count in zip(strata, _allocate([*map(len, strata)], n), strict=True):
        step = len(rows) / count  # Even steps from a random start cover the range of confidence.
        positions.append(rows[((rng.random() + np.arange(count)) * step).astype(int)])
        weights.append(np.full(count, step))
    shuffled = rng.permutation(n)
    return np.concatenate(positions)[shuffled], np.concatenate(weights)[shuffled]


def _allocate(sizes: list[int], n: int) -> np.ndarray:
    """Deal `n` draws by the root of each size: at least one each, and no more than there are."""
    claims = [np.r_[np.inf, size**0.5 / (np.arange(1, min(size, n)) + 0.5)] for size in sizes]
    owners = np.repeat(np.arange(len(sizes)), [*map(len, claims)])
    return np.bincount(owners[np.argsort(-np.concatenate(claims), kind="stable")[:n]])
