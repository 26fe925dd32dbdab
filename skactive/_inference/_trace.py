"""Watching one forward pass, to learn a module's structure without assuming any."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from skactive._utils.thread_generator import DROPOUTS, argument

PROBE_ROWS = 5
_RESHAPES = {"flatten", "view", "reshape", "contiguous", "squeeze"}
_RANDOM = ("rand", "normal_", "bernoulli", "gumbel", "multinomial", "uniform", "rrelu")


@dataclass
class DropoutCall:
    """One call of a dropout function."""

    rate: float
    by_channel: bool
    is_alpha: bool
    row_axis: int | None
    shape: torch.Size


@dataclass
class LinearCall:
    """One call of a linear layer."""

    index: int
    input: Tensor
    weight: Tensor
    bias: Tensor | None


class ForwardTrace(TorchFunctionMode):
    """The dropout and linear calls of one forward pass over `PROBE_ROWS` rows, in order."""

    def __init__(self) -> None:
        super().__init__()
        self.dropouts: list[DropoutCall] = []
        self.linears: list[LinearCall] = []
        self.row_bytes = [1, 1]
        """A row's widest activation, before the first dropout and after it."""
        self.is_random = self.is_reduced = False
        self._calls: list[tuple[Callable, tuple, dict, Tensor]] = []
        self._uses: Counter[int] = Counter()
        self._sources: dict[int, int] = {}
        """For each tensor's id, a bit for each linear call that it was computed from."""

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs = kwargs or {}
        first = argument(args, kwargs, 0, "input")
        if func in DROPOUTS:
            if (rate := argument(args, kwargs, 1, "p", 0.5)) == 0:
                return first
            self.dropouts.append(
                DropoutCall(rate, *DROPOUTS[func], _row_axis(first.shape), first.shape)
            )
            result = first.view_as(first)  # A new object, so that its uses can be counted.
        else:
            result = func(*args, **kwargs)
        if func is F.linear:
            weight, bias = argument(args, kwargs, 1, "weight"), argument(args, kwargs, 2, "bias")
            self.linears.append(LinearCall(len(self.linears), first, weight, bias))
        self.is_random |= any(word in getattr(func, "__name__", "") + "_" for word in _RANDOM)
        inputs = [id(tensor) for tensor in _tensors([*args, *kwargs.values()])]
        sources = 1 << (len(self.linears) - 1) if func is F.linear else 0
        sources = reduce(or_, (self._sources.get(key, 0) for key in inputs), sources)
        if outputs := _tensors(result):
            self._uses.update(inputs)
            self._sources |= dict.fromkeys(map(id, outputs), sources)
        if isinstance(result, Tensor):
            self._calls.append((func, args, kwargs, result))  # Alive, so that ids stay unique.
            self.is_reduced |= result.dtype in (torch.float16, torch.bfloat16)
            if _row_axis(result.shape) is not None and not self._is_first_dropout(result):
                side = bool(self.dropouts)
                self.row_bytes[side] = max(self.row_bytes[side], result.nbytes // PROBE_ROWS)
        return result

    def head(self, output: Tensor) -> LinearCall | None:
        """The last linear call that `output` was computed from, preferring one of its width."""
        sources = self._sources.get(id(output), 0)
        calls = [call for call in self.linears if sources >> call.index & 1] or self.linears
        calls = [call for call in calls if len(call.weight) == output[0].numel()] or calls
        return calls[-1] if calls else None

    def settle_row_axes(self, other: "ForwardTrace") -> None:
        """Find each dropout's axis of rows: the one whose size differs in a pass on fewer rows."""
        for call, twin in zip(self.dropouts, other.dropouts, strict=False):
            sizes = enumerate(zip(call.shape, twin.shape, strict=False))
            call.row_axis = next((axis for axis, (ours, theirs) in sizes if ours != theirs), None)

    def _is_first_dropout(self, tensor: Tensor) -> bool:
        return any(tensor is result for result in self._first_dropout_and_reshapes())

    def _first_dropout_and_reshapes(self) -> list[Tensor]:
        chain: list[Tensor] = []
        for func, args, _, result in self._calls if self.dropouts else ():
            reshapes = chain and args and args[0] is chain[-1] and func.__name__ in _RESHAPES
            if reshapes or (not chain and func in DROPOUTS):
                chain.append(result)
            elif chain:
                break
        return chain

    def linear_after_first_dropout(self) -> LinearCall | None:
        """The linear layer that is the only reader of the first dropout, if there is one."""
        chain = self._first_dropout_and_reshapes()
        uses = sum(self._uses[key] for key in set(map(id, chain)))
        if (
            not chain
            or uses != len(chain)
            or self.dropouts[0].is_alpha
            or self.dropouts[0].row_axis != 0
        ):
            return None
        reader = next((call for call in self.linears if call.input is chain[-1]), None)
        is_flat = reader is not None and reader.input.shape[:-1] == (PROBE_ROWS,)
        return reader if is_flat else None

    def convolutions_before_batch_norm(self) -> list[tuple[Tensor, Tensor]]:
        """The weight and running mean of each convolution and batch norm that can be fused."""
        weights = {id(out): args[1] for func, args, _, out in self._calls if func is F.conv2d}
        pairs = []
        for func, args, kwargs, _ in self._calls:
            if func is F.batch_norm and id(args[0]) in weights:
                pair = weights[id(args[0])], argument(args, kwargs, 1, "running_mean")
                if all(self._uses[id(tensor)] == 1 for tensor in (args[0], *pair)):
                    pairs.append(pair)
        return pairs


def _row_axis(shape: torch.Size) -> int | None:
    exact = [axis for axis, size in enumerate(shape) if size == PROBE_ROWS]
    if exact:
        return exact[0]
    return 0 if shape and shape[0] % PROBE_ROWS == 0 else None  # Rows merged with another axis.


def _tensors(value: Any) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in _tensors(part)]
    return [value] if isinstance(value, Tensor) else []
