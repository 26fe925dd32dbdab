"""A user's own torch module as the trunk of a model."""

import hashlib
import marshal
from typing import Any

import torch
from torch import Tensor, nn

# What torchvision's and timm's pretrained nets expect.
IMAGENET_MEAN = [0.485, 0.456, 0.406]
IMAGENET_STD = [0.229, 0.224, 0.225]


def as_features(output: Any) -> Tensor:
    """Return a module's output as (images, width). A map is averaged over its places."""
    if not isinstance(output, Tensor) or output.ndim not in (2, 4):
        found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        raise ValueError(
            "The module must return a tensor of (images, features) or (images, channels, height, "
            f"width), not {found}."
        )
    return output.mean(dim=(2, 3)) if output.ndim == 4 else output


def module_digest(module: nn.Module) -> str:
    """Return text that follows a module's weights, layers and code, and not its name or device."""
    digest = hashlib.sha256(repr(module).encode())
    for kind in dict.fromkeys(type(layer) for layer in module.modules()):
        if code := getattr(kind.forward, "__code__", None):
            digest.update(marshal.dumps((code.co_code, code.co_consts, code.co_names), 2))
    for layer in module.modules():
        settings = {k: v for k, v in vars(layer).items() if isinstance(v, int | float | str)}
        settings.pop("training")
        digest.update(repr(settings).encode())
    for name, tensor in (*module.named_parameters(), *module.named_buffers()):
        values = tensor.detach().cpu().contiguous().view(-1).view(torch.uint8)
        digest.update(name.encode() + values.numpy().tobytes())
    return digest.hexdigest()
