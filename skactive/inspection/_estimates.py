"""Estimates and intervals from a weighted sample. None of them trusts the model's probabilities."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

N_DRAWS = 4000
TAILS = (0.025, 0.975)
MAX_UNSEEN_SHARE = 0.25  # Of the classes, for balanced accuracy to be given.


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval.

    Attributes
    ----------
    estimate, low, high : float
        The best guess, and the interval's ends.
    """

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Evaluation:
    """What an audit says of a model, to print or to read. A figure that it can't give is ``None``.

    Attributes
    ----------
    accuracy : Estimate
        The share of the unlabelled rows that the model gets right.
    balanced_accuracy : Estimate or None
        The mean recall of the known classes; ``None`` if the audit missed over a quarter.
    classes : dict
        For each class, its ``"precision"`` and ``"recall"`` on the unlabelled rows, and its
        ``"count"`` of rows.
    confusions : dict
        For each pair of a true and a wrongly predicted class that the audit met, about how many
        rows are so; the largest first.
    n_audited, n_unlabelled : int
        The audit's labels, and the rows that they stand for.
    more_labels : dict
        For each class that lacks a figure, about how many more audit labels would give it; or
        ``None`` if no number would.
    """

    accuracy: Estimate
    balanced_accuracy: Estimate | None
    classes: dict[Any, dict[str, Estimate | None]]
    confusions: dict[tuple[Any, Any], float]
    n_audited: int
    n_unlabelled: int
    more_labels: dict[Any, int | None]

    def __str__(self) -> str:
        table = [["Class", "Precision", "Recall", "Count"]]
        for name, figures in self.classes.items():
            formats = {"precision": ".0%", "recall": ".0%", "count": ",.0f"}
            table.append(
                [str(name), *(_shown(figures[key], form) for key, form in formats.items())]
            )
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join(
            [
                f"From {self.n_audited:,} audited of {self.n_unlabelled:,} unlabelled, with 95% "
                "intervals:",
                f"Accuracy: {_shown(self.accuracy, '.1%')}",
                f"Balanced accuracy: {_shown(self.balanced_accuracy, '.1%')}",
                *("   ".join(map(str.ljust, row, widths)).rstrip() for row in table),
                *self._advice(),
            ]
        )

    def _advice(self) -> list[str]:
        """Say what more labels would bring."""
        lines, left = [], self.n_unlabelled - self.n_audited
        for count in sorted({*self.more_labels.values()}, key=lambda count: count or 0):
            names = ", ".join(str(name) for name, each in self.more_labels.items() if each == count)
            lines.append(
                f"The audit can't say all about {names}. About {count:,} more labels would help."
                if count
                else f"No audit can say all about {names}: the model never predicts it, or no "
                "unlabelled row has it."
            )
        if left:
            # Four times the labels, less what the pool's being finite saves.
            needed = math.ceil(3 * self.n_audited * left / (self.n_unlabelled + 3 * self.n_audited))
            lines.append(f"To halve the intervals, audit about {needed:,} more, with another seed.")
        return lines


def _shown(figure: Estimate | None, form: str) -> str:
    if figure is None:
        return "can't say"
    return f"{figure.estimate:{form}} ({figure.low:{form}} to {figure.high:{form}})"


def evaluate(
    n_predicted: Mapping[Any, int],
    guesses: Sequence[Any],
    truths: Sequence[Any],
    weights: np.ndarray,
    n_labelled: Mapping[Any, int],
) -> Evaluation:
    """Judge a model by its `guesses` on an audit, and the size of each class that it predicts."""
    names = sorted({*n_labelled, *n_predicted, *truths})
    codes = {name: code for code, name in enumerate(names)}
    guess, truth = (np.array([codes[name] for name in each]) for each in (guesses, truths))
    n, total, rng = len(truth), sum(n_predicted.values()), np.random.default_rng(0)
    weights = weights * total / weights.sum()
    classes, more_labels = {}, {}
    for code, name in enumerate(names):
        size, is_guess, is_true = n_predicted.get(name, 0), guess == code, truth == code
        precision = _Share(is_true[is_guess], weights[is_guess], size)
        missed = _Share(is_true[~is_guess], weights[~is_guess], total - size)
        hit_draws, missed_draws = (share.size * share.draws(rng) for share in (precision, missed))
        hits, members = precision.total, precision.total + missed.total
        known, draws = n_labelled.get(name, 0), hit_draws + missed_draws
        classes[name] = {
            "precision": precision.estimate() if is_guess.any() else None,
            "recall": None,
            "count": _around(known + members, known + _whole(np.quantile(draws, TAILS))),
        }
        if is_true.any() and members:
            ends = np.quantile(hit_draws / draws.clip(min=1e-9), TAILS)
            classes[name]["recall"] = _around(hits / members, ends)
        if None in classes[name].values():
            # An audit as large again is likely to meet a class that is predicted at all. Any other
            # has under 3 / n of the rows.
            can_help = n < total and (size > 0 or not is_true.any())
            more_labels[name] = min(total - n, n if size else 3 * n) if can_help else None
    wrong = guess != truth
    pairs, inverse = np.unique(np.c_[truth, guess][wrong], axis=0, return_inverse=True)
    sizes = np.bincount(inverse.ravel(), weights[wrong], len(pairs))
    is_predicted = np.array([n_predicted.get(name, 0) > 0 for name in names])
    return Evaluation(
        accuracy=_Share(~wrong, weights, total).estimate(),
        balanced_accuracy=_balanced_accuracy(guess, truth, weights, is_predicted, total),
        classes=classes,
        confusions={
            (names[pairs[at][0]], names[pairs[at][1]]): float(sizes[at])
            for at in np.argsort(-sizes, kind="stable")
        },
        n_audited=n,
        n_unlabelled=total,
        more_labels=more_labels,
    )


class _Share:
    """The share of `size` rows for which something holds, from a weighted sample of them.

    Its distribution is Jeffreys' posterior for a plain sample of the same variance.
    """

    def __init__(self, holds: np.ndarray, weights: np.ndarray, size: int) -> None:
        self.size, self.is_census = size, len(holds) >= size
        self.value, self.n_effective = 0.5, 0.0
        if len(holds):
            shares = weights / weights.sum()
            self.value = float(np.average(holds, weights=weights))
            spread = self.value * (1 - self.value)
            variance = np.sum((shares * (holds - self.value)) ** 2)
            kish = 1 / np.sum(shares**2)
            # A few rows of small weight make the variance look smaller than it is.
            is_sure = min(holds.sum(), (~holds).sum()) >= 10
            self.n_effective = min(
                spread / variance if spread else kish, np.inf if is_sure else kish
            )
            self.n_effective /= max(1 - len(holds) / size, 1e-9)
        self.total = self.value * size

    def draws(self, rng: np.random.Generator) -> np.ndarray:
        if self.is_census:
            return np.full(N_DRAWS, self.value)
        return rng.beta(*self._shape(), N_DRAWS)

    def estimate(self) -> Estimate:
        if self.is_census:
            return Estimate(self.value, self.value, self.value)
        ends = _whole(self.size * stats.beta.ppf(TAILS, *self._shape())) / self.size
        return _around(self.value, ends)

    def _shape(self) -> tuple[float, float]:
        return self.n_effective * self.value + 0.5, self.n_effective * (1 - self.value) + 0.5


def _balanced_accuracy(
    guess: np.ndarray, truth: np.ndarray, weights: np.ndarray, is_predicted: np.ndarray, total: int
) -> Estimate | None:
    """A recall from a few rows tends to be too high, and its jackknife too low: span the two.

    A class that the audit did not meet may have any recall, unless it is never predicted.
    """
    n, n_classes = len(truth), len(is_predicted)
    members = np.bincount(truth, weights, n_classes)
    hits = np.bincount(truth, weights * (guess == truth), n_classes)
    recalls = hits / members.clip(min=1e-9)
    if n >= total:
        return Estimate(*[float(recalls[members > 0].mean())] * 3)
    n_unknown = np.sum(is_predicted & (members == 0))
    if np.mean(members == 0) > MAX_UNSEEN_SHARE:
        return None
    is_alone, unseen = np.bincount(truth)[truth] == 1, 1 - n / total
    without = (hits[truth] - weights * (guess == truth)) / (members[truth] - weights).clip(min=1e-9)
    changes = np.where(is_alone, 0, without - recalls[truth])
    # The floor is for a class whose few rows are all right, or all wrong.
    floors = 0.25 / (np.bincount(truth, minlength=n_classes)[members > 0] + 1) ** 2
    variance = np.maximum(np.bincount(truth, changes**2, n_classes)[members > 0], floors).sum()
    # A rare class's misses hide among rows of large weight, and often none is drawn. So the low end
    # allows for one more, in the class that it would cost most.
    heavy = np.average(weights, weights=weights) - 1
    hidden = np.max(recalls * heavy / (members + heavy).clip(min=1e-9))
    below, above = stats.norm.ppf(TAILS[1]) * np.sqrt(unseen * variance + np.r_[hidden**2, 0])
    sums = recalls.sum(), recalls.sum() - unseen * changes.sum()
    ends = np.array([min(sums) - below, max(sums) + above + n_unknown]) / n_classes
    estimate = np.clip((np.mean(sums) + n_unknown / 2) / n_classes, 0, 1)
    return _around(estimate, ends.clip(0, 1))


def _whole(ends: np.ndarray) -> np.ndarray:
    """Widen an interval of rows to whole numbers."""
    return np.array([np.floor(ends[0] + 1e-6), np.ceil(ends[1] - 1e-6)])


def _around(estimate: float, ends: np.ndarray) -> Estimate:
    return Estimate(float(estimate), float(min(estimate, ends[0])), float(max(estimate, ends[1])))
