"""Blocks of features from a timm model."""

from typing import Any

import torch
from torch import Tensor

from skactive._vision.hub import Snapshot
from skactive._vision.pretrained import load_trunk
from skactive.labelling._backbones._frozen_net import FrozenNet, Layers, Normalisation, Sight

_ROUNDING = 1e-3  # Two ways through one model differ by no more, in float32.


def from_timm(model: str, snapshot: Snapshot | None, sight: Sight) -> FrozenNet:
    """Return the model of that name, or with the weights in that file."""
    trunk, mean, std = load_trunk(model, snapshot)
    side = sight.side
    own_side = trunk.pretrained_cfg["input_size"][-1]
    if trunk.pretrained_cfg.get("fixed_input_size") and own_side != side:
        if hasattr(trunk, "set_input_size"):
            trunk.set_input_size(img_size=(side, side))
        else:
            side = own_side  # As LeViT, whose attention has a weight for each pair of places.
    trunk.eval()
    read = _with_maps if sight.blocks and _gives_maps(trunk, side) else _pooled_alone
    return FrozenNet(trunk, read, side, Normalisation(mean, std))


def _pooled_alone(trunk: Any, pixels: Tensor) -> Layers:
    return Layers(maps=[], pooled=trunk(pixels))


def _with_maps(trunk: Any, pixels: Tensor) -> Layers:
    final, maps = trunk.forward_intermediates(pixels)
    grids = [each if each.ndim == 4 else each.flatten(2)[..., None] for each in maps]
    return Layers(grids, pooled=trunk.forward_head(final))


def _gives_maps(trunk: Any, side: int) -> bool:
    """Whether the model shows its layers, and still gives its own output when it does."""
    images = torch.randn(1, 3, side, side)
    try:
        pooled = _with_maps(trunk, images).pooled
        return pooled is not None and torch.allclose(pooled, trunk(images), atol=_ROUNDING)
    except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError):
        return False
