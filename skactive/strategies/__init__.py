"""The query strategies, and the base class for your own."""

from typing import Any

from sklearn.base import clone

from skactive._inference import Candidates, Context, Rows
from skactive.strategies._base import Strategy
from skactive.strategies._lpdr import LPDR
from skactive.strategies._random import RandomSampling
from skactive.strategies._uncertainty import BALD, Entropy, VariationRatio

__all__ = [
    "BALD",
    "LPDR",
    "Candidates",
    "Context",
    "Entropy",
    "RandomSampling",
    "Rows",
    "Strategy",
    "VariationRatio",
]

STRATEGIES: dict[str, type[Strategy]] = {
    "auto": Entropy,
    "random": RandomSampling,
    "entropy": Entropy,
    "bald": BALD,
    "variation_ratio": VariationRatio,
    "lpdr": LPDR,
}


def get_strategy(strategy: Any) -> Strategy:
    """Return a fresh strategy from a name or an object."""
    if isinstance(strategy, Strategy):
        return clone(strategy)
    if isinstance(strategy, str) and strategy in STRATEGIES:
        return STRATEGIES[strategy]()
    raise ValueError(
        f"Unknown strategy {strategy!r}. Pass a Strategy object, or one of: {', '.join(STRATEGIES)}."
    )
