"""Settings as plain JSON that is the same in every process, to tell when they have changed."""

import hashlib
import inspect
import re
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from scipy import sparse

from skactive._pool import Pool, to_host

# These change where and how loudly a run happens, not what it is.
_INCIDENTAL = {"device", "n_jobs", "verbose"}
# Earlier formats lack some of these, and spell out the size.
_BACKBONE_DEFAULTS = {"image_size": 128, "blocks": False, "detail": False, "mixed_precision": False}
_MAX_DEPTH = 12  # Objects may refer to each other in a ring.
# Results folders hold fingerprints, so neither of these may change.
_BLOCK_ROWS = 1024
_DIGEST_LENGTH = 16


def describe(value: Any, depth: int = 0) -> Any:
    """Return the parameters of `value`, recursively. Classes and functions go by name."""
    inner = partial(describe, depth=depth + 1)
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if np.isfinite(float(value)) else str(value)
    if isinstance(value, np.ndarray | torch.Tensor):
        return fingerprint(value[None])
    if inspect.isclass(value) or inspect.isroutine(value):
        return value.__qualname__
    if depth > _MAX_DEPTH:
        return type(value).__name__
    if isinstance(value, Mapping):
        return {str(key): inner(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if parameters := _parameters(value):
        return {"class": type(value).__name__, **inner(parameters)}
    return re.sub(r" at 0x\w+", "", repr(value))


def _parameters(value: Any) -> dict[str, Any]:
    if isinstance(value, partial):
        return {"function": value.func, "arguments": value.args, **value.keywords}
    if isinstance(value, torch.nn.Module):
        state = value.state_dict().items()
        weights = {name: array for name, array in state if not torch.nn.parameter.is_lazy(array)}
        return {"layers": repr(value), "weights": weights}
    if isinstance(value, np.random.RandomState):
        return {"state": value.get_state()}
    if hasattr(value, "get_params"):
        parameters = value.get_params(deep=False)
    else:
        parameters = getattr(value, "__dict__", {})
    return {
        name: item
        for name, item in parameters.items()
        if name.strip("_") == name and name not in _INCIDENTAL
    }


def fingerprint(rows: Any) -> str:
    """Return a digest of the values in any kind of pool, read a block at a time."""
    pool = Pool(rows)
    digest = hashlib.sha256()
    for start in range(0, len(pool), _BLOCK_ROWS):
        positions = np.arange(start, min(start + _BLOCK_ROWS, len(pool)))
        for array in _arrays(to_host(pool.read(positions))):
            digest.update(str(array.shape).encode())
            is_text = array.dtype.kind in "OUT"
            digest.update(repr(array.tolist()).encode() if is_text else array.tobytes())
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _arrays(block: Any) -> Iterator[np.ndarray]:
    parts = block.values() if isinstance(block, Mapping) else [block]
    for part in parts:
        if sparse.issparse(part):
            yield from sparse.find(part)
        else:
            yield np.asarray(part)


def first_difference(old: Any, new: Any, path: str = "") -> str | None:
    """Name the first setting that differs, with both of its values."""
    if old == new:
        return None
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return f"{path} was {_brief(old)} and is now {_brief(new)}"
    for key in old | new:
        inner_path = f"{path}.{key}" if path else key
        if difference := first_difference(old.get(key), new.get(key), inner_path):
            return difference
    return None


def as_of_today(description: Any) -> Any:
    """Return a description in which any ``Backbone``, of any release, has all its settings."""
    if isinstance(description, list):
        return [*map(as_of_today, description)]
    if not isinstance(description, dict):
        return description
    settings = {key: as_of_today(value) for key, value in description.items()}
    if settings.get("class") != "Backbone":
        return settings
    given = {key: value for key, value in settings.items() if value is not None}
    return _BACKBONE_DEFAULTS | given


def has_head_without_class_weight(description: Any) -> bool:
    """Whether it has a ``BlockRidge`` of a release in which that always balanced the classes."""
    if isinstance(description, list):
        return any(map(has_head_without_class_weight, description))
    if not isinstance(description, dict):
        return False
    if description.get("class") == "BlockRidge":
        return "class_weight" not in description
    return has_head_without_class_weight([*description.values()])


def _brief(value: Any) -> str:
    return value["class"] if isinstance(value, dict) and "class" in value else repr(value)
