"""A user's own torch module as a backbone."""

from dataclasses import dataclass, field
from typing import Self

from torch import Tensor, nn

from skactive._utils.copying import copy_modules
from skactive._vision.modules import IMAGENET_MEAN, IMAGENET_STD, as_features, module_digest
from skactive.labelling._backbones._frozen_net import FrozenNet, Layers, Normalisation


@dataclass(frozen=True)
class OwnModule:
    """It is equal to another with the same weights, so caches never go by a name."""

    identity: str
    module: nn.Module = field(compare=False, repr=False)

    @classmethod
    def of(cls, module: nn.Module) -> Self:
        return cls(module_digest(module), module)

    def __str__(self) -> str:
        return type(self.module).__name__

    def as_net(self, side: int) -> FrozenNet:
        trunk = copy_modules(self.module, [self.module]).cpu().float()
        net = FrozenNet(trunk, _layers, side, Normalisation(IMAGENET_MEAN, IMAGENET_STD))
        return net.eval().requires_grad_(False)


def _layers(trunk: nn.Module, pixels: Tensor) -> Layers:
    output = trunk(pixels.contiguous())  # A user's `view` would fail on channels-last.
    features = as_features(output)
    return Layers([output], None) if output.ndim == 4 else Layers([], features)
