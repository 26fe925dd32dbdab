"""Dropout passes, each of them one sampled network that every row shares.

Pass 0 drops nothing, so that the plain prediction comes from the same run. Under ``torch.vmap``
over the pass number, whatever precedes the first dropout does not depend on it and runs once.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from skactive._inference._trace import DropoutCall, LinearCall
from skactive._utils.devices import to_device
from skactive._utils.seeds import derive
from skactive._utils.thread_generator import DROPOUTS, argument, scale_and_shift

CPU_CACHE_BYTES = 4 * 2**20
MAX_FOLDED_BYTES = 256 * 2**20


class Masks:
    """Each dropout site's masks, drawn from the seed alone."""

    def __init__(self, sites: list[DropoutCall], n_passes: int, seed: int) -> None:
        self.sites = sites
        self.n_passes = n_passes
        self.seed = seed
        self._kept: dict[tuple, np.ndarray] = {}
        self._factors: dict[tuple, tuple[Tensor, Tensor | None]] = {}

    def kept(self, index: int, shape: torch.Size) -> np.ndarray:
        """Which units pass 1, 2, ... keep, in a shape that broadcasts over the rows."""
        site = self.sites[index]
        sizes = tuple(
            1 if axis == site.row_axis or (site.by_channel and axis > 1) else size
            for axis, size in enumerate(shape)
        )
        if (index, sizes) not in self._kept:
            rng = np.random.default_rng(derive(self.seed, index))
            self._kept[index, sizes] = rng.random((self.n_passes, *sizes), np.float32) >= site.rate
        return self._kept[index, sizes]

    def apply(self, index: int, values: Tensor, number: int | Tensor) -> Tensor:
        kept = self.kept(index, values.shape)
        key = index, kept.shape, values.dtype
        if key not in self._factors:
            scale, shift = _scale_and_shift(self.sites[index], kept)
            to = values.device, values.dtype
            self._factors[key] = (
                to_device(scale, *to),
                None if shift is None else to_device(shift, *to),
            )
        scales, shifts = self._factors[key]
        values = values * pick(scales, number)
        return values if shifts is None else values + pick(shifts, number)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}, "_factors": {}}  # Quicker to draw again than to send.


def pick(by_pass: Tensor, number: int | Tensor) -> Tensor:
    """``by_pass[number]``, without reading a tensor back to the host."""
    return by_pass[number] if isinstance(number, int) else by_pass.index_select(0, number[None])[0]


def _scale_and_shift(site: DropoutCall, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return each pass's factors, from pass 0 on."""
    scale, shift = scale_and_shift(kept.astype(np.float32), site.rate, site.is_alpha)
    plain = np.ones_like(scale[:1])
    if shift is not None:
        shift = np.concatenate([np.zeros_like(plain), shift])
    return np.concatenate([plain, scale]), shift


class FoldedLinear:
    """A linear layer with the dropout before it folded into its weights, for every pass at once."""

    def __init__(self, call: LinearCall, site: DropoutCall, masks: Masks) -> None:
        self.index = call.index
        self.weight = call.weight.detach()
        self.bias = call.bias
        kept = np.broadcast_to(masks.kept(0, site.shape), (masks.n_passes, 1, *site.shape[1:]))
        self.kept = to_device(kept.reshape(masks.n_passes, -1), self.weight.device)
        self.rate = site.rate
        self._parts: list[tuple[Tensor, Tensor]] = []
        self._stacked: Tensor | None = None

    @staticmethod
    def fits(call: LinearCall, site: DropoutCall, n_passes: int) -> bool:
        share = min(site.rate, 1 - site.rate) if call.weight.is_cpu else 1
        return site.rate < 1 and n_passes * call.weight.nbytes * share <= MAX_FOLDED_BYTES

    def __call__(self, inputs: Tensor) -> Tensor:
        """Return (passes + 1, rows, outputs)."""
        is_large = self.weight.is_cpu and len(self.kept) * self.weight.nbytes > CPU_CACHE_BYTES
        outputs = self._by_units(inputs) if is_large else self._at_once(inputs)
        return outputs if self.bias is None else outputs + self.bias

    def _at_once(self, inputs: Tensor) -> Tensor:
        if self._stacked is None:
            dropped = self.kept[:, None] * self.weight / (1 - self.rate)
            self._stacked = torch.cat([self.weight[None], dropped]).flatten(0, 1)
        return F.linear(inputs, self._stacked).unflatten(1, (-1, len(self.weight))).transpose(0, 1)

    def _by_units(self, inputs: Tensor) -> Tensor:
        """Multiply only the units kept; or only those dropped, if fewer, and subtract them."""
        subtract = self.rate < 0.5
        if not self._parts:
            by_unit = self.weight.T.contiguous()
            units = [torch.where(kept != subtract)[0] for kept in self.kept]
            self._parts = [(chosen, by_unit.index_select(0, chosen)) for chosen in units]
        plain = F.linear(inputs, self.weight)
        by_unit = inputs.T.contiguous()
        sums = torch.stack([by_unit.index_select(0, units).T @ part for units, part in self._parts])
        return torch.cat([plain[None], (plain - sums if subtract else sums) / (1 - self.rate)])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_parts": [], "_stacked": None}


class DropoutPass(TorchFunctionMode):
    """Runs a module in ``eval()`` with one pass's masks, and keeps the input of its head."""

    def __init__(
        self,
        head: int | None = None,
        masks: Masks | None = None,
        number: int | Tensor = 0,
        folded: FoldedLinear | None = None,
    ) -> None:
        """`head` is the number of the linear call that classifies; ``None`` is the last."""
        super().__init__()
        self.head = head
        self.masks = masks
        self.number = number
        self.folded = folded
        self.n_sites = self.n_linears = 0
        self.embeddings: Tensor | None = None

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in DROPOUTS:
            return self._drop(argument(args, kwargs, 0, "input"), args, kwargs)
        if func is F.linear:
            inputs = argument(args, kwargs, 0, "input")
            index = self.n_linears
            self.n_linears += 1
            if self.head in (None, index):
                self.embeddings = inputs
            if self.folded and self.folded.index == index:
                return pick(self.folded(inputs), self.number)
        if func is Tensor.view and len(args) > 1 and not isinstance(args[1], torch.dtype):
            return args[0].reshape(*args[1:])  # A view wherever `view` works, channels last or not.
        if func is Tensor.add_ and self.n_sites and isinstance(self.number, Tensor):
            return torch.add(*args, **kwargs)  # In `x += branch(x)`, x has no room for every pass.
        return func(*args, **kwargs)

    def _drop(self, values: Tensor, args: tuple, kwargs: dict) -> Tensor:
        if self.masks is None or argument(args, kwargs, 1, "p", 0.5) == 0:
            return values
        self.n_sites += 1
        if self.n_sites > len(self.masks.sites):
            raise ValueError("The module calls dropout more often for some rows than for others.")
        if self.folded and self.n_sites == 1:
            return values
        dropped = self.masks.apply(self.n_sites - 1, values, self.number)
        # Only the plain loop can work in place. It is the reference, so it must.
        in_place = isinstance(self.number, int) and argument(args, kwargs, 3, "inplace", False)
        return values.copy_(dropped) if in_place else dropped
