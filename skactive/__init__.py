"""Active learning for images with rare classes, the scikit-learn way."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from skactive._version import __version__ as __version__

if TYPE_CHECKING:
    from skactive._ensemble import Ensemble
    from skactive._learner import ActiveLearner
    from skactive._persistence import load, save
    from skactive._pipeline import query
    from skactive._pool import take
    from skactive._rescaling import EVTRescaler, evt_transform
    from skactive._scorer import AcquisitionScorer

__all__ = [
    "AcquisitionScorer",
    "ActiveLearner",
    "EVTRescaler",
    "Ensemble",
    "evt_transform",
    "load",
    "query",
    "save",
    "take",
]

# Names load on first use, so that `skactive --help` does not wait for torch.
_HOMES = {
    "AcquisitionScorer": "_scorer",
    "ActiveLearner": "_learner",
    "EVTRescaler": "_rescaling",
    "Ensemble": "_ensemble",
    "evt_transform": "_rescaling",
    "load": "_persistence",
    "query": "_pipeline",
    "save": "_persistence",
    "take": "_pool",
}
_SUBMODULES = ("datasets", "experiments", "functional", "labelling", "models", "strategies")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBMODULES, "__version__"])
