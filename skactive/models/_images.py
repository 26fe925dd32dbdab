"""From images as users hold them to batches as modules take them."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

_COLOURS = (1, 3, 4)
_KEEP_ON_DEVICE_BYTES = 2**30


def is_channels_last(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[2] in _COLOURS and shape[0] > 4


def module_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape in which the module sees a row of this shape."""
    if is_channels_last(shape):
        return shape[2], shape[0], shape[1]
    return (1, *shape) if len(shape) == 2 else tuple(shape)


def for_module(rows: Tensor) -> Tensor:
    """Give images a leading channel axis, and bytes the range 0 to 1."""
    if rows.ndim == 3:
        rows = rows[:, None]
    elif is_channels_last(rows.shape[1:]):
        rows = rows.permute(0, 3, 1, 2).contiguous()
    return rows / 255 if rows.dtype == torch.uint8 else rows


class SlicedBatches:
    """What a ``DataLoader`` would yield, by slicing tensors that stay on the device if they fit."""

    def __init__(
        self, X: Any, y: Any, device: Any, batch_size: int, shuffle: bool, drop_last: bool
    ) -> None:
        self.X = torch.as_tensor(X)
        self.y = torch.zeros(len(X), 1) if y is None else torch.as_tensor(y)
        if y is not None and self.X.nbytes <= _KEEP_ON_DEVICE_BYTES:
            self.X, self.y = self.X.to(device), self.y.to(device)
        self.batch_size, self.shuffle = batch_size, shuffle
        self.starts = range(0, len(X) - (len(X) % batch_size if drop_last else 0), batch_size)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        return (batch for _, batch in self.with_indices())

    def with_indices(self) -> Iterator[tuple[Tensor, tuple[Tensor, Tensor]]]:
        """Yield the positions of each batch's rows, and the batch."""
        order = (torch.randperm if self.shuffle else torch.arange)(len(self.X))
        rows, labels = order.to(self.X.device), self.y[order.to(self.y.device)]
        for start in self.starts:
            part = slice(start, start + self.batch_size)
            yield order[part], (self.X.index_select(0, rows[part]), labels[part])
