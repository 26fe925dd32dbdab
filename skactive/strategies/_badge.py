"""BADGE: k-means++ over the last layer's gradients."""

from typing import Any

from torch import Tensor

from skactive.strategies import Candidates, Context, Plan, Rows, Strategy
from skactive.strategies._seeding import draw_apart, inner_products


class BADGE(Strategy):
    """Spread the batch over the gradients that the rows' pseudo-labels would cause.

    A row's score is the length of the last layer's gradient. The longest is picked first, and
    k-means++ draws the rest. From Ash, Zhang, Krishnamurthy, Langford and Agarwal, "Deep Batch
    Active Learning by Diverse, Uncertain Gradient Lower Bounds", ICLR 2020.

    Parameters
    ----------
    shortlist : int or None, default=100
        How many of the best-scored rows to draw from, as a multiple of ``n_instances``. ``None``
        is the whole pool, as published.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(LogisticRegression(), BADGE()).fit([[0], [10]], ["a", "b"])
    >>> learner.query([[1], [5], [9]])
    array([1])
    """

    def __init__(self, *, shortlist: int | None = 100) -> None:
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        return Plan(score=("probs", "embeddings"), select=("probs", "embeddings"), multi_label=True)

    def score(self, chunk: Rows) -> Tensor:
        return _residuals(chunk).norm(dim=1) * chunk.embeddings.norm(dim=1)

    def select(
        self, candidates: Candidates, n_instances: int, context: Context
    ) -> Tensor | list[int]:
        embeddings = candidates.embeddings
        residuals = _residuals(candidates)
        squared_norms = self.score(candidates).square()

        # A gradient is the outer product of the two, so inner products factor and none is formed.
        def squared_distances(rows: Any, centres: Tensor) -> Tensor:
            inner = inner_products(residuals, rows, centres) * inner_products(
                embeddings, rows, centres
            )
            return squared_norms[rows, None] + squared_norms[centres] - 2 * inner

        return draw_apart(squared_norms.argmax(), n_instances, squared_distances, context.rng)


def _residuals(rows: Rows) -> Tensor:
    """The pseudo-labels, as 0 and 1, minus the probabilities."""
    probs = rows.probs
    if rows.is_multi_label:
        return probs.round() - probs
    pseudo_labels = probs.argmax(dim=1, keepdim=True)
    others = probs.scatter(1, pseudo_labels, 0)
    return (-others).scatter(1, pseudo_labels, others.sum(dim=1, keepdim=True))
