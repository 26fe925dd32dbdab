"""Where in an image the evidence for a class lies."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from skactive._learner import ActiveLearner
from skactive._utils.devices import full_precision, to_device
from skactive._vision.pixels import read_pixels
from skactive.labelling._backbones import Backbone, Layers, Runner
from skactive.labelling._project._head import Head
from skactive.models import PoolFeatures


@full_precision()
@torch.enable_grad()
def evidence_map(
    backbone: Backbone, features: PoolFeatures, learner: ActiveLearner, file: Path, name: str
) -> np.ndarray:
    """Return how much each place of an image speaks for a class, from 0 to 1 at the most.

    That is how far the class's log odds would fall, to first order, if the place's channels in its
    favour were at the image's average. A model's own pooled output has no places, and no part.
    """
    if name not in learner.estimator_.classes_:
        raise ValueError(f"The model has not yet learnt the class {name!r}.")
    sight = backbone._sight()
    pixels = read_pixels(str(file), sight.side, backbone._rendering(), sight.detail)
    if isinstance(pixels, Exception):
        raise ValueError(f"Cannot read {file}: {pixels}.")
    runners = backbone._runners()
    layers = [_layers(runner, pixels) for runner in runners]
    blocks = [runner.net.blocks(own) for runner, own in zip(runners, layers, strict=True)]
    (logits,) = Head(features, learner)(blocks)
    is_own = torch.from_numpy(learner.classes_ == name)
    log_odds = logits[is_own].sum()
    if not learner.multilabel_:
        log_odds = log_odds - logits[~is_own].logsumexp(dim=0)

    maps = [each for own in layers for each in own.maps]
    if not maps:
        raise ValueError("This backbone does not show its layers, so it cannot say where.")
    slopes = torch.autograd.grad(log_odds, maps, materialize_grads=True)
    size = pixels.shape[:2]
    slopes = tuple(each.detach() for each in slopes)
    evidence = torch.stack([_spread(*pair, size) for pair in zip(maps, slopes, strict=True)])
    in_favour = evidence.sum(dim=0)
    return (in_favour / in_favour.max().clamp(min=torch.finfo().tiny)).numpy()


def _layers(runner: Runner, pixels: np.ndarray) -> Layers:
    """Return an image's layers on the CPU, as the starting points of gradients."""
    with torch.no_grad():
        maps, pooled = runner.own_net().layers(to_device(pixels[None], runner.device))
    leaves = [each.cpu().clone().requires_grad_() for each in maps]
    return Layers(leaves, None if pooled is None else pooled.cpu())


def _spread(maps: Tensor, slopes: Tensor, size: tuple[int, ...]) -> Tensor:
    """Return one layer's evidence for each pixel. A larger place shares its own among more."""
    maps = maps.detach()
    by_channel = slopes * (maps - maps.mean(dim=(2, 3), keepdim=True))
    by_place = by_channel.clamp(min=0).sum(dim=1, keepdim=True)
    return interpolate(by_place * by_place.numel(), size, mode="bilinear")[0, 0]
