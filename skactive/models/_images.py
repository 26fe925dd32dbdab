"""From images as users hold them to batches as modules take them."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from skactive._utils.devices import is_on_gpu, to_device, working_bytes

_COLOURS = (1, 3, 4)
_KEEP_ON_DEVICE_BYTES = 2**30
MAX_PREDICTION_ROWS = 8192
BYTES_PER_INPUT = 64 * 4  # If no layer is over 64 times as large as the input, in float32.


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


def prediction_rows(X: Any, device: torch.device) -> int:
    """How many rows keep a GPU busy."""
    if device.type == "cpu":
        return 1
    return min(
        MAX_PREDICTION_ROWS, working_bytes(device) // (BYTES_PER_INPUT * math.prod(X.shape[1:]))
    )


class SlicedBatches:
    """What a ``DataLoader`` would yield, by slicing tensors that stay on the device if they fit."""

    def __init__(
        self, X: Any, y: Any, device: Any, batch_size: int, shuffle: bool, drop_last: bool
    ) -> None:
        stays = is_on_gpu(X) or (y is not None and X.nbytes <= _KEEP_ON_DEVICE_BYTES)
        self.X = to_device(X, device if stays else "cpu")
        self.y = torch.zeros(len(X), 1, device="cpu") if y is None else to_device(y, device)
        self.device = device
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.starts = range(0, len(X) - (len(X) % batch_size if drop_last else 0), batch_size)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        return (batch for _, batch in self.with_indices())

    def with_indices(self) -> Iterator[tuple[Tensor, tuple[Tensor, Tensor]]]:
        """Yield the positions of each batch's rows, and the batch."""
        order = (torch.randperm if self.shuffle else torch.arange)(len(self.X), device="cpu")
        rows = to_device(order, self.X.device)
        labels = self.y[to_device(order, self.y.device)]
        for start in self.starts:
            part = slice(start, start + self.batch_size)
            inputs = to_device(self.X.index_select(0, rows[part]), self.device)
            yield order[part], (inputs, labels[part])
