"""A pretrained timm model, from its name or from a local weights file."""

import json
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

_WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt")
# A folder's weights, as the hub names them.
_HUB_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
# LeViT's classifiers have more than the one layer that timm names.
_OTHER_HEADS = ("head.", "head_dist.")
_REASON_LENGTH = 200  # torch lists every tensor that does not fit.


class OnPretrainedTrunk(nn.Module):
    """A net whose trunk expects each channel to have the mean and deviation of its training."""

    def __init__(self, trunk: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.trunk = trunk
        self.mean = nn.Buffer(torch.tensor(mean).view(-1, 1, 1))
        self.std = nn.Buffer(torch.tensor(std).view(-1, 1, 1))

    def normalised(self, images: Tensor) -> Tensor:
        """Return the trunk's input, from (images, channels, height, width) between 0 and 1."""
        return (images - self.mean) / self.std


def load_trunk(model: str) -> tuple[Any, list[float], list[float]]:
    """Return the model without its classifier, and the mean and deviation of its input."""
    if file := weights_file(model):
        trunk = _from_file(file)
        config = trunk.pretrained_cfg | local_config(file).get("pretrained_cfg", {})
    else:
        trunk = _from_hub(model)
        config = trunk.pretrained_cfg
    return trunk, config["mean"], config["std"]


def write_timm_folder(model: str, folder: Path) -> None:
    """Write the model as a folder of the hub's, from which `load_trunk` gives the same."""
    from safetensors.torch import save_model

    trunk, mean, std = load_trunk(model)
    known = {"tag": trunk.pretrained_cfg.get("tag"), "mean": mean, "std": std}
    config = {"architecture": trunk.pretrained_cfg["architecture"], "pretrained_cfg": known}
    (folder / "config.json").write_text(json.dumps(config))
    save_model(trunk, str(folder / "model.safetensors"))
    _from_file(folder / "model.safetensors")  # Fail now, and not when it is needed.


def weights_file(model: str) -> Path | None:
    """Return the file that `model` names, or ``None`` if it is a name to look up."""
    path = Path(model).expanduser()
    if path.is_file():
        return path
    for name in _HUB_WEIGHTS:
        if (path / name).is_file():
            return path / name
    if path.is_dir() and path.is_absolute():
        raise ValueError(f"The folder {model} has no model.safetensors or pytorch_model.bin.")
    if model.endswith(_WEIGHT_SUFFIXES):
        raise ValueError(f"The weights file {model} does not exist.")
    return None


def local_config(file: Path) -> dict[str, Any]:
    """Return the ``config.json`` that the hub keeps beside a model's weights, if there is one."""
    config = file.with_name("config.json")
    if file.stem not in ("model", "pytorch_model") or not config.exists():
        return {}
    with suppress(ValueError):
        found = json.loads(config.read_bytes())
        if isinstance(found, dict):
            return found
    raise ValueError(f"{config} is damaged: it is not a JSON object.")


def timm_name(file: Path) -> str:
    """Return the model that a weights file is for: its ``config.json`` says, or else its name."""
    config = local_config(file)
    architecture = config.get("architecture")
    if not architecture:
        return file.stem
    tag = config.get("pretrained_cfg", {}).get("tag")
    return f"{architecture}.{tag}" if tag else architecture


def _from_hub(name: str) -> Any:
    import timm

    if "/" in name and ":" not in name:
        name = f"hf-hub:{name}"
    if ":" not in name and not timm.is_model(name):
        raise ValueError(
            f"The backbone {name!r} is neither a file nor a model that timm knows, "
            "such as resnet18.a1_in1k, nor a Hugging Face name such as facebook/dinov2-small."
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
    # timm's own sources, such as ``local-dir:``, leave a layer that the file lacks at random.
    weights = _read_weights(file)
    try:
        trunk = _untrained(timm_name(file))
        trunk.load_state_dict(_without_classifier(weights, trunk))
    except RuntimeError as error:
        reason = textwrap.shorten(str(error), _REASON_LENGTH)
        raise ValueError(
            f"Cannot tell which model the weights in {file} fit ({reason}). Name the file after "
            "their timm model, as in convnext_tiny.fb_in22k.safetensors."
        ) from error
    return trunk


def _read_weights(file: Path) -> dict[str, Any]:
    import timm

    try:
        return timm.models.load_state_dict(str(file), weights_only=True)
    except Exception as error:  # Whatever torch or safetensors makes of another kind of file.
        raise ValueError(
            f"{file} is not a weights file: it must hold a state dict, in safetensors or PyTorch's "
            "format."
        ) from error


def _untrained(name: str) -> Any:
    """Build a model. Any tag that timm does not know, as in ``resnet18-f37072fd``, is ignored."""
    import timm

    architecture = re.split("[.-]", name)[0]
    if not timm.is_model(architecture):
        raise RuntimeError(f"timm has no model {architecture!r}")
    with suppress(RuntimeError):
        return timm.create_model(name, num_classes=0)
    return timm.create_model(architecture, num_classes=0)


def _without_classifier(weights: dict[str, Any], trunk: Any) -> dict[str, Any]:
    classifier = trunk.pretrained_cfg["classifier"] or ()
    heads = (classifier,) if isinstance(classifier, str) else tuple(classifier)
    needed = trunk.state_dict()
    return {
        name: tensor
        for name, tensor in weights.items()
        if name in needed or not name.startswith(heads + _OTHER_HEADS)
    }
