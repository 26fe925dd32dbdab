"""A pretrained model, from pixels to blocks of features."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

from skactive._utils.devices import takes_channels_last
from skactive._vision.pretrained import OnPretrainedTrunk

Blocks = dict[str, Tensor]
"""Features by name, each of shape (images, width). The model's own pooled output is ``last``."""


class FrozenNet(OnPretrainedTrunk):
    """Maps ``uint8`` images of shape (n, side, side, 3) to blocks of features.

    A trunk that needs another side gets the images scaled here, so that several can share them.
    """

    def __init__(
        self,
        trunk: nn.Module,
        read: Callable[[nn.Module, Tensor], Blocks],
        side: int,
        mean: Sequence[float],
        std: Sequence[float],
        trunk_side: int | None = None,
    ) -> None:
        super().__init__(trunk, mean, std)
        self.read = read
        self.side = side
        self.trunk_side = trunk_side or side

    def forward(self, images: Tensor) -> Blocks:
        # The permuted view is channels-last in memory, which convolutions run fastest on.
        pixels = self.normalised(images.permute(0, 3, 1, 2).float() / 255)
        if pixels.shape[-1] != self.trunk_side:
            pixels = nn.functional.interpolate(pixels, (self.trunk_side,) * 2, mode="bicubic")
        if not takes_channels_last(pixels.device):
            pixels = pixels.contiguous()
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
