"""LDM-S: rows that a barely different model would label differently, spread apart."""

import sys

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from skactive.strategies import Candidates, Context, Plan, Rows, Strategy, check_count
from skactive.strategies._margin import closeness
from skactive.strategies._seeding import draw_apart

_SIGMAS = np.logspace(-5, 0, 51)
HYPOTHESES_PER_STAGE = 64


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
        least = torch.ones(len(sample), device=sample.probs.device)
        sigmas: list[float] = []
        disagreements = []
        for sigma in _SIGMAS:
            n_unchanged, end = 0, len(sigmas) + max_draws
            # However they turn out, this many more are needed, so they are drawn together.
            while n_draws := min(patience - n_unchanged, end - len(sigmas)):
                indices = len(sigmas) + np.arange(n_draws)
                sigmas += [sigma] * n_draws
                flips = self._flips(sample, indices, np.full(n_draws, sigma))
                disagreements.append(rho := flips.float().mean(dim=1))
                for bounds in torch.where(flips, rho[:, None], 1):
                    n_unchanged = 0 if (bounds < least).any() else n_unchanged + 1
                    least = least.minimum(bounds)
        self._sigmas = np.array(sigmas)
        self._disagreements = torch.cat(disagreements).cpu().numpy()

    def score(self, chunk: Rows) -> Tensor:
        least = chunk.probs.new_ones(len(chunk))
        unflipped = np.arange(len(chunk))
        # In order of disagreement, a row is settled by the first stage that flips it.
        order = np.argsort(self._disagreements, kind="stable")
        for start in range(0, len(order), HYPOTHESES_PER_STAGE):
            stage = order[start : start + HYPOTHESES_PER_STAGE]
            flips = self._flips(chunk, stage, self._sigmas[stage])
            rho = least.new_tensor(self._disagreements[stage])
            least[unflipped] = torch.where(flips, rho[:, None], 1).amin(dim=0)
            left = np.flatnonzero(~flips.any(dim=0).cpu().numpy())
            if len(left) == 0:
                break
            chunk, unflipped = chunk[left], unflipped[left]
        return 1 - least

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> list[int]:
        least = 1 - candidates.scores.astype(float)
        directions = normalize(candidates.embeddings, dim=1)
        weights = directions.new_tensor(_seeding_weights(least, n_instances))

        def squared_distances(row: int) -> Tensor:
            return (weights * (1 - directions @ directions[row])).square()

        return draw_apart(int(least.argmin()), n_instances, squared_distances, context.rng)

    def upper(self, n_classes: int) -> float:
        return 1.0

    def _flips(self, rows: Rows, indices: np.ndarray, sigmas: np.ndarray) -> Tensor:
        """Whether each hypothesis changes each row's prediction, as (hypotheses, rows)."""
        return self._hypotheses.predict(rows, indices, sigmas) != rows.probs.argmax(dim=1)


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
