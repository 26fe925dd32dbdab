"""How many rows of a group something holds for, from a weighted sample of that group."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from skactive.inspection._evaluation import TAILS

N_DRAWS = 4000  # From the posteriors, for the figures that combine two totals.
JEFFREYS_PRIOR = 0.5
# Of each outcome. A few of small weight make the variance look smaller than it is.
MIN_ROWS_FOR_VARIANCE = 10
TINY = 1e-9  # Keeps a divisor above zero.
ROUNDING = 1e-6  # Of a row.
EVEN_ODDS = 0.5
# Jeffreys' interval holds the truth often enough on average. With fewer rows left than this it
# may be far short for one pool, so each end allows for one more row against it, as Clopper and
# Pearson's does.
FEW_ROWS = 30


@dataclass(frozen=True)
class Sample:
    """An audit's rows, with their classes as codes."""

    guess: np.ndarray
    truth: np.ndarray
    """`UNKNOWN` where the row was skipped."""
    weights: np.ndarray
    is_worn: bool
    """Whether rows have been labelled since the draw, so the weights no longer fit the pool."""
    n_undrawn: int
    """The pool's rows that had no chance of being drawn."""

    UNKNOWN = -1

    @property
    def is_skipped(self) -> np.ndarray:
        return self.truth == self.UNKNOWN


class Total:
    """For how many of a group's `size` rows something holds.

    It may or may not hold for a skipped or undrawn row. Those count against it in `least` and for
    it in `most`, which are draws from the posterior.
    """

    def __init__(
        self,
        sample: Sample,
        in_group: np.ndarray,
        holds: np.ndarray,
        size: int,
        rng: np.random.Generator,
        unsampled_share: float = EVEN_ODDS,
    ) -> None:
        holds = holds[in_group]
        weights = sample.weights[in_group]
        is_skipped = sample.is_skipped[in_group]
        n_undrawn = min(sample.n_undrawn, size - len(holds))
        n_drawn_from = size - n_undrawn

        def share_of(holds: np.ndarray, weights: np.ndarray) -> _DrawnShare | _WornShare:
            if sample.is_worn:
                return _WornShare(holds, weights, n_drawn_from, unsampled_share)
            return _DrawnShare(holds, weights, n_drawn_from)

        lean = JEFFREYS_PRIOR if sample.is_worn and len(sample.weights) < FEW_ROWS else 0
        least = share_of(holds, weights)
        self.least, self.ends = least.posterior(rng, -lean)
        most = self.least
        if is_skipped.any() or lean:
            most, (_, self.ends[1]) = share_of(holds | is_skipped, weights).posterior(rng, lean)
        self.most = most + n_undrawn
        self.ends[1] += n_undrawn
        self.size = size
        self.n_answered = int(np.sum(~is_skipped))
        self.is_met = bool(holds.any())
        self.cautious = size * least.value
        """The estimate if it holds for no skipped row."""
        self.likely = size * share_of(holds[~is_skipped], weights[~is_skipped]).value
        """The estimate if the skipped rows are like the others."""


class _DrawnShare:
    """A share's distribution is Jeffreys' posterior for a plain sample of the same variance."""

    def __init__(self, holds: np.ndarray, weights: np.ndarray, size: int) -> None:
        self.size = size
        self.is_census = len(holds) >= size
        self.value = EVEN_ODDS
        self.n_effective = 0.0
        if len(holds):
            self.value = float(np.average(holds, weights=None if self.is_census else weights))
            unsampled = max(1 - len(holds) / size, TINY)  # The finite-population correction.
            self.n_effective = _effective_size(holds, weights, self.value) / unsampled

    def posterior(self, rng: np.random.Generator, lean: float) -> tuple[np.ndarray, np.ndarray]:
        """Return draws of the total, and the ends of its interval."""
        if self.is_census:
            total = self.size * self.value
            return np.full(N_DRAWS, total), np.full(2, total)
        shape = _shape(self.value, self.n_effective, lean)
        ends = whole(self.size * stats.beta.ppf(TAILS, *shape))
        return self.size * rng.beta(*shape, N_DRAWS), ends


class _WornShare:
    """The audited rows are counted, and only the others are estimated.

    Labelling takes the strata unevenly, so one correction for a finite population no longer fits
    them all. A row of weight 1 says nothing of the others, however few those are.
    """

    def __init__(
        self, holds: np.ndarray, weights: np.ndarray, size: int, unsampled_share: float
    ) -> None:
        self.n_counted = int(holds.sum())
        self.n_others = size - len(holds)
        stands_for = others_stood_for(weights)
        self.share_of_others = unsampled_share
        self.n_effective = 0.0
        if stands_for.any():
            self.share_of_others = float(np.average(holds, weights=stands_for))
            self.n_effective = _effective_size(holds, stands_for, self.share_of_others)
        total = self.n_counted + self.share_of_others * self.n_others
        self.value = total / size if size else unsampled_share

    def posterior(self, rng: np.random.Generator, lean: float) -> tuple[np.ndarray, np.ndarray]:
        """Return draws of the total, and the ends of its interval."""
        shares = rng.beta(*_shape(self.share_of_others, self.n_effective, lean), N_DRAWS)
        draws = self.n_counted + rng.binomial(self.n_others, shares).astype(float)
        if not self.n_effective:
            return draws, self.n_counted + np.array([0.0, self.n_others])
        return draws, whole(interval(draws, draws))


def others_stood_for(weights: np.ndarray) -> np.ndarray:
    """Return how many rows each stands for besides itself."""
    return (weights - 1).clip(min=0)


def whole(ends: np.ndarray) -> np.ndarray:
    """Widen an interval of rows to whole numbers."""
    return np.array([np.floor(ends[0] + ROUNDING), np.ceil(ends[1] - ROUNDING)])


def interval(least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Return the low end of one figure's draws, and the high end of another's."""
    return np.array([_quantile(least, TAILS[0]), _quantile(most, TAILS[1])])


def reaching(value: float, ends: np.ndarray) -> np.ndarray:
    """Widen an interval to a value. Draws of a share never reach 1, but the truth may."""
    return np.array([min(ends[0], value), max(ends[1], value)])


def _quantile(draws: np.ndarray, share: float) -> float:
    """As ``np.quantile``, which would take a quarter of an evaluation's time."""
    return float(np.interp(share * (len(draws) - 1), np.arange(len(draws)), np.sort(draws)))


def _shape(share: float, n_rows: float, lean: float) -> tuple[float, float]:
    """Return Jeffreys' posterior, with `lean` rows moved from against to for."""
    n_for = n_rows * share + JEFFREYS_PRIOR + lean
    n_against = n_rows * (1 - share) + JEFFREYS_PRIOR - lean
    return max(n_for, TINY), max(n_against, TINY)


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
