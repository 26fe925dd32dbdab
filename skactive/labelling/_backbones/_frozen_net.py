"""A pretrained model, from pixels to blocks of features."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from skactive._utils.devices import takes_channels_last
from skactive._vision.pretrained import OnPretrainedTrunk

Blocks = dict[str, Tensor]
"""Features by name, each of shape (images, width). The model's own pooled output is ``last``."""

RGB = (0, 1, 2)


class Normalisation(NamedTuple):
    """How a model's input is made from red, green and blue between 0 and 1."""

    mean: Sequence[float]
    std: Sequence[float]
    channels: tuple[int, ...] = RGB
    """Which colour each of the model's channels is. `mean` and `std` are in this order."""


class Layers(NamedTuple):
    """What a model makes of some images."""

    maps: Sequence[Tensor]
    """Its layers in order, each of shape (images, channels, places); none if it hides them."""
    pooled: Tensor | None
    """Its own summary of each image, of shape (images, width), if it has one."""


class FrozenNet(OnPretrainedTrunk):
    """Maps ``uint8`` images of shape (n, side, side, 3) to blocks of features.

    A trunk that needs another side gets the images scaled here, so that several can share them.
    """

    def __init__(
        self,
        trunk: nn.Module,
        read: Callable[[nn.Module, Tensor], Layers],
        side: int,
        normalisation: Normalisation,
        all_blocks: bool,
        trunk_side: int | None = None,
    ) -> None:
        super().__init__(trunk, normalisation.mean, normalisation.std)
        self.channels = normalisation.channels
        self.read = read
        self.side = side
        self.all_blocks = all_blocks
        self.trunk_side = trunk_side or side

    def forward(self, images: Tensor) -> Blocks:
        maps, pooled = self.layers(images)
        last = {"last": maps[-1].mean(dim=2) if pooled is None else pooled}
        has_stages = len({each.shape[2] for each in maps}) > 1
        is_only_the_mean = pooled is None and not has_stages
        if not self.all_blocks or not maps or is_only_the_mean:
            return last
        return earlier_blocks(maps) | last

    def layers(self, images: Tensor) -> Layers:
        """Return the trunk's maps and its pooled output, for images as `forward` takes them."""
        if self.channels != RGB:
            images = torch.stack([images[..., colour] for colour in self.channels], dim=-1)
        # The permuted view is channels-last in memory, which convolutions run fastest on.
        pixels = images.permute(0, 3, 1, 2)
        if not takes_channels_last(pixels.device):
            pixels = pixels.contiguous()
        pixels = self.normalised(pixels.float() / 255)
        if pixels.shape[-1] != self.trunk_side:
            pixels = nn.functional.interpolate(pixels, (self.trunk_side,) * 2, mode="bicubic")
        return self.read(self.trunk, pixels)


def earlier_blocks(maps: Sequence[Tensor]) -> Blocks:
    """Choose from a model's layers, each of shape (images, channels, places), in order.

    A model whose stages shrink gives the two before its last, which see texture more than objects.
    Any other gives the mean of its last layer's patches.
    """
    last_of_each_shape = {each.shape[1:]: each for each in maps}
    stages = list(last_of_each_shape.values())
    if len(stages) == 1:
        return {"patches": maps[-1].mean(dim=2)}
    if len(stages) == 2:
        return {"late": stages[-2].mean(dim=2)}
    return {"middle": stages[-3].mean(dim=2), "late": stages[-2].mean(dim=2)}
