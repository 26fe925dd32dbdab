"""A model's figures on new images like the pool's.

Picks take the hard rows, so the unlabelled rest is easier than new images are. The whole pool is
like them, if each labelled row is predicted by a model that lacks it. It is also only a sample of
them, which widens the intervals.
"""

from dataclasses import replace

import numpy as np

from skactive.inspection._balanced_accuracy import balanced_accuracy_of
from skactive.inspection._evaluation import Estimate, around
from skactive.inspection._totals import JEFFREYS_PRIOR, Sample, Total, interval, reaching


class WholePool:
    """The labelled rows' classes and held-out guesses, to join to the totals of the rest."""

    def __init__(self, guess: np.ndarray, truth: np.ndarray) -> None:
        self.guess = guess
        self.truth = truth
        self._rng = np.random.default_rng(0)

    def accuracy(self, right: Total) -> Estimate:
        return self._share(right, self.guess == self.truth)

    def precision(self, code: int, found: Total) -> Estimate | None:
        is_right = self.truth[self.guess == code] == code
        is_known = found.n_answered or (len(is_right) and not found.size)
        return self._share(found, is_right) if is_known else None

    def recall(self, code: int, found: Total, missed: Total, skipped: float) -> Estimate | None:
        is_found = self.guess[self.truth == code] == code
        if not (len(is_found) or found.is_met or missed.is_met):
            return None
        n_found = is_found.sum()
        n_missed = len(is_found) - n_found
        least = self._new_share(n_found + found.least, n_missed + missed.most)
        most = self._new_share(n_found + found.most, n_missed + missed.least)
        members = len(is_found) + found.likely + missed.likely
        ends = reaching((n_found + found.likely) / members, interval(least, most))
        return around((n_found + (1 - skipped) * found.likely) / members, ends)

    def balanced_accuracy(
        self, rest: Sample, is_predicted: np.ndarray, n_unlabelled: int
    ) -> Estimate | None:
        """`rest` has weights that fit the unlabelled rows."""
        joined = replace(
            rest,
            guess=np.r_[rest.guess, self.guess],
            truth=np.r_[rest.truth, self.truth],
            weights=np.r_[rest.weights, np.ones(len(self.truth))],
        )
        n_pool = n_unlabelled + len(self.truth)
        return balanced_accuracy_of(joined, is_predicted, n_pool, is_endless=True)

    def _share(self, rest: Total, holds: np.ndarray) -> Estimate:
        size = rest.size + len(holds)
        least = holds.sum() + rest.least
        most = holds.sum() + rest.most
        ends = interval(self._new_share(least, size - least), self._new_share(most, size - most))
        likely = (holds.sum() + rest.likely) / size
        return around((holds.sum() + rest.cautious) / size, reaching(likely, ends))

    def _new_share(self, n_for: np.ndarray, n_against: np.ndarray) -> np.ndarray:
        """Draw the share among endless rows, of which these counts are a sample."""
        return self._rng.beta(n_for + JEFFREYS_PRIOR, n_against + JEFFREYS_PRIOR)
