"""Getting a model that has just been loaded ready for its images, by trying it on one."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from skactive._utils.copying import copy_modules
from skactive._utils.seeds import seeded
from skactive._vision.pixels import size_at
from skactive.labelling._backbones._frozen_net import FrozenNet, Sight

_ROUNDING = 1e-4  # Two ways to one result differ by no more, even if threads add in any order.
_WRONG_SIZE = (AssertionError, AttributeError, RuntimeError, TypeError, ValueError)
_VERY_WIDE = (1000, 1)


@torch.no_grad()
def set_up(net: FrozenNet, sight: Sight, name: str) -> None:
    """Settle its blocks and shapes. Refuse it if it can't take its images, or is random."""
    image = _noise(net.side, net.side)
    try:
        example = net.layers(image)
    except _WRONG_SIZE as error:
        raise ValueError(
            f"The backbone {name} cannot take images of {net.side} pixels ({error}). Use the "
            "image size that it was trained at."
        ) from error
    if sight.blocks:
        net.choose_blocks(example, sight.detail)
    if _differ(net.blocks(example), net(image)):
        raise ValueError(
            f"The backbone {name} is random: it gave one image two different outputs, as a net "
            "that masks or drops its input does. Use another backbone."
        )
    if sight.detail:
        net.takes_any_shape = True
        net.takes_any_shape = _runs(net, _noise(*size_at(_VERY_WIDE, sight.side)))


@torch.no_grad()
def with_norms_folded(net: FrozenNet) -> FrozenNet:
    """Return a faster net, with each batch norm worked into the convolution before it.

    The order of layers need not be that of their use, so the result is kept only if it agrees.
    """
    folded = copy_modules(net, [net], share_tensors=True)
    for module in [*folded.modules()]:
        for (name, first), (next_name, second) in pairwise([*module.named_children()]):
            if _can_fold(first, second):
                setattr(module, name, fuse_conv_bn_eval(first, second))
                setattr(module, next_name, nn.Identity())
    image = _noise(net.side, net.side)
    return net if _differ(net(image), folded(image)) else folded


def _can_fold(first: nn.Module, second: nn.Module) -> bool:
    if type(first) is not nn.Conv2d or type(second) is not nn.BatchNorm2d:
        return False  # Subclasses do more, such as an activation.
    return second.track_running_stats and first.out_channels == second.num_features


def _noise(width: int, height: int) -> Tensor:
    with seeded(0):
        return torch.randint(256, (1, height, width, 3), dtype=torch.uint8)


def _runs(net: Callable[[Tensor], object], image: Tensor) -> bool:
    try:
        net(image)
    except _WRONG_SIZE:
        return False
    return True


def _differ(first: dict[str, Tensor], second: dict[str, Tensor]) -> bool:
    return any((first[key] - second[key]).norm() > _ROUNDING * first[key].norm() for key in first)
