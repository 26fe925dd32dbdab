"""A learner's records under the names that the format gives them."""

from typing import Any

from skactive._learner import (
    ActiveLearner,
    LabelledSet,
    LastQuery,
    Learnt,
    fitted_attributes,
    records_of,
    set_records,
)
from skactive.strategies import get_strategy

State = dict[str, Any]
"""The format's name for a public attribute is that attribute's, less the final underscore."""

_FEATURES = ("n_features_in", "feature_names_in")


def state_of(learner: ActiveLearner) -> State:
    learnt, last = records_of(learner)
    attributes = fitted_attributes(learnt, last)
    state = {name.removesuffix("_"): value for name, value in attributes.items()}
    state["round"] = learnt.round
    state["drawn_seed"] = learnt.drawn_seed
    if not learnt.is_multi_label:
        state.pop("multilabel", None)
    if "strategy" in state:
        state["strategy_state"] = state["strategy"].carried_state()
    if pending := last.strategy_after(learnt):
        state["pending_strategy_state"] = pending.carried_state()
    return state


def restore(learner: ActiveLearner, state: State) -> None:
    """Give `learner` the records that `state` describes."""
    strategy = state.get("strategy")
    if "strategy_state" in state:
        vars(strategy).update(state["strategy_state"])
    next_strategy = None
    if state.get("pending_strategy_state"):
        next_strategy = get_strategy(strategy)
        next_strategy.__dict__.update(state["pending_strategy_state"])
    labelled = None
    if "y" in state:
        labelled = LabelledSet(state["X"], state["y"], state.get("sample_weight"))
    learnt = Learnt(
        drawn_seed=state.get("drawn_seed"),
        strategy=strategy,
        labelled=labelled,
        classes=state.get("classes"),
        estimator=state.get("estimator"),
        round=state.get("round", -1),
        features={f"{name}_": state[name] for name in _FEATURES if name in state},
        is_multi_label=state.get("multilabel", False),
    )
    last = LastQuery(learnt.round, state.get("query_info"), state.get("rescaler"), next_strategy)
    set_records(learner, learnt, last)
