"""From a backbone's name, weights file or folder to the model."""

import json
import tempfile
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from skactive._utils.devices import takes_channels_last
from skactive._utils.files import file_digest
from skactive._utils.seeds import seeded
from skactive._vision.pretrained import (
    local_config,
    timm_name,
    weights_file,
    write_timm_folder,
)
from skactive.labelling._backbones._frozen_net import FrozenNet
from skactive.labelling._backbones._timm_blocks import from_timm
from skactive.labelling._backbones._transformers import from_transformers, write_transformers_folder

# All that a model's folder needs. A saved file can have no other name written.
_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
_MODELS_KEPT = 4  # In memory: enough for the backbones of a pipeline or two.


@dataclass(frozen=True)
class Packed:
    """A model as the files of its folder on the hub, a form that later libraries will read too."""

    name: str
    identity: str
    files: dict[str, np.ndarray] = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.name

    def __deepcopy__(self, memo: Any) -> Self:
        return self


WeightsSource = str | Packed


def pack(model: WeightsSource) -> Packed:
    """Return the model in memory. The copies of a backbone in one learner share the result."""
    return model if isinstance(model, Packed) else _pack(model, identify(model))


@lru_cache(maxsize=_MODELS_KEPT)
def _pack(model: str, identity: str) -> Packed:
    with tempfile.TemporaryDirectory() as scratch, seeded(0):
        folder = Path(scratch)
        name = _name_for_transformers(model)
        if not (name and write_transformers_folder(name, folder)):
            write_timm_folder(model, folder)
        present = [folder / each for each in _FILES if (folder / each).exists()]
        return Packed(model, identity, {file.name: np.fromfile(file, np.uint8) for file in present})


def identify(model: WeightsSource) -> str:
    """Return text that changes whenever the features would, without loading the model."""
    if isinstance(model, Packed):
        return model.identity
    if file := weights_file(model):
        return _identify_file(file)
    # Which weights a name without a tag stands for is up to timm's version.
    return model if "." in model or "/" in model else f"{model} in timm {version('timm')}"


def _identify_file(file: Path) -> str:
    status = file.stat()
    digest = _digest(file.absolute(), status.st_size, status.st_ctime_ns, status.st_mtime_ns)
    identity = f"{digest} as {timm_name(file)}"
    config = local_config(file)
    pixels = file.with_name("preprocessor_config.json")
    if "model_type" in config and pixels.exists():
        settings = {"model": config, "pixels": pixels.read_text("utf-8")}
    else:
        for_timm = config.get("pretrained_cfg", {})
        settings = {key: value for key, value in for_timm.items() if key in ("mean", "std")}
    return identity + json.dumps(settings) if settings else identity


@lru_cache
def _digest(file: Path, *_stamp: int) -> str:
    return file_digest(file).hex()


def load_net(
    model: WeightsSource, image_size: int, all_blocks: bool, device: torch.device
) -> FrozenNet:
    """Return the model, ready to run. A pipeline's clones share the last few loaded."""
    return _load_net(model, identify(model), image_size, all_blocks, device)


@lru_cache(maxsize=_MODELS_KEPT)
def _load_net(
    model: WeightsSource, _identity: str, image_size: int, all_blocks: bool, device: torch.device
) -> FrozenNet:
    if isinstance(model, Packed):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name in model.files.keys() & _FILES:
                model.files[name].tofile(Path(folder, name))
            return _build(folder, image_size, all_blocks, device)
    return _build(model, image_size, all_blocks, device)


def _name_for_transformers(model: str) -> str | None:
    """Return what transformers would call the model, unless it is surely timm's."""
    if file := weights_file(model):
        return str(file.parent) if "model_type" in local_config(file) else None
    is_on_hub = "/" in model and ":" not in model
    return model if is_on_hub and not model.startswith("timm/") else None


def _build(model: str, image_size: int, all_blocks: bool, device: torch.device) -> FrozenNet:
    with seeded(0), torch.no_grad():  # Building a model draws its initial weights.
        name = _name_for_transformers(model)
        net = from_transformers(name, image_size, all_blocks) if name else None
        net = net or from_timm(model, image_size, all_blocks)
        net.eval().requires_grad_(False)
        try:
            net(torch.zeros(1, net.side, net.side, 3, dtype=torch.uint8))
        except (AssertionError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(
                f"The backbone {model} cannot take images of {net.side} pixels ({error}). Use the "
                "image size that it was trained at."
            ) from error
    layout = torch.channels_last if takes_channels_last(device) else torch.contiguous_format
    return net.to(device, memory_format=layout)  # type: ignore[call-overload]
