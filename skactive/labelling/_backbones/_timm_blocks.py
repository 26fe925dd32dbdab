"""Blocks of features from a timm model."""

from typing import Any

import torch
from torch import Tensor

from skactive._vision.pretrained import load_trunk
from skactive.labelling._backbones._frozen_net import Blocks, FrozenNet, earlier_blocks

_ROUNDING = 1e-3  # Two ways through one model differ by no more, in float32.


def from_timm(model: str, image_size: int, all_blocks: bool) -> FrozenNet:
    """Return the model of that name, or with the weights in that file."""
    trunk, mean, std = load_trunk(model)
    side = image_size
    own_side = trunk.pretrained_cfg["input_size"][-1]
    if trunk.pretrained_cfg.get("fixed_input_size") and own_side != side:
        if hasattr(trunk, "set_input_size"):
            trunk.set_input_size(img_size=(side, side))
        else:
            side = own_side  # As LeViT, whose attention has a weight for each pair of places.
    trunk.eval()
    read = _all_blocks if all_blocks and _gives_blocks(trunk, side) else _last_block
    return FrozenNet(trunk, read, side, mean, std)


def _last_block(trunk: Any, images: Tensor) -> Blocks:
    return {"last": trunk(images)}


def _all_blocks(trunk: Any, images: Tensor) -> Blocks:
    final, maps = trunk.forward_intermediates(images)
    return earlier_blocks([each.flatten(2) for each in maps]) | {"last": trunk.forward_head(final)}


def _gives_blocks(trunk: Any, side: int) -> bool:
    """Whether the model shows its layers, and still gives its own output when it does."""
    images = torch.randn(1, 3, side, side)
    try:
        return torch.allclose(_all_blocks(trunk, images)["last"], trunk(images), atol=_ROUNDING)
    except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError):
        return False
