"""Which rows to ask about next, so that a whole pool is soon known to be right enough."""

import math
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from skactive._utils.parts import in_parts
from skactive._utils.seeds import derive
from skactive._utils.validation import check_between
from skactive.inspection._finishing_plan import Plan, cheapest_plan, corrected, stakes_for
from skactive.inspection._guesser import PART_ROWS, Guesser
from skactive.inspection._proof import NO_LABEL, Proof, Standing, risk_of_attempt

N_TRIALS = 60  # Guesses that are checked before a proof begins, as its risk can't be had back.
N_OUTCOMES_KEPT = 300  # The latest say most about the model of today.
MIN_BATCH = 10
BATCH_SHARE = 0.1  # Of the labels so far, so that a larger pool needs few more rounds.
DRAWN_AT_ONCE = 0.2  # Of the draws that are likely to be needed, so that few are wasted.
WORTH_RESTARTING = 0.7  # A new proof must cost no more than this share of going on.
SURELY_OUTRIGHT = 0.7  # Of the rows planned so. Training may yet spare the others.
LITTLE_DOUBT = 0.3
N_BY_STRATEGY = 200  # The first labels, which are to find the classes more than to mend guesses.
_ROUNDING = 1e-9

_no_rows = partial(np.empty, 0, int)


@dataclass(frozen=True)
class Opinion:
    """What a model makes of each open row."""

    guesses: np.ndarray
    doubts: np.ndarray
    """The probability that the guess is wrong."""
    doubts_of_proof: np.ndarray
    """The same for the proof's guess, which may be an earlier model's."""

    @classmethod
    def of(cls, guesser: Guesser, standing: Standing, proof: Proof | None) -> Self:
        n_rows = len(standing.labels)
        opinion = cls(np.full(n_rows, None), np.ones(n_rows), np.ones(n_rows))
        for rows in in_parts(np.flatnonzero(~standing.is_labelled), PART_ROWS):
            probs = np.nan_to_num(guesser.probs(rows))
            guesses, confidences = guesser.likeliest(probs)
            opinion.guesses[rows] = guesses.astype(object)
            opinion.doubts[rows] = 1 - confidences
            if proof:
                opinion.doubts_of_proof[rows] = 1 - guesser.chances(probs, proof.guesses[rows])
        return opinion


@dataclass(frozen=True)
class Step:
    """The rows to ask about next, of one kind or the other."""

    n_left: int
    """About how many labels are still needed, these included."""
    doubtful: np.ndarray = field(default_factory=_no_rows)
    drawn: np.ndarray = field(default_factory=_no_rows)
    """These prove the bound, so whoever labels them should see no guess."""
    likely_right: np.ndarray = field(default_factory=_no_rows)
    """Rows that are to be labelled outright later, though their guesses are mostly right."""


class Finisher:
    """Keeps the `proof`. The doubtful rows are labelled outright, and the rest are sampled."""

    def __init__(self, accuracy: float, confidence: float, seed: int) -> None:
        self.accuracy = 1.0 if accuracy == 1 else check_between(accuracy, "The accuracy", 0, 1)
        self.confidence = check_between(confidence, "The confidence", 0, 1)
        self.seed = seed
        self.proof: Proof | None = None
        self._outcomes = deque[tuple[float, bool]](maxlen=N_OUTCOMES_KEPT)

    def n_allowed(self, n_rows: int) -> int:
        return math.floor((1 - self.accuracy) * n_rows + _ROUNDING)

    def most_wrong(self, standing: Standing) -> int:
        if self.proof is None:
            return int(np.sum(~standing.is_labelled))
        return self.proof.most_wrong(standing, self.confidence)

    def is_done(self, standing: Standing) -> bool:
        return self.most_wrong(standing) <= self.n_allowed(len(standing.labels))

    def guesses(self, opinion: Opinion) -> np.ndarray:
        """Return the labels that the bound is about: the proof's guesses, where it has any."""
        if self.proof is None:
            return opinion.guesses
        return np.where(self.proof.guesses == NO_LABEL, opinion.guesses, self.proof.guesses)

    def learn_from(self, opinion: Opinion, rows: np.ndarray, labels: np.ndarray) -> None:
        """Note how a model's guesses turned out, to tell how far its doubts can be believed."""
        for row in rows:
            if opinion.guesses[row] is not None and labels[row] is not None:
                self._outcomes.append((opinion.doubts[row], opinion.guesses[row] != labels[row]))

    def next_step(self, standing: Standing, opinion: Opinion, min_batch: int = MIN_BATCH) -> Step:
        """Plan afresh, and draw if the plan says so. Some row must be open."""
        doubts = self._believed(opinion.doubts)
        plan = self._plan_anew(standing, doubts)
        if self.proof:
            doubts_of_proof = self._believed(opinion.doubts_of_proof)
            going_on = self._plan_to_go_on(self.proof, standing, doubts_of_proof)
            if plan.cost + min_batch > WORTH_RESTARTING * going_on.cost:
                return self._step(going_on, standing, doubts_of_proof, min_batch)
        is_ready = len(self._outcomes) >= N_TRIALS or self.proof
        if plan.n_outright or not is_ready:
            return _doubtful_step(plan, standing, doubts, min_batch)
        self.proof = Proof.begin(self._next_attempt, opinion.guesses, standing)
        opinion.doubts_of_proof[:] = opinion.doubts
        return self._step(plan, standing, doubts, min_batch)

    @property
    def _next_attempt(self) -> int:
        return self.proof.attempt + 1 if self.proof else 0

    def _believed(self, doubts: np.ndarray) -> np.ndarray:
        met, were_wrong = np.reshape(self._outcomes, (-1, 2)).T
        return corrected(doubts, met, were_wrong > 0)

    def _n_allowed_among_open(self, standing: Standing) -> int:
        n_set_aside = np.sum(~standing.is_labelled & ~standing.is_open)
        return self.n_allowed(len(standing.labels)) - int(n_set_aside)

    def _plan_anew(self, standing: Standing, doubts: np.ndarray) -> Plan:
        needed = -math.log(risk_of_attempt(self._next_attempt, self.confidence))
        return cheapest_plan(doubts[standing.is_open], self._n_allowed_among_open(standing), needed)

    def _plan_to_go_on(self, proof: Proof, standing: Standing, doubts: np.ndarray) -> Plan:
        n_allowed = self._n_allowed_among_open(standing)
        bets = proof.bets(standing)
        needed = -math.log(risk_of_attempt(proof.attempt, self.confidence))
        needed -= bets.log_wealth(max(0, n_allowed) + 1)[-1]
        covered = proof.covered(standing)
        plan = cheapest_plan(doubts[covered], n_allowed, needed, bets.rates.sum())
        n_uncovered = int(np.sum(standing.is_open & ~covered))
        return Plan(plan.n_outright + n_uncovered, plan.n_draws, plan.top_stake)

    def _step(self, plan: Plan, standing: Standing, doubts: np.ndarray, min_batch: int) -> Step:
        proof = self.proof
        assert proof is not None
        n_pending = len(proof.pending(standing))
        rows = np.flatnonzero(proof.drawable(standing))
        if not n_pending and (plan.n_outright or not len(rows)):
            is_uncovered = ~proof.covered(standing)
            return _doubtful_step(plan, standing, doubts + is_uncovered, min_batch)
        n_wanted = max(min_batch, round(DRAWN_AT_ONCE * plan.n_draws)) - n_pending
        if n_wanted > 0 and len(rows) and not plan.n_outright:
            seed = derive(self.seed, "finishing", proof.attempt, len(proof.drawn))
            stakes = stakes_for(doubts[rows], plan.top_stake)
            self.proof = proof.with_draws(rows, stakes, n_wanted, np.random.default_rng(seed))
        assert self.proof is not None
        return Step(max(1, plan.cost), drawn=self.proof.pending(standing))


def is_beginner(n_labels: int, n_rows: int) -> bool:
    """Whether a learner's own strategy should still choose."""
    return n_labels < min(N_BY_STRATEGY, n_rows // 20)


def batch_size(standing: Standing, min_batch: int = MIN_BATCH) -> int:
    """Return how many labels are worth training again for."""
    return max(2 * min_batch, round(BATCH_SHARE * standing.is_labelled.sum()))


def _doubtful_step(plan: Plan, standing: Standing, doubts: np.ndarray, min_batch: int) -> Step:
    rows = np.flatnonzero(standing.is_open)
    size = min(batch_size(standing, min_batch), max(min_batch, plan.n_outright // 2))
    if not plan.n_draws:  # Each label then lowers the bound by one.
        size = min(size, max(1, plan.n_outright))
    by_doubt = rows[np.argsort(-doubts[rows], kind="stable")]
    soon = by_doubt[: int(SURELY_OUTRIGHT * plan.n_outright)]
    return Step(max(1, plan.cost), by_doubt[:size], likely_right=soon[doubts[soon] < LITTLE_DOUBT])
