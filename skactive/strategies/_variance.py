"""The default strategy: the labels that leave least unknown about the rows that matter."""

import math
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import normalize

from skactive.strategies import Candidates, Context, Plan, Rows, Strategy, to_device
from skactive.strategies._balanced import BalancedSampling
from skactive.strategies._gaussian_process import NEAR, GaussianProcess
from skactive.strategies._similarity import CosineSpace, near_copies, nearest_cosine

MIN_DIMENSIONS = 64
NEED_POWER = 0.4  # Higher meets more rare rows, but dwells on the classes that are found already.
SIZE_PRIOR = 5  # Rows added to each class's estimated size, which may be near zero.
SEARCH_SHARE = 0.05  # Of the batch.
SEARCH_POWER = 4  # So that the search serves only the rows of greatest variance.
SEARCH_ODDS = 0.1  # The least chance of a place on the shortlist, where the usual is 1.
N_GROUPS = 10  # Each has a shortlist of at least 200 rows, and together they fill a block.

# These bound time and memory.
BLOCK_ROWS, MAX_SAMPLE_ROWS, MAX_SCREENED_ROWS = 2000, 1024, 20_000


class VarianceReduction(Strategy):
    """Pick the rows whose labels would say most about the rest, above all about rare classes.

    A Bayesian linear model on the embeddings has a variance that falls with each label, whatever
    that label is. Each pick is the row that removes most variance from doubtful rows of small
    classes, weighted by how likely it is to be of a class with few labels. One pick in twenty goes
    instead where the variance is greatest, to find classes that have no label. The idea is that of
    Cohn, Ghahramani and Jordan, "Active Learning with Statistical Models" (1996).

    That needs embeddings in which no few directions drown the rest, such as
    :class:`~skactive.models.PoolFeatures` gives. Where they have fewer than 64 effective
    dimensions, the picks are made as :class:`BalancedSampling` makes them. Either way, a near-copy
    of a labelled or picked row is taken only when little else is left.

    With no labels yet, it spreads the first batch with equal regard for dense and sparse regions.
    While all labels are of one class, it does the same over the regions that they don't cover.

    Parameters
    ----------
    shortlist : int or None, default=20
        How many rows compete for each pick; at least 2,000 do in all. ``None`` is the whole pool.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> X, y = make_blobs([900, 70, 30], centers=6 * np.eye(3, 200), random_state=0)
    >>> learner = ActiveLearner(LogisticRegression(), VarianceReduction(), random_state=0)
    >>> picks = learner.fit(X[:60], y[:60]).query(X, 20, exclude=range(60))
    >>> learner.query_info_["method"], bool((y[picks] > 0).mean() > 0.7)
    ('variance', True)
    """

    def __init__(self, *, shortlist: int | None = 20) -> None:
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        return replace(BalancedSampling().plan_query(), group=self._group)

    def prepare(self, context: Context) -> None:
        self._counts = np.bincount(context.labels, minlength=context.n_classes)
        self._balanced: BalancedSampling | None = BalancedSampling(shortlist=self.shortlist)
        if context.n_instances is not None:
            sample = context.sample(MAX_SAMPLE_ROWS)
            self._dimensions = _effective_dimensions(sample.embeddings)
            if self._dimensions >= MIN_DIMENSIONS:
                self._balanced = None
                self._usual_need = float(need(sample.probs, self._counts).mean())
            context.info.update(
                method="balanced" if self._balanced else "variance", dimensions=self._dimensions
            )
        if self._balanced:
            self._balanced.prepare(context)

    def score(self, chunk: Rows) -> Tensor:
        if self._balanced:
            return self._balanced.score(chunk)
        # The top scores are then a draw without replacement, in proportion to the odds.
        odds = self._odds(chunk)
        return odds / (odds - chunk.noise.log())

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> np.ndarray:
        sample = context.sample(MAX_SAMPLE_ROWS)
        space = CosineSpace(sample.embeddings, shorten=self._balanced is not None)
        shuffled = context.rng.spawn(1)[0].permutation(len(context.labels))
        known = space(context.labelled[shuffled].embeddings)
        if self._balanced:
            return self._balanced_picks(
                self._balanced, candidates, n_instances, context, space, known
            )
        distinct = np.flatnonzero(~candidates.copies)
        if len(distinct) <= n_instances:
            return np.argsort(candidates.copies, kind="stable")[:n_instances]
        kept = distinct[: max(BLOCK_ROWS, (self.shortlist or len(distinct)) * n_instances)]
        rows = candidates[kept]
        points, probs = space(rows.embeddings), rows.probs.float()
        counts = to_device(self._counts, probs.device, probs.dtype)

        # Each candidate stands for the rows like it that were not drawn.
        sampling_weight = torch.ones_like(probs[:, 0])
        if len(rows) < context.n_pool - candidates.copies.sum():
            cutoff = float(rows.scores.min())
            sampling_weight /= inclusion_probability(self._odds(rows).float(), cutoff)
        importance = sampling_weight * doubt_by_size(probs, counts + sampling_weight @ probs)

        picks = [probs.new_empty(0, dtype=torch.long)]
        for indices, n_picks in _blocks(len(rows), n_instances):
            block = to_device(indices, probs.device)
            process = GaussianProcess(
                space, points[block], torch.cat([points[torch.cat(picks)], known])
            )
            process.aim_at(importance[block])
            # Chance rounds the search's share, so that batches of one get it too.
            n_searches = min(n_picks, int(SEARCH_SHARE * n_picks + context.rng.random()))
            for _ in range(n_picks - n_searches):
                picks.append(block[process.pick(need(probs[block], counts))])
                counts += probs[picks[-1]][0]
            if n_searches:
                strangeness = (process.variance / process.variance.max()) ** SEARCH_POWER
                process.aim_at(sampling_weight[block] * strangeness)
                picks += [block[process.pick()] for _ in range(n_searches)]
        return kept[torch.cat(picks).cpu().numpy()]

    def select_first(self, points: Tensor, n_instances: int, rng: np.random.Generator) -> list[int]:
        return self.select_unlike(points, points[:0], n_instances, rng)

    def select_unlike(
        self, points: Tensor, known: Tensor, n_instances: int, rng: np.random.Generator
    ) -> list[int]:
        space, picks = CosineSpace(points, shorten=False), list[int]()
        points, known = space(points), space(known)
        for block, n_picks in _blocks(len(points), n_instances):
            likeness = space.overlap(points[block] @ points[block].T)
            covered = space.overlap(
                nearest_cosine(points[block], torch.cat([known, points[picks]]))
            )
            # A region counts by its extent and not by its rows, or the common classes would win.
            weights = 1 / likeness.sum(dim=1)
            likeness.fill_diagonal_(1e-3)  # An outlier stands for nothing but itself.
            chosen: list[int] = []
            for _ in range(n_picks):
                gains = (likeness - covered).clamp_(min=0) @ weights
                gains[chosen] = -1
                chosen.append(int(gains.argmax()))
                covered = covered.maximum(likeness[chosen[-1]])
                covered[chosen[-1]] = 1
            picks += block[chosen].tolist()
        return picks

    def upper(self, n_classes: int) -> float:
        return 1.0

    def _group(self, chunk: Rows) -> Tensor | ArrayLike:
        group = self._balanced.plan_query().group if self._balanced else None
        return group(chunk) if group else chunk.positions % N_GROUPS

    def _odds(self, rows: Rows) -> Tensor:
        """Each row's relative chance of a place on the shortlist."""
        return (need(rows.probs, self._counts) / self._usual_need).clamp(max=1e6) + SEARCH_ODDS

    def _balanced_picks(
        self,
        balanced: BalancedSampling,
        candidates: Candidates,
        n_instances: int,
        context: Context,
        space: CosineSpace,
        known: Tensor,
    ) -> np.ndarray:
        """Return the picks of `balanced`; if some are near-copies, those that it makes without."""
        # In few dimensions, rows lie close together without being copies.
        near = space.width * NEAR * min(1, self._dimensions / MIN_DIMENSIONS)
        picks = balanced.select(candidates, n_instances, context)
        if not near_copies(space(candidates[picks].embeddings), known, near).any():
            return picks
        screened = np.r_[
            picks, np.setdiff1d(np.arange(min(len(candidates), MAX_SCREENED_ROWS)), picks)
        ]
        distinct = screened[~near_copies(space(candidates[screened].embeddings), known, near)]
        if len(distinct) <= n_instances:
            return np.r_[distinct, picks[~np.isin(picks, distinct)]][:n_instances]
        distinct.sort()
        return distinct[balanced.select(candidates[distinct], n_instances, context)]


def need(probs: Tensor, counts: np.ndarray | Tensor) -> Tensor:
    """Large for a row that is likely to be of a class with few labels."""
    return (probs @ to_device(1 / (counts + 1), probs.device, probs.dtype)) ** NEED_POWER


def doubt_by_size(probs: Tensor, class_sizes: Tensor) -> Tensor:
    """Large for a row that may or may not be of a small class."""
    # The floor still spreads the picks where a forest or a tree is sure of every row.
    return (probs * (1 - probs) + 1e-6) @ (class_sizes + SIZE_PRIOR).rsqrt()


def inclusion_probability(odds: Tensor, cutoff: float) -> Tensor:
    """The chance that a row with these odds scores above `cutoff`."""
    return -torch.expm1(odds * (cutoff - 1) / cutoff)


def _blocks(n_rows: int, n_picks: int) -> list[tuple[np.ndarray, int]]:
    """Deal rows and picks into blocks, as the work in one is quadratic in its size."""
    n_blocks = min(n_picks, math.ceil(n_rows / BLOCK_ROWS))
    shares = [len(range(first, n_picks, n_blocks)) for first in range(n_blocks)]
    return [(np.arange(first, n_rows, n_blocks)[:BLOCK_ROWS], n) for first, n in enumerate(shares)]


def _effective_dimensions(embeddings: Tensor) -> float:
    """The d at which random directions have the mean squared cosine of these rows, which is 1/d."""
    directions = normalize((embeddings - embeddings.mean(dim=0)).float(), eps=1e-30)
    squares = float((directions @ directions.T).square_().fill_diagonal_(0).sum())
    n_pairs = len(directions) * (len(directions) - 1)
    return min(embeddings.shape[1], n_pairs / squares) if squares > 0 else 1.0
