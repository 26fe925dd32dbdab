"""The mean recall from a weighted sample, with an interval that holds where classes are rare.

A class's recall is a ratio of weighted sums, so the jackknife gives its bias and variance. With a
row or two of a class that is too narrow, and three allowances widen it. They are this package's
own, and rest on the coverage that ``benchmarks/real/trust.py`` measures, not on a theorem.
"""

import math

import numpy as np
from scipy import stats

from skactive.inspection._evaluation import TAILS, Estimate, around
from skactive.inspection._totals import TINY, Sample

MAX_UNSEEN_SHARE = 0.25  # Of the classes. With more, the interval would say nothing.
HALF_A_ROW = 0.5


def balanced_accuracy_of(
    sample: Sample, is_predicted: np.ndarray, n_pool: int, is_endless: bool = False
) -> Estimate | None:
    """Span the worst and the best that the skipped and the undrawn rows could be.

    `is_predicted` has an entry for each class. If `is_endless`, the pool is itself a sample.
    """
    is_skipped = sample.is_skipped
    if is_skipped.all():
        return None
    # Labelling takes the classes unevenly, so the pool's being finite may not help a rare one.
    is_uneven = sample.is_worn and len(sample.truth) < n_pool
    size = math.inf if is_endless or is_uneven else n_pool
    # A class that is never predicted has a recall of 0, unless labelling has taken its last row.
    may_be_any = is_predicted | sample.is_worn

    def given(truth: np.ndarray, rows: np.ndarray | slice = slice(None)) -> Estimate | None:
        return _mean_recall(sample.guess[rows], truth[rows], sample.weights[rows], may_be_any, size)

    answered = worst = best = given(sample.truth, ~is_skipped)
    if is_skipped.any():
        worst = given(_worst_truth(sample, len(is_predicted)))
        best = given(np.where(is_skipped, sample.guess, sample.truth))
    if not (answered and worst and best):
        return None
    skipped = np.average(is_skipped, weights=sample.weights)
    undrawn = sample.n_undrawn / n_pool
    low = min(worst.low, answered.low)
    if is_skipped.any():  # One may be of a class that nobody has met, whose recall is 0.
        low *= len(is_predicted) / (len(is_predicted) + 1)
    high = max(best.high, answered.high)
    ends = low * (1 - undrawn), high * (1 - undrawn) + undrawn
    return around(answered.estimate * (1 - skipped), ends)


def _worst_truth(sample: Sample, n_classes: int) -> np.ndarray:
    """Make each skipped row, the heaviest first, a miss of the class whose recall it costs most."""
    truth = sample.truth.copy()
    known = ~sample.is_skipped
    members = np.bincount(truth[known], sample.weights[known], n_classes)
    hits = np.bincount(truth[known], (sample.weights * (sample.guess == truth))[known], n_classes)
    for row in sorted(np.flatnonzero(sample.is_skipped), key=lambda row: -sample.weights[row]):
        costs = hits / members.clip(min=TINY) - hits / (members + sample.weights[row])
        costs[sample.guess[row]] = -np.inf
        truth[row] = costs.argmax()
        members[truth[row]] += sample.weights[row]
    return truth


def _mean_recall(
    guess: np.ndarray, truth: np.ndarray, weights: np.ndarray, may_be_any: np.ndarray, n_pool: float
) -> Estimate | None:
    """`may_be_any` says of each class whether, if the audit lacks it, its recall is unknown."""
    n_classes = len(may_be_any)
    n_audited = np.bincount(truth, minlength=n_classes)
    is_seen = n_audited > 0
    hit_weights = weights * (guess == truth)
    members = np.bincount(truth, weights, n_classes)
    hits = np.bincount(truth, hit_weights, n_classes)
    recalls = hits / members.clip(min=TINY)
    if len(truth) >= n_pool:
        exact = float(recalls[is_seen].mean())
        return Estimate(exact, exact, exact)
    if np.mean(~is_seen) > MAX_UNSEEN_SHARE:
        return None

    # The jackknife: how leaving out each row changes its class's recall.
    without_row = (hits[truth] - hit_weights) / (members[truth] - weights).clip(min=TINY)
    changes = np.where(n_audited[truth] > 1, without_row - recalls[truth], 0)
    unsampled = 1 - len(truth) / n_pool  # The finite-population correction.
    variances = np.bincount(truth, changes**2, n_classes)
    variance = unsampled * np.maximum(variances, _least_variance(n_audited))[is_seen].sum()
    # The plain sum tends to be too high, and the one corrected for bias too low: span the two.
    sums = recalls.sum(), recalls.sum() - unsampled * changes.sum()

    z = stats.norm.ppf(TAILS[1])
    n_unknown = int(np.sum(may_be_any & ~is_seen))
    low = min(sums) - z * np.sqrt(variance + _cost_of_a_hidden_miss(recalls, members, weights) ** 2)
    high = max(sums) + z * np.sqrt(variance) + n_unknown
    middle = np.mean(sums) + n_unknown / 2
    estimate, *ends = np.clip(np.array([middle, low, high]) / n_classes, 0, 1)
    return around(estimate, ends)


def _least_variance(n_audited: np.ndarray) -> np.ndarray:
    """Rows that are all right, or all wrong, show no variance. Half of one more row would."""
    return HALF_A_ROW**2 / (n_audited + 1) ** 2


def _cost_of_a_hidden_miss(recalls: np.ndarray, members: np.ndarray, weights: np.ndarray) -> float:
    """A rare class's misses hide among rows of large weight, and often none is drawn.

    Return the recall that one more would cost, in the class that it would cost most.
    """
    others_it_stands_for = np.average(weights, weights=weights) - 1
    return np.max(recalls * others_it_stands_for / (members + others_it_stands_for).clip(min=TINY))
