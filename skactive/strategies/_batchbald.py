"""BatchBALD: the information that a batch's labels give together."""

import math

import numpy as np
import torch
from torch import Tensor

from skactive.functional import bald, entropy
from skactive.strategies import Candidates, Context, Plan, Rows, Strategy, check_count, to_device
from skactive.strategies._seeding import MAX_PLAIN_PICKS

CPU_BLOCK_NUMBERS = 2**18
GPU_BLOCK_NUMBERS = 2**24
PICKS_PER_PART = 50


class BatchBALD(Strategy):
    """Keep taking the row whose label says most about the model, given the batch so far.

    The score, and so the first pick, is BALD's. A batch can't carry more than ``log(n_passes)``
    nats, so picks beyond the first ten or so are little better than a draw from the shortlist.
    From Kirsch, van Amersfoort and Gal, "BatchBALD: Efficient and Diverse Batch Acquisition for
    Deep Bayesian Active Learning", NeurIPS 2019.

    Parameters
    ----------
    n_passes : int, default=25
        The number of dropout passes. A committee gives its own members instead.
    n_configurations : int, default=1000
        The batch's possible labellings are listed while there are at most this many, and this
        many are sampled afterwards. Time is proportional to it.
    shortlist : int or None, default=10
        How many of the best-scored rows to pick from, as a multiple of ``n_instances``. ``None``
        is the whole pool, as published.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from skactive import ActiveLearner
    >>> X, y = load_iris(return_X_y=True)
    >>> learner = ActiveLearner(RandomForestClassifier(10), BatchBALD()).fit(X[::10], y[::10])
    >>> learner.query(X, 4).shape
    (4,)
    """

    def __init__(
        self, *, n_passes: int = 25, n_configurations: int = 1000, shortlist: int | None = 10
    ) -> None:
        self.n_passes = n_passes
        self.n_configurations = n_configurations
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        check_count(self.n_configurations, "n_configurations")
        n_passes = check_count(self.n_passes, "n_passes", minimum=2)
        return Plan(score=("members",), select=("members",), n_passes=n_passes)

    def score(self, chunk: Rows) -> Tensor:
        return bald(chunk.members(self.n_passes))

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> Tensor:
        probs = candidates.members(self.n_passes).float()
        # A huge batch is dealt into small ones, as the work in one is quadratic in its size.
        n_parts = 1 if n_instances <= MAX_PLAIN_PICKS else math.ceil(n_instances / PICKS_PER_PART)
        picks = probs.new_empty(n_instances, dtype=torch.long)
        for part in range(n_parts):
            chosen = self._pick(probs[:, part::n_parts], len(picks[part::n_parts]), context.rng)
            picks[part::n_parts] = part + chosen * n_parts
        return picks

    def _pick(self, probs: Tensor, n_picks: int, rng: np.random.Generator) -> Tensor:
        member_entropy = entropy(probs).mean(dim=0)
        labellings = _Labellings(probs.new_zeros(1, len(probs)), self.n_configurations, rng)
        picks = []
        for _ in range(n_picks):
            information = labellings.conditional_entropy(probs) - member_entropy
            pick = information.argmax(dim=0, keepdim=True)
            picks.append(pick)
            member_entropy.index_fill_(0, pick, torch.inf)  # So that it is not picked again.
            labellings.extend(probs[:, pick][:, 0])
        return torch.cat(picks)

    def upper(self, n_classes: int) -> float:
        return float(np.log(n_classes))


class _Labellings:
    """The ways in which the batch so far may be labelled: all of them, or a sample."""

    def __init__(self, log_likelihood: Tensor, limit: int, rng: np.random.Generator) -> None:
        self.log_likelihood = log_likelihood  # (labellings, members)
        self.log_probs: list[Tensor] = []  # For each pick, (classes, members).
        self.sampled = False
        self.draws_per_member = max(1, limit // log_likelihood.shape[1])
        self.limit = limit
        self.rng = rng

    def extend(self, probs: Tensor) -> None:
        """Add a pick, whose `probs` are (members, classes)."""
        # The floor keeps a labelling that no member allows from becoming 0 / 0.
        log_probs = probs.T.clamp(min=torch.finfo(probs.dtype).tiny).log()
        self.log_probs.append(log_probs)
        if self.sampled:
            self.log_likelihood += self._draw(log_probs)
        elif len(self.log_likelihood) * len(log_probs) <= self.limit:
            self.log_likelihood = (self.log_likelihood[:, None] + log_probs).flatten(end_dim=1)
        else:
            self.log_likelihood = torch.stack([*map(self._draw, self.log_probs)]).sum(dim=0)
            self.sampled = True

    def conditional_entropy(self, probs: Tensor) -> Tensor:
        """The entropy of each row's label given the batch's, from (members, rows, classes).

        This is the paper's joint entropy less the batch's own, which is the same for every row.
        """
        posterior = self.log_likelihood.softmax(dim=1)
        posterior.masked_fill_(posterior < 1e-12, 0)  # Subnormal numbers are very slow.
        weights = self.log_likelihood.logsumexp(dim=1).softmax(dim=0)
        if self.sampled:
            weights.fill_(1 / len(weights))
        n_numbers = CPU_BLOCK_NUMBERS if probs.is_cpu else GPU_BLOCK_NUMBERS
        block_rows = max(1, n_numbers // (len(weights) * probs.shape[2]))
        blocks = probs.split(block_rows, dim=1)
        return torch.cat([weights @ entropy(torch.tensordot(posterior, b, dims=1)) for b in blocks])

    def _draw(self, log_probs: Tensor) -> Tensor:
        """Draw labels from each member, and return their log-probabilities under every member."""
        gumbel = self.rng.gumbel(size=(self.draws_per_member, *log_probs.shape))
        labels = (log_probs + to_device(gumbel, log_probs.device)).argmax(dim=1)
        return log_probs[labels.ravel()]
