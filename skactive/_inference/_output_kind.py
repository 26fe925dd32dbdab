"""Telling logits from probabilities by what computed them, since their values can mislead."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

Kind = Literal["logits", "softmax", "sigmoid"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["linear", "addmm", "matmul", "batch_norm", "log_softmax", "log"], "logits"),
    "softmax": "softmax",
    "sigmoid": "sigmoid",
}
_KEEP_VALUES = {
    *("view", "reshape", "flatten", "squeeze", "unsqueeze", "contiguous", "clone", "clamp"),
    *("float", "double", "to"),
}


class OutputKinds(TorchFunctionMode):
    """Notes the kind of each tensor made while it is active."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[int, tuple[Tensor, Kind]] = {}  # Holds the tensors, so ids stay unique.

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        name = getattr(func, "__name__", "").rstrip("_")
        if isinstance(result, Tensor):
            source = self._known.get(id(args[0])) if args and name in _KEEP_VALUES else None
            if kind := source[1] if source else _KINDS.get(name):
                self._known[id(result)] = result, kind
            else:
                self._known.pop(id(result), None)  # It may have been changed in place.
        return result

    def of(self, output: Tensor, *, is_binary: bool, expects_probabilities: bool) -> Kind:
        """The kind of the module's output. Where its last step is unfamiliar, the values decide."""
        if id(output) in self._known:
            return self._known[id(output)][1]
        if is_binary:
            return "sigmoid" if expects_probabilities else "logits"
        error = max(1e-5, 4 * torch.finfo(output.dtype).eps)
        sums_to_one = (output.float().sum(dim=1) - 1).abs() < error
        return "softmax" if (output >= 0).all() and sums_to_one.all() else "logits"
