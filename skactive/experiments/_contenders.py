"""From the ways of naming a strategy to the learner that runs it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from skactive._inference import parts_with_a_device
from skactive._learner import ActiveLearner, Ensemble, parse_strategy
from skactive.models import BlockRidge
from skactive.strategies import Strategy, get_strategy


@dataclass(frozen=True)
class Contender:
    """One strategy in a comparison."""

    label: str
    learner: ActiveLearner
    # What is trained on its picks and tested, if that is not the learner's own estimator.
    tested: Any = None


def make_contenders(estimator: Any, strategies: Any, subsample: int | None) -> list[Contender]:
    """Build a contender for each of `strategies`, a list or a dict by label."""
    if isinstance(strategies, str) or not isinstance(strategies, Iterable):
        strategies = [strategies]
    if isinstance(strategies, Mapping):
        entries = [(str(label), entry) for label, entry in strategies.items()]
    else:
        entries = [(_label(entry), entry) for entry in strategies]
    labels = [label for label, _ in entries]
    if not labels:
        raise ValueError('Give at least one strategy, such as ["random", "entropy"].')
    if repeated := sorted({label for label in labels if labels.count(label) > 1}):
        raise ValueError(
            f"The strategies {repeated} are listed twice. To compare variants of one, give a dict "
            "from a label to each."
        )
    return [_contender(label, entry, estimator, subsample) for label, entry in entries]


def with_balanced_heads(contender: Contender) -> Contender:
    """Return a copy in which each ``BlockRidge`` has balanced class weights."""
    learner, tested = clone([contender.learner, contender.tested], safe=False)
    for part in parts_with_a_device([learner, tested]):
        if isinstance(part, BlockRidge) and not hasattr(part, "classes_"):  # A frozen one stays.
            part.set_params(class_weight="balanced")
    return Contender(contender.label, learner, tested)


def _label(entry: Any) -> str:
    if isinstance(entry, ActiveLearner):
        suffix = "" if entry.rescaler is None else "+evt"
        return _label(entry.strategy) + suffix
    if isinstance(entry, Mapping):
        raise ValueError(f"{entry} needs a label: give the strategies as a dict by label.")
    return entry if isinstance(entry, str) else " ".join(repr(entry).split())


def _contender(label: str, entry: Any, estimator: Any, subsample: int | None) -> Contender:
    tested = None
    parameters: dict[str, Any] = {}
    if isinstance(entry, str):
        entry = {"name": entry}
    if isinstance(entry, ActiveLearner):
        learner = clone(entry)
    elif isinstance(entry, Strategy):
        learner = ActiveLearner(estimator, entry)
    elif isinstance(entry, Mapping) and "name" in entry:
        parameters = dict(entry)
        name, *suffixes = parameters.pop("name").split("+")
        if "ens" in suffixes:
            # An ensemble is more accurate whatever it picks, so a single model is tested.
            suffixes.remove("ens")
            tested = estimator
            estimator = Ensemble(estimator)
        learner = ActiveLearner(estimator, **parse_strategy("+".join([name, *suffixes])))
    else:
        raise ValueError(
            f"The strategy {label} must be a name, a Strategy object, an ActiveLearner, or a dict "
            'of a "name" and its parameters.'
        )
    strategy = get_strategy(learner._strategy()).set_params(**parameters)
    learner.set_params(strategy=strategy)
    if learner.subsample is None:
        learner.set_params(subsample=subsample)
    return Contender(label, learner, tested)
