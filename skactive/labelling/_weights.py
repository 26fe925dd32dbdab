"""Building a frozen timm model from its name or from a local weights file."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.transforms.v2 import Normalize

_WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt")
# Tried for a weights file whose name tells nothing.
_COMMON_ARCHITECTURES = ("resnet18", "resnet34", "resnet50")


class FrozenNet(nn.Module):
    """Maps ``uint8`` images of shape (n, height, width, 3) to pooled features."""

    def __init__(self, trunk: nn.Module, mean: list[float], std: list[float]) -> None:
        super().__init__()
        self.trunk = trunk
        self.normalize = Normalize(mean, std)

    def forward(self, images: Tensor) -> Tensor:
        # The permuted view is channels-last in memory, which convolutions run fastest on.
        return self.trunk(self.normalize(images.permute(0, 3, 1, 2) / 255))


def identify(model: str) -> str:
    """Return text that changes whenever the weights do, without loading timm."""
    if file := _weights_file(model):
        status = file.stat()
        return _digest(file.absolute(), status.st_size, status.st_ctime_ns, status.st_mtime_ns)
    # Which weights a name without a tag stands for is up to timm's version.
    return model if "." in model else f"{model} in timm {version('timm')}"


@lru_cache(maxsize=8)
def _digest(file: Path, *_stamp: int) -> str:
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return f"{digest} as {next(_architecture_hints(file))}"


def load_net(model: str, image_size: int, device: torch.device) -> FrozenNet:
    """Return the model, ready to run. A pipeline's clones share the last one loaded."""
    return _load_net(model, identify(model), image_size, device)


@lru_cache(maxsize=1)
def _load_net(model: str, _identity: str, image_size: int, device: torch.device) -> FrozenNet:
    file = _weights_file(model)
    with torch.random.fork_rng(devices=[]):  # Building a model draws its initial weights.
        trunk = _from_file(file) if file else _from_hub(model)
    config = trunk.pretrained_cfg
    net = FrozenNet(trunk, config["mean"], config["std"]).eval().requires_grad_(False)
    try:
        if config.get("fixed_input_size") and config["input_size"][-1] != image_size:
            trunk.set_input_size(img_size=(image_size, image_size))
        net(torch.zeros(1, image_size, image_size, 3, dtype=torch.uint8))
    except (AssertionError, AttributeError, RuntimeError) as error:
        raise ValueError(
            f"The backbone {model} cannot take images of {image_size} pixels. "
            f"Use its own image size, {config['input_size'][-1]}."
        ) from error
    return net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _weights_file(model: str) -> Path | None:
    """Return the file that `model` names, or ``None`` if it is a name for timm to look up."""
    path = Path(model).expanduser()
    if path.is_file():
        return path
    if (path / "model.safetensors").is_file():
        return path / "model.safetensors"
    if model.endswith(_WEIGHT_SUFFIXES):
        raise ValueError(f"The weights file {model} does not exist.")
    return None


def _from_hub(name: str) -> Any:
    import timm

    if ":" not in name and not timm.is_model(name):
        raise ValueError(
            f"The backbone {name!r} is neither a file nor a model that timm knows, "
            "such as resnet18.a1_in1k."
        )
    try:
        return timm.create_model(name, pretrained=True, num_classes=0)
    except Exception as error:  # timm, the hub and its HTTP client each raise their own.
        reason = str(error).partition("\n")[0]
        raise ValueError(
            f"Could not get the weights of {name} ({reason}). Check the name and the network, "
            "or give a local weights file as the backbone."
        ) from error


def _from_file(file: Path) -> Any:
    import timm

    try:
        weights = timm.models.load_state_dict(str(file), weights_only=True)
        names = set(weights.keys())
    except Exception as error:  # Whatever torch or safetensors makes of another kind of file.
        raise ValueError(
            f"{file} is not a weights file: it must hold a state dict, in safetensors or PyTorch's "
            "format."
        ) from error
    for architecture in filter(timm.is_model, _architecture_hints(file)):
        # timm's own loader would leave a layer that the file lacks at its random start.
        with suppress(RuntimeError):  # An unknown tag, or a tensor of another shape.
            trunk: Any = timm.create_model(architecture, num_classes=0)
            classifier = trunk.pretrained_cfg["classifier"]
            heads = (classifier,) if isinstance(classifier, str) else tuple(classifier or ())
            needed = trunk.state_dict().keys()
            trunk.load_state_dict(
                {
                    name: weights[name]
                    for name in names
                    if name in needed or not name.startswith(heads)
                }
            )
            return trunk
    raise ValueError(
        f"Cannot tell which model the weights in {file} fit. Name the file after their timm "
        "model, as in convnext_tiny.fb_in22k.safetensors."
    )


def _architecture_hints(file: Path) -> Iterator[str]:
    """Yield guesses at a weights file's timm name, the best first."""
    if file.stem in ("model", "pytorch_model"):  # As the hub names them.
        with suppress(OSError, ValueError, KeyError, AttributeError):
            config = json.loads(file.with_name("config.json").read_bytes())
            if tag := config.get("pretrained_cfg", {}).get("tag"):
                yield f"{config['architecture']}.{tag}"
            yield config["architecture"]
    yield file.stem
    yield file.stem.partition(".")[0].partition("-")[0]
    yield from _COMMON_ARCHITECTURES
