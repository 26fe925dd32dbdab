"""Which device an estimator is on, and moving it to another."""

from collections.abc import Iterator
from typing import Any

import torch
from sklearn.base import BaseEstimator
from skorch import NeuralNet
from torch import nn

from skactive._utils.devices import resolve_device, takes_channels_last


def parts_with_a_device(value: Any) -> Iterator[Any]:
    """Yield the skorch nets and our own torch estimators in `value`, trained or not."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts_with_a_device(item)
    elif isinstance(value, NeuralNet):
        yield value
    elif isinstance(value, BaseEstimator):
        is_ours = any(kind.__module__.startswith("skactive.") for kind in type(value).__mro__)
        if is_ours and "device" in vars(value):
            yield value
        yield from parts_with_a_device([*vars(value).values()])


def holds_net(estimator: Any) -> bool:
    return any(isinstance(part, NeuralNet) for part in parts_with_a_device(estimator))


def device_of(estimator: Any) -> torch.device:
    """Return the GPU that any part of `estimator` may run on; else the CPU."""
    devices = map(_device_of_part, parts_with_a_device(estimator))
    return next((device for device in devices if device.type != "cpu"), torch.device("cpu"))


def _device_of_part(part: Any) -> torch.device:
    if part.device is not None:
        return torch.device(resolve_device(part.device))
    # skorch leaves such a net's module where it is. One that is not built yet may move itself.
    module = getattr(part, "module_", part.module)
    if isinstance(module, nn.Module):
        return next((weights.device for weights in module.parameters()), torch.device("cpu"))
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def move(part: Any, device: Any) -> None:
    """Put one of `parts_with_a_device` on `device`, with all that it has learnt."""
    part.device = device
    if not isinstance(part, NeuralNet) or device is None:
        return
    for name, value in vars(part).items():
        if isinstance(value, nn.Module) and name.endswith("_"):
            if not takes_channels_last(resolve_device(device)):
                _put_channels_first(value)
            value.to(resolve_device(device))
    for value in vars(part).values():
        if isinstance(value, torch.optim.Optimizer):
            value.load_state_dict(value.state_dict())  # Moves the state to the weights.


def _put_channels_first(module: nn.Module) -> None:
    """Undo the layout that training elsewhere gave the weights, which a move would keep."""
    for weights in module.parameters():
        if not nn.parameter.is_lazy(weights):
            weights.data = weights.data.clone(memory_format=torch.contiguous_format)


def move_to_present_devices(value: Any) -> None:
    """Move each part to the device that it names, or to the CPU if that is absent."""
    for part in parts_with_a_device(value):
        device = vars(part)["device"]
        if device == "auto" and not isinstance(part, NeuralNet):
            continue  # It has nothing to move, and trying a GPU takes some of that one's memory.
        try:
            present = resolve_device(device or "cpu")
        except ValueError:
            part.device = "cpu"
        else:
            if present != "cpu":
                move(part, device)
