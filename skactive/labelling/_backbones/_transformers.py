"""Building a frozen model with Hugging Face's transformers, from its name or a local folder."""

import inspect
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch import Tensor

from skactive.labelling._backbones._frozen_net import Blocks, FrozenNet, earlier_blocks


def from_transformers(name: str, image_size: int, all_blocks: bool) -> FrozenNet | None:
    """Return the model; or ``None`` if it is one of timm's, which transformers only wraps."""
    loaded = _load(name)
    if loaded is None:
        return None
    trunk, pixels = loaded
    trunk = getattr(trunk, "vision_model", trunk).float()  # CLIP has a text model too.
    patch = getattr(trunk.config, "patch_size", None)
    side = max(patch, image_size // patch * patch) if isinstance(patch, int) else image_size
    mean = pixels.image_mean if pixels.do_normalize else [0, 0, 0]
    std = pixels.image_std if pixels.do_normalize else [1, 1, 1]
    read = _all_blocks if all_blocks else _last_block
    return FrozenNet(trunk, read, image_size, mean, std, trunk_side=side)


def write_transformers_folder(name: str, folder: Path) -> bool:
    """Write the model's files into `folder`, unless it is one of timm's."""
    import transformers

    loaded = _load(name)
    if loaded is None:
        return False
    with _quietly(transformers.logging):
        for part in loaded:
            part.save_pretrained(folder)
    return True


def _load(name: str) -> tuple[Any, Any] | None:
    """Return the model and its image processor."""
    import transformers

    try:
        with _quietly(transformers.logging):
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if config.model_type == "timm_wrapper":
                return None
            trunk, loading = transformers.AutoModel.from_pretrained(
                name, output_loading_info=True, trust_remote_code=False
            )
            pixels = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # transformers, the hub and its HTTP client each raise their own.
        reason = str(error).partition("\n")[0]
        raise ValueError(
            f"Could not get the image model {name} ({reason}). Check the name and the network, or "
            "give a folder with its config.json, preprocessor_config.json and weights."
        ) from error
    # A pooler is never read, and a classifier's checkpoint may lack one.
    if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise ValueError(f"The weights of {name} lack {missing[0]}, which would be left random.")
    return trunk, pixels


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


def _last_block(trunk: Any, images: Tensor) -> Blocks:
    return {"last": _all_blocks(trunk, images)["last"]}


def _all_blocks(trunk: Any, images: Tensor) -> Blocks:
    options = {"output_hidden_states": True}
    if "interpolate_pos_encoding" in inspect.signature(trunk.forward).parameters:
        options["interpolate_pos_encoding"] = True  # Else it takes only the size it was trained at.
    output = trunk(pixel_values=images, **options)
    last = output.last_hidden_state
    maps = [_places(layer) for layer in (*output.hidden_states, last)]
    has_class_token = last.ndim == 3 and last.shape[1] > maps[-1].shape[2]
    if has_class_token:
        return earlier_blocks(maps) | {"last": last[:, 0]}
    pooled = {"last": maps[-1].mean(dim=2)}
    has_stages = len({each.shape[2] for each in maps}) > 1
    return earlier_blocks(maps) | pooled if has_stages else pooled


def _places(layer: Tensor) -> Tensor:
    """Return a feature map, or the tokens that are patches, as (images, channels, places)."""
    if layer.ndim == 4:
        return layer.flatten(2)
    n_patches = math.isqrt(layer.shape[1]) ** 2  # The images are square.
    return layer[:, -n_patches:].mT
