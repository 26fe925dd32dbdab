"""Estimates and intervals from a weighted sample. None of them trusts the model's probabilities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from skactive.inspection._balanced_accuracy import balanced_accuracy
from skactive.inspection._evaluation import TAILS, Estimate, Evaluation, around

N_DRAWS = 4000  # From the posteriors, for the figures that combine two shares.
JEFFREYS_PRIOR = 0.5
MIN_ROWS_FOR_VARIANCE = (
    10  # Of each outcome. A few of small weight make it look smaller than it is.
)
RULE_OF_THREE = 3  # What n random rows all lack is in under 3 / n of the pool, with 95% confidence.
TINY = 1e-9  # Keeps a divisor above zero.
ROUNDING = 1e-6  # Of a row.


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
    guess = np.array([codes[name] for name in guesses])
    truth = np.array([codes[name] for name in truths])
    n_pool = sum(n_predicted.values())
    weights = weights * n_pool / weights.sum()
    rng = np.random.default_rng(0)

    classes = {}
    more_labels = {}
    for code, name in enumerate(names):
        size = n_predicted.get(name, 0)
        is_guess = guess == code
        is_true = truth == code
        found = _Share(is_true[is_guess], weights[is_guess], size)
        missed = _Share(is_true[~is_guess], weights[~is_guess], n_pool - size)
        classes[name] = _class_figures(found, missed, n_labelled.get(name, 0), rng)
        if None in classes[name].values():
            more_labels[name] = _more_labels(len(truth), n_pool, size > 0, is_true.any())
    is_predicted = np.array([n_predicted.get(name, 0) > 0 for name in names])
    return Evaluation(
        accuracy=_Share(guess == truth, weights, n_pool).estimate(),
        balanced_accuracy=balanced_accuracy(guess, truth, weights, is_predicted, n_pool),
        classes=classes,
        confusions=_confusions(guess, truth, weights, names),
        n_audited=len(truth),
        n_unlabelled=n_pool,
        more_labels=more_labels,
    )


class _Share:
    """The share of `size` rows for which something holds, from a weighted sample of them.

    Its distribution is Jeffreys' posterior for a plain sample of the same variance.
    """

    def __init__(self, holds: np.ndarray, weights: np.ndarray, size: int) -> None:
        self.holds = holds
        self.size = size
        self.is_census = len(holds) >= size
        self.value = 0.5
        self.n_effective = 0.0
        if len(holds):
            self.value = float(np.average(holds, weights=weights))
            unsampled = max(1 - len(holds) / size, TINY)  # The finite-population correction.
            self.n_effective = _effective_size(holds, weights, self.value) / unsampled
        self.total = self.value * size

    def draw_totals(self, rng: np.random.Generator) -> np.ndarray:
        if self.is_census:
            return np.full(N_DRAWS, self.total)
        return self.size * rng.beta(*self._shape(), N_DRAWS)

    def estimate(self) -> Estimate:
        if self.is_census:
            return Estimate(self.value, self.value, self.value)
        totals = self.size * stats.beta.ppf(TAILS, *self._shape())
        return around(self.value, _whole(totals) / self.size)

    def _shape(self) -> tuple[float, float]:
        n_for = self.n_effective * self.value
        n_against = self.n_effective * (1 - self.value)
        return n_for + JEFFREYS_PRIOR, n_against + JEFFREYS_PRIOR


def _effective_size(holds: np.ndarray, weights: np.ndarray, mean: float) -> float:
    """Return the size of a plain sample whose mean varies as much as this weighted one's."""
    shares = weights / weights.sum()
    by_weights = 1 / np.sum(shares**2)  # Kish's.
    if mean in (0, 1):
        return by_weights
    by_variance = mean * (1 - mean) / np.sum((shares * (holds - mean)) ** 2)
    if min(holds.sum(), (~holds).sum()) >= MIN_ROWS_FOR_VARIANCE:
        return by_variance
    return min(by_variance, by_weights)


def _class_figures(
    found: _Share, missed: _Share, n_labelled: int, rng: np.random.Generator
) -> dict[str, Estimate | None]:
    """A class's rows are `found` among those predicted to be of it, or `missed` among the rest."""
    found_draws = found.draw_totals(rng)
    member_draws = found_draws + missed.draw_totals(rng)
    members = found.total + missed.total
    count = around(n_labelled + members, n_labelled + _whole(np.quantile(member_draws, TAILS)))
    precision = found.estimate() if len(found.holds) else None
    recall = None
    if found.holds.any() or missed.holds.any():
        recall_draws = found_draws / member_draws.clip(min=TINY)
        recall = around(found.total / members, np.quantile(recall_draws, TAILS))
    return {"precision": precision, "recall": recall, "count": count}


def _more_labels(n_audited: int, n_pool: int, is_predicted: bool, is_met: bool) -> int | None:
    """Return about how many more labels would give a class's missing figures, if any would."""
    if n_audited >= n_pool or (is_met and not is_predicted):
        return None
    # An audit as large again is likely to meet a class that is predicted at all.
    wanted = n_audited if is_predicted else RULE_OF_THREE * n_audited
    return min(wanted, n_pool - n_audited)


def _confusions(
    guess: np.ndarray, truth: np.ndarray, weights: np.ndarray, names: list[Any]
) -> dict[tuple[Any, Any], float]:
    is_wrong = guess != truth
    pairs, pair_of_row = np.unique(np.c_[truth, guess][is_wrong], axis=0, return_inverse=True)
    sizes = np.bincount(pair_of_row.ravel(), weights[is_wrong], len(pairs))
    order = np.argsort(-sizes, kind="stable")
    return {
        (names[true], names[guessed]): float(size)
        for (true, guessed), size in zip(pairs[order], sizes[order], strict=True)
    }


def _whole(ends: np.ndarray) -> np.ndarray:
    """Widen an interval of rows to whole numbers."""
    return np.array([np.floor(ends[0] + ROUNDING), np.ceil(ends[1] - ROUNDING)])
