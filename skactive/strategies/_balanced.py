"""Labels go to the classes that have fewest."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from skactive.strategies import Candidates, Context, Plan, Rows, Strategy, to_device
from skactive.strategies._similarity import (
    CosineSpace,
    nearest_cosine,
    neighbours_mean,
    one_hot_rows,
)

_NEIGHBOURS = 10
_NEIGHBOURS_WEIGHT = 0.75  # With few labels, they are right more often than the row's own belief.
MIN_EXPLORATION = 0.05  # Of the batch.
# Above 5%, outliers of known classes crowd out the rows of an unseen class.
_FAR_SHARE = 0.05  # Of the pool.
MAX_SET_ASIDE = 0.5  # Of the far rows. The rest may be what their class needs most.
FAR_MARGIN = 1e-5  # Keeps rounding from deciding which of two equal rows is far.
MIN_WEIGHT = 1e-9  # Still spreads the picks where a forest or a tree is sure of every row.
MIN_SHORTLIST = 200

# These bound time and memory.
MIN_SAMPLE_ROWS = 64
MAX_SAMPLE_ROWS = 6000
MAX_SAMPLE_NUMBERS = 2**23
MAX_LANDMARKS = 256


class BalancedSampling(Strategy):
    """Spend the batch on the classes with fewest labels, where the model is most likely wrong.

    1. Dividing the probabilities by the root of each class's label count corrects the model's lean
       towards common classes. A row's class is the likeliest after that, and its score is this
       belief times the probability that the model gives to the other classes.
    2. Each pick goes to the class with the fewest labels and picks.
    3. A class's best-scored rows are weighed again, with their nearest neighbours' beliefs.
    4. Its picks are the rows that best cover that weight where its labelled rows don't.

    A twentieth of the batch looks for unseen classes, among the rows far from every label. That
    share grows when declared classes have no label. An exact copy of a labelled or picked row is
    taken only when nothing else is left. Any classifier with probabilities will do.

    Parameters
    ----------
    shortlist : int or None, default=20
        How many of a class's best-scored rows compete for each of its picks. ``None`` is all.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> X, y = make_blobs([900, 70, 30], centers=[[0, 0], [5, 0], [0, 5]], random_state=0)
    >>> learner = ActiveLearner(LogisticRegression(), BalancedSampling(), random_state=0)
    >>> picks = learner.fit(X[:60], y[:60]).query(X, 20, exclude=range(60))
    >>> bool((y[picks] > 0).mean() > 0.7)  # The rare classes are a tenth of the pool.
    True
    """

    def __init__(self, *, shortlist: int | None = 20) -> None:
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        return Plan(
            select=("embeddings",), min_shortlist=MIN_SHORTLIST, group=self._group, skip_copies=True
        )

    def prepare(self, context: Context) -> None:
        self._counts = context.counts
        if context.n_instances is None:
            return
        sample = context.sample(_sample_size(context))
        self._space = CosineSpace(sample.embeddings)
        evenly = _evenly_by_class(context)[: _sample_size(context)]
        self._known = self._space(context.labelled[evenly].embeddings)
        self._known_labels = context.labels[evenly]

        # A frozen model can predict a class that has no label, and then needs no search for it.
        predicted = self._beliefs(sample).argmax(dim=1).cpu().numpy()
        unseen = np.setdiff1d(np.flatnonzero(self._counts == 0), predicted)
        self._exploration = max(MIN_EXPLORATION, len(unseen) / context.n_classes / 2)
        familiarity = self._familiarity(sample).sort().values
        self._far_below = familiarity[int(_FAR_SHARE * len(sample))] - FAR_MARGIN
        # Enough of the far rows are set aside to fill the search's shortlist.
        n_far = _FAR_SHARE * context.n_pool
        self._set_aside = min(MAX_SET_ASIDE, context.n_shortlist / n_far)

    def score(self, chunk: Rows) -> Tensor:
        belief, classes = self._beliefs(chunk).max(dim=1, keepdim=True)
        return belief[:, 0] * chunk.probs.scatter(1, classes, 0).sum(dim=1).clamp(max=1)

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> np.ndarray:
        distinct = np.flatnonzero(~candidates.copies)
        if len(distinct) <= n_instances:
            return copies_last(candidates)[:n_instances]
        groups = candidates.groups[distinct]
        turns = self._take_turns(groups, n_instances, context.rng)
        shares = np.bincount(turns, minlength=context.n_classes + 1)

        # A class's best rows compete for its picks, and all the far rows for the search's.
        room = shares * (self.shortlist or len(groups))
        room[-1] = len(groups) if shares[-1] else 0
        competing = _rank_within(groups) < room[groups]
        indices = distinct[competing]
        groups = groups[competing]
        rows = candidates[indices]
        points = self._space(rows.embeddings)
        missed = self._with_neighbours(rows, points, context) * (1 - rows.probs.float())

        chosen = []
        for group in np.flatnonzero(shares).tolist():
            members = to_device(np.flatnonzero(groups == group), points.device)
            if group < context.n_classes:
                weights = missed[members, group] + MIN_WEIGHT
                of_class = np.flatnonzero(self._known_labels == group)
                known = self._known[to_device(of_class, points.device)]
            else:
                weights = points.new_ones(len(members))
                known = self._known
            covering = self._space.cover(points[members], weights, known, shares[group])
            chosen.append(members[covering])
        picks = np.empty(n_instances, dtype=np.int64)
        picks[np.argsort(turns, kind="stable")] = indices[torch.cat(chosen).cpu().numpy()]
        return picks

    def upper(self, n_classes: int) -> float:
        return 1.0

    def _group(self, chunk: Rows) -> Tensor:
        """Each row's class, or one past the last class for a row set aside for the search."""
        groups = self._beliefs(chunk).argmax(dim=1)
        is_aside = chunk.noise < self._set_aside
        # Only the rows drawn need measuring, but a GPU would wait to learn which they are.
        rows = is_aside.nonzero()[:, 0] if is_aside.is_cpu else slice(None)
        is_aside[rows] &= self._familiarity(chunk[rows]) < self._far_below
        return groups.masked_fill(is_aside, len(self._counts))

    def _beliefs(self, rows: Rows) -> Tensor:
        counts = to_device(self._counts + 1, rows.probs.device, rows.probs.dtype)
        return normalize(rows.probs * counts.rsqrt(), p=1, dim=1)

    def _familiarity(self, rows: Rows) -> Tensor:
        return nearest_cosine(self._space(rows.embeddings), self._known[:MAX_LANDMARKS])

    def _take_turns(self, groups: np.ndarray, n_picks: int, rng: np.random.Generator) -> np.ndarray:
        """The group that each pick goes to, given the groups of the rows available."""
        ranks = _rank_within(groups)
        is_far = groups == len(self._counts)
        # Chance rounds the search's share, so that batches of one get it too.
        n_searches = min(int(self._exploration * n_picks + rng.random()), is_far.sum())
        counts = np.append(self._counts + rng.random(len(self._counts)), np.inf)
        by_need = groups[np.argsort(counts[groups] + ranks, kind="stable")]
        return np.append(by_need[: n_picks - n_searches], np.full(n_searches, len(self._counts)))

    def _with_neighbours(self, rows: Rows, points: Tensor, context: Context) -> Tensor:
        """A weighted geometric mean of each row's beliefs and its neighbours'."""
        size = _sample_size(context)
        sample = context.sample(size)
        others = sample[~np.isin(sample.positions, rows.positions[:size])]
        own = self._beliefs(rows).float()
        labels = one_hot_rows(to_device(self._known_labels, own.device), context.n_classes)
        voters = torch.cat([points[:size], self._space(others.embeddings), self._known])
        votes = torch.cat([own[:size], self._beliefs(others).float(), labels])
        # One more, as a row is its own nearest neighbour.
        around = neighbours_mean(points, voters, votes, min(_NEIGHBOURS + 1, len(voters)))
        return normalize(own ** (1 - _NEIGHBOURS_WEIGHT) * around**_NEIGHBOURS_WEIGHT, p=1, dim=1)


def copies_last(candidates: Candidates) -> np.ndarray:
    return np.argsort(candidates.copies, kind="stable")


def _sample_size(context: Context) -> int:
    width = context.sample(1).embeddings.shape[1]
    return int(np.clip(MAX_SAMPLE_NUMBERS // width, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS))


def _evenly_by_class(context: Context) -> np.ndarray:
    """Shuffle the labelled rows with the classes taking turns, so that the first few hold all."""
    shuffled = context.rng.permutation(len(context.labels))
    return shuffled[np.argsort(_rank_within(context.labels[shuffled]), kind="stable")]


def _rank_within(groups: np.ndarray) -> np.ndarray:
    """For each entry, the number of earlier ones in its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
