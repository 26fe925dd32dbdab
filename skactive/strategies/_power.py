"""Power sampling: any score, drawn at random instead of taken from the top."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from skactive import strategies
from skactive.strategies import Candidates, Context, Plan, Rows, Strategy, check_between
from skactive.strategies._named import HoldsStrategy


class PowerSampling(HoldsStrategy, Strategy):
    """Draw the batch, without replacement, in proportion to a power of another strategy's score.

    Chance keeps near-copies apart at no cost. Rows that score zero or less go last. A rescaler
    decides the shortlist, and the draws use the raw scores. From Kirsch, Farquhar, Atighehchian,
    Jesson, Branchaud-Charron and Gal, "Stochastic Batch Acquisition: A Simple Baseline for Deep
    Active Learning", arXiv:2106.12059.

    Parameters
    ----------
    strategy : str or Strategy, default="bald"
        Gives the scores. Its own way of selecting is not used.
    beta : float, default=1.0
        The power. The larger it is, the nearer the batch is to the top scores.
    shortlist : int or None, default=200
        How many of the best-scored rows to draw from, as a multiple of ``n_instances``. ``None``
        is the whole pool, as published.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(LogisticRegression(), PowerSampling(strategy="margin", beta=50))
    >>> learner.fit([[0], [10]], ["a", "b"]).query([[1], [5], [9]])
    array([1])
    """

    def __init__(
        self, *, strategy: str | Strategy = "bald", beta: float = 1.0, shortlist: int | None = 200
    ) -> None:
        self.strategy = strategy
        self.beta = beta
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        plan = self._new_scorer().plan_query()
        return Plan(
            score=plan.score,
            n_passes=plan.n_passes,
            layers=plan.layers,
            multi_label=plan.multi_label,
        )

    def prepare(self, context: Context) -> None:
        check_between(self.beta, "beta", 0)
        self._scorer = self._new_scorer()
        self._scorer.prepare(context)

    def score(self, chunk: Rows) -> Tensor | ArrayLike:
        return self._scorer.score(chunk)

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> np.ndarray:
        positive = candidates.scores > 0
        log_scores = np.log(np.where(positive, candidates.scores, 1))
        keys = log_scores + context.rng.gumbel(scale=1 / self.beta, size=len(candidates))
        return np.lexsort((-keys, ~positive))[:n_instances]

    def upper(self, n_classes: int) -> float | None:
        return self._new_scorer().upper(n_classes)

    def carried_state(self) -> dict[str, Any]:
        return (self._scorer if hasattr(self, "_scorer") else self._new_scorer()).carried_state()

    def _new_scorer(self) -> Strategy:
        """Return the inner strategy, with the state that this one carries for it."""
        scorer = strategies.get_strategy(self.strategy)
        for name, first in scorer.carried_state().items():
            setattr(scorer, name, getattr(self, name, first))
        return scorer
