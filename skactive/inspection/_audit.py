"""A sample with known weights, by which to judge a model."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from skactive._inference import split_pipeline
from skactive._learner import ActiveLearner
from skactive._pool import Pool, take
from skactive._query import select_rows
from skactive._rescaling import rarest_class
from skactive._utils.label_matrix import check_columns, check_matrix, unmasked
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
from skactive.inspection._guesser import PART_ROWS, Guesser
from skactive.inspection._search import held_out_classes, knows_held_out
from skactive.inspection._set_estimates import AuditOfSets
from skactive.inspection._totals import others_stood_for

# The rows of rare classes that a model misses are mostly among a large class's doubts.
DOUBTFUL_SHARE = 1 / 3
LARGE_CLASS = 1.5  # Times the mean size.
WEIGHT_ROUNDING = 0.5  # Of the weights' sum, in rows.
MAX_DEVIATIONS = 4  # Standard ones, by which picks may meet more of an audit than is expected.


def draw_audit(
    model: Any, X_pool: Any, n_instances: int, *, exclude: Any = None, random_state: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw rows to label for :func:`evaluate_audit`.

    Each predicted class gets a share in proportion to the root of its size, so rare classes are
    reached. A large class counts as two, its least confident third and the rest. With several
    labels a row, each counts under the rarest of its predicted classes.

    Labelling may go on, but as if there were no audit: never exclude its rows from a query, and
    teach one only when a query picks it.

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
    guesses, confidences = _groups(Guesser(model, X_pool), rows)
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
    skipped: Any = None,
) -> Evaluation:
    """Estimate how well a model does on a pool, and the size of each class, from an audit.

    Parameters
    ----------
    model : fitted classifier
        It may have learnt more since the draw, if those rows were picked as if there were no
        audit. If the audit was held back from them, only the model of the draw can be judged.
    X_pool : pool
        The rows.
    positions : array-like of shape (audited,)
        The audit's rows that have been labelled: all of them, or a random part.
    y : array-like of shape (audited,) or (audited, classes)
        Their labels. With a matrix, a row is right only if its every class is.
    weights : array-like of shape (audited,)
        Their weights, from :func:`draw_audit`.
    exclude : positions or mask, default=None
        The rows that the model was trained on. Those of the audit have left it.
    y_excluded : array-like, default=()
        The labels of those rows, if the classes' counts are to include them.
    skipped : positions or mask, default=None
        Those of the audit's rows that were too hard to label, as rows of `X_pool`. What `y` has
        for them is ignored. They count as mistakes, and the intervals allow for any label.

    Returns
    -------
    Evaluation
        It has ``new_images`` if `model` is a learner with a :class:`~skactive.models.BlockRidge`,
        and `exclude` has as many rows as it has labels.
    """
    pool = Pool(X_pool, "X_pool")
    positions = check_positions(positions, len(pool), "positions")
    rows = select_rows(pool, 1, exclude, None, 0).positions()
    guesses = np.concatenate(
        [model.predict(take(X_pool, part)) for part in in_parts(rows, PART_ROWS)]
    )
    truth = unmasked(y).astype(object)
    checked = check_weights(weights, len(positions))
    is_even = truth.shape == (*positions.shape, *guesses.shape[1:])
    if not is_even or len(np.unique(positions)) != len(truth) or not len(truth):
        raise ValueError(
            f"Give one label for each of some distinct positions, not {truth.shape} for "
            f"{len(np.unique(positions))}. It is a row of a matrix if the model predicts those."
        )
    is_skipped = _skipped_mask(skipped, positions, len(pool))
    for position, label in zip(positions[~is_skipped], truth[~is_skipped], strict=True):
        if truth.ndim == 1 and (is_gap(label) or label == ""):
            raise ValueError(
                f"Row {position} has no label. If it was too hard, name it in skipped. If it was "
                "never reached, leave it and its weight out."
            )
    if checked is None or checked.min() <= 0:
        raise ValueError("Each row of an audit needs its weight from draw_audit, above 0.")
    is_left = np.isin(positions, rows)
    n_since = checked.sum() - len(rows)
    _check_picked_fairly(positions[~is_left], checked[~is_left], n_since)

    on_audit = guesses[np.searchsorted(rows, positions[is_left])]
    is_worn = n_since > WEIGHT_ROUNDING
    held_out = _held_out(model, len(pool) - len(rows))
    if truth.ndim == 2:
        truth[is_skipped] = np.nan
        width = truth.shape[1]
        names = range(width) if isinstance(model.classes_, list) else model.classes_.tolist()
        check_columns(y, names)
        check_columns(y_excluded, names)
        labels = check_matrix(y_excluded) if np.size(y_excluded) else np.empty((0, width))
        audit = AuditOfSets(
            [*names],
            guesses,
            on_audit,
            check_matrix(truth[is_left]),
            checked[is_left],
            labels,
            is_worn=is_worn,
        )
        return _evaluate_sets(audit, held_out)
    labels = np.asarray(truth[~is_skipped].tolist())
    if isinstance(labels.item(0), str) != isinstance(guesses.item(0), str):
        raise ValueError(f"y has {labels[0]!r}, but the model's classes are like {guesses[0]!r}.")
    truth[~is_skipped] = labels.tolist()
    truth[is_skipped] = None
    known = dict.fromkeys(np.asarray(model.classes_).tolist(), 0)
    known |= Counter(np.asarray(off_the_gpu(y_excluded)).tolist())
    return evaluate(
        Counter(guesses.tolist()),
        on_audit.tolist(),
        truth[is_left].tolist(),
        checked[is_left],
        known,
        is_worn=is_worn,
        held_out=held_out,
    )


def _evaluate_sets(audit: AuditOfSets, held_out: tuple[list[Any], list[Any]] | None) -> Evaluation:
    """The counts include the labels only if those were given."""
    evaluation = audit.evaluate()
    if held_out is None:
        return evaluation
    guesses, labels = map(np.array, held_out)
    joined = replace(audit, labels=labels, held_out=guesses).evaluate()
    return joined if len(audit.labels) else replace(evaluation, new_images=joined.new_images)


def _skipped_mask(skipped: Any, positions: np.ndarray, n_pool: int) -> np.ndarray:
    if skipped is None:
        return np.zeros(len(positions), bool)
    skipped = check_positions(skipped, n_pool, "skipped")
    if len(strays := np.setdiff1d(skipped, positions)):
        raise ValueError(f"Row {strays[0]} is in skipped, but not in the audit's positions.")
    is_skipped = np.isin(positions, skipped)
    if is_skipped.all():
        raise ValueError("Every row of the audit is skipped, so it says nothing.")
    return is_skipped


def _check_picked_fairly(taught: np.ndarray, weights: np.ndarray, n_since: float) -> None:
    """Rows that picks met by chance stand for about as many as were labelled since the draw."""
    spread = np.sqrt(np.sum(weights * others_stood_for(weights)))
    most = n_since + WEIGHT_ROUNDING
    if len(taught) and (len(taught) > most or weights.sum() > most + MAX_DEVIATIONS * spread):
        raise ValueError(
            f"Row {taught[0]} is in both the audit and exclude, as {len(taught)} are in all. Picks "
            "that ignore an audit would not meet so much of it, and a model cannot be judged by an "
            "audit that it was trained on. If this is only part of an audit, leave those rows out."
        )


def _held_out(model: Any, n_excluded: int) -> tuple[list[Any], list[Any]] | None:
    """Return the excluded rows' held-out guesses and labels, if the model has them at hand."""
    learner = split_pipeline(model)[1]
    if not isinstance(learner, ActiveLearner) or len(getattr(learner, "y_", ())) != n_excluded:
        return None
    if not n_excluded or not knows_held_out(learner):
        return None
    return held_out_classes(learner).tolist(), learner.y_.tolist()


def _groups(guesser: Guesser, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a predicted class's number for each row, and the confidence in its whole guess."""
    groups = []
    confidences = []
    sizes = None
    for probs in guesser.in_parts(rows):
        if guesser.is_multi_label:
            if sizes is None:
                sizes = guesser.probs(rows[:: 1 + len(rows) // PART_ROWS]).sum(axis=0)
            groups.append(rarest_class(torch.from_numpy(probs), sizes).numpy())
        else:
            groups.append(probs.argmax(axis=1))
        confidences.append(guesser.likeliest(probs)[1])
    return np.concatenate(groups), np.concatenate(confidences)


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
