"""Finding a timm trunk's own weights in a checkpoint, which may hold much else."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

# LeViT's classifiers have more than the one layer that timm names.
_OTHER_HEADS = ("head.", "head_dist.")


def read_weights(file: Path) -> dict[str, Any]:
    """Return the state dict in a file."""
    import timm

    try:
        return timm.models.load_state_dict(str(file), weights_only=True)
    except Exception as error:  # Whatever torch or safetensors makes of another kind of file.
        raise ValueError(
            f"{file} is not a weights file: it must hold a state dict, in safetensors or PyTorch's "
            "format."
        ) from error


def weights_for(trunk: Any, weights: dict[str, Any], file: Path) -> dict[str, Any]:
    """Return the trunk's part of the `weights` in `file`, without their prefix or classifier.

    A layer too many is kept, so that a deeper model's weights are refused when they are loaded.
    """
    needed = trunk.state_dict()
    prefixes = _prefixes(weights, needed)
    if len(prefixes) > 1:
        raise ValueError(
            f"{file} holds this model more than once, under the prefixes {prefixes}. Save the "
            "state dict of the one that you want in a file of its own."
        )
    prefix = prefixes[0] if prefixes else ""
    own = {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}
    classifier = trunk.pretrained_cfg["classifier"] or ()
    heads = (classifier,) if isinstance(classifier, str) else tuple(classifier)
    return {
        name: tensor
        for name, tensor in own.items()
        if name in needed or not name.startswith(heads + _OTHER_HEADS)
    }


def _prefixes(names: Collection[str], needed: Collection[str]) -> list[str]:
    """Return each prefix, such as ``backbone.``, under which most of the `needed` names are."""
    n_found = Counter[str]()
    for name in names:
        starts = [0, *(at + 1 for at, letter in enumerate(name) if letter == ".")]
        n_found.update(name[:start] for start in starts if name[start:] in needed)
    return sorted(prefix for prefix, count in n_found.items() if count > len(needed) / 2)
