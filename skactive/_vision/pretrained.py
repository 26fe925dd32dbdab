"""A pretrained timm model, from its name or from a local weights file."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt")
# Tried for a weights file whose name tells nothing.
_COMMON_ARCHITECTURES = ("resnet18", "resnet34", "resnet50")


def load_trunk(model: str) -> tuple[Any, list[float], list[float]]:
    """Return the model without its classifier, and the mean and deviation of its input."""
    file = weights_file(model)
    trunk = _from_file(file) if file else _from_hub(model)
    config = trunk.pretrained_cfg | (local_config(file).get("pretrained_cfg", {}) if file else {})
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
    for name in ("model.safetensors", "pytorch_model.bin"):  # As the hub names them.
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
        if isinstance(found := json.loads(config.read_bytes()), dict):
            return found
    raise ValueError(f"{config} is damaged: it is not a JSON object.")


def _from_hub(name: str) -> Any:
    import timm

    name = f"hf-hub:{name}" if "/" in name and ":" not in name else name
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
    import timm

    try:
        weights = timm.models.load_state_dict(str(file), weights_only=True)
        names = set(weights.keys())
    except Exception as error:  # Whatever torch or safetensors makes of another kind of file.
        raise ValueError(
            f"{file} is not a weights file: it must hold a state dict, in safetensors or PyTorch's "
            "format."
        ) from error
    for architecture in filter(timm.is_model, architecture_hints(file)):
        # timm's own loader would leave a layer that the file lacks at its random start.
        with suppress(RuntimeError):  # An unknown tag, or a tensor of another shape.
            trunk: Any = timm.create_model(architecture, num_classes=0)
            classifier = trunk.pretrained_cfg["classifier"]
            heads = (classifier,) if isinstance(classifier, str) else tuple(classifier or ())
            heads += ("head.", "head_dist.")  # LeViT's have more than the layer that timm names.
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


def architecture_hints(file: Path) -> Iterator[str]:
    """Yield guesses at a weights file's timm name, the best first."""
    if architecture := (config := local_config(file)).get("architecture"):
        if tag := config.get("pretrained_cfg", {}).get("tag"):
            yield f"{architecture}.{tag}"
        yield architecture
    yield file.stem
    yield file.stem.partition(".")[0].partition("-")[0]
    yield from _COMMON_ARCHITECTURES
