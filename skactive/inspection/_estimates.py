"""Estimates and intervals from a weighted sample. None of them trusts the model's probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skactive.inspection._balanced_accuracy import balanced_accuracy_of
from skactive.inspection._evaluation import Estimate, Evaluation, NewImages, around
from skactive.inspection._new_images import WholePool
from skactive.inspection._totals import (
    TINY,
    Sample,
    Total,
    interval,
    others_stood_for,
    reaching,
    whole,
)

RULE_OF_THREE = 3  # What n random rows all lack is in under 3 / n of the pool, with 95% confidence.


def evaluate(
    n_predicted: Mapping[Any, int],
    guesses: Sequence[Any],
    truths: Sequence[Any],
    weights: np.ndarray,
    n_labelled: Mapping[Any, int],
    *,
    is_worn: bool = False,
    n_undrawn: int = 0,
    held_out: tuple[Sequence[Any], Sequence[Any]] | None = None,
) -> Evaluation:
    """Judge a model by its `guesses` on an audit, and the size of each class that it predicts.

    A skipped row's truth is ``None``. `is_worn` and `n_undrawn` are as in `Sample`. `held_out` has
    the labelled rows' held-out guesses and their labels, which give the figures for new images.
    """
    held_out_guesses, labels = held_out or ((), ())
    names = sorted({*n_labelled, *n_predicted, *truths, *held_out_guesses, *labels} - {None})
    code_of = {name: code for code, name in enumerate(names)} | {None: Sample.UNKNOWN}

    def codes(classes: Sequence[Any]) -> np.ndarray:
        return np.array([code_of[name] for name in classes], dtype=int)

    n_pool = sum(n_predicted.values())
    n_undrawn = min(n_undrawn, n_pool - len(truths))
    sample = Sample(codes(guesses), codes(truths), weights, is_worn, n_undrawn)
    fitted = _fitted_to_pool(sample, n_pool)
    skipped = float(fitted.weights[sample.is_skipped].sum() / n_pool)
    n_audited = int(np.sum(~sample.is_skipped))
    whole_pool = WholePool(codes(held_out_guesses), codes(labels))
    rng = np.random.default_rng(0)

    classes = {}
    new_classes = {}
    more_labels = {}
    for code, name in enumerate(names):
        size = n_predicted.get(name, 0)
        is_guess = sample.guess == code
        is_true = sample.truth == code
        found = Total(sample, is_guess, is_true, size, rng)
        missed = Total(sample, ~is_guess, is_true, n_pool - size, rng, unsampled_share=0)
        classes[name] = {
            "precision": _share(found) if found.n_answered else None,
            "recall": _recall(found, missed, skipped),
            "count": _count(found, missed, n_labelled.get(name, 0)),
        }
        if None in classes[name].values():
            more_labels[name] = _more_labels(len(truths), n_pool, size > 0, is_true.any())
        if held_out:
            new_classes[name] = classes[name] | {
                "precision": whole_pool.precision(code, found),
                "recall": whole_pool.recall(code, found, missed, skipped),
            }

    right = Total(sample, np.ones(len(truths), bool), sample.guess == sample.truth, n_pool, rng)
    is_predicted = np.array([n_predicted.get(name, 0) > 0 for name in names])
    new_images = None
    if held_out:
        balanced = whole_pool.balanced_accuracy(fitted, is_predicted, n_pool)
        new_images = NewImages(whole_pool.accuracy(right), balanced, new_classes)
    return Evaluation(
        accuracy=_share(right),
        balanced_accuracy=balanced_accuracy_of(fitted, is_predicted, n_pool),
        classes=classes,
        confusions=_confusions(fitted, names),
        n_audited=n_audited,
        n_unlabelled=n_pool,
        more_labels=more_labels,
        new_images=new_images,
        n_skipped=len(truths) - n_audited,
    )


def _fitted_to_pool(sample: Sample, n_pool: int) -> Sample:
    """Return the sample with weights that add up to the pool, or to all that they can stand for."""
    n_others = n_pool - len(sample.weights)
    if n_others > 0 and not sample.is_worn:
        return replace(sample, weights=sample.weights * n_pool / sample.weights.sum())
    stands_for = others_stood_for(sample.weights)
    if not stands_for.any():
        return replace(sample, weights=np.ones(len(stands_for)), n_undrawn=n_others)
    return replace(sample, weights=1 + stands_for * n_others / stands_for.sum())


def _share(total: Total) -> Estimate:
    return around(total.cautious / total.size, total.ends / total.size)


def _recall(found: Total, missed: Total, skipped: float) -> Estimate | None:
    """A class's rows are `found` among those predicted to be of it, or `missed` among the rest.

    The estimate takes the `skipped` share of every class to be missed.
    """
    if not (found.is_met or missed.is_met):
        return None
    least = found.least / (found.least + missed.most).clip(min=TINY)
    most = found.most / (found.most + missed.least).clip(min=TINY)
    likely = found.likely / (found.likely + missed.likely)
    return around((1 - skipped) * likely, reaching(likely, interval(least, most)))


def _count(found: Total, missed: Total, n_labelled: int) -> Estimate:
    ends = whole(interval(found.least + missed.least, found.most + missed.most))
    return around(n_labelled + found.likely + missed.likely, n_labelled + ends)


def _more_labels(n_audited: int, n_pool: int, is_predicted: bool, is_met: bool) -> int | None:
    """Return about how many more labels would give a class's missing figures, if any would."""
    n_left = n_pool - n_audited
    if n_left <= 0 or (is_met and not is_predicted):
        return None
    # An audit as large again is likely to meet a class that is predicted at all.
    wanted = n_audited if is_predicted else RULE_OF_THREE * n_audited
    return min(wanted or n_left, n_left)


def _confusions(sample: Sample, names: list[Any]) -> dict[tuple[Any, Any], float]:
    is_wrong = (sample.guess != sample.truth) & ~sample.is_skipped
    wrong = np.c_[sample.truth, sample.guess][is_wrong]
    pairs, pair_of_row = np.unique(wrong, axis=0, return_inverse=True)
    sizes = np.bincount(pair_of_row.ravel(), sample.weights[is_wrong], len(pairs))
    order = np.argsort(-sizes, kind="stable")
    return {
        (names[true], names[guessed]): float(size)
        for (true, guessed), size in zip(pairs[order], sizes[order], strict=True)
    }
