"""From a net's maps, each of shape (images, channels, height, width), to blocks of features."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import avg_pool2d

SURROUNDINGS = 5  # The side of the window that a place is compared with.
ODDNESS_POWER = 8  # So that the few oddest of some 200 places get nearly all the weight.
_EDGE_PENALTY = 50  # On the log of a weight. Only in a map that is all edge does that count.
_WHOLE_WINDOW = 0.9  # At an edge, a third of a window is padding.
_TINY = 1e-12  # Keeps the logarithm finite on a blank image.


class Pooling(NamedTuple):
    """How one block is made."""

    layer: int
    summary: Callable[[Tensor], Tensor]


def mean(maps: Tensor) -> Tensor:
    return maps.flatten(2).mean(dim=2)


def peaks(maps: Tensor) -> Tensor:
    """Return each channel's strongest response, however few places give it."""
    return maps.flatten(2).amax(dim=2)


def odd_places(maps: Tensor) -> Tensor:
    """Return how the places that differ most from their surroundings do so.

    The weights are smooth, so rounding can't swap one place for another as it could in a top few.
    """
    maps = maps.float()
    surroundings = avg_pool2d(maps, SURROUNDINGS, 1, SURROUNDINGS // 2, count_include_pad=False)
    contrasts = (maps - surroundings).flatten(2)
    log_oddness = (contrasts.square().sum(dim=1, keepdim=True) + _TINY).log() / 2
    log_weights = ODDNESS_POWER * log_oddness - _EDGE_PENALTY * _edge(maps).flatten(2)
    return (contrasts * log_weights.softmax(dim=2)).sum(dim=2)


def _edge(maps: Tensor) -> Tensor:
    """Return 1 for the outermost places, which a net's padding makes odd in every image."""
    ones = maps.new_ones(1, 1, *maps.shape[2:])
    return (avg_pool2d(ones, 3, 1, 1) < _WHOLE_WINDOW).float()


def mean_blocks(maps: Sequence[Tensor]) -> dict[str, Pooling]:
    """Choose the layers whose means add to a model's own output.

    A model whose stages shrink gives the two before its last, which see texture more than objects.
    Any other gives its last layer's patches.
    """
    *earlier, last = _ends_of_stages(maps)
    if not earlier:
        return {"patches": Pooling(last, mean)}
    late = {"late": Pooling(earlier[-1], mean)}
    return {"middle": Pooling(earlier[-2], mean)} | late if len(earlier) > 1 else late


def detail_blocks(maps: Sequence[Tensor]) -> dict[str, Pooling]:
    """Choose the blocks that a small thing does not drown in, as it does in a mean.

    They come from partway through the net, since later layers mix each place with the whole image.
    """
    *earlier, last = _ends_of_stages(maps)
    layer = earlier[-1] if earlier else max(0, (last - 1) // 2)
    return {"peaks": Pooling(layer, peaks), "odd": Pooling(layer, odd_places)}


def _ends_of_stages(maps: Sequence[Tensor]) -> list[int]:
    """Return the position of the last map of each shape."""
    return [*{each.shape[1:]: layer for layer, each in enumerate(maps)}.values()]
