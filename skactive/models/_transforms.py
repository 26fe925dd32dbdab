"""A user's torchvision transform, whose random steps act only in training."""

from collections.abc import Callable
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2 import functional as vision

from skactive._utils.seeds import seeded

N_TRIALS = 24  # A step that acts half the time is all but sure to show itself.


class SplitTransform:
    """Maps a batch of images between 0 and 1 to a net's input, one image at a time.

    In prediction each random step is left out. One that sets the size, as a random crop does,
    gives way to a plain resizing.
    """

    def __init__(self, transform: Callable, side: int) -> None:
        self.steps = _steps_of(transform)
        with seeded(0):
            example: Any = torch.rand(3, side, side)
            self.takes_pillow = _runs_on_pillow(self.steps, example)
            example = self._opened(example)
            self.steady: list[Any] = []
            """Each step of prediction: a transform, or the height and width to resize to."""
            for step in self.steps:
                result = step(_copy(example))
                if not _is_random(step, example):
                    self.steady.append(step)
                elif vision.get_size(result) != vision.get_size(example):
                    self.steady.append(vision.get_size(result))
                example = result

    @property
    def normalises(self) -> bool:
        return any(hasattr(step, "mean") and hasattr(step, "std") for step in self.steps)

    def __call__(self, images: Tensor, is_training: bool) -> Tensor:
        steps = self.steps if is_training else self.steady
        results = [_as_tensor(_through(steps, self._opened(image))) for image in images.cpu()]
        return torch.stack(results).to(images.device)

    def _opened(self, image: Tensor) -> Any:
        if self.takes_pillow:
            return vision.to_pil_image((255 * image).round().to(torch.uint8))
        return image.clone()


def _steps_of(transform: Any) -> list[Any]:
    if type(transform).__name__ == "Compose":
        parts = transform.transforms
    elif isinstance(transform, torch.nn.Sequential):
        parts = transform
    else:
        return [transform]
    return [step for part in parts for step in _steps_of(part)]


def _through(steps: list[Any], image: Any) -> Any:
    for step in steps:
        image = vision.resize(image, step) if isinstance(step, list) else step(image)
    return image


def _runs_on_pillow(steps: list[Any], example: Tensor) -> bool:
    try:
        _through(steps, vision.to_pil_image(example))
    except TypeError:  # As torchvision refuses it where only a tensor will do.
        return False
    return True


def _is_random(step: Any, example: Any) -> bool:
    if type(step).__name__.startswith("Rand"):  # It may act too seldom to be seen.
        return True
    first, *others = (_as_tensor(step(_copy(example))) for _ in range(N_TRIALS))
    return not all(torch.equal(first, other) for other in others)


def _copy(image: Any) -> Any:
    return image.clone() if isinstance(image, Tensor) else image.copy()


def _as_tensor(image: Any) -> Tensor:
    tensor = vision.pil_to_tensor(image) if isinstance(image, Image.Image) else image
    return vision.to_dtype(tensor, torch.float32, scale=True).as_subclass(Tensor)
