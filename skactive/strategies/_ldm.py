"""LDM-S: rows that a barely different model would label differently, spread apart."""

import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from skactive.strategies import Candidates, Context, Plan, Rows, Strategy, check_count, to_device
from skactive.strategies._margin import closeness
from skactive.strategies._seeding import draw_apart, inner_products

_SIGMAS = np.logspace(-5, 0, 51)
HYPOTHESES_PER_STAGE = 64
HYPOTHESES_AT_ONCE = 256


class LDM(Strategy):
    """Take rows whose prediction flips under the least disagreement, spread over the embeddings.

    Hypotheses perturb the last linear layer ever more strongly. A row's least disagree metric L is
    the smallest share of a sample of the pool that any hypothesis which flips the row also flips,
    and its score is 1 − L. From Cho, Kim, Lee, Shin and Yoo, "Querying Easily Flip-flopped Samples
    for Deep Active Learning", ICLR 2024.

    Parameters
    ----------
    patience : int, default=10
        The noise grows once this many hypotheses in a row have lowered no L in the sample.
    max_draws : int or None, default=20
        It also grows after this many. ``None`` is no limit, as published, and several times slower.
    n_samples : int, default=1000
        The size of the sample.
    shortlist : int or None, default=50
        How many of the best-scored rows to draw from, as a multiple of ``n_instances``. ``None``
        is the whole pool, as published.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(LogisticRegression(), LDM(), random_state=0)
    >>> learner.fit([[0], [10]], ["a", "b"]).query([[1], [4.9], [6], [9]])
    array([1])
    """

    def __init__(
        self,
        *,
        patience: int = 10,
        max_draws: int | None = 20,
        n_samples: int = 1000,
        shortlist: int | None = 50,
    ) -> None:
        self.patience = patience
        self.max_draws = max_draws
        self.n_samples = n_samples
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        return Plan(score=("hypotheses",), select=("embeddings",), tiebreak=_closeness)

    def prepare(self, context: Context) -> None:
        patience = check_count(self.patience, "patience")
        max_draws = sys.maxsize if self.max_draws is None else self.max_draws
        check_count(max_draws, "max_draws")
        sample = context.sample(check_count(self.n_samples, "n_samples"))
        self._hypotheses = context.hypotheses()
        least = np.ones(len(sample), np.float32)
        flips_at = np.empty((0, len(sample)), np.float32)
        sigmas: list[float] = []
        disagreements = []
        for sigma in _SIGMAS:
            n_unchanged = 0
            end = len(sigmas) + max_draws
            while n_unchanged < patience and len(sigmas) < end:
                index = len(sigmas)
                if index % HYPOTHESES_AT_ONCE == 0:
                    flips_at = self._hypotheses.flip_sigmas(
                        sample, range(index, index + HYPOTHESES_AT_ONCE)
                    )
                flips = flips_at[index % HYPOTHESES_AT_ONCE] < sigma
                rho = np.float32(flips.mean())
                sigmas.append(sigma)
                disagreements.append(rho)
                is_lowered = flips & (rho < least)
                least[is_lowered] = rho
                n_unchanged = 0 if is_lowered.any() else n_unchanged + 1
        self._sigmas = np.array(sigmas)
        self._disagreements = np.array(disagreements)

    def score(self, chunk: Rows) -> Tensor:
        least = chunk.probs.new_ones(len(chunk))
        unflipped = np.arange(len(chunk))
        order = np.argsort(self._disagreements, kind="stable")
        if not least.is_cpu:  # A GPU would wait longer to drop rows than it takes to score them.
            return 1 - self._least_disagreement(chunk, order)
        # In order of disagreement, a row is settled by the first stage that flips it.
        for start in range(0, len(order), HYPOTHESES_PER_STAGE):
            found = self._least_disagreement(chunk, order[start : start + HYPOTHESES_PER_STAGE])
            least[torch.from_numpy(unflipped)] = found
            left = np.flatnonzero(found.numpy() == 1)
            if len(left) == 0:
                break
            chunk, unflipped = chunk[left], unflipped[left]
        return 1 - least

    def select(
        self, candidates: Candidates, n_instances: int, context: Context
    ) -> Tensor | list[int]:
        least = 1 - candidates.scores.astype(float)
        directions = normalize(candidates.embeddings, dim=1)
        weights = to_device(
            _seeding_weights(least, n_instances), directions.device, directions.dtype
        )

        def squared_distances(rows: Any, centres: Tensor) -> Tensor:
            return (weights[rows, None] * (1 - inner_products(directions, rows, centres))).square()

        first = to_device(least.argmin(), directions.device)
        return draw_apart(first, n_instances, squared_distances, context.rng)

    def upper(self, n_classes: int) -> float:
        return 1.0

    def _least_disagreement(self, rows: Rows, indices: np.ndarray) -> Tensor:
        """For each row, the least disagreement of those hypotheses that flip it; else 1."""
        votes = self._hypotheses.predict(rows, indices, self._sigmas[indices])
        rho = to_device(self._disagreements[indices], votes.device, rows.probs.dtype)
        return torch.where(votes != rows.probs.argmax(dim=1), rho[:, None], 1).amin(dim=0)


def _closeness(rows: Rows) -> Tensor:
    return closeness(rows.probs)


def _seeding_weights(least: np.ndarray, n_instances: int) -> np.ndarray:
    """The paper's γ: 1 for the best `n_instances` rows, and as much again shared by the rest."""
    rest = np.argsort(least, kind="stable")[n_instances:]
    weights = np.ones(len(least))
    if least[rest].any():
        threshold = least[rest][least[rest] > 0].min()
        weights[rest] = np.exp(-(least[rest] - threshold).clip(min=0) / threshold)
    if len(rest):
        weights[rest] *= n_instances / weights[rest].sum()
    return weights.clip(max=1)
