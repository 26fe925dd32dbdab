"""Scores from a row's two largest probabilities."""

from torch import Tensor

from skactive.strategies import Plan, Rows, Strategy
from skactive.strategies._yes_or_no import scored


def doubt(probs: Tensor) -> Tensor:
    """One minus the largest probability."""
    # Adding up the others still tells rows apart where the largest has rounded to 1.
    return probs.scatter(1, probs.argmax(dim=1, keepdim=True), 0).sum(dim=1)


def closeness(probs: Tensor) -> Tensor:
    """One minus the gap between the two largest probabilities: 1 on a boundary, 0 far from it."""
    others = probs.scatter(1, probs.argmax(dim=1, keepdim=True), 0)
    return (others.sum(dim=1) + others.amax(dim=1)).clamp(max=1)


class Margin(Strategy):
    """Take the rows whose two likeliest classes are closest in probability.

    The score is one minus that gap.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(LogisticRegression(), Margin()).fit([[0], [10]], ["a", "b"])
    >>> learner.query([[1], [5], [8]], 2)
    array([1, 2])
    """

    def plan_query(self) -> Plan:
        return Plan(multi_label=True)

    def score(self, chunk: Rows) -> Tensor:
        return scored(closeness, chunk.probs, chunk)

    def upper(self, n_classes: int) -> float:
        return 1.0


class LeastConfidence(Strategy):
    """Take the rows whose likeliest class is least likely.

    The score is one minus that class's probability.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(LogisticRegression(), LeastConfidence())
    >>> learner.fit([[0], [10]], ["a", "b"]).query([[1], [5], [8]])
    array([1])
    """

    def plan_query(self) -> Plan:
        return Plan(multi_label=True)

    def score(self, chunk: Rows) -> Tensor:
        return scored(doubt, chunk.probs, chunk)

    def upper(self, n_classes: int) -> float:
        return 1 - 1 / n_classes
