"""Running one of a backbone's models on its device, in batches that fit."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from skactive._utils.copying import copy_modules
from skactive._utils.devices import autocast, full_precision, to_device, working_bytes
from skactive._utils.parts import in_parts
from skactive._vision.rendering import Rendering
from skactive.labelling._backbones._frozen_net import FrozenNet, Sight
from skactive.labelling._backbones._weights import WeightsSource, identify, is_format_2, load_net

_MAX_BATCH = 128  # Enough to keep a GPU busy.
_BYTES_A_PIXEL = 256  # Of the maps that a ResNet-50 holds at once.
# On a CPU, a batch that outgrows the processor's cache is slower by the image.
_CPU_BATCH_PIXELS = 8 * 224**2


class Runner:
    """One `model`, which is loaded when it is first needed. Several threads may use it at once."""

    def __init__(
        self, model: WeightsSource, sight: Sight, device: torch.device, mixed_precision: bool
    ) -> None:
        self.model = model
        self.sight = sight
        self.device = device
        self.dtype = torch.bfloat16 if mixed_precision else None
        self.widths: dict[str, int] = {}
        """The name and width of each block in a vector."""
        self._most_that_fit = _MAX_BATCH
        self._own = threading.local()

    @cached_property
    def net(self) -> FrozenNet:
        return load_net(self.model, self.sight, self.device)

    @property
    def side(self) -> int:
        """What images are scaled to. With detail, all models share them, as in an ONNX file."""
        return self.sight.side if self.sight.detail else self.net.side

    @property
    def batch_size(self) -> int:
        is_cpu = self.device.type == "cpu"
        n_pixels = _CPU_BATCH_PIXELS if is_cpu else working_bytes(self.device) // _BYTES_A_PIXEL
        return max(1, min(self._most_that_fit, n_pixels // self.net.side**2))

    @property
    def suits_cores(self) -> bool:
        """Whether each core may run batches of its own, which rounds differently."""
        return self.device.type == "cpu" and not is_format_2(self.model)

    def cache_key(self, rendering: Rendering) -> str:
        """Return all that an image's features depend on, apart from the image."""
        return f"{identify(self.model)} {self.sight!r} {rendering} {self.dtype}"

    def vectors(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return each image's blocks end to end. Those of one shape are run together."""
        by_shape = defaultdict[tuple[int, ...], list[int]](list)
        for at, image in enumerate(images):
            by_shape[image.shape].append(at)
        vectors: dict[int, np.ndarray] = {}
        for positions in by_shape.values():
            batch = np.stack([images[at] for at in positions])
            vectors.update(zip(positions, self._run_what_fits(batch), strict=True))
        return [vectors[at] for at in range(len(images))]

    def _run_what_fits(self, images: np.ndarray) -> np.ndarray:
        """Halve a batch that does not fit."""
        while True:
            size = min(len(images), self._most_that_fit)
            try:
                return np.concatenate([*map(self._run, in_parts(images, size))])
            except RuntimeError as error:
                # MPS has no class for this error, so there any failure gets a smaller batch.
                may_fit = isinstance(error, torch.OutOfMemoryError) or self.device.type == "mps"
                if size == 1 or not may_fit:
                    raise
                self._most_that_fit = size // 2

    def own_net(self) -> FrozenNet:
        """Return this thread's copy, which shares the weights. Some models change as they run."""
        if not hasattr(self._own, "net"):
            self._own.net = copy_modules(self.net, [self.net], share_tensors=True)
        return self._own.net

    def _run(self, images: np.ndarray) -> np.ndarray:
        net = self.own_net()
        # The cache outlasts any autocast block of the user's.
        with torch.inference_mode(), full_precision(), autocast(self.device, self.dtype):
            blocks = net(to_device(images, self.device))
        self.widths = {name: block.shape[1] for name, block in blocks.items()}
        vectors = torch.cat([block.float() for block in blocks.values()], dim=1).cpu().numpy()
        if not np.isfinite(vectors).all():
            raise ValueError(f"The backbone {self.model} gives NaN: its weights are damaged.")
        return vectors
