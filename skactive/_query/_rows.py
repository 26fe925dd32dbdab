"""Rows of a pool as a strategy sees them: by what the model makes of them."""

import copy
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from skactive._inference import Need, Outputs, OutputStore
from skactive._pool import rows_of, to_host
from skactive._utils.devices import to_device
from skactive._utils.seeds import uniform_at
from skactive._utils.validation import check_count


class Rows:
    """Some rows of a pool, with the model's outputs for them.

    Tensors are on the model's device. ``rows[indices]`` is a subset, and ``len(rows)`` their count.
    Strategies are given these, and never build them.

    Attributes
    ----------
    positions : ndarray of shape (rows,)
        Where the rows are in the pool.
    """

    _BY_ROW: tuple[str, ...] = ("positions", "_outputs")

    def __init__(
        self, store: OutputStore, positions: np.ndarray, seed: int, outputs: Outputs | None = None
    ) -> None:
        self.positions = positions
        self._store = store
        self._seed = seed
        self._outputs = outputs or {}

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, indices: Any) -> Self:
        if not isinstance(indices, slice):
            indices = np.atleast_1d(to_host(indices))
            indices = np.arange(len(self))[indices if indices.size else []]
        subset = copy.copy(self)
        for name in self._BY_ROW:
            setattr(subset, name, rows_of(getattr(self, name), indices))
        return subset

    @property
    def probs(self) -> Tensor:
        """Probabilities, as (rows, classes), with columns in the order of ``classes_``."""
        return self._get("probs")

    @property
    def is_multi_label(self) -> bool:
        """Whether a row may have any number of classes, each with a probability of its own."""
        return self._store.model.is_multi_label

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
        draws = to_device(uniform_at(self._seed, self.positions), self._store.model.device)
        return draws.clamp(max=1 - torch.finfo(draws.dtype).eps / 2)  # float32 rounds some to 1.

    def _get(self, need: Need) -> Any:
        if need not in self._outputs:
            self._outputs = self._store.get(self.positions, need)
        return self._outputs[need]


class Candidates(Rows):
    """The shortlist, best first: :class:`Rows` with the scores that put them there.

    Attributes
    ----------
    scores : ndarray of shape (rows,)
        The strategy's raw scores, before any rescaling.
    groups : ndarray of shape (rows,)
        Each row's group, if the :class:`Plan` has groups.
    copies : ndarray of shape (rows,)
        Whether each row is a copy of a labelled or better one, if the plan skips copies. Copies
        only fill a shortlist that distinct rows cannot.
    """

    _BY_ROW = (*Rows._BY_ROW, "scores", "groups", "copies")

    scores: np.ndarray
    groups: np.ndarray
    copies: np.ndarray
