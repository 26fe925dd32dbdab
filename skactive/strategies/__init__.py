"""The query strategies, and the base class for your own."""

# A new strategy is listed here twice, and in `_persistence/_saved_names.py`.

from typing import Any

from sklearn.base import clone

from skactive._query import Candidates, Context, Hypotheses, Plan, Rows, Strategy
from skactive._utils.devices import to_device
from skactive._utils.validation import check_between, check_count
from skactive.strategies._badge import BADGE
from skactive.strategies._balanced import BalancedSampling
from skactive.strategies._batchbald import BatchBALD
from skactive.strategies._coreset import CoreSet
from skactive.strategies._ldm import LDM
from skactive.strategies._lpdr import LPDR
from skactive.strategies._margin import LeastConfidence, Margin
from skactive.strategies._named import HoldsStrategy, for_rescaler
from skactive.strategies._power import PowerSampling
from skactive.strategies._random import RandomSampling
from skactive.strategies._similarity import CosineSpace, near_copies, nearest_cosine
from skactive.strategies._typiclust import TypiClust
from skactive.strategies._uncertainty import BALD, Entropy, VariationRatio
from skactive.strategies._variance import VarianceReduction

__all__ = [
    "BADGE",
    "BALD",
    "LDM",
    "LPDR",
    "BalancedSampling",
    "BatchBALD",
    "Candidates",
    "Context",
    "CoreSet",
    "Entropy",
    "Hypotheses",
    "LeastConfidence",
    "Margin",
    "Plan",
    "PowerSampling",
    "RandomSampling",
    "Rows",
    "Strategy",
    "TypiClust",
    "VarianceReduction",
    "VariationRatio",
    "check_between",
    "check_count",
    "get_strategy",
    "to_device",
]

STRATEGIES: dict[str, type[Strategy]] = {
    "auto": VarianceReduction,
    "variance_reduction": VarianceReduction,
    "balanced": BalancedSampling,
    "random": RandomSampling,
    "entropy": Entropy,
    "bald": BALD,
    "variation_ratio": VariationRatio,
    "lpdr": LPDR,
    "margin": Margin,
    "least_confidence": LeastConfidence,
    "power_bald": PowerSampling,
    "batchbald": BatchBALD,
    "badge": BADGE,
    "coreset": CoreSet,
    "typiclust": TypiClust,
    "ldm": LDM,
}


def get_strategy(strategy: Any) -> Strategy:
    """Return a new strategy from a name, or a clone of a given one.

    Parameters
    ----------
    strategy : str or Strategy
        As ``ActiveLearner`` takes it.
    """
    if isinstance(strategy, Strategy):
        return clone(strategy)
    if isinstance(strategy, str) and strategy in STRATEGIES:
        return STRATEGIES[strategy]()
    names = ", ".join(STRATEGIES)
    raise ValueError(f"Unknown strategy {strategy!r}. Pass a Strategy object, or one of: {names}.")
