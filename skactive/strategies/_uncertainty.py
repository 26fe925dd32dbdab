"""Scores of how unsure the model is, or of how much its passes or members disagree."""

import math

from torch import Tensor

from skactive import functional
from skactive.strategies import Plan, Rows, Strategy, check_count
from skactive.strategies._yes_or_no import scored


class Entropy(Strategy):
    """Pick the rows whose predicted distribution has the highest entropy.

    Parameters
    ----------
    n_passes : int, default=None
        Average the entropy of this many dropout passes, or of a committee's members. 25 is the
        "maxent" of the rescaling paper.
    """

    def __init__(self, *, n_passes: int | None = None) -> None:
        self.n_passes = n_passes

    def plan_query(self) -> Plan:
        if self.n_passes is None:
            return Plan(multi_label=True)
        return Plan(score=("members",), n_passes=self.n_passes, multi_label=True)

    def score(self, chunk: Rows) -> Tensor:
        if self.n_passes is None:
            return entropy_of(chunk)
        return scored(functional.entropy, chunk.members(self.n_passes), chunk).mean(dim=0)

    def upper(self, n_classes: int) -> float:
        return math.log(n_classes)


class BALD(Strategy):
    """Pick the rows whose label would say most about the model's weights.

    From "Deep Bayesian Active Learning with Image Data" (Gal, Islam and Ghahramani), also known
    as DBAL. Needs dropout or a committee.

    Parameters
    ----------
    n_passes : int, default=25
        The number of dropout passes. A committee uses all of its members instead.
    """

    def __init__(self, *, n_passes: int = 25) -> None:
        self.n_passes = n_passes

    def plan_query(self) -> Plan:
        n_passes = check_count(self.n_passes, "n_passes", 2)
        return Plan(score=("members",), n_passes=n_passes, multi_label=True)

    def score(self, chunk: Rows) -> Tensor:
        return scored(functional.bald, chunk.members(self.n_passes), chunk)

    def upper(self, n_classes: int) -> float:
        return math.log(n_classes)


def entropy_of(rows: Rows) -> Tensor:
    """The tie-break of scores that count votes, on which many rows tie."""
    return scored(functional.entropy, rows.probs, rows)


class VariationRatio(Strategy):
    """Pick the rows on which most passes or members vote against the majority.

    Needs dropout (the LPDR paper's MC-VarR) or a committee (its ENS-VarR). Ties go to the row of
    higher entropy.

    Parameters
    ----------
    n_passes : int, default=25
        The number of dropout passes. A committee uses all of its members instead.
    """

    def __init__(self, *, n_passes: int = 25) -> None:
        self.n_passes = n_passes

    def plan_query(self) -> Plan:
        n_passes = check_count(self.n_passes, "n_passes", 2)
        return Plan(score=("members",), n_passes=n_passes, tiebreak=entropy_of, multi_label=True)

    def score(self, chunk: Rows) -> Tensor:
        return scored(functional.variation_ratio, chunk.members(self.n_passes), chunk)

    def upper(self, n_classes: int) -> float:
        return 1 - 1 / n_classes
