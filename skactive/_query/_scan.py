"""Streaming a pool through the model and the strategy, in one process or many."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs
from torch import Tensor
from tqdm.auto import tqdm

from skactive._inference import Context, Model, Rows
from skactive._inference._model import Need, is_out_of_memory
from skactive._pool import Pool, Selection
from skactive._query._tally import Ledger, Tally
from skactive.strategies import Strategy

# The most that a chunk's probabilities, passes and embeddings may take.
CPU_CHUNK_BYTES, GPU_CHUNK_BYTES = 8 * 2**20, 256 * 2**20
_MOST_CHUNK_ROWS = 8192
_SHARDS_A_WORKER = 4  # Evens out the load, and limits what a lost worker takes with it.
_TRIAL_ROWS = 4


@contextmanager
def full_precision_without_gradients() -> Iterator[None]:
    """For the strategies' arithmetic. The model has noted the user's autocast, and restores it."""
    with torch.no_grad(), ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        yield


@dataclass
class Scan:
    """All that a worker needs. As one object, Dask sends it with each task and cannot lose it."""

    model: Model
    strategy: Strategy
    pool: Pool
    selection: Selection
    sink: Tally | Ledger
    seed: int
    with_labels: bool
    needs: frozenset[Need] = frozenset()
    chunk_rows: int = _MOST_CHUNK_ROWS

    def run(self, advance: Callable[[int], Any] = int) -> Tally | Ledger:
        size = self.pool.block_rows if self.needs else 2**16
        blocks = (part.positions() for part in self.selection.split(size))
        unread = ((positions, None) for positions in blocks)
        for positions, loaded in self.pool.stream(blocks) if self.needs else unread:
            rows = Rows(
                self.model, self.pool, positions, self.seed, loaded=loaded, needs=self.needs
            )
            self.consume(rows, advance)
        self.sink.flush()
        return self.sink

    def consume(self, rows: Rows, advance: Callable[[int], Any]) -> None:
        start = 0
        while start < len(rows):
            chunk = rows[start : start + self.chunk_rows]
            try:
                columns = self.columns(chunk)
            except RuntimeError as error:
                if len(chunk) == 1 or not is_out_of_memory(error):
                    raise
                self.chunk_rows = len(chunk) // 2
                continue
            self.sink.add(columns)
            advance(len(chunk))
            start += len(chunk)

    def columns(self, chunk: Rows) -> dict[str, Any]:
        columns = {"position": chunk.positions, "score": self._checked_score(chunk)}
        if self.with_labels:
            columns["label"] = chunk.probs.argmax(dim=1)
        if isinstance(self.sink, Tally):
            columns["tie"], columns["group"] = (
                self.strategy._tiebreak(chunk),
                self.strategy._group(chunk),
            )
            if self.strategy._avoids_copies:
                columns["fingerprint"] = chunk._get("fingerprints")
        return {name: values for name, values in columns.items() if values is not None}

    def _checked_score(self, chunk: Rows) -> Tensor:
        scores, name = self.strategy.score(chunk), type(self.strategy).__name__
        if not isinstance(scores, Tensor):
            scores = torch.from_numpy(np.array(scores, np.float64))
        if self.model.device.type == "mps":
            scores = scores.float()
        if scores.shape != (len(chunk),):
            raise ValueError(
                f"{name}.score must return one number a row, but gave shape "
                f"{tuple(scores.shape)} for {len(chunk)} rows."
            )
        if not (finite := scores.isfinite()).all():
            row = chunk.positions[int(finite.int().argmin())]
            raise ValueError(
                f"{name}.score gave NaN or infinity for row {row} of {self.pool.name}."
            )
        return scores.to(self.model.device)

    def shards(self, n_workers: int) -> Iterator["Scan"]:
        size, block = math.ceil(len(self.selection.base) / n_workers), self.pool.block_rows
        if size > block:  # Whole blocks, so that chunks are those of a single process.
            size = block * math.ceil(size / _SHARDS_A_WORKER / block)
        empty = copy.deepcopy(self.sink)
        for part in self.selection.split(size):
            pool = self.pool if self.pool.is_lazy else self.pool.shard(part.positions())
            yield replace(self, pool=pool, selection=part, sink=copy.deepcopy(empty))


def scan_pool(
    context: Context,
    strategy: Strategy,
    sink: Tally | Ledger,
    *,
    with_labels: bool,
    n_jobs: int | None,
    verbose: int,
) -> bool:
    """Fill `sink` with a prepared `strategy`'s scores. Return whether that read the rows."""
    scan = Scan(
        context._model,
        strategy,
        context._pool,
        context._selection,
        sink,
        context._seed,
        with_labels,
    )
    _size_chunks(scan, context)
    # The model has already seen the strategy's sample, so that is scored from what is cached.
    seen = [rows for rows in context._samples.values() if scan.needs and rows._outputs]
    sample = max(seen, key=len, default=None)
    if sample is not None:
        scan.selection = scan.selection.without(sample.positions)
        sample._needs = scan.needs
    n_workers = effective_n_jobs(n_jobs)
    with tqdm(
        total=context.n_pool, desc="Scoring", unit="row", leave=False, disable=not verbose
    ) as bar:
        if n_workers > 1 and scan.needs and len(scan.selection):
            results = Parallel(n_jobs, batch_size=1, return_as="generator")(
                delayed(_run_shard)(shard) for shard in scan.shards(n_workers)
            )
            for n_rows, result in results:
                sink.merge(result)
                bar.update(n_rows)
        else:
            scan.run(bar.update)
        if sample is not None:
            scan.consume(sample, bar.update)
            sink.flush()
    return bool(scan.needs)


@full_precision_without_gradients()
def _run_shard(shard: Scan) -> tuple[int, Any]:
    return len(shard.selection), shard.run()


def _size_chunks(scan: Scan, context: Context) -> None:
    """Score a few rows, to learn what the strategy asks for and how much room that takes."""
    trial = context._rows(scan.selection.at(np.arange(min(_TRIAL_ROWS, context.n_pool))))
    scan.columns(trial)
    scan.needs = frozenset(trial._asked)
    for n_passes in (need for need in scan.needs if isinstance(need, int)):
        _check_members_vary(n_passes, trial, context)
    tensors = [values for values in trial._outputs.values() if isinstance(values, Tensor)]
    row_bytes = sum(values.nbytes for values in tensors) // len(trial)
    budget = CPU_CHUNK_BYTES if scan.model.device.type == "cpu" else GPU_CHUNK_BYTES
    scan.chunk_rows = int(np.clip(budget // max(1, row_bytes), 1, _MOST_CHUNK_ROWS))


def _check_members_vary(n_passes: int, trial: Rows, context: Context) -> None:
    """Members may agree on a few easy rows, but not on those, the labelled set and a sample."""
    sample = context._rows(context._selection.sample(64, np.random.default_rng(0)))
    for rows in (trial, context.labelled[:64], sample):
        members = rows.members(n_passes)
        reference = members[:1] if len(members) > 1 else rows.probs
        if ((members - reference).abs() > 1e-5 * reference).any():
            return
    raise context._model.identical_members_error(n_passes)
