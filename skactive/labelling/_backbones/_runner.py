"""Running one of a backbone's models on its device, in batches that fit."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from skactive._utils.devices import autocast, full_precision, resolve_device, to_device
from skactive._utils.parts import in_parts
from skactive._vision.rendering import Rendering
from skactive.labelling._backbones._frozen_net import FrozenNet
from skactive.labelling._backbones._weights import WeightsSource, identify, load_net

_MAX_BATCH = 64  # Enough to keep a GPU busy.
# On a CPU, a batch that outgrows the processor's cache is slower by the image.
_CPU_BATCH_PIXELS = 8 * 224**2


class Runner:
    """One `model`, under the `settings` of a ``Backbone``. It is loaded when it is first needed."""

    def __init__(self, settings: Any, model: WeightsSource) -> None:
        self.settings = settings
        self.model = model
        self.widths: dict[str, int] = {}
        """The name and width of each block in a vector."""
        self._device = torch.device(resolve_device(settings.device))
        self._most_that_fit = _MAX_BATCH

    @property
    def side(self) -> int:
        return self._net.side

    @property
    def batch_size(self) -> int:
        if self._device.type != "cpu":
            return self._most_that_fit
        return max(1, min(self._most_that_fit, _CPU_BATCH_PIXELS // self.side**2))

    def cache_key(self, rendering: Rendering) -> str:
        """Return all that an image's features depend on, apart from the image."""
        key = f"{identify(self.model)} {self.settings.image_size} {rendering}"
        if self.settings.blocks:
            key += " blocks"
        if self.settings.mixed_precision:
            key += " bfloat16"
        return key

    def vectors(self, images: np.ndarray) -> np.ndarray:
        """Return each image's blocks end to end. A batch that does not fit is halved."""
        while True:
            size = min(len(images), self._most_that_fit)
            try:
                return np.concatenate([*map(self._run, in_parts(images, size))])
            except RuntimeError as error:
                # MPS has no class for this error, so there any failure gets a smaller batch.
                may_fit = isinstance(error, torch.OutOfMemoryError) or self._device.type == "mps"
                if size == 1 or not may_fit:
                    raise
                self._most_that_fit = size // 2

    @cached_property
    def _net(self) -> FrozenNet:
        return load_net(self.model, self.settings.image_size, self.settings.blocks, self._device)

    def _run(self, images: np.ndarray) -> np.ndarray:
        net = self._net
        dtype = torch.bfloat16 if self.settings.mixed_precision else None
        # The cache outlasts any autocast block of the user's.
        with torch.inference_mode(), full_precision(), autocast(self._device, dtype):
            blocks = net(to_device(images, self._device))
        self.widths = {name: block.shape[1] for name, block in blocks.items()}
        vectors = torch.cat([block.float() for block in blocks.values()], dim=1).cpu().numpy()
        if not np.isfinite(vectors).all():
            raise ValueError(f"The backbone {self.model} gives NaN: its weights are damaged.")
        return vectors
