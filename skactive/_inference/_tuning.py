"""A copy of a net for inference, and ways to make it quicker. The user's own is never changed."""

from typing import Any

import torch
from skorch import NeuralNet
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from skactive._inference._parts import Portable
from skactive._utils.copying import copy_modules

_TRAINING_ONLY = ("history_", "callbacks", "callbacks_", "train_split")


def inference_copy(net: NeuralNet, *, own_weights: bool = False) -> NeuralNet:
    """Copy the net and its modules, without what only training needs; tensors are shared."""
    modules = {name: value for name, value in vars(net).items() if isinstance(value, nn.Module)}
    plain = {name: _unwrapped(module) for name, module in modules.items()}
    copies = copy_modules(plain, plain.values(), share_tensors=not own_weights)
    attributes = vars(net) | copies | dict.fromkeys(_TRAINING_ONLY)
    for name, value in vars(net).items():
        if isinstance(value, torch.optim.Optimizer):
            attributes[name] = None
        elif name in ("iterator_valid__shuffle", "iterator_valid__drop_last"):
            attributes[name] = False  # Either would misalign rows and scores.
    return Portable.from_attributes(type(net), attributes).estimator


def _unwrapped(module: Any) -> nn.Module:
    """Compiled and data-parallel wrappers hide the calls that we need to see."""
    module = getattr(module, "_orig_mod", module)
    return module.module if isinstance(module, nn.DataParallel) else module


def fold_batch_norm(module: nn.Module, pairs: list[tuple[Tensor, Tensor]]) -> None:
    """Fold into each convolution the batch norm after it. `pairs` are weights and running means."""
    convolutions = {id(m.weight): m for m in module.modules() if type(m) is nn.Conv2d}
    norms = {id(m.running_mean): m for m in module.modules() if type(m) is nn.BatchNorm2d}
    for weight, mean in pairs:
        convolution = convolutions.get(id(weight))
        norm = norms.get(id(mean))
        if convolution is not None and norm is not None and norm.running_var is not None:
            convolution.weight, convolution.bias = fuse_conv_bn_weights(
                weight, convolution.bias, mean, norm.running_var, norm.eps, norm.weight, norm.bias
            )
            norm.forward = _unchanged  # type: ignore[method-assign, assignment]


def _unchanged(values: Tensor) -> Tensor:
    return values


def put_channels_last(module: nn.Module) -> None:
    """A convolution whose weights are channels last makes its output so, and all that follows."""
    for layer in module.modules():
        if type(layer) is nn.Conv2d and isinstance(layer.weight, nn.Parameter):
            weight = torch.empty_like(layer.weight, memory_format=torch.channels_last)
            layer.weight = nn.Parameter(weight.copy_(layer.weight.detach()), requires_grad=False)
