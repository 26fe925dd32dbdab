"""From a model and a pool to picks, or to every row's score."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from skactive._inference import Candidates, Context
from skactive._pool import Pool, Selection, to_host
from skactive._query._scan import full_precision_without_gradients, scan_pool
from skactive._query._shortlist import Shortlist, Table, are_copies
from skactive._query._tally import Ledger, Rescaling, Tally
from skactive._random import derive
from skactive._rescaling import EVTRescaler
from skactive._validation import check_positions
from skactive.strategies import Strategy


@dataclass
class Answer:
    positions: np.ndarray
    scores: np.ndarray
    rescaler: EVTRescaler | None = None


def select_rows(
    pool: Pool, n_instances: int, exclude: Any, subsample: int | None, seed: int
) -> Selection:
    """Return the rows to score: those not excluded, or a random `subsample` of them."""
    selection = Selection(range(len(pool)))
    if exclude is not None:
        positions = check_positions(exclude, len(pool), "exclude")
        if len(positions) == len(pool) > 2 and positions.max() <= 1:
            raise ValueError("exclude looks like a mask of 0s and 1s. Pass it as booleans.")
        selection = selection.without(positions)
    if n_instances > len(selection):
        excluded = f" after exclude, of {len(pool)}" if len(selection) < len(pool) else ""
        raise ValueError(
            f"n_instances is {n_instances}, but only {len(selection)} rows are left in "
            f"{pool.name}{excluded}."
        )
    pool.first_positions = selection.at(np.arange(min(len(pool.first_positions), len(selection))))
    if subsample is None or subsample >= len(selection):
        return selection
    rng = np.random.default_rng(derive(seed, "subsample"))
    return Selection(selection.sample(max(subsample, n_instances), rng))


@full_precision_without_gradients()
def score_all(context: Context, strategy: Strategy, **options: Any) -> Table:
    """Return each row's score and, `with_labels`, its pseudo-label."""
    strategy.prepare(context)
    scan_pool(context, strategy, ledger := Ledger(), **options)
    return ledger.in_pool_order()


@full_precision_without_gradients()
def pick(
    context: Context, strategy: Strategy, rescaler: EVTRescaler | None, **options: Any
) -> Answer:
    """Answer a query. `strategy` is this query's own copy, and is changed."""
    assert context.n_instances is not None
    strategy.prepare(context)
    size = min(strategy._shortlist_size(context.n_instances) or context.n_pool, context.n_pool)
    labelled = context.labelled._get("fingerprints") if strategy._avoids_copies else None
    tally = Tally(Shortlist(size, derive(context._seed, "ties"), labelled))
    if rescaler is not None:
        upper = rescaler._bound(strategy.upper(context.n_classes))
        tally.rescaling = Rescaling(rescaler.distribution, upper, context.n_classes)
    has_read_rows = scan_pool(context, strategy, tally, with_labels=rescaler is not None, **options)

    name, has_groups = type(strategy).__name__, type(strategy)._group is not Strategy._group
    selects = type(strategy).select is not Strategy.select
    if tally.lowest == tally.highest and context.n_pool > context.n_instances and not selects:
        _warn(
            f"{name} gave all {context.n_pool} rows the score {tally.highest:g}, so only ties rank."
        )
    fits = None
    if rescaler is not None:
        fits, labels = tally.fit()
        rescaler = clone(rescaler)._adopt(fits, {label: label for label in labels.tolist()})
        if has_groups:
            _warn(f"The rescaler changes nothing: {name} already has a shortlist for each class.")
        elif selects and size == context.n_pool:
            _warn(f"The rescaler changes nothing: {name}'s shortlist is the whole pool.")
        elif len(labels) == 1:
            _warn("The rescaler changes nothing: the model puts every row in one class.")

    table = tally.best_of_each_group() if has_groups else tally.best(fits)
    candidates = _candidates(table, context, labelled)
    chosen = _checked(
        strategy.select(candidates, context.n_instances, context), name, context, table
    )
    if not has_read_rows:
        _ = candidates[chosen].probs  # Even a random pick must be a row that the model can take.
    return Answer(table["position"][chosen], table.get("key", table["score"])[chosen], rescaler)


def _candidates(table: Table, context: Context, labelled: np.ndarray | None) -> Candidates:
    candidates = Candidates(context._model, context._pool, table["position"], context._seed)
    candidates.scores, candidates.groups = table["score"], table["group"]
    candidates.copies = np.zeros(len(candidates), dtype=bool)
    if labelled is not None:
        candidates.copies = are_copies(table["fingerprint"], labelled)
    return candidates


def _checked(selected: Any, name: str, context: Context, table: Table) -> np.ndarray:
    chosen, n_candidates = np.asarray(to_host(selected)), len(table["position"])
    if (
        chosen.shape != (context.n_instances,)
        or chosen.dtype.kind not in "iu"
        or len(np.unique(chosen)) < len(chosen)
        or not 0 <= chosen.min() <= chosen.max() < n_candidates
    ):
        raise ValueError(
            f"{name}.select must return {context.n_instances} distinct indices into the "
            f"{n_candidates} candidates, not {chosen}."
        )
    return chosen


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)  # The user's call to `query`.
