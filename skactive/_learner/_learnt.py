"""The learner's state: what it has learnt, and what its last query left behind."""

import copy
import threading
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from sklearn.base import BaseEstimator

from skactive._inference import Model, make_model
from skactive._learner._labelled import LabelledSet
from skactive._pool import Pool
from skactive._rescaling import EVTRescaler
from skactive.strategies import Strategy, get_strategy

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
    is_multi_label: bool = False

    @property
    def rows(self) -> Any:
        """The labelled rows, or ``None`` if there are none."""
        return self.labelled.X if self.labelled and len(self.labelled.y) else None

    def model_for(self, pool: Pool, n_rows: int, seed: int) -> Model:
        return make_model(self.estimator, self.classes, pool, n_rows, seed, self.is_multi_label)


@dataclass(frozen=True)
class LastQuery:
    """What a query left behind, and the round that it came from."""

    round: int = -1
    info: dict[str, Any] | None = None
    rescaler: EVTRescaler | None = None
    next_strategy: Strategy | None = None
    """The strategy, with what it carries into the next round."""

    def strategy_after(self, learnt: Learnt) -> Strategy | None:
        """Return `next_strategy`, if this query was of the round `learnt`."""
        return self.next_strategy if self.round == learnt.round else None


def carrying(strategy: str | Strategy, source: Strategy | None) -> Strategy:
    """Return a new strategy, with the state of `source` if that has the same parameters."""
    fresh = get_strategy(strategy)
    if source is None or not _are_alike(source, fresh):
        source = fresh
    fresh.__dict__.update(copy.deepcopy(source.carried_state()))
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
        attributes = fitted_attributes(*records_of(learner))
        if self.name not in attributes:
            raise AttributeError(f"{type(learner).__name__!r} has no attribute {self.name!r} yet")
        return attributes[self.name]

    def __set__(self, learner: Any, value: Any) -> None:
        raise AttributeError(f"{self.name} is set only by fit, teach, relabel, forget and query.")


class HoldsLearnt(BaseEstimator):
    """Keeps a learner's records, and shows them as scikit-learn's fitted attributes."""

    _learnt: Learnt | None = None
    """Only teaching assigns this, so no query can undo it."""
    _untaught = Learnt()
    """Stands in until then, with the seed and the classes of a frozen model."""
    _last_query = LastQuery()

    X_ = _Fitted()
    y_ = _Fitted()
    sample_weight_ = _Fitted()
    classes_ = _Fitted()
    multilabel_ = _Fitted()
    estimator_ = _Fitted()
    strategy_ = _Fitted()
    rescaler_ = _Fitted()
    query_info_ = _Fitted()
    n_features_in_ = _Fitted()
    feature_names_in_ = _Fitted()

    def _current(self) -> Learnt:
        return self._learnt or self._untaught

    def _carried(self) -> Learnt:
        """Return the present round, with what its last query left for the strategy to carry."""
        learnt = self._current()
        pending = self._last_query.strategy_after(learnt)
        return replace(learnt, strategy=pending) if pending else learnt

    def _teaching(self) -> threading.RLock:
        """Return this learner's lock, so that of two threads' labels neither is lost."""
        return _TEACHING_LOCKS.setdefault(self, threading.RLock())

    def _note(self, learnt: Learnt, query: LastQuery | None = None) -> None:
        """Keep what a call worked out from `learnt`, unless a later round has begun."""
        if self._learnt is None:
            self._untaught = learnt
        if query is not None and self._current().labelled is learnt.labelled:
            self._last_query = query

    def __setstate__(self, state: dict[str, Any]) -> None:
        # It would look new, and the next `teach` would lose its labels and its seed.
        if "y_" in state or "_drawn_seed" in state:
            raise ValueError(
                "This ActiveLearner was pickled by an earlier release of skactive. Open it with "
                "that release, and keep it with skactive.save, or keep its X_ and y_."
            )
        super().__setstate__(state)


def records_of(learner: HoldsLearnt) -> tuple[Learnt, LastQuery]:
    return learner._current(), learner._last_query


def set_records(learner: HoldsLearnt, learnt: Learnt, last: LastQuery) -> None:
    if learnt.labelled is None:
        learner._untaught = learnt
        learner._learnt = None
    else:
        learner._learnt = learnt
    learner._last_query = last


def fitted_attributes(learnt: Learnt, last: LastQuery) -> dict[str, Any]:
    """Return those of the learner's public attributes that it has so far."""
    strategy = learnt.strategy
    pending = last.strategy_after(learnt)
    if pending and not _are_alike(strategy, pending):  # It was set since `teach`.
        strategy = carrying(pending, None)
    optional = {"strategy_": strategy, "rescaler_": last.rescaler, "query_info_": last.info}
    found: dict[str, Any] = {name: value for name, value in optional.items() if value is not None}
    if labelled := learnt.labelled:
        found |= {"X_": labelled.X, "y_": labelled.y, "sample_weight_": labelled.weights}
    if learnt.classes is not None:
        found |= {"classes_": learnt.classes, "estimator_": learnt.estimator}
        found["multilabel_"] = learnt.is_multi_label
    return found | learnt.features
