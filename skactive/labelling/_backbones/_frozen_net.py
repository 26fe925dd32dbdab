"""A pretrained model, from pixels to blocks of features."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from skactive._utils.devices import takes_channels_last
from skactive._vision.pretrained import OnPretrainedTrunk
from skactive.labelling._backbones._pooling import Pooling, detail_blocks, mean, mean_blocks

Blocks = dict[str, Tensor]
"""Features by name, each of shape (images, width). The model's own pooled output is ``last``."""

RGB = (0, 1, 2)


class Sight(NamedTuple):
    """How a model is to look at images: ``Backbone``'s `image_size`, `blocks` and `detail`."""

    side: int
    blocks: bool = False
    detail: bool = False

    def __str__(self) -> str:
        square = f"{self.side} by {self.side} pixels"
        if not self.detail:
            return f"as squares of {square}"
        return f"in their own shape, at the area of {square}, with a look for small things"


class Normalisation(NamedTuple):
    """How a model's input is made from red, green and blue between 0 and 1."""

    mean: Sequence[float]
    std: Sequence[float]
    channels: tuple[int, ...] = RGB
    """Which colour each of the model's channels is. `mean` and `std` are in this order."""


class Layers(NamedTuple):
    """What a model makes of some images."""

    maps: Sequence[Tensor]
    """Its layers in order, each (images, channels, height, width); none if it hides them."""
    pooled: Tensor | None
    """Its own summary of each image, of shape (images, width), if it has one."""


class FrozenNet(OnPretrainedTrunk):
    """Maps ``uint8`` images of shape (n, height, width, 3) to blocks of features.

    A trunk that needs another size gets the images scaled here, so that several can share them.
    That is a whole number of its `patch`, and a square of `side` unless it `takes_any_shape`.
    """

    def __init__(
        self,
        trunk: nn.Module,
        read: Callable[[nn.Module, Tensor], Layers],
        side: int,
        normalisation: Normalisation,
        patch: int = 1,
    ) -> None:
        super().__init__(trunk, normalisation.mean, normalisation.std)
        self.channels = normalisation.channels
        self.read = read
        self.side = side
        self.patch = patch
        self.takes_any_shape = False
        self.poolings: dict[str, Pooling] = {}

    def choose_blocks(self, example: Layers, detail: bool) -> None:
        """Give more blocks than the last, from such layers as these."""
        maps, pooled = example
        if not maps:
            return
        has_stages = len({each.shape[2:] for each in maps}) > 1
        if pooled is not None or has_stages:  # Or else the last block is the patches' mean.
            self.poolings = mean_blocks(maps)
        if detail:
            self.poolings |= detail_blocks(maps)

    def forward(self, images: Tensor) -> Blocks:
        return self.blocks(self.layers(images))

    def blocks(self, layers: Layers) -> Blocks:
        maps, pooled = layers
        earlier = {name: summary(maps[layer]) for name, (layer, summary) in self.poolings.items()}
        return earlier | {"last": mean(maps[-1]) if pooled is None else pooled}

    def layers(self, images: Tensor) -> Layers:
        """Return the trunk's maps and its pooled output, for images as `forward` takes them."""
        if self.channels != RGB:
            images = torch.stack([images[..., colour] for colour in self.channels], dim=-1)
        # The permuted view is channels-last in memory, which convolutions run fastest on.
        pixels = images.permute(0, 3, 1, 2)
        if not takes_channels_last(pixels.device):
            pixels = pixels.contiguous()
        return self.read(self.trunk, self._fitted(self.normalised(pixels.float() / 255)))

    def _fitted(self, pixels: Tensor) -> Tensor:
        """Scale the pixels to a size that the trunk takes."""
        if self.takes_any_shape and self.patch == 1:
            return pixels
        sides = pixels.shape[2:] if self.takes_any_shape else (self.side, self.side)
        size: Any = tuple(torch.sym_max(1, side // self.patch) * self.patch for side in sides)
        # In a graph that is exported for any size, the sides are symbols and can't be compared.
        is_known = all(isinstance(side, int) for side in pixels.shape[2:])
        if is_known and pixels.shape[2:] == size:
            return pixels
        return nn.functional.interpolate(pixels, size, mode="bicubic")
