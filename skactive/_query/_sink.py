"""Gathering the few numbers a row that each chunk leaves behind."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor

Columns = dict[str, Any]
"""Score, label, group and tie as tensors; position and fingerprint as arrays."""

# Enough that the fixed cost of each later step is small beside the rows' own.
_ROWS_AT_ONCE = 2**17


class Sink(ABC):
    """Copies chunks into buffers, and hands those on when they are full.

    Keeping each chunk's small tensors instead would pin the heap between the model's large ones:
    with 1,000 classes and 100 passes, that took 8 GB.
    """

    _buffers: Columns | None = None
    _filled = 0

    @abstractmethod
    def take(self, columns: Columns) -> None:
        """Deal with many chunks' columns at once."""

    def add(self, columns: Columns) -> None:
        n_rows = len(columns["position"])
        if self._filled + n_rows > _ROWS_AT_ONCE:
            self.flush()
        if self._buffers is None:
            size = max(n_rows, _ROWS_AT_ONCE)
            self._buffers = {name: _empty(values, size) for name, values in columns.items()}
        for name, values in columns.items():
            self._buffers[name][self._filled : self._filled + n_rows] = values
        self._filled += n_rows

    def flush(self) -> None:
        if self._buffers is not None:
            columns = {name: values[: self._filled] for name, values in self._buffers.items()}
            self._buffers, self._filled = None, 0
            self.take(columns)


def _empty(like: Any, size: int) -> Any:
    if not isinstance(like, Tensor):
        return np.empty(size, like.dtype)
    device = "cpu" if like.device.type == "mps" else like.device  # MPS has no float64.
    return torch.empty(size, dtype=like.dtype, device=device)
