"""The threshold at which a share of new positives is caught, from the scores of known ones."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

CAUTION = 0.5  # New images are never quite like the labelled ones.
_ROUNDING = 1e-9
_MARGIN = 1e-3  # In log odds. It keeps a score on its side of the threshold in float32.


@dataclass(frozen=True)
class Scored:
    """Rows of one kind, scored by a model that has not learnt them. A low score is caught."""

    scores: np.ndarray
    weights: np.ndarray
    """How many of the pool's rows each stands for."""
    lumps: np.ndarray
    """The weight that comes with each: its own, and that of its near-copies."""

    def joined(self, other: "Scored") -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    def where(self, mask: np.ndarray) -> Self:
        return type(self)(*(values[mask] for values in vars(self).values()))

    @property
    def n_effective(self) -> float:
        """The number of independent rows of equal weight that would say as much."""
        return self.weights.sum() ** 2 / (self.weights @ self.lumps) if len(self.scores) else 0.0

    def threshold_catching(self, share: float) -> float:
        order = np.argsort(self.scores)
        shares = np.cumsum(self.weights[order]) / self.weights.sum()
        rank = min(int(np.searchsorted(shares, share - _ROUNDING)), len(order) - 1)
        return float(self.scores[order[rank]]) + _MARGIN

    def share_caught(self, threshold: float) -> float:
        return float(np.average(self.scores < threshold, weights=self.weights))


def n_needed(recall: float) -> int:
    """Return the fewest positives from which that recall can be promised."""
    return math.ceil(recall / (1 - recall) - _ROUNDING)


def threshold_for(positives: Scored, recall: float, caution: float = CAUTION) -> float:
    """Return the conformal quantile, or the highest score if the rows are too few for it.

    A new positive is as likely to have any rank among n known ones, so the k-th catches it with a
    probability of k / (n + 1). The aim is higher than `recall` by `caution` standard errors.
    """
    n_known = positives.n_effective
    aim = recall + caution * math.sqrt(recall * (1 - recall) / n_known)
    return positives.threshold_catching(aim * (1 + 1 / n_known))


def with_free_room(threshold: float, negatives: Scored) -> float:
    """Move a threshold halfway to the next negative, which costs no false alarm that is known."""
    above = negatives.scores[negatives.scores > threshold]
    return (threshold + float(above.min())) / 2 if len(above) else threshold


def least_recall(positives: Scored, threshold: float, confidence: float = 0.95) -> float:
    """Return what this one threshold catches at least, as against the average over many."""
    n_caught = positives.share_caught(threshold) * positives.n_effective
    return float(stats.beta.ppf(1 - confidence, n_caught, positives.n_effective + 1 - n_caught))
