"""A bet, on random draws, that few of some fixed guesses are wrong.

Each draw takes one unlabelled row, with a known chance. Every row has a stake below 1, such that
its chance times its stake is the same `rate` for all. A draw divides the wealth by
``1 - rate * R``, where R is the number of wrong guesses that it could have taken, and if it took
one, multiplies the wealth by ``1 - stake``. That is a fair game whatever the chances are, so by
Ville's inequality the wealth ever reaches ``1 / risk`` with a probability of at most `risk`.

R is unknown, but wealth rises with it. So any R at which the wealth would be that high is ruled
out, however often we look.
"""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

FIRST_SHARE = 2 / 3  # Of the risk. A second proof is seldom needed.
GONE = -1  # In place of a row that is no longer in the pool, or of the chances of a new one.
NO_LABEL = np.array(None)
_TINY = 1e-300


def risk_of_attempt(attempt: int, confidence: float) -> float:
    """Return the risk that one proof may take. Those of attempts 0, 1, 2... add up to the whole."""
    share = FIRST_SHARE if attempt == 0 else (1 - FIRST_SHARE) / (attempt * (attempt + 1))
    return share * (1 - confidence)


@dataclass(frozen=True)
class Standing:
    """What the person has said of each row."""

    labels: np.ndarray
    """Of objects, with ``None`` for no label."""
    is_open: np.ndarray
    """The rows still to be asked about. One with no label that is not open counts as wrong."""

    @property
    def is_labelled(self) -> np.ndarray:
        return self.labels != NO_LABEL


@dataclass(frozen=True)
class Proof:
    attempt: int
    guesses: np.ndarray
    """Of objects. They are fixed before the first draw, so no later training can flatter them."""
    n_chances: np.ndarray
    """In how many draws each row took part. Those are always the first ones."""
    drawn: np.ndarray = field(default_factory=partial(np.empty, 0, int))
    rates: np.ndarray = field(default_factory=partial(np.empty, 0))
    stakes: np.ndarray = field(default_factory=partial(np.empty, 0))

    @classmethod
    def begin(cls, attempt: int, guesses: np.ndarray, standing: Standing) -> Self:
        is_open = standing.is_open
        return cls(attempt, np.where(is_open, guesses, NO_LABEL), np.where(is_open, 0, GONE))

    def drawable(self, standing: Standing) -> np.ndarray:
        """Return the mask of the open rows that no draw has taken, or left out."""
        mask = standing.is_open & (self.n_chances == len(self.drawn))
        mask[self.drawn[self.drawn != GONE]] = False
        return mask

    def with_draws(
        self, rows: np.ndarray, stakes: np.ndarray, n_draws: int, rng: np.random.Generator
    ) -> Self:
        """Draw from some drawable `rows`, one after another. A lower stake has a higher chance."""
        weights = 1 / stakes
        order = np.argsort(rng.exponential(size=len(rows)) / weights)
        weight_left = np.cumsum(weights[order][::-1])[::-1]
        taken = order[:n_draws]
        n_chances = self.n_chances.copy()
        n_chances[rows] += len(taken)
        n_chances[rows[taken]] = len(self.drawn) + 1 + np.arange(len(taken))
        return replace(
            self,
            n_chances=n_chances,
            drawn=np.r_[self.drawn, rows[taken]],
            rates=np.r_[self.rates, 1 / weight_left[: len(taken)]],
            stakes=np.r_[self.stakes, stakes[taken]],
        )

    def moved(self, old_rows: np.ndarray) -> Self:
        """Return the proof for a changed pool, given each row's earlier position or `GONE`."""
        is_old = old_rows != GONE
        new_rows = np.full(len(self.guesses) + 1, GONE)  # The last is that of `GONE` itself.
        new_rows[old_rows[is_old]] = np.flatnonzero(is_old)
        return replace(
            self,
            guesses=np.where(is_old, self.guesses[old_rows], NO_LABEL),
            n_chances=np.where(is_old, self.n_chances[old_rows], GONE),
            drawn=new_rows[self.drawn],
        )

    def pending(self, standing: Standing) -> np.ndarray:
        """Return the drawn rows that are still to be answered, in their order."""
        present = self.drawn[self.drawn != GONE]
        return present[standing.is_open[present]]

    def covered(self, standing: Standing) -> np.ndarray:
        """Return the mask of the open rows that the answered draws speak for."""
        return standing.is_open & (self.n_chances >= self._n_answered(standing))

    def most_wrong(self, standing: Standing, confidence: float) -> int:
        """Return the bound on the wrong guesses among all the rows that have no label."""
        enough = -np.log(risk_of_attempt(self.attempt, confidence))
        bets = self.bets(standing)
        n_covered = int(self.covered(standing).sum())

        def is_ruled_out(n_wrong: int) -> bool:
            return bool(bets.log_wealth(n_wrong).max() >= enough)

        among_covered = bisect_left(range(1, n_covered + 1), True, key=is_ruled_out)
        return among_covered + int(np.sum(~standing.is_labelled)) - n_covered

    def bets(self, standing: Standing) -> "Bets":
        """Settle the draws up to the first that has no answer, so that none can be passed over."""
        n_answered = self._n_answered(standing)
        drawn = self.drawn[:n_answered]
        is_labelled = standing.is_labelled
        is_right = is_labelled & (standing.labels == self.guesses)
        is_lost = (drawn == GONE) | ~is_right[drawn]
        chances_of_wrong = np.sort(self.n_chances[is_labelled & ~is_right])
        n_out = np.searchsorted(chances_of_wrong, np.arange(n_answered), side="right")
        lost = np.where(is_lost, self.stakes[:n_answered], 0)
        return Bets(self.rates[:n_answered], lost, len(chances_of_wrong) - n_out)

    def _n_answered(self, standing: Standing) -> int:
        is_pending = (self.drawn != GONE) & standing.is_open[self.drawn]
        return int(np.argmax(np.r_[is_pending, True]))


@dataclass(frozen=True)
class Bets:
    """The answered draws."""

    rates: np.ndarray
    lost: np.ndarray
    """The stake, unless the guess is known to be right."""
    n_found: np.ndarray
    """The wrong guesses that took part in the draw, and have been found by now in any way."""

    def log_wealth(self, n_wrong: int) -> np.ndarray:
        """Return it at the start and after each draw, if `n_wrong` are still to be found."""
        fair_price = (1 - self.rates * (n_wrong + self.n_found)).clip(min=_TINY)
        return np.r_[0, np.cumsum(np.log1p(-self.lost) - np.log(fair_price))]
