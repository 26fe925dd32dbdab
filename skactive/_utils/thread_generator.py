"""Giving torch's random draws in one thread a generator of their own."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

SELU_FLOOR = -1.7580993408473766

# For each dropout function: whether it drops whole channels, and whether it is SELU's kind.
DROPOUTS: dict[Callable[..., Tensor], tuple[bool, bool]] = {
    F.dropout: (False, False),
    torch.dropout: (False, False),
    F.dropout1d: (True, False),
    F.dropout2d: (True, False),
    F.dropout3d: (True, False),
    F.alpha_dropout: (False, True),
    F.feature_alpha_dropout: (True, True),
}
_TAKE_A_GENERATOR = {
    *("rand", "randn", "randint", "randperm", "normal", "bernoulli", "multinomial", "poisson"),
    *("random_", "uniform_", "normal_", "bernoulli_", "exponential_", "kaiming_uniform_"),
}
_LIKE: dict[Callable, str] = {torch.rand_like: "uniform_", torch.randn_like: "normal_"}


def argument(args: tuple, kwargs: dict, position: int, name: str, default: Any = None) -> Any:
    return args[position] if len(args) > position else kwargs.get(name, default)


class ThreadGenerator(TorchFunctionMode):
    """Draws what torch's global generator would draw after ``manual_seed(seed)``.

    Dropout inside attention and recurrent layers cannot be reached, and stays with the global one.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.seed = seed
        self.generators = dict[torch.device, torch.Generator]()

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in DROPOUTS:
            return self._dropout(*DROPOUTS[func], args, kwargs)
        if func in _LIKE and kwargs.get("generator") is None:
            args = (torch.empty_like(*args, **kwargs),)
            kwargs = {}
            func = getattr(Tensor, _LIKE[func])
        if getattr(func, "__name__", "") in _TAKE_A_GENERATOR and kwargs.get("generator") is None:
            kwargs = kwargs | {"generator": self._generator(_device_of_call(args, kwargs))}
        return func(*args, **kwargs)

    def _generator(self, device: torch.device) -> torch.Generator | None:
        if device not in self.generators and device.type != "meta":
            self.generators[device] = torch.Generator(device).manual_seed(self.seed)
        return self.generators.get(device)

    def _dropout(self, by_channel: bool, is_alpha: bool, args: tuple, kwargs: dict) -> Tensor:
        """torch's own steps, as its dropout takes no generator."""
        values = argument(args, kwargs, 0, "input")
        rate = argument(args, kwargs, 1, "p")
        if rate == 0 or not argument(args, kwargs, 2, "training", kwargs.get("train")):
            return values
        shape = *values.shape[:2], *[1] * (values.ndim - 2)
        kept = values.new_empty(shape) if by_channel else torch.empty_like(values)
        kept.bernoulli_(1 - rate, generator=self._generator(values.device))
        scale, shift = scale_and_shift(kept, rate, is_alpha)
        dropped = values.mul_(scale) if argument(args, kwargs, 3, "inplace") else values * scale
        return dropped if shift is None else dropped.add_(shift)


def _device_of_call(args: tuple, kwargs: dict) -> torch.device:
    for each in (*args, *kwargs.values()):
        if isinstance(each, Tensor):
            return each.device
    return torch.device(kwargs.get("device") or torch.get_default_device())


def scale_and_shift(kept: Any, rate: float, is_alpha: bool) -> tuple[Any, Any]:
    """Return what dropout multiplies by and then adds, given a mask of ones and zeros."""
    keep = max(1 - rate, 1e-12)
    if not is_alpha:
        return kept / keep, None
    gain = (keep * (1 + rate * SELU_FLOOR**2)) ** -0.5
    return kept * gain, gain * SELU_FLOOR * (keep - kept)
