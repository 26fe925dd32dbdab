"""The cheapest way to a bound, if the model's doubts are true. No promise rests on this."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

LEAST_DOUBT = 1e-4  # No model is taken to be surer.
CHANGE_DEVIATIONS = np.array([1.5, 0.4])  # The priors of a shift, and of the log of a stretch.
SLIGHT_MISFIT = 0.8  # In log odds.
# A row's chance of being drawn goes with the root of its doubt. The surest keep a fair chance, as
# theirs sets how much a draw can prove.
LEAST_DOUBT_FOR_CHANCE = 0.5  # Of the mean doubt.
_N_GROUPS = 100  # Of rows with like doubts, so that planning takes as long on any pool.
_CUTS = (*range(10), *range(10, _N_GROUPS, 3))
_TOP_STAKES = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
_DURATIONS = np.geomspace(1e-4, 5, 100)[:, None]


@dataclass(frozen=True)
class Plan:
    n_outright: int
    """How many of the most doubtful rows to label first."""
    n_draws: int
    """About how many to draw from the rest."""
    top_stake: float

    @property
    def cost(self) -> int:
        return self.n_outright + self.n_draws


def corrected(doubts: np.ndarray, met: np.ndarray, were_wrong: np.ndarray) -> np.ndarray:
    """Shift and stretch the doubts' log odds to fit how guesses with the doubts `met` turned out.

    Those were mostly the doubtful ones, and say little of the rest, so slight misfits are ignored.
    """
    signs = np.where(were_wrong, 1, -1)
    odds = _log_odds(met)

    def loss(change: np.ndarray) -> float:
        prior = np.square(change / CHANGE_DEVIATIONS).sum() / 2
        return prior - log_expit(signs * _changed(odds, change)).sum()

    change = minimize(loss, np.zeros(2)).x
    misfit = np.mean(np.square(_changed(odds, change) - odds)) if len(odds) else 0
    belief = -np.expm1(-misfit / SLIGHT_MISFIT**2)
    return expit(_changed(_log_odds(doubts), belief * change)).clip(min=LEAST_DOUBT)


def _changed(log_odds: np.ndarray, change: np.ndarray) -> np.ndarray:
    shift, log_stretch = change
    return shift + np.exp(log_stretch) * log_odds


def stakes_for(doubts: np.ndarray, top_stake: float) -> np.ndarray:
    return top_stake / _chances(doubts)


def cheapest_plan(
    doubts: np.ndarray, n_allowed: int, log_wealth_needed: float, rate_so_far: float = 0
) -> Plan:
    """Plan for rows with these doubts, of which `n_allowed` may stay wrong.

    Each wrong guess that is found adds `rate_so_far`, that of the earlier draws, to the wealth.
    """
    best = Plan(max(0, len(doubts) - max(0, n_allowed)), 0, max(_TOP_STAKES))
    if n_allowed < 0 or not best.cost:
        return best
    groups = np.array_split(np.sort(doubts)[::-1], min(_N_GROUPS, len(doubts)))
    sizes = np.array([*map(len, groups)])
    n_wrong = np.array([group.sum() for group in groups])
    for cut in _CUTS:
        n_outright = int(sizes[:cut].sum())
        if n_outright >= best.cost:
            break
        needed = log_wealth_needed - rate_so_far * n_wrong[:cut].sum()
        draws = _Draws(sizes[cut:], n_wrong[cut:])
        for top_stake in _TOP_STAKES:
            gains = draws.gains(n_allowed, top_stake) + rate_so_far * draws.n_found
            if (gains >= needed).any():
                n_draws = int(np.ceil(draws.n_drawn[np.argmax(gains >= needed)]))
                best = min(best, Plan(n_outright, n_draws, top_stake), key=lambda plan: plan.cost)
    return best


class _Draws:
    """What to expect after each of `_DURATIONS`, if every row is drawn at a rate of its chance."""

    def __init__(self, sizes: np.ndarray, n_wrong: np.ndarray) -> None:
        self.chances = _chances(n_wrong / sizes, sizes)
        share_drawn = -np.expm1(-self.chances * _DURATIONS)
        self.n_drawn = share_drawn @ sizes
        self.found = share_drawn * n_wrong
        self.n_found = self.found.sum(axis=1)
        # A wrong guess that is found was there to be drawn until then.
        time_until_found = share_drawn / self.chances - _DURATIONS * (1 - share_drawn)
        self.time_of_found = time_until_found @ n_wrong

    def gains(self, n_allowed: int, top_stake: float) -> np.ndarray:
        """Return the rise in log wealth, for the claim that more than `n_allowed` are wrong."""
        won = top_stake * (_DURATIONS[:, 0] * (n_allowed + 1) + self.time_of_found)
        return won + self.found @ np.log1p(-top_stake / self.chances)


def _chances(doubts: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
    """Return each row's chance of being drawn, as a multiple of the surest one's."""
    least = LEAST_DOUBT_FOR_CHANCE * np.average(doubts, weights=sizes)
    roots = np.sqrt(doubts.clip(min=least))
    return roots / roots.min()


def _log_odds(doubts: np.ndarray) -> np.ndarray:
    return logit(doubts.clip(LEAST_DOUBT, 1 - LEAST_DOUBT))
