"""Streaming a pool through the model and the strategy, in one process or many."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from joblib import effective_n_jobs
from torch import Tensor
from tqdm.auto import tqdm

from skactive._inference import OutputStore
from skactive._pool import Selection
from skactive._query._collector import ScoreCollector, ScoredChunk
from skactive._query._rows import Rows
from skactive._query._strategy import Plan, Strategy
from skactive._utils.devices import full_precision
from skactive._utils.workers import run_jobs

SHARDS_PER_WORKER = 4  # Evens out the load, and limits what a lost worker takes with it.


@dataclass
class Scan:
    """Scores the selected rows into a collector.

    A worker's share is one of these too. As one object, Dask sends it with each task and cannot
    lose it.
    """

    store: OutputStore
    selection: Selection
    strategy: Strategy
    plan: Plan
    collector: ScoreCollector
    seed: int
    pseudo_labels: Callable[[Tensor], Tensor] | None
    """What makes them of probabilities, if they are wanted."""

    def run(self, n_jobs: int | None, verbose: int) -> None:
        """Score every row, running the model only on those that it has not seen."""
        store = self.store
        n_rows = len(self.selection)
        n_workers = effective_n_jobs(n_jobs)
        # Outputs are kept for `select` if all fit. If not, the shortlist is run a second time.
        keep = bool(self.plan.select) and n_rows <= store.capacity
        seen = Rows(store, np.sort(store.positions), self.seed)
        rest = replace(self, selection=self.selection.without(seen.positions))
        with tqdm(
            total=n_rows, desc="Scoring", unit="row", leave=False, disable=not verbose
        ) as bar:
            self._collect(seen, bar.update)
            if n_workers > 1 and self._runs_model and len(rest.selection):
                self.collector.flush()
                work = partial(_run_shard, keep=keep)
                shards = rest._shards(n_workers)
                for size, collector, kept in run_jobs(work, shards, n_jobs, store.model.device):
                    self.collector.merge(collector)
                    if kept:
                        store.keep(*kept)
                    bar.update(size)
            else:
                rest._stream(keep, bar.update)

    def columns(self, chunk: Rows) -> ScoredChunk:
        """Return all that the collector needs to know of each row."""
        columns = {
            "position": chunk.positions,
            "score": self._per_row("score", self.strategy.score, chunk),
        }
        if self.pseudo_labels:
            columns["label"] = self.pseudo_labels(chunk.probs)
        if self.plan.tiebreak:
            columns["tie"] = self._per_row("tie", self.plan.tiebreak, chunk)
        if self.plan.group:
            columns["group"] = self._per_row("group", self.plan.group, chunk)
        if self.plan.skip_copies:
            columns["fingerprint"] = chunk._get("fingerprints")
        return columns

    @property
    def _runs_model(self) -> bool:
        return bool(self.plan.score or self.plan.skip_copies or self.pseudo_labels)

    def _stream(self, keep: bool, advance: Callable[[int], Any]) -> None:
        size = self.store.pool.block_rows if self._runs_model else 2**16
        blocks = (part.positions() for part in self.selection.split(size))
        chunks = (
            self.store.run(blocks, keep=keep) if self._runs_model else ((b, {}) for b in blocks)
        )
        for positions, outputs in chunks:
            self._collect(Rows(self.store, positions, self.seed, outputs), advance)
        self.collector.flush()

    def _collect(self, rows: Rows, advance: Callable[[int], Any]) -> None:
        for columns in self.store.in_chunks(lambda part: self.columns(rows[part]), len(rows)):
            self.collector.add(columns)
            advance(len(columns["position"]))

    def _per_row(self, column: str, function: Callable[[Rows], Any], chunk: Rows) -> Tensor:
        """Call one of the strategy's functions, and check that it gives a number for each row."""
        values = function(chunk)
        name = f"{type(self.strategy).__name__}.{getattr(function, '__name__', 'plan_query')}"
        if not isinstance(values, Tensor):
            values = torch.from_numpy(np.array(values, np.float64))
        if values.shape != (len(chunk),):
            raise ValueError(
                f"{name} must return one number a row, but gave shape {tuple(values.shape)} for "
                f"{len(chunk)} rows."
            )
        self.collector.sources[column] = name, self.store.pool.name
        return values

    def _shards(self, n_workers: int) -> Iterator["Scan"]:
        pool = self.store.pool
        size = math.ceil(len(self.selection.base) / n_workers)
        if size > pool.block_rows:  # Whole blocks, so that chunks are those of a single process.
            size = pool.block_rows * math.ceil(size / SHARDS_PER_WORKER / pool.block_rows)
        for part in self.selection.split(size):
            rows = pool if pool.is_lazy else pool.shard(part.positions())
            store = OutputStore(self.store.model, rows, self.store.needs)
            yield replace(self, store=store, selection=part, collector=self.collector.emptied())


@torch.no_grad()
@full_precision()
def _run_shard(shard: Scan, keep: bool) -> tuple[int, ScoreCollector, Any]:
    """Return the shard's size, its scores and, if `keep`, the outputs of its best rows."""
    shard._stream(keep, int)
    best = shard.collector.top.trim(exactly=True)["position"]
    kept = (best, shard.store.get(best, next(iter(shard.store.needs)))) if keep else None
    return len(shard.selection), shard.collector, kept
