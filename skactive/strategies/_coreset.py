"""CoreSet: greedy k-centre over the embeddings."""

from typing import Any

import torch
from torch import Tensor

from skactive.strategies import Candidates, Context, Plan, Rows, Strategy, to_device
from skactive.strategies._seeding import farthest_first, inner_products

_LABELLED_BLOCK = 1024


class CoreSet(Strategy):
    """Keep taking the row whose embedding is farthest from every labelled or picked one.

    A row's score is its distance from the nearest labelled row, or random if there is none. This
    is the greedy method of Sener and Savarese, "Active Learning for Convolutional Neural Networks:
    A Core-Set Approach", ICLR 2018. It is drawn to outliers.

    Parameters
    ----------
    shortlist : int or None, default=100
        How many of the best-scored rows to pick from, as a multiple of ``n_instances``. ``None``
        is the whole pool, as published.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(LogisticRegression(), CoreSet()).fit([[0], [10]], ["a", "b"])
    >>> learner.query([[4], [29], [30]], 2)
    array([2, 0])
    """

    def __init__(self, *, shortlist: int | None = 100) -> None:
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        return Plan(score=("embeddings",), select=("embeddings",), multi_label=True)

    def prepare(self, context: Context) -> None:
        self._labelled = None
        if len(context.labelled):
            # Distances come from inner products, which lose their digits far from the origin.
            self._origin = context.labelled.embeddings.mean(dim=0)
            self._labelled = context.labelled.embeddings - self._origin

    def score(self, chunk: Rows) -> Tensor:
        if self._labelled is None:
            return chunk.noise
        points = chunk.embeddings - self._origin
        blocks = self._labelled.to(points.dtype).split(_LABELLED_BLOCK)
        return torch.stack([torch.cdist(points, block).amin(dim=1) for block in blocks]).amin(dim=0)

    def select(
        self, candidates: Candidates, n_instances: int, context: Context
    ) -> Tensor | list[int]:
        points = candidates.embeddings - candidates.embeddings.mean(dim=0)
        squared_norms = points.square().sum(dim=1)
        nearest = to_device(candidates.scores, points.device, points.dtype).square()
        if self._labelled is None:
            nearest.fill_(torch.inf)

        def squared_distances(rows: Any, centres: Tensor) -> Tensor:
            inner = inner_products(points, rows, centres)
            return squared_norms[rows, None] + squared_norms[centres] - 2 * inner

        return farthest_first(nearest, n_instances, squared_distances)
