"""A pretrained timm model, from its name or from a local weights file."""

import inspect
import json
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from skactive._vision.hub import Snapshot
from skactive._vision.state_dicts import read_weights, weights_for

_WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt")
# A folder's weights, as the hub names them.
_HUB_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
# What a config.json says of a model's input. The rest is about its classes and where it came from.
_INPUT_SETTINGS = ("mean", "std", "input_size", "fixed_input_size")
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


def load_trunk(
    model: str, snapshot: Snapshot | None = None
) -> tuple[Any, list[float], list[float]]:
    """Return the model without its classifier, and the mean and deviation of its input.

    A model on the hub is taken from `snapshot`, or else from its latest revision.
    """
    file = weights_file(model)
    trunk = _from_file(file) if file else _from_hub(model, snapshot)
    return trunk, trunk.pretrained_cfg["mean"], trunk.pretrained_cfg["std"]


def write_timm_folder(model: str, snapshot: Snapshot | None, folder: Path) -> None:
    """Write the model as a folder of the hub's, from which `load_trunk` gives the same."""
    from safetensors.torch import save_model

    trunk, _, _ = load_trunk(model, snapshot)
    known = trunk.pretrained_cfg
    config = {
        "architecture": known["architecture"],
        "pretrained_cfg": {"tag": known.get("tag"), **_input_settings(known)},
        "model_args": _model_args_of(model, snapshot),
    }
    (folder / "config.json").write_text(json.dumps(config))
    save_model(trunk, str(folder / "model.safetensors"))
    _from_file(folder / "model.safetensors")  # Fail now, and not when it is needed.


def weights_file(model: str) -> Path | None:
    """Return the file that `model` names, or ``None`` if it is a name to look up."""
    path = Path(model.removeprefix("local-dir:")).expanduser()
    if path.is_file():
        return path
    for name in _HUB_WEIGHTS:
        if (path / name).is_file():
            return path / name
    if model.startswith("local-dir:") or (path.is_dir() and path.is_absolute()):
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


def _from_hub(name: str, snapshot: Snapshot | None) -> Any:
    import timm

    address = _hub_address(name, snapshot)
    if not address and not timm.is_model(name):
        raise ValueError(
            f"The backbone {name!r} is neither a file nor a model that timm knows, "
            "such as resnet18.a1_in1k, nor a Hugging Face name such as facebook/dinov2-small."
        )
    source = f"hf-hub:{address}" if address else name
    pinned = {"hf_hub_id": str(snapshot)} if snapshot else None
    try:
        # Only with its classifier does timm refuse a missing layer, and not leave it at random.
        with torch.random.fork_rng(devices=[]):
            whole = timm.create_model(source, pretrained=True, pretrained_cfg_overlay=pinned)
        weights = whole.state_dict()
        trunk = timm.create_model(source, num_classes=0)
        trunk.load_state_dict({key: weights[key] for key in trunk.state_dict()})
    except Exception as error:  # timm, the hub and its HTTP client each raise their own.
        reason = textwrap.shorten(str(error), _REASON_LENGTH)
        raise ValueError(
            f"Could not get the weights of {name} ({reason}). Check the name and the network, "
            "or give a local weights file as the backbone."
        ) from error
    return trunk


def _hub_address(name: str, snapshot: Snapshot | None) -> str | None:
    """Return where the hub has a model's config.json, unless the name is one of timm's own."""
    if "/" not in name:
        return None
    return str(snapshot) if snapshot else name.rpartition(":")[2]


def _from_file(file: Path) -> Any:
    # timm's own ``local-dir:`` leaves a layer that the file lacks at random.
    weights = read_weights(file)
    try:
        trunk = _untrained(timm_name(file), local_config(file))
        trunk.load_state_dict(weights_for(trunk, weights, file))
    except (AssertionError, RuntimeError, TypeError) as error:
        reason = textwrap.shorten(str(error), _REASON_LENGTH)
        raise ValueError(
            f"Cannot tell which model the weights in {file} fit ({reason}). Name the file after "
            "their timm model, as in convnext_tiny.fb_in22k.safetensors."
        ) from error
    return trunk


def _untrained(name: str, config: dict[str, Any]) -> Any:
    """Build a model. Any tag that timm does not know, as in ``resnet18-f37072fd``, is ignored."""
    import timm

    architecture = re.split("[.-]", name)[0]
    if not timm.is_model(architecture):
        raise RuntimeError(f"timm has no model {architecture!r}")
    options: dict[str, Any] = _for_architecture(config.get("model_args")) | {"num_classes": 0}
    # In timm's earlier folders, these settings are at the top level.
    options["pretrained_cfg_overlay"] = _input_settings(config.get("pretrained_cfg", config))
    with suppress(RuntimeError):
        return timm.create_model(name, **options)
    return timm.create_model(architecture, **options)


def _input_settings(config: dict[str, Any]) -> dict[str, Any]:
    return {key: config[key] for key in _INPUT_SETTINGS if key in config}


def _model_args_of(model: str, snapshot: Snapshot | None) -> dict[str, Any]:
    """Return the changes to the architecture that a model's config.json asks for."""
    import timm

    if file := weights_file(model):
        return _for_architecture(local_config(file).get("model_args"))
    if address := _hub_address(model, snapshot):
        _, _, model_args = timm.models.load_model_config_from_hf(address)
        return _for_architecture(model_args)
    return {}


def _for_architecture(model_args: dict[str, Any] | None) -> dict[str, Any]:
    """Leave out the arguments of timm's loader, with which a config could name other files."""
    import timm

    of_loader = inspect.signature(timm.create_model).parameters
    return {key: value for key, value in (model_args or {}).items() if key not in of_loader}
