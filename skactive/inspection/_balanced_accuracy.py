"""The mean recall from a weighted sample, with an interval that holds where classes are rare.

A class's recall is a ratio of weighted sums, so the jackknife gives its bias and variance. With a
row or two of a class that is too narrow, and three allowances widen it. They are this package's
own, and rest on the coverage that ``benchmarks/real/trust.py`` measures, not on a theorem.
"""

import numpy as np
from scipy import stats

from skactive.inspection._evaluation import TAILS, Estimate, around

MAX_UNSEEN_SHARE = 0.25  # Of the classes. With more, the interval would say nothing.
HALF_A_ROW = 0.5
TINY = 1e-9  # Keeps a divisor above zero.


def balanced_accuracy(
    guess: np.ndarray, truth: np.ndarray, weights: np.ndarray, is_predicted: np.ndarray, n_pool: int
) -> Estimate | None:
    """`guess` and `truth` are positions in `is_predicted`, which has an entry for each class."""
    n_classes = len(is_predicted)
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
    n_unknown = _n_unknown_recalls(is_seen, is_predicted)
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


def _n_unknown_recalls(is_seen: np.ndarray, is_predicted: np.ndarray) -> int:
    """A class that the audit did not meet may have any recall, unless it is never predicted."""
    return int(np.sum(is_predicted & ~is_seen))
