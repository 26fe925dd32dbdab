"""From a backbone's name, weights file or folder to the model."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import torch

from skactive._utils.devices import takes_channels_last
from skactive._utils.files import file_digest
from skactive._utils.seeds import seeded
from skactive._vision.hub import Snapshot, downloaded_snapshot, is_on_hub
from skactive._vision.pretrained import (
    local_config,
    timm_name,
    weights_file,
    write_timm_folder,
)
from skactive.labelling._backbones._frozen_net import FrozenNet, Sight
from skactive.labelling._backbones._own_module import OwnModule
from skactive.labelling._backbones._packed import Packed, digest_of
from skactive.labelling._backbones._setting_up import set_up, with_norms_folded
from skactive.labelling._backbones._timm_blocks import from_timm
from skactive.labelling._backbones._transformers import from_transformers, write_transformers_folder

# transformers keeps an image processor's settings in either.
_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
_MODELS_KEPT = 4  # In memory: enough for the backbones of a pipeline or two.

WeightsSource = str | Packed | OwnModule


def pack(model: str | Packed) -> Packed:
    """Return the model in memory. The copies of a backbone in one learner share the result."""
    if not isinstance(model, Packed):
        return _pack(model, identify(model))
    if model.files:
        return model
    whole = pack(model.name)
    if weights_file(model.name):  # Format 2 ignored these in a folder, but not on the hub.
        whole = whole.without_setting("model_args")
    return whole.read_as_format_2()


def is_format_2(model: WeightsSource) -> bool:
    """Such a model is run just as it was: a rehearsal's folder knows its features to the bit."""
    return isinstance(model, Packed) and model.as_format_2


def pack_all(models: Sequence[str | Packed]) -> tuple[Packed, ...]:
    """Return the models in memory, each under a name of its own."""
    by_name: dict[str, Packed] = {}
    for number, packed in enumerate(map(pack, models)):
        name = f"{packed.name}-{number}" if packed.name in by_name else packed.name
        by_name[name] = replace(packed, name=name)
    return tuple(by_name.values())


@lru_cache(maxsize=_MODELS_KEPT)
def _pack(model: str, identity: str) -> Packed:
    with tempfile.TemporaryDirectory() as scratch:
        _write_folder(model, _snapshot(model), Path(scratch))
        packed = Packed.from_folder(Path(scratch), model, identity)
    return packed.named_by_contents() if weights_file(model) else packed


def _write_folder(model: str, snapshot: Snapshot | None, folder: Path) -> None:
    with seeded(0):
        name = _name_for_transformers(model)
        if not (name and write_transformers_folder(name, snapshot, folder)):
            write_timm_folder(model, snapshot, folder)


def identify(model: WeightsSource) -> str:
    """Return text that changes whenever the features would. Only a first use loads the model."""
    if isinstance(model, OwnModule):
        return model.identity
    if isinstance(model, Packed):
        return pack(model).identity
    if file := weights_file(model):
        return _identify_file(file)
    # The few weights that are not on the hub are at an address that timm's version fixes.
    return digest_of(model, _snapshot(model) or version("timm"))


def _identify_file(file: Path) -> str:
    status = file.stat()
    digest = _digest(file.absolute(), status.st_size, status.st_ctime_ns, status.st_mtime_ns)
    config = local_config(file)
    beside = map(file.with_name, _PROCESSOR_FILES) if config else ()
    processors = [each.read_bytes() for each in beside if each.exists()]
    return digest_of(digest, timm_name(file), config, processors)


@lru_cache
def _digest(file: Path, *_stamp: int) -> str:
    return file_digest(file).hex()


def _snapshot(model: str) -> Snapshot | None:
    """Return the revision of a model on the hub that is both identified and loaded.

    It is the one already downloaded. Asking for the latest would cost every round a request.
    """
    if weights_file(model):
        return None
    snapshot = downloaded_snapshot(model)
    if snapshot or not is_on_hub(model):
        return snapshot
    with tempfile.TemporaryDirectory() as scratch:
        _write_folder(model, None, Path(scratch))  # Its own library knows which files it needs.
    return downloaded_snapshot(model)


def load_net(model: WeightsSource, sight: Sight, device: torch.device) -> FrozenNet:
    """Return the model, ready to run. A pipeline's clones share the last few loaded."""
    return _load_net(model, identify(model), sight, _numbered(device))


def _numbered(device: torch.device) -> torch.device:
    """Plain ``cuda`` is whichever card is current, and each card needs a net of its own."""
    backend = torch.get_device_module(device)
    if device.index is not None or device.type == "cpu" or not hasattr(backend, "current_device"):
        return device
    return torch.device(device.type, backend.current_device())


@lru_cache(maxsize=_MODELS_KEPT)
def _load_net(
    model: WeightsSource, _identity: str, sight: Sight, device: torch.device
) -> FrozenNet:
    as_format_2 = is_format_2(model)
    if isinstance(model, OwnModule):
        net = model.as_net(sight.side)
    elif isinstance(model, Packed):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            pack(model).write(Path(folder))
            net = _build(folder, sight, as_format_2)
    else:
        net = _build(model, sight, as_format_2)
    set_up(net, sight, str(model))
    if not as_format_2:
        net = with_norms_folded(net)
    layout = torch.channels_last if takes_channels_last(device) else torch.contiguous_format
    return net.to(device, memory_format=layout)  # type: ignore[call-overload]


def _name_for_transformers(model: str) -> str | None:
    """Return what transformers would call the model, unless it is surely timm's."""
    if file := weights_file(model):
        return str(file.parent) if "model_type" in local_config(file) else None
    is_hub_name = "/" in model and ":" not in model
    return model if is_hub_name and not model.startswith("timm/") else None


def _build(model: str, sight: Sight, as_format_2: bool) -> FrozenNet:
    snapshot = _snapshot(model)
    net = None
    with seeded(0), torch.no_grad():  # Building a model draws its initial weights.
        if name := _name_for_transformers(model):
            net = from_transformers(name, snapshot, sight.side, as_format_2)
        net = net or from_timm(model, snapshot, sight)
    return net.eval().requires_grad_(False)
