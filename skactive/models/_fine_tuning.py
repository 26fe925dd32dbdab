"""Fine-tuning a pretrained CNN on a few hundred images."""

import math
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skactive._inference import Pretrained
from skactive._pool import Batch, Pool, n_rows, rows_of, to_host
from skactive._utils.copying import copy_modules
from skactive._utils.devices import resolve_device, to_device
from skactive._utils.validation import check_count
from skactive._vision.modules import IMAGENET_MEAN, IMAGENET_STD, as_features
from skactive._vision.pixels import MIN_SIDE
from skactive._vision.pretrained import OnPretrainedTrunk, load_trunk
from skactive.models._classifier import CNNClassifier
from skactive.models._images import for_module
from skactive.models._ridge import BlockRidge

# Augmentation is mild, so that what decides the class stays in view.
MAX_SHIFT = 0.08  # Of the image's side.
MAX_ZOOM = 0.15
MAX_TURN = math.radians(15)

WARM_UP_SHARE = 0.2  # Of the learning rate, in the first epoch, while AdamW has no statistics.
_FEATURE_ROWS = 32  # Decoded and run together, which bounds the memory.


class PretrainedCNN(OnPretrainedTrunk):
    """A pretrained model under a new linear layer. In training, it augments its input."""

    def __init__(
        self,
        n_classes: int,
        model: str | nn.Module,
        mirror: bool,
        dropout: float = 0.2,
        transform: Any = None,
    ) -> None:
        if isinstance(model, nn.Module):
            trunk = copy_modules(model, [model])
            mean, std = IMAGENET_MEAN, IMAGENET_STD
        else:
            trunk, mean, std = load_trunk(model)
        if transform and (transform.normalises or isinstance(model, nn.Module)):
            mean, std = [0.0] * 3, [1.0] * 3
        super().__init__(trunk, mean, std)
        self.mirror = mirror
        self.transform = transform
        self.dropout = nn.Dropout(dropout)
        self.head = nn.LazyLinear(n_classes)

    def features(self, images: Tensor) -> Tensor:
        if transform := vars(self).get("transform"):  # A net of format 2 has none.
            images = transform(images, self.training)
        elif self.training:
            images = _augmented(images, self.mirror)
        return as_features(self.trunk(self.normalised(images)))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.dropout(self.features(images)))

    def train(self, mode: bool = True) -> Self:
        """Keep batch norm's statistics, which a few small batches would spoil."""
        super().train(mode)
        self.trunk.eval()
        return self


def _augmented(images: Tensor, mirror: bool) -> Tensor:
    """Shift, zoom, turn and perhaps mirror each image in its own way."""
    turn, zoom, x, y, flip = 2 * torch.rand(5, len(images), device=images.device) - 1
    scale = 1 + MAX_ZOOM * zoom
    cos = scale * torch.cos(MAX_TURN * turn)
    sin = scale * torch.sin(MAX_TURN * turn)
    flip = flip.sign() if mirror else 1
    reach = 2 * MAX_SHIFT  # The grid runs from -1 to 1.
    maps = torch.stack([cos * flip, -sin, reach * x, sin * flip, cos, reach * y], dim=1)
    grid = F.affine_grid(maps.view(-1, 2, 3), list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def _rate_share(epoch: int, n_epochs: int) -> float:
    """Return an epoch's share of the learning rate: one to warm up, then half a cosine."""
    if epoch == 0:
        return WARM_UP_SHARE
    progress = epoch / n_epochs
    return (1 + math.cos(math.pi * progress)) / 2


class FineTunedCNN(Pretrained, CNNClassifier):
    """Fine-tune a pretrained CNN, with defaults that are safe on a few hundred imbalanced labels.

    It takes paths, Pillow images or ``uint8`` arrays, of any size. The last layer is first solved
    on the frozen features, so that training starts from a good model and does not wreck them. All
    weights then train gently, with new augmentation in every epoch, balanced classes and a cosine
    schedule. No label is held out and nothing stops early. It needs the ``labelling`` extra.

    Parameters
    ----------
    model : str or torch.nn.Module, default="resnet18.a1_in1k"
        A timm model's name, or a weights file named after one. Or your own module, of which a copy
        is trained. Its output, a vector or a map for each image, goes to a new last layer.
    transform : callable, default=None
        A torchvision transform, in place of our augmentation. It gets each image once that is a
        square of `image_size`. Its random steps are drawn afresh in each epoch, and are left out
        in prediction, where a random crop becomes a resizing. Your own module gets just what this
        gives; without it, images normalised as for ImageNet.
    image_size : int, default=128
        The side of the square that each image is scaled to.
    mirror : bool, default=True
        Whether augmentation may swap left and right.
    lr : float, default=2e-4
        AdamW's first learning rate.
    max_epochs : int, default=20
        The passes over the labels.
    class_weight : "balanced", dict or None, default="balanced"
        As in :class:`CNNClassifier`.
    **parameters
        Any other parameter of :class:`CNNClassifier`.

    Examples
    --------
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(FineTunedCNN(), "bald")
    >>> learner.fit(["cat.jpg", "dog.jpg"], ["cat", "dog"]).query(paths, 50)  # doctest: +SKIP
    """

    def __init__(
        self,
        model: Any = "resnet18.a1_in1k",
        *,
        transform: Any = None,
        image_size: int = 128,
        mirror: bool = True,
        lr: float = 2e-4,
        max_epochs: int = 20,
        class_weight: Any = "balanced",
        **parameters: Any,
    ) -> None:
        defaults: dict[str, Any] = {
            "module": PretrainedCNN,
            "optimizer": torch.optim.AdamW,
            "batch_size": 16,
        }
        super().__init__(
            lr=lr, max_epochs=max_epochs, class_weight=class_weight, **defaults | parameters
        )
        self.model = model
        self.image_size = image_size
        self.mirror = mirror
        self.transform = transform

    def _open(self, X: Any) -> Pool:
        if isinstance(X, np.ndarray) and self._is_ready(X):
            return Pool(X).check_not_empty()
        pool = Pool(X).check_not_empty()
        pool.image_shape = None  # Each image is resized once, here.
        return Pool(pool.through(self._as_array))

    def _is_ready(self, rows: Any) -> bool:
        side = check_count(self.image_size, "image_size", minimum=MIN_SIDE)
        return rows.dtype in (np.uint8, torch.uint8) and rows.shape[1:] == (side, side, 3)

    def _as_array(self, rows: Batch) -> np.ndarray:
        if isinstance(rows, np.ndarray | Tensor) and self._is_ready(rows):
            return super()._as_array(rows)
        return self._decoded(rows)

    @torch.no_grad()
    def _features(self, rows: Batch, module: Any = None) -> np.ndarray:
        """Return the rows' features in `module`; by default, in the pretrained model."""
        device = resolve_device(self.device)
        module = module or PretrainedCNN(1, **self._trunk_settings()).to(device).eval()
        features = []
        for start in range(0, n_rows(rows), _FEATURE_ROWS):
            images = self._as_array(rows_of(rows, slice(start, start + _FEATURE_ROWS)))
            features.append(module.features(for_module(to_device(images, device))))
        return to_host(torch.cat(features))

    # What follows adapts skorch's steps.

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("model", "transform"):  # skorch would take a module here for one to train.
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    def _trunk_settings(self) -> dict[str, Any]:
        model = self.model if isinstance(self.model, nn.Module) else str(self.model)
        settings: dict[str, Any] = {"model": model, "mirror": self.mirror}
        if transform := vars(self).get("transform"):  # A net of format 2 has none.
            from skactive.models._transforms import SplitTransform  # torchvision is slow to import.

            settings["transform"] = SplitTransform(
                transform, check_count(self.image_size, "image_size")
            )
        return settings

    def get_params_for(self, prefix: str) -> dict[str, Any]:
        own = self._trunk_settings() if prefix == "module" else {}
        return own | super().get_params_for(prefix)

    def fit_loop(self, X: Any, y: Any = None, epochs: int | None = None, **params: Any) -> Self:
        if not self.history:
            self._solve_head(X, y)
        n_epochs = check_count(epochs or self.max_epochs, "max_epochs", 0)
        self.epochs_ = (len(self.history), n_epochs)
        return super().fit_loop(X, y, epochs, **params)

    def on_epoch_begin(self, net: Any, *args: Any, **kwargs: Any) -> None:
        # Each call of `partial_fit` starts again from `lr`. skorch's LRScheduler would carry on.
        first, n_epochs = self.epochs_
        for group in self.optimizer_.param_groups:
            group["lr"] = self.lr * _rate_share(len(self.history) - first, n_epochs)
        super().on_epoch_begin(net, *args, **kwargs)

    @torch.no_grad()
    def _solve_head(self, X: np.ndarray, y: np.ndarray) -> None:
        module = self.module_.eval()
        class_weight = "balanced" if self.class_weight == "balanced" else None
        ridge = BlockRidge(block_width=None, class_weight=class_weight, device=str(self.device))
        weight, bias = ridge.fit(self._features(X, module), y)._linear_layer()
        head = module.head
        head.weight.zero_()  # For the classes that have no label yet.
        head.bias.zero_()
        head.weight[ridge.classes_] = head.weight.new_tensor(weight.T)
        head.bias[ridge.classes_] = head.bias.new_tensor(bias)
