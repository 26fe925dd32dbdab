"""From a backbone's name, weights file or folder to the model."""

import hashlib
import json
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import torch

from skactive._devices import takes_channels_last
from skactive._random import seeded
from skactive._timm import architecture_hints, local_config, weights_file
from skactive.labelling._frozen_net import FrozenNet
from skactive.labelling._timm_blocks import from_timm
from skactive.labelling._transformers import from_transformers


def identify(model: str) -> str:
    """Return text that changes whenever the features would, without loading the model."""
    if file := weights_file(model):
        status = file.stat()
        digest = _digest(file.absolute(), status.st_size, status.st_ctime_ns, status.st_mtime_ns)
        pixels = file.with_name("preprocessor_config.json")
        settings = {
            k: v
            for k, v in local_config(file).get("pretrained_cfg", {}).items()
            if k in ("mean", "std")
        }
        if "model_type" in local_config(file) and pixels.exists():
            settings = {"model": local_config(file), "pixels": pixels.read_text("utf-8")}
        return f"{digest} as {next(architecture_hints(file))}" + json.dumps(settings) * bool(
            settings
        )
    # Which weights a name without a tag stands for is up to timm's version.
    return model if "." in model or "/" in model else f"{model} in timm {version('timm')}"


@lru_cache(maxsize=8)
def _digest(file: Path, *_stamp: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def load_net(model: str, image_size: int, all_blocks: bool, device: torch.device) -> FrozenNet:
    """Return the model, ready to run. A pipeline's clones share the last few loaded."""
    return _load_net(model, identify(model), image_size, all_blocks, device)


@lru_cache(maxsize=4)
def _load_net(
    model: str, _identity: str, image_size: int, all_blocks: bool, device: torch.device
) -> FrozenNet:
    file, net = weights_file(model), None
    with seeded(0), torch.no_grad():  # Building a model draws its initial weights.
        if file and "model_type" in local_config(file):
            net = from_transformers(str(file.parent), image_size, all_blocks)
        elif not file and "/" in model and ":" not in model and not model.startswith("timm/"):
            net = from_transformers(model, image_size, all_blocks)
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
