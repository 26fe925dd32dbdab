"""Which devices are present, what each can do, and moving data to and from them."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

GPUS = ("cuda", "mps")
"""The kinds that ``"auto"`` tries, in order."""

ASSUMED_MEMORY = 8 * 2**30
# What CUDA and ROCm say of a card that is too old or too new for this build of torch.
_NO_KERNELS = ("no kernel image", "invalid device function")


def resolve_device(device: Any) -> str:
    """Return the name of a device that is present and works; for ``"auto"``, the best one."""
    if device == "auto":
        return next(filter(_suits_auto, filter(_count, GPUS)), "cpu")
    try:
        named = torch.device(device)
    except (RuntimeError, TypeError):
        named = None
    if named is None or (named.index or 0) >= _count(named.type):
        present = " or ".join([*filter(_count, GPUS), "cpu"])
        raise ValueError(f"There is no device {device!r}. Use auto or {present}.")
    if named.type != "cpu" and not _has_kernels(str(named)):
        raise ValueError(f"{_lack_of_kernels(str(named))} Or use the device cpu.")
    return str(named)


@cache  # So that it warns once.
def _suits_auto(kind: str) -> bool:
    if not _has_kernels(kind):
        warnings.warn(f"{_lack_of_kernels(kind)} Until then, the CPU is used.", stacklevel=3)
    return _has_kernels(kind)


@cache
def _has_kernels(device: str) -> bool:
    """Try one: torch counts a card as available whether or not it was built for it."""
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:  # Any other fault, such as full memory, may pass.
        return not any(words in str(error) for words in _NO_KERNELS)
    return True


def _lack_of_kernels(device: str) -> str:
    return (
        f"torch {torch.__version__} has no kernels for the card {device!r}. Install a build that "
        "has, from https://pytorch.org/get-started."
    )


def _count(kind: str) -> int:
    # `device_count` alone also counts a card whose driver does not work.
    backend = getattr(torch, kind, None)
    return backend.device_count() if backend and backend.is_available() else 0


def widest_float(device: torch.device) -> torch.dtype:
    """Return float64, or float32 on a device that lacks it, as MPS does."""
    try:
        return torch.empty(0, dtype=torch.float64, device=device).dtype
    except (TypeError, RuntimeError):
        return torch.float32


def takes_channels_last(device: torch.device | str) -> bool:
    """Whether to use that layout. On MPS it has crashed batch norm and spoilt convolutions."""
    return torch.device(device).type != "mps"


def working_bytes(device: torch.device) -> int:
    """Return how large one tensor may be on a GPU: a sixteenth of its memory, up to 2 GiB.

    It goes by all of the memory and not by what is free, since a batch's size affects rounding.
    """
    backend = torch.get_device_module(device)
    if hasattr(backend, "mem_get_info"):
        memory = backend.mem_get_info(device)[1]
    else:
        memory = getattr(backend, "recommended_max_memory", lambda: ASSUMED_MEMORY)()
    return min(memory // 16, 2 * 2**30)


def is_on_gpu(values: Any) -> bool:
    return isinstance(values, Tensor) and not values.is_cpu


def to_device(
    values: Tensor | ArrayLike, device: torch.device | str, dtype: torch.dtype | None = None
) -> Tensor:
    """Return `values` as a tensor on `device`, without waiting for the work that is queued there.

    ``torch.tensor`` waits, and so does indexing a GPU's tensor with a list or an array.

    Parameters
    ----------
    values : array-like or tensor
        The result may share its memory.
    device : torch.device
        Usually another tensor's.
    dtype : torch.dtype, default=None
        By default that of `values`; but float64 becomes float32 on a device that lacks it.
    """
    device = torch.device(device)
    if not isinstance(values, Tensor):
        array = np.asarray(values)
        can_share = array.flags.writeable and min(array.strides, default=0) >= 0
        values = torch.from_numpy(array if can_share else array.copy())
    if dtype is None and values.dtype == torch.float64:
        dtype = widest_float(device)
    values = values.to(dtype=dtype)
    if not values.is_cpu or device.type in ("cpu", "mps"):
        return values.to(device)  # MPS may read the source of a non-blocking copy once it is freed.
    if device.type == "cuda":  # Its own pinned copy, as the source may change meanwhile.
        values = torch.empty_like(values, device="cpu", pin_memory=True).copy_(values)
    return values.to(device, non_blocking=True)


def download(tensors: dict[str, Any]) -> dict[str, Any]:
    """Bring a dict's tensors to the CPU in one transfer, so as to wait for their device once."""
    remote = {name: tensor for name, tensor in tensors.items() if is_on_gpu(tensor)}
    if not remote:
        return tensors
    parts = [tensor.detach().contiguous().view(-1).view(torch.uint8) for tensor in remote.values()]
    received = torch.cat(parts).cpu().split([len(part) for part in parts])
    return tensors | {
        name: part.clone().view(tensor.dtype).view(tensor.shape)
        for (name, tensor), part in zip(remote.items(), received, strict=True)
    }


def autocast_dtype(device: torch.device) -> torch.dtype | None:
    """Return the dtype of the ``torch.autocast`` block that this thread is in, if it is in one."""
    is_on = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    return torch.get_autocast_dtype(device.type) if is_on else None


def autocast(device: torch.device, dtype: torch.dtype | None) -> AbstractContextManager:
    """Compute in `dtype`, if there is one."""
    # The cache lasts as long as the outermost block, and would hide changes to the weights.
    return torch.autocast(device.type, dtype, cache_enabled=False) if dtype else nullcontext()


@contextmanager
def full_precision() -> Iterator[None]:
    """Suspend any ``torch.autocast`` block of the user's."""
    with ExitStack() as stack:
        for device in {torch.device("cpu"), torch.accelerator.current_accelerator()}:
            if device is not None and autocast_dtype(device):
                stack.enter_context(torch.autocast(device.type, enabled=False))
        yield
