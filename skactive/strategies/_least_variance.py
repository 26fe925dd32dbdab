"""The labels that leave least unknown about the rows that matter."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from skactive.strategies import Candidates, Context, Plan, Rows, Strategy, to_device
from skactive.strategies._balanced import BalancedSampling, copies_last
from skactive.strategies._gaussian_process import GaussianProcess
from skactive.strategies._similarity import BLOCK_ROWS, CosineSpace, deal

NEED_POWER = 0.4  # Higher meets more rare rows, but dwells on the classes that are found already.
SIZE_PRIOR = 5  # Rows added to each class's estimated size, which may be near zero.
MIN_DOUBT = 1e-6  # Still spreads the picks where a forest or a tree is sure of every row.
SEARCH_SHARE = 0.05  # Of the batch.
SEARCH_POWER = 4  # So that the search serves only the rows of greatest variance.
SEARCH_ODDS = 0.1  # The least chance of a place on the shortlist, where the usual is 1.
MAX_ODDS = 1e6  # Past this, a score would round to 1.
N_GROUPS = 10  # Each has a shortlist of at least 200 rows, and together they fill a block.
MAX_SAMPLE_ROWS = 1024  # Enough for the embeddings' centre and scale.


class LeastVariance(Strategy):
    """Each pick maximises need(row) × Σ importance(other) × the variance that it takes from other.

    The sum runs over the shortlist, which is drawn at random in proportion to need.
    """

    def __init__(self, *, shortlist: int | None) -> None:
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        return replace(BalancedSampling().plan_query(), group=_by_position)

    def prepare(self, context: Context) -> None:
        self._counts = context.counts
        sample = context.sample(MAX_SAMPLE_ROWS)
        self._usual_need = float(self._need(sample.probs, self._counts).mean())

    def score(self, chunk: Rows) -> Tensor:
        # The top scores are then a draw without replacement, in proportion to the odds.
        odds = self._odds(chunk)
        return odds / (odds - chunk.noise.log())

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> np.ndarray:
        distinct = np.flatnonzero(~candidates.copies)
        if len(distinct) <= n_instances:
            return copies_last(candidates)[:n_instances]
        n_competing = max(BLOCK_ROWS, (self.shortlist or len(distinct)) * n_instances)
        competing = distinct[:n_competing]
        rows = candidates[competing]

        # Each candidate stands for the rows like it that were not drawn.
        sampling_weight = torch.ones_like(rows.probs[:, 0], dtype=torch.float32)
        if len(rows) < context.n_pool - candidates.copies.sum():
            cutoff = float(rows.scores.min())
            sampling_weight /= inclusion_probability(self._odds(rows).float(), cutoff)
        picks = self._pick(rows, sampling_weight, n_instances, context)
        return competing[picks.cpu().numpy()]

    def _need(self, probs: Tensor, counts: np.ndarray | Tensor) -> Tensor:
        return need(probs, counts)

    def _odds(self, rows: Rows) -> Tensor:
        """Each row's relative chance of a place on the shortlist."""
        relative_need = self._need(rows.probs, self._counts) / self._usual_need
        return relative_need.clamp(max=MAX_ODDS) + SEARCH_ODDS

    def _pick(
        self, rows: Rows, sampling_weight: Tensor, n_instances: int, context: Context
    ) -> Tensor:
        space = CosineSpace(context.sample(MAX_SAMPLE_ROWS).embeddings, shorten=False)
        shuffled = context.rng.spawn(1)[0].permutation(len(context.labels))
        labelled = space(context.labelled[shuffled].embeddings)
        points = space(rows.embeddings)
        probs = rows.probs.float()
        counts = to_device(self._counts, probs.device, probs.dtype)
        class_sizes = counts + sampling_weight @ probs
        importance = sampling_weight * doubt_by_size(probs, class_sizes)

        picks = [probs.new_empty(0, dtype=torch.long)]
        for indices, n_picks in deal(len(rows), n_instances):
            block = to_device(indices, probs.device)
            known = torch.cat([points[torch.cat(picks)], labelled])
            process = GaussianProcess(space, points[block], known)
            # Chance rounds the search's share, so that batches of one get it too.
            n_searches = min(n_picks, int(SEARCH_SHARE * n_picks + context.rng.random()))

            process.aim_at(importance[block])
            for _ in range(n_picks - n_searches):
                pick = block[process.pick(self._need(probs[block], counts))]
                counts += probs[pick][0]
                picks.append(pick)
            if n_searches:
                strangeness = (process.variance / process.variance.max()) ** SEARCH_POWER
                process.aim_at(sampling_weight[block] * strangeness)
                picks += [block[process.pick()] for _ in range(n_searches)]
        return torch.cat(picks)


class LeastVarianceOfSets(LeastVariance):
    """With several labels a row, the need is a row's doubt about the classes that have few."""

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        self._is_drawing = context.n_instances is not None

    def score(self, chunk: Rows) -> Tensor:
        return super().score(chunk) if self._is_drawing else self._need(chunk.probs, self._counts)

    def _need(self, probs: Tensor, counts: np.ndarray | Tensor) -> Tensor:
        rarity = to_device(1 / (counts + 1), probs.device, probs.dtype)
        return (probs * (1 - probs) + MIN_DOUBT) @ rarity / len(rarity)


def need(probs: Tensor, counts: np.ndarray | Tensor) -> Tensor:
    """Large for a row that is likely to be of a class with few labels."""
    return (probs @ to_device(1 / (counts + 1), probs.device, probs.dtype)) ** NEED_POWER


def doubt_by_size(probs: Tensor, class_sizes: Tensor) -> Tensor:
    """Large for a row that may or may not be of a small class."""
    return (probs * (1 - probs) + MIN_DOUBT) @ (class_sizes + SIZE_PRIOR).rsqrt()


def inclusion_probability(odds: Tensor, cutoff: float) -> Tensor:
    """The chance that a row with these odds scores above `cutoff`."""
    return -torch.expm1(odds * (cutoff - 1) / cutoff)


def _by_position(rows: Rows) -> np.ndarray:
    return rows.positions % N_GROUPS
