"""The baseline."""

from torch import Tensor

from skactive.strategies import Plan, Rows, Strategy


class RandomSampling(Strategy):
    """Pick rows at random, without reading the rest of the pool.

    With a rescaler, every pseudo-class gets about as many picks, whatever its size.
    """

    def plan_query(self) -> Plan:
        return Plan(score=(), multi_label=True)

    def score(self, chunk: Rows) -> Tensor:
        return chunk.noise

    def upper(self, n_classes: int) -> float:
        return 1.0
