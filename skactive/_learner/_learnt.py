"""The learner's state: what it has learnt, and what its last query left behind."""

import copy
import threading
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from sklearn.base import BaseEstimator

from skactive._learner._labelled import LabelledSet
from skactive._rescaling import EVTRescaler
from skactive.strategies import Strategy, get_strategy

_FEATURES = ("n_features_in_", "feature_names_in_")
_TEACHING_LOCKS: WeakKeyDictionary[Any, threading.RLock] = WeakKeyDictionary()


@dataclass(frozen=True)
class Learnt:
    """All that a query depends on. It never changes: ``teach`` builds the next one."""

    drawn_seed: int | None = None
    """The seed, where ``random_state`` is not one."""
    strategy: Strategy | None = None
    labelled: LabelledSet | None = None
    classes: Any = None
    estimator: Any = None
    round: int = -1
    features: dict[str, Any] = field(default_factory=dict)
    """scikit-learn's ``n_features_in_`` and ``feature_names_in_``."""

    @property
    def rows(self) -> Any:
        """The labelled rows, or ``None`` if there are none."""
        return self.labelled.X if self.labelled and len(self.labelled.y) else None


@dataclass(frozen=True)
class LastQuery:
    """What a query left behind, and the round that it came from."""

    round: int = -1
    info: dict[str, Any] | None = None
    rescaler: EVTRescaler | None = None
    next_strategy: Strategy | None = None
    """The strategy, with what it carries into the next round."""


def carrying(strategy: str | Strategy, source: Strategy | None) -> Strategy:
    """Return a new strategy, with the state of `source` if that has the same parameters."""
    fresh = get_strategy(strategy)
    state = (source if source and _are_alike(source, fresh) else fresh).carried_state()
    fresh.__dict__.update(copy.deepcopy(state))
    return fresh


def _are_alike(one: Any, other: Strategy) -> bool:
    return type(one) is type(other) and repr(one.get_params()) == repr(other.get_params())


class _Fitted:
    """A public attribute that is a view of the learner's records."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, learner: Any, owner: type | None = None) -> Any:
        if learner is None:
            return self
        if self.name not in (attributes := learner._attributes()):
            raise AttributeError(f"{type(learner).__name__!r} has no attribute {self.name!r} yet")
        return attributes[self.name]

    def __set__(self, learner: Any, value: Any) -> None:
        learner._restore(learner._attributes() | {self.name: value})


class HoldsLearnt(BaseEstimator):
    """Keeps a learner's records, and shows them as scikit-learn's fitted attributes."""

    _learnt: Learnt | None = None
    """Only teaching assigns this, so no query can undo it."""
    _untaught = Learnt()
    """Stands in until then, with the seed and the classes of a frozen model."""
    _last_query = LastQuery()

    X_, y_, classes_, estimator_, strategy_ = _Fitted(), _Fitted(), _Fitted(), _Fitted(), _Fitted()
    sample_weight_, rescaler_, query_info_ = _Fitted(), _Fitted(), _Fitted()
    n_features_in_, feature_names_in_ = _Fitted(), _Fitted()

    def _current(self) -> Learnt:
        return self._learnt or self._untaught

    def _carried(self) -> Learnt:
        """Return the present round, with what its last query left for the strategy to carry."""
        learnt, last = self._current(), self._last_query
        is_current = last.round == learnt.round and last.next_strategy is not None
        return replace(learnt, strategy=last.next_strategy) if is_current else learnt

    def _teaching(self) -> threading.RLock:
        """Return this learner's lock, so that of two threads' labels neither is lost."""
        return _TEACHING_LOCKS.setdefault(self, threading.RLock())

    def _note(self, learnt: Learnt, query: LastQuery | None = None) -> None:
        """Keep what a call worked out from `learnt`, unless a later round has begun."""
        if self._learnt is None:
            self._untaught = learnt
        if query is not None and self._current().labelled is learnt.labelled:
            self._last_query = query

    def _attributes(self) -> dict[str, Any]:
        """Return the records as plain attributes. Users' pickles fix these names."""
        learnt, last = self._current(), self._last_query
        found = {"_drawn_seed": learnt.drawn_seed, "strategy_": learnt.strategy, **learnt.features}
        found |= {"rescaler_": last.rescaler, "query_info_": last.info}
        if last.round == learnt.round and last.next_strategy is not None:
            found["_pending"] = last.next_strategy.carried_state()
            if not _are_alike(learnt.strategy, last.next_strategy):  # It was set since `teach`.
                found["strategy_"] = carrying(last.next_strategy, None)
        found = {name: value for name, value in found.items() if value is not None}
        if (labelled := learnt.labelled) is not None:
            found |= {"X_": labelled.X, "y_": labelled.y, "sample_weight_": labelled.weights}
            found["_round"] = learnt.round
        if learnt.classes is not None:
            found |= {"classes_": learnt.classes, "estimator_": learnt.estimator}
        return found

    def _restore(self, attributes: dict[str, Any]) -> None:
        """Build the records from what :meth:`_attributes` gave, taking it out of `attributes`."""

        def pop(name: str) -> Any:
            return attributes.pop(name, None)

        labelled = (
            LabelledSet(pop("X_"), pop("y_"), pop("sample_weight_")) if "y_" in attributes else None
        )
        learnt = Learnt(
            drawn_seed=pop("_drawn_seed"),
            strategy=pop("strategy_"),
            labelled=labelled,
            classes=pop("classes_"),
            estimator=pop("estimator_"),
            round=attributes.pop("_round", -1),
            features={name: pop(name) for name in _FEATURES if name in attributes},
        )
        next_strategy = None
        if (pending := pop("_pending")) and learnt.strategy is not None:
            next_strategy = get_strategy(learnt.strategy)
            next_strategy.__dict__.update(pending)
        self._learnt, self._untaught = (learnt, Learnt()) if labelled else (None, learnt)
        self._last_query = LastQuery(
            learnt.round, pop("query_info_"), pop("rescaler_"), next_strategy
        )

    def __getstate__(self) -> dict[str, Any]:
        records = "_learnt", "_untaught", "_last_query"
        return {k: v for k, v in vars(self).items() if k not in records} | self._attributes()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(rest := dict(state))
        self.__dict__.update(rest)
