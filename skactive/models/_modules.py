"""The architectures. Each returns logits, so the papers' softmax is left to the loss."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skactive._utils.validation import check_count


class ImageModule(nn.Module):
    """A module that is sized from the data, and safe to run with channels last."""

    layers: nn.Sequential

    def forward(self, images: Tensor) -> Tensor:
        """Return the logits of a batch of images.

        Parameters
        ----------
        images : Tensor of shape (n, channels, height, width)
            Floating-point images.
        """
        values = images
        for layer in self.layers:
            if (
                isinstance(layer, nn.Flatten)
                and values.requires_grad
                and not values.is_contiguous()
            ):
                # Flatten hands back a channels-first gradient, which slows every layer before it.
                values.register_hook(
                    lambda grad: grad.contiguous(memory_format=torch.channels_last)
                )
            values = layer(values)
        return values

    def _check(self, input_shape: Sequence[int], n_classes: int, smallest: int) -> Sequence[int]:
        check_count(n_classes, "n_classes")
        shape = (1, *input_shape) if len(input_shape) == 2 else tuple(input_shape)
        if len(shape) != 3 or min(shape[1:]) < smallest:
            raise ValueError(
                f"{type(self).__name__} takes images of shape (channels, height, width), at least "
                f"{smallest}×{smallest}, not rows of shape {tuple(input_shape)}. Reshape your data."
            )
        return shape

    def _stack(self, *layers: nn.Module) -> None:
        self.layers = nn.Sequential(*layers)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)


def _convolution(inputs: int, outputs: int, padding: int = 0) -> tuple[nn.Module, ...]:
    return nn.Conv2d(inputs, outputs, 3, padding=padding), nn.ReLU(inplace=True)


def _dense_head(features: int, hidden: int, n_classes: int) -> tuple[nn.Module, ...]:
    dense = nn.Linear(features, hidden)
    return nn.Flatten(), dense, nn.ReLU(), nn.Dropout(0.5), nn.Linear(hidden, n_classes)


class SCNN(ImageModule):
    """The LPDR paper's S-CNN: two convolutions and two dense layers, with He-normal weights.

    Parameters
    ----------
    input_shape : tuple of int
        One image's (channels, height, width).
    n_classes : int
        The number of outputs.
    channels : tuple of int, default=(32, 64)
        The widths of the convolutions.
    hidden : int, default=128
        The width of the first dense layer.

    Examples
    --------
    >>> sum(weights.numel() for weights in SCNN((1, 28, 28), 10).parameters())
    1199882
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        n_classes: int,
        *,
        channels: Sequence[int] = (32, 64),
        hidden: int = 128,
    ) -> None:
        super().__init__()
        colours, height, width = self._check(input_shape, n_classes, smallest=6)
        first, second = channels
        self._stack(
            *_convolution(colours, first),
            *_convolution(first, second),
            nn.MaxPool2d(2),
            nn.Dropout(0.25),
            *_dense_head(second * ((height - 4) // 2) * ((width - 4) // 2), hidden, n_classes),
        )


class KCNN(ImageModule):
    """The LPDR paper's K-CNN: four convolutions and two dense layers, with He-normal weights.

    Parameters
    ----------
    input_shape : tuple of int
        One image's (channels, height, width).
    n_classes : int
        The number of outputs.
    """

    def __init__(self, input_shape: Sequence[int], n_classes: int) -> None:
        super().__init__()
        colours, *sides = self._check(input_shape, n_classes, smallest=10)
        height, width = (((side - 2) // 2 - 2) // 2 for side in sides)
        self._stack(
            *_convolution(colours, 32, padding=1),
            *_convolution(32, 32),
            nn.MaxPool2d(2),
            nn.Dropout(0.25),
            *_convolution(32, 64, padding=1),
            *_convolution(64, 64),
            nn.MaxPool2d(2),
            nn.Dropout(0.25),
            *_dense_head(64 * height * width, 512, n_classes),
        )


class SmallCNN(ImageModule):
    """Two strided convolutions of 8 and 16 channels: cheap enough to compare strategies on a CPU.

    Parameters
    ----------
    input_shape : tuple of int
        One image's (channels, height, width).
    n_classes : int
        The number of outputs.
    """

    def __init__(self, input_shape: Sequence[int], n_classes: int) -> None:
        super().__init__()
        colours, height, width = self._check(input_shape, n_classes, smallest=4)
        self._stack(
            nn.Conv2d(colours, 8, 5, stride=2, padding=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(8, 16, 3, stride=2, padding=1),
            nn.ReLU(inplace=True),
            *_dense_head(16 * math.ceil(height / 4) * math.ceil(width / 4), 64, n_classes),
        )


class ResNet18(ImageModule):
    """ResNet-18 for small images (a 3×3 stem, no max-pooling), with dropout before the last layer.

    Parameters
    ----------
    input_shape : tuple of int
        One image's (channels, height, width).
    n_classes : int
        The number of outputs.
    """

    def __init__(self, input_shape: Sequence[int], n_classes: int) -> None:
        from torchvision.models import resnet18  # Slow to import, and only this class needs it.

        super().__init__()
        colours, _, _ = self._check(input_shape, n_classes, smallest=1)
        resnet = resnet18()
        resnet.conv1 = nn.Conv2d(colours, 64, 3, padding=1, bias=False)
        resnet.maxpool = nn.Identity()
        resnet.fc = nn.Sequential(nn.Dropout(0.5), nn.Linear(512, n_classes))
        self.layers = nn.Sequential(resnet)


class WideResNet(ImageModule):
    """A wide residual network (Zagoruyko and Komodakis), by default the LPDR paper's WRN-16-8.

    Parameters
    ----------
    input_shape : tuple of int
        One image's (channels, height, width).
    n_classes : int
        The number of outputs.
    depth : int, default=16
        One of 10, 16, 22, ...
    width : int, default=8
        The widening factor.
    dropout : float, default=0.3
        The rate between each block's convolutions.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        n_classes: int,
        *,
        depth: int = 16,
        width: int = 8,
        dropout: float = 0.3,
    ) -> None:
        super().__init__()
        colours, _, _ = self._check(input_shape, n_classes, smallest=1)
        if check_count(depth, "depth", 10) % 6 != 4:
            raise ValueError(f"depth must be one of 10, 16, 22, ..., not {depth}.")
        blocks = []
        channels = 16
        for group, stride in enumerate((1, 2, 2)):
            for index in range((depth - 4) // 6):
                wider = 16 * 2**group * width
                blocks.append(_WideBlock(channels, wider, stride if index == 0 else 1, dropout))
                channels = wider
        self._stack(
            nn.Conv2d(colours, 16, 3, padding=1, bias=False),
            *blocks,
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(channels, n_classes),
        )


class _WideBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dropout: float) -> None:
        super().__init__()
        self.activate = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True))
        self.residual = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Dropout(dropout),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        )
        changes_shape = inputs != outputs or stride != 1
        self.project = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if changes_shape else None

    def forward(self, features: Tensor) -> Tensor:
        activated = self.activate(features)
        shortcut = features if self.project is None else self.project(activated)
        return shortcut + self.residual(activated)
