"""From a model and a pool to picks, or to every row's score."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skactive._inference import TRIAL_ROWS, Model, Need, OutputStore
from skactive._pool import Pool, Selection, rows_of, to_host
from skactive._query._collector import Rescaling, ScoreCollector
from skactive._query._context import Context
from skactive._query._rows import Candidates, Rows
from skactive._query._scan import Scan
from skactive._query._shortlist import has_own_methods, shortlist
from skactive._query._strategy import Plan, Strategy
from skactive._query._top_k import Table, TopK, are_copies, join
from skactive._rescaling import EVTRescaler, rarest_class
from skactive._utils.devices import full_precision
from skactive._utils.seeds import derive
from skactive._utils.validation import check_count, check_positions

SIZE_SAMPLE_ROWS = 1024
MEMBER_TRIAL_ROWS = 64
MEMBER_ROUNDING = 1e-5  # Of a probability. Members that differ by less are identical.


@dataclass
class QueryResult:
    """A query's picks, and what else it found."""

    positions: np.ndarray
    scores: np.ndarray
    rescaler: EVTRescaler | None = None
    info: dict[str, Any] = field(default_factory=dict)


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
    if subsample is not None and subsample < len(selection):
        rng = np.random.default_rng(derive(seed, "subsample"))
        selection = Selection(selection.sample(max(subsample, n_instances), rng))
    pool.first_positions = selection.at(np.arange(min(len(pool.first_positions), len(selection))))
    return selection


@dataclass
class Query:
    """One pass of a strategy over a pool. `strategy` is this query's own copy, and is changed.

    The strategy's arithmetic is in full precision. The model has noted any autocast, for its net.
    """

    model: Model
    strategy: Strategy
    pool: Pool
    selection: Selection
    labelled: Pool
    labels: np.ndarray
    seed: int
    n_jobs: int | None
    verbose: int

    @torch.no_grad()
    @full_precision()
    def score_all(self, *, with_labels: bool) -> Table:
        """Return each row's score and, `with_labels`, its pseudo-label."""
        plan = self.strategy.plan_query()
        plan = Plan(score=plan.score, n_passes=plan.n_passes, layers=plan.layers)
        collector = ScoreCollector(TopK(len(self.selection), self.seed))
        self._scan(plan, collector, None, len(self.selection), with_labels)
        table = join(collector.top.tables)
        return rows_of(table, np.argsort(table["position"], kind="stable"))

    @torch.no_grad()
    @full_precision()
    def pick(self, n_instances: int, rescaler: EVTRescaler | None) -> QueryResult:
        """Predict, score, rescale and select."""
        plan = self.strategy.plan_query()
        size = len(self.selection)
        if self.strategy.shortlist is not None:
            wanted = check_count(self.strategy.shortlist, "shortlist") * n_instances
            size = min(size, max(wanted, plan.min_shortlist))
        collector = ScoreCollector(TopK(size, derive(self.seed, "ties")))
        upper = None
        if rescaler is not None:
            n_answers = n_groups = self.model.n_classes
            if self.model.is_multi_label:
                n_answers = 2
                n_groups += 1  # For the rows of no class.
            upper = rescaler._bound(self.strategy.upper(n_answers))
            if has_own_methods(rescaler):
                collector.top.size = len(self.selection)  # Its methods may look at any row.
            else:
                collector.rescaling = Rescaling(n_groups, rescaler.distribution, upper)
        store, context = self._scan(plan, collector, n_instances, size, rescaler is not None)
        table, rescaler = shortlist(collector, size, bool(plan.group), rescaler, upper)
        self._warn_if_in_vain(plan, context, collector, rescaler)

        candidates = Candidates(store, table["position"], self.seed)
        candidates.scores = table["score"]
        candidates.groups = table["group"]
        candidates.copies = np.zeros(len(candidates), dtype=bool)
        if collector.top.labelled is not None:
            candidates.copies = are_copies(table["fingerprint"], collector.top.labelled)
        chosen = self.strategy.select(candidates, n_instances, context)
        chosen = check_picks(chosen, self.strategy.select, n_instances, len(candidates))
        if not store.needs:
            _ = candidates[chosen].probs  # Even a random pick must be a row that the model takes.
        keys = table.get("key", table["score"])
        return QueryResult(table["position"][chosen], keys[chosen], rescaler, context.info)

    def _scan(
        self,
        plan: Plan,
        collector: ScoreCollector,
        n_instances: int | None,
        size: int,
        with_labels: bool,
    ) -> tuple[OutputStore, Context]:
        """Prepare the strategy, and score every row into `collector`."""
        needs = _needs(plan) | ({"probs"} if with_labels else set())
        store, of_labelled = (OutputStore(self.model, p, needs) for p in (self.pool, self.labelled))
        labelled = Rows(of_labelled, np.arange(len(self.labels)), self.seed)
        context = Context(
            store, self.selection, labelled, self.labels, n_instances, size, self.seed
        )
        self.strategy.prepare(context)
        if plan.skip_copies:
            collector.top.labelled = to_host(labelled._get("fingerprints"))
        pseudo_labels = _pseudo_labels(context) if with_labels else None
        scan = Scan(store, self.selection, self.strategy, plan, collector, self.seed, pseudo_labels)
        # A few rows go first, so that a fault or an undeclared need shows before the long run.
        trial = Rows(
            store, self.selection.at(np.arange(min(TRIAL_ROWS, context.n_pool))), self.seed
        )
        scan.columns(trial)
        for n_passes in [need for need in store.needs if isinstance(need, int)]:
            # Members may agree on a few easy rows, but not on those, the labelled set and a sample.
            tried = trial, context.labelled[:MEMBER_TRIAL_ROWS], context.sample(MEMBER_TRIAL_ROWS)
            if not any(_members_vary(rows, n_passes) for rows in tried):
                raise self.model.identical_members_error(n_passes)
        scan.run(self.n_jobs, self.verbose)
        return store, context

    def _warn_if_in_vain(
        self, plan: Plan, context: Context, scores: ScoreCollector, rescaler: EVTRescaler | None
    ) -> None:
        """Say so if the scores, or their rescaling, cannot have decided anything."""
        name = type(self.strategy).__name__
        n_pool = context.n_pool
        selects = type(self.strategy).select is not Strategy.select
        if scores.lowest == scores.highest and n_pool != context.n_instances and not selects:
            _warn(f"{name} gave all {n_pool} rows the score {scores.highest:g}, so only ties rank.")
        if rescaler is None:
            return
        if plan.group:
            _warn(
                f"The rescaler changes nothing: {name} fills its shortlist by rules of its own, "
                'and not with the best rescaled scores. strategy="auto" chooses one that does.'
            )
        elif selects and context.n_shortlist == n_pool:
            _warn(f"The rescaler changes nothing: {name}'s shortlist is the whole pool.")
        elif len(getattr(rescaler, "class_counts_", ())) == 1:
            _warn("The rescaler changes nothing: the model puts every row in one class.")


def check_picks(picks: Any, method: Any, n_instances: int, n_candidates: int) -> np.ndarray:
    """Return what a strategy's `method` chose, if that is a batch."""
    chosen = np.asarray(to_host(picks))
    if (
        chosen.shape != (n_instances,)
        or chosen.dtype.kind not in "iu"
        or len(np.unique(chosen)) < len(chosen)
        or not 0 <= chosen.min() <= chosen.max() < n_candidates
    ):
        raise ValueError(
            f"{type(method.__self__).__name__}.{method.__name__} must return {n_instances} "
            f"distinct indices into the {n_candidates} candidates, not {chosen}."
        )
    return chosen


def _pseudo_labels(context: Context) -> Callable[[Tensor], Tensor]:
    """Return what puts each row in one group, for the rescaler."""
    if not context.labelled.is_multi_label:
        return partial(torch.argmax, dim=1)
    sizes = context.counts
    if not len(context.labels):
        sizes = to_host(context.sample(SIZE_SAMPLE_ROWS).probs.sum(dim=0))
    return partial(rarest_class, sizes=sizes)


def _needs(plan: Plan) -> set[Need]:
    """Return the outputs that serve a plan."""
    outputs: dict[str, list[Need]] = {
        "probs": ["probs"],
        "embeddings": ["embeddings"],
        "members": ["probs", check_count(plan.n_passes, "n_passes")],
        "hypotheses": ["probs", "features" if plan.layers == "all" else "embeddings"],
    }
    names = {*plan.score, *plan.select}
    if not names <= outputs.keys():
        raise ValueError(
            f"A Plan's score and select must each be a list of some of {list(outputs)}, not "
            f"{plan.score!r} and {plan.select!r}."
        )
    needs = {need for name in names for need in outputs[name]}
    return needs | {"fingerprints"} if plan.skip_copies else needs


def _members_vary(rows: Rows, n_passes: int) -> bool:
    members = rows.members(n_passes)
    reference = members[:1] if len(members) > 1 else rows.probs
    return bool(((members - reference).abs() > MEMBER_ROUNDING * reference).any())


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=6)  # The user's call to `query`.
