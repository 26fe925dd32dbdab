"""Rows of a pool as a strategy sees them: by what the model makes of them."""

import copy
import hashlib
from collections.abc import Set
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from skactive._inference._model import Model, Need, Outputs, as_matrix
from skactive._pool import (
    Batch,
    Pool,
    concatenate,
    first_non_finite,
    n_rows,
    naming_bad_rows,
    rows_of,
)
from skactive._random import uniform_at
from skactive._validation import NonFiniteRowError, check_count

_NOT_FROM_THE_MODEL = {"features", "fingerprints"}


class Rows:
    """Some rows of a pool. What the model makes of them is computed on demand, once.

    Tensors are on the model's device. ``rows[indices]`` is a subset, and ``len(rows)`` their count.
    Strategies are given these, and never build them.

    Attributes
    ----------
    positions : ndarray of shape (rows,)
        Where the rows are in the pool.
    """

    def __init__(
        self,
        model: Model,
        pool: Pool | None,
        positions: np.ndarray,
        seed: int,
        *,
        loaded: Batch = None,
        needs: Set[Need] | None = None,
    ) -> None:
        self.positions = positions
        self._model, self._pool, self._seed, self._loaded = model, pool, seed, loaded
        # Whatever is asked for first, all of these are computed with it, in one run of the model.
        self._needs = model.free if needs is None else needs
        self._asked: set[Need] = set()
        self._outputs: Outputs = {}

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, indices: Any) -> Self:
        if not isinstance(indices, slice):
            indices = indices.numpy(force=True) if isinstance(indices, Tensor) else indices
            indices = np.arange(len(self))[np.atleast_1d(indices) if np.size(indices) else []]
        subset = copy.copy(self)
        for name, values in vars(self).items():
            if (name == "_loaded" and values is not None) or name in self._BY_ROW:
                setattr(subset, name, rows_of(values, indices))
        subset._outputs = {need: rows_of(values, indices) for need, values in self._outputs.items()}
        return subset

    _BY_ROW: tuple[str, ...] = ("positions",)

    @property
    def probs(self) -> Tensor:
        """Probabilities, as (rows, classes), with columns in the order of ``classes_``."""
        return self._get("probs")

    @property
    def embeddings(self) -> Tensor:
        """The last linear layer's input, else the features themselves, as (rows, width)."""
        return self._get("embeddings")

    def members(self, n: int) -> Tensor:
        """Return the probabilities of each pass or member, as (members, rows, classes).

        Parameters
        ----------
        n : int
            The number of dropout passes. Each is one sampled network, the same for every row of
            a query. A committee gives all of its members instead.
        """
        return self._get(check_count(n, "n_passes")).transpose(0, 1)

    @property
    def noise(self) -> Tensor:
        """A uniform draw from (0, 1) for each row, fixed by the seed and the row's position."""
        draws, device = torch.from_numpy(uniform_at(self._seed, self.positions)), self._model.device
        return (draws.float().clamp(max=1 - 2**-24) if device.type == "mps" else draws).to(device)

    def _get(self, need: Need) -> Any:
        self._asked.add(need)
        if need not in self._outputs:
            needs = {need} if need in _NOT_FROM_THE_MODEL - self._needs else {need, *self._needs}
            self._outputs |= self._compute(needs - self._outputs.keys())
        return self._outputs[need]

    def _compute(self, needs: Set[Need]) -> Outputs:
        assert self._pool is not None
        if len(self) == 0:  # A row of the pool gives the empty results their shapes.
            outputs = self._run(self._pool.first_row, self._pool.first_positions[:1], needs)
            return {need: rows_of(values, slice(0)) for need, values in outputs.items()}
        if self._loaded is not None:
            return self._run(self._loaded, self.positions, needs)
        order = np.argsort(self.positions)  # Stored pools read quickest in order.
        blocks = self._pool.blocks(self.positions[order], most_rows=4096)
        parts = [self._run(rows, block, needs) for block, rows in self._pool.stream(blocks)]
        outputs = {need: concatenate([part[need] for part in parts]) for need in parts[0]}
        if (np.diff(order) > 0).all():
            return outputs
        return {need: rows_of(values, np.argsort(order)) for need, values in outputs.items()}

    def _run(self, rows: Batch, positions: np.ndarray, needs: Set[Need]) -> Outputs:
        assert self._pool is not None
        from_model = needs - _NOT_FROM_THE_MODEL
        with naming_bad_rows(rows, positions, self._pool.name):
            features = self._model.features(rows)
            outputs = self._model.run(features, from_model) if from_model else {}
        for values in outputs.values():
            if len(values) != len(positions):
                raise ValueError(f"The model gave {len(values)} results for {len(positions)} rows.")
            if not values.sum().isfinite() and (row := first_non_finite(values)) is not None:
                if first_non_finite(rows_of(rows, slice(row, row + 1))) is not None:
                    raise NonFiniteRowError(positions[row], self._pool.name)
                raise ValueError(
                    f"{self._model.name} returned NaN or infinity for row {positions[row]} of "
                    f"{self._pool.name}. Check the row's scale and the model's training."
                )
        if "features" in needs:
            outputs["features"] = features
        if "fingerprints" in needs:
            outputs["fingerprints"] = _fingerprints(rows, features)
        return outputs


class Candidates(Rows):
    """The shortlist, best first: :class:`Rows` with the scores that put them there.

    Attributes
    ----------
    scores : ndarray of shape (rows,)
        The strategy's raw scores, before any rescaling.
    """

    _BY_ROW = ("positions", "scores", "copies", "groups")

    scores: np.ndarray
    copies: np.ndarray
    """Whether each row is a copy of a labelled or better one, for strategies that avoid copies."""
    groups: np.ndarray
    """The group in whose shortlist each row is, for strategies that have groups."""


def _fingerprints(rows: Batch, features: Batch) -> np.ndarray:
    """Return 64 bits a row, equal for equal rows whatever chunk they are in."""
    if sparse.issparse(rows):
        weights = np.random.default_rng(0).random(rows.shape[1])
        return (rows.astype(np.float32).sorted_indices() @ weights).view(np.int64)
    is_table = hasattr(rows, "select_dtypes") and rows.select_dtypes("number").shape != rows.shape
    matrix = None if is_table else as_matrix(rows)
    if matrix is None and features is not rows:  # Such as paths, which differ even for copies.
        return _fingerprints(features, features)
    if matrix is None:
        texts = (
            repr(np.asarray(rows_of(rows, slice(i, i + 1))).tolist()) for i in range(n_rows(rows))
        )
        digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
        return np.frombuffer(b"".join(digests), np.int64).copy()
    # Integer arithmetic is exact, where a floating-point product depends on the chunk's shape.
    bits = torch.from_numpy(matrix).float().view(torch.int32).long()
    odd = np.random.default_rng(0).integers(-(2**62), 2**62, matrix.shape[1]) | 1
    return bits.mul_(torch.from_numpy(odd)).sum(dim=1).numpy()
