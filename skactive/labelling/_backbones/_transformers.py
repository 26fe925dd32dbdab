"""Building a frozen model with Hugging Face's transformers, from its name or a local folder."""

import inspect
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from skactive._vision.hub import Snapshot
from skactive.labelling._backbones._frozen_net import FrozenNet, Layers
from skactive.labelling._backbones._processors import measured_normalisation, stated_normalisation


class _Loaded(NamedTuple):
    model: Any
    processor: Any
    untrained: set[str]
    """The pooler's weights that the checkpoint lacks, as a classifier's often does."""


def from_transformers(
    name: str, snapshot: Snapshot | None, side: int, as_format_2: bool
) -> FrozenNet | None:
    """Return the model; or ``None`` if it is one of timm's, which transformers only wraps."""
    loaded = _load(name, snapshot)
    if loaded is None:
        return None
    trunk = getattr(loaded.model, "vision_model", loaded.model).float()  # CLIP has a text model.
    patch = getattr(trunk.config, "patch_size", None)
    patch = patch if isinstance(patch, int) else None
    if as_format_2:
        normalisation = stated_normalisation(loaded.processor)
        read = partial(_layers, patch=None, uses_pooler=False)
    else:
        normalisation = measured_normalisation(loaded.processor, name)
        read = partial(_layers, patch=patch, uses_pooler=not loaded.untrained)
    return FrozenNet(trunk, read, side, normalisation, patch or 1)


def write_transformers_folder(name: str, snapshot: Snapshot | None, folder: Path) -> bool:
    """Write the model's files into `folder`, unless it is one of timm's."""
    import transformers

    loaded = _load(name, snapshot)
    if loaded is None:
        return False
    weights = loaded.model.state_dict()
    # Once written, a random pooler would pass for a trained one.
    trained = {key: tensor for key, tensor in weights.items() if key not in loaded.untrained}
    with _quietly(transformers.logging):
        loaded.model.save_pretrained(folder, state_dict=trained)
        loaded.processor.save_pretrained(folder)
    return True


def _load(name: str, snapshot: Snapshot | None) -> _Loaded | None:
    import transformers

    source: dict[str, Any] = {"trust_remote_code": False}
    if snapshot:
        name = snapshot.repository
        source["revision"] = snapshot.commit
    try:
        with _quietly(transformers.logging):
            config = transformers.AutoConfig.from_pretrained(name, **source)
            if config.model_type == "timm_wrapper":
                return None
            if hasattr(config, "mask_ratio"):
                config.mask_ratio = 0.0  # A masked autoencoder hides patches even in evaluation.
            model, loading = transformers.AutoModel.from_pretrained(
                name, config=config, output_loading_info=True, **source
            )
            processor = transformers.AutoImageProcessor.from_pretrained(name, **source)
    except Exception as error:  # transformers, the hub and its HTTP client each raise their own.
        reason = str(error).partition("\n")[0]
        raise ValueError(
            f"Could not get the image model {name} ({reason}). Check the name and the network, or "
            "give a folder with its config.json, preprocessor_config.json and weights."
        ) from error
    missing = set(loading["missing_keys"])
    if needed := sorted(key for key in missing if "pooler" not in key):
        raise ValueError(f"The weights of {name} lack {needed[0]}, which would be left random.")
    return _Loaded(model, processor, untrained=missing)


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    """Hide the progress bars, and the report of a checkpoint's unused classifier."""
    level = logging.get_verbosity()
    has_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()


def _layers(trunk: Any, pixels: Tensor, patch: int | None, uses_pooler: bool) -> Layers:
    """Run the model. Where it has no pooler to use, its class token is its pooled output."""
    output = trunk(pixel_values=pixels, **_options(trunk, pixels))
    last = output.last_hidden_state
    maps = [_as_map(layer, pixels, patch) for layer in (*output.hidden_states, last)]
    if uses_pooler and output.get("pooler_output") is not None:
        return Layers(maps, pooled=output.pooler_output.flatten(1))
    has_class_token = last.ndim == 3 and last.shape[1] > maps[-1].flatten(2).shape[2]
    return Layers(maps, pooled=last[:, 0] if has_class_token else None)


def _options(trunk: Any, pixels: Tensor) -> dict[str, Any]:
    options: dict[str, Any] = {"output_hidden_states": True, "return_dict": True}
    accepted = inspect.signature(trunk.forward).parameters
    if "interpolate_pos_encoding" in accepted:
        options["interpolate_pos_encoding"] = True  # Else it takes only the size it was trained at.
    patch = getattr(trunk.config, "patch_size", None)
    if "noise" in accepted and isinstance(patch, int):
        # A masked autoencoder sorts its patches by this, so a rising one leaves them in place.
        rising = torch.arange(math.prod(_grid(pixels, patch)), device=pixels.device)
        options["noise"] = rising.float().expand(pixels.shape[0], -1)
    return options


def _grid(pixels: Tensor, patch: int) -> tuple[int, int]:
    height, width = pixels.shape[2:]
    return height // patch, width // patch


def _as_map(layer: Tensor, pixels: Tensor, patch: int | None) -> Tensor:
    """Return a feature map, or the tokens that are patches, as (images, channels, height, width).

    Class tokens and registers come first.
    """
    if layer.ndim == 4:
        return layer
    n_tokens = layer.shape[1]
    if patch and n_tokens >= math.prod(_grid(pixels, patch)):
        rows, columns = _grid(pixels, patch)
    elif pixels.shape[2] == pixels.shape[3]:  # As in a stage that has merged its patches.
        rows = columns = math.isqrt(n_tokens)
    else:
        raise ValueError("its tokens' places are known only in a square")
    return layer[:, n_tokens - rows * columns :].mT.unflatten(2, (rows, columns))
