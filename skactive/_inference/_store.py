"""Running the model on a pool's rows, and keeping the outputs so that no row is run twice."""

import math
from collections.abc import Callable, Iterable, Iterator, Set
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skactive._inference._fingerprints import fingerprints
from skactive._inference._model import Model, Need, Outputs
from skactive._pool import (
    Batch,
    Pool,
    concatenate,
    first_non_finite,
    naming_bad_rows,
    rows_of,
    to_host,
)
from skactive._utils.devices import full_precision, working_bytes
from skactive._utils.validation import NonFiniteRowError, encode

STORE_BYTES = 128 * 2**20
CPU_CHUNK_BYTES = 8 * 2**20
MAX_GPU_BLOCK_BYTES = 512 * 2**20
MAX_CHUNK_ROWS = 8192
# The first chunk shows how large a row's outputs are. A smaller one would round differently.
TRIAL_ROWS = 32


class OutputStore:
    """The model's outputs for rows of a pool, of which the first `STORE_BYTES` are kept.

    Attributes
    ----------
    needs : set
        What is computed for every row that is run.
    positions : ndarray
        The rows whose outputs are kept.
    capacity : int
        How many rows can be kept; 0 until one has been run.
    """

    def __init__(self, model: Model, pool: Pool, needs: Set[Need]) -> None:
        self.model = model
        self.pool = pool
        self._chunk_bytes = CPU_CHUNK_BYTES
        if model.device.type != "cpu":
            self._chunk_bytes = min(working_bytes(model.device) // 2, MAX_GPU_BLOCK_BYTES)
            self.pool = pool.in_blocks_of(self._chunk_bytes)
        self._max_rows = MAX_CHUNK_ROWS
        self._start(needs)

    def _start(self, needs: Set[Need]) -> None:
        self.needs = needs
        self.capacity = 0
        self._chunk_rows = MAX_CHUNK_ROWS if needs <= {"probs"} else TRIAL_ROWS
        self._positions = np.empty(0, dtype=np.int64)
        self._n_kept = 0
        self._buffers: Outputs = {}

    @property
    def positions(self) -> np.ndarray:
        return self._positions[: self._n_kept]

    def get(self, positions: np.ndarray, need: Need) -> Outputs:
        """Return all the outputs of these rows, `need` among them. Only new rows are run."""
        if need not in self.needs:
            self._start({need, *self.needs})
        if len(positions) == 0:  # Any row gives the empty outputs their shapes.
            return rows_of(self.get(self.pool.first_positions[:1], need), slice(0))
        wanted = np.unique(positions)
        kept, _, slots = np.intersect1d(wanted, self.positions, True, return_indices=True)
        parts = [(kept, rows_of(self._buffers, slots))] if len(kept) else []
        parts += self.run(self.pool.blocks(np.setdiff1d(wanted, kept, True)), keep=True)
        found, outputs = (concatenate(each) for each in zip(*parts, strict=True))
        if np.array_equal(found, positions):
            return outputs
        return rows_of(outputs, encode(positions, found))

    def run(
        self, blocks: Iterable[np.ndarray], *, keep: bool
    ) -> Iterator[tuple[np.ndarray, Outputs]]:
        """Read blocks of new rows, and yield each chunk's positions and outputs."""
        for block, rows in self.pool.stream(blocks):
            for positions, outputs in self.in_chunks(partial(self._run, block, rows), len(block)):
                if keep:
                    self.keep(positions, outputs)
                yield positions, outputs

    def in_chunks(self, work: Callable[[slice], Any], n_rows: int) -> Iterator[Any]:
        """Yield `work` on each slice of `n_rows`, halving the slices if memory runs out."""
        start = 0
        while start < n_rows:
            size = min(self._chunk_rows, self._max_rows, n_rows - start)
            try:
                result = work(slice(start, start + size))
            except RuntimeError as error:
                # MPS has no class for this error, so there any failure gets a smaller chunk.
                may_fit = (
                    isinstance(error, torch.OutOfMemoryError) or self.model.device.type == "mps"
                )
                if size == 1 or not may_fit:
                    raise
                self._max_rows = size // 2
            else:
                start += size
                yield result

    def keep(self, positions: np.ndarray, outputs: Outputs) -> None:
        """Keep as many of these new rows as there is room for."""
        if not self._buffers and all(isinstance(v, Tensor | np.ndarray) for v in outputs.values()):
            self.capacity = min(len(self.pool), STORE_BYTES // (8 + _row_bytes(outputs)))
            self._buffers = {need: empty_rows(v, self.capacity) for need, v in outputs.items()}
            self._positions = empty_rows(positions, self.capacity)
        start = self._n_kept
        n_new = min(len(positions), self.capacity - self._n_kept)
        self._positions[start : start + n_new] = positions[:n_new]
        for need, buffer in self._buffers.items():
            buffer[start : start + n_new] = outputs[need][:n_new]
        self._n_kept += n_new

    def _run(self, block: np.ndarray, loaded: Batch, part: slice) -> tuple[np.ndarray, Outputs]:
        positions = block[part]
        rows = rows_of(loaded, part)
        with naming_bad_rows(rows, positions, self.pool.name):
            features = self.model.on_device(self.model.features(rows))
            outputs = self.model.run(features, self.needs - {"features", "fingerprints"})
        self._check(outputs, positions, rows)
        if "features" in self.needs:
            outputs["features"] = features
        if "fingerprints" in self.needs:
            outputs["fingerprints"] = fingerprints(
                rows if self.model.transformers else features, features
            )
        self._chunk_rows = max(1, self._chunk_bytes // _row_bytes(outputs))
        return positions, outputs

    def _check(self, outputs: Outputs, positions: np.ndarray, rows: Batch) -> None:
        for values in outputs.values():
            if len(values) != len(positions):
                raise ValueError(f"The model gave {len(values)} results for {len(positions)} rows.")
        # This is the one wait for the device in a chunk.
        if math.isfinite(sum(values.sum() for values in outputs.values())):
            return
        if (row := first_non_finite(outputs)) is not None:
            if first_non_finite(rows_of(rows, slice(row, row + 1))) is not None:
                raise NonFiniteRowError(positions[row], self.pool.name)
            raise ValueError(
                f"{self.model.name} returned NaN or infinity for row {positions[row]} of "
                f"{self.pool.name}. Check the row's scale and the model's training."
            )


@full_precision()  # The model has noted any autocast, for its net alone.
def predict_probs(model: Model, pool: Pool) -> np.ndarray:
    """Return the probabilities of every row of `pool`."""
    store = OutputStore(model, pool, {"probs"})
    chunks = store.run(store.pool.blocks(np.arange(len(pool))), keep=False)
    return to_host(torch.cat([outputs["probs"] for _, outputs in chunks]))


def empty_rows(like: Any, n_rows: int) -> Any:
    """Return a buffer for `n_rows` like those of an array or tensor.

    Chunks are copied into such buffers, because many small tensors would pin the heap between the
    model's large ones: with 1,000 classes and 100 passes, that took 8 GB.
    """
    shape = n_rows, *like.shape[1:]
    return like.new_empty(shape) if isinstance(like, Tensor) else np.empty(shape, like.dtype)


def _row_bytes(outputs: Outputs) -> int:
    arrays = (values for values in outputs.values() if isinstance(values, Tensor | np.ndarray))
    return max(1, sum(values[:1].nbytes for values in arrays))
