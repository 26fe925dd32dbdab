"""Which revision of a model on the Hugging Face hub has been downloaded, found with no network."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

# A download holds at least one of these. timm fetches no config.json for a name that it knows.
_USUAL_FILES = ("config.json", "model.safetensors", "pytorch_model.bin")
_OPEN_CLIP_FILES = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")


class Snapshot(NamedTuple):
    """One commit of a repository on the hub. As text, it is timm's address for it."""

    repository: str
    commit: str

    def __str__(self) -> str:
        return f"{self.repository}@{self.commit}"


def downloaded_snapshot(model: str) -> Snapshot | None:
    """Return the revision in the hub's cache that a model's name now stands for, if any."""
    if "/" in model:
        return _in_cache(model.rpartition(":")[2])
    # Importing timm takes longer than a cached round, and nearly all of its models are here.
    if usual := _in_cache(f"timm/{model}"):
        return usual
    if not is_on_hub(model):
        return None
    config = _timm_config(model)
    return _in_cache(config.hf_hub_id, config.hf_hub_filename)


def is_on_hub(model: str) -> bool:
    """Whether a name is one of the hub's, or one of timm's whose weights are kept there."""
    return "/" in model or bool(getattr(_timm_config(model), "hf_hub_id", None))


def _timm_config(model: str) -> Any:
    import timm

    with suppress(RuntimeError):  # A tag that timm does not know.
        return timm.get_pretrained_cfg(model)
    return None


def _in_cache(address: str, own_file: str | None = None) -> Snapshot | None:
    from huggingface_hub import try_to_load_from_cache

    repository, _, revision = address.partition("@")
    for name in filter(None, (*_USUAL_FILES, *_OPEN_CLIP_FILES, own_file)):
        with suppress(ValueError):  # No repository can have this name, as loading it will say.
            file = try_to_load_from_cache(repository, name, revision=revision or None)
            if isinstance(file, str):
                return Snapshot(repository, commit=Path(file).parent.name)
    return None
