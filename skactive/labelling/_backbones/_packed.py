"""A backbone's weights as a saved file holds them, with no path of the machine that saved it."""

import hashlib
import json
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

_CONFIGS = ("config.json", "preprocessor_config.json")
_WEIGHTS = "model.safetensors"
# All that a model's folder needs. A saved file can have no other name written.
_FILES = (*_CONFIGS, _WEIGHTS)
_ORIGIN = "_name_or_path"  # Where transformers notes the folder that it loaded a model from.
_DIGITS_IN_NAME = 8


@dataclass(frozen=True)
class Packed:
    """A model as the files of its folder on the hub, a form that later libraries will read too."""

    name: str
    identity: str
    files: dict[str, np.ndarray] = field(compare=False, repr=False)
    """Empty if an earlier release saved only the `name`."""
    as_format_2: bool = False
    """Whether to pool and normalise as format 2 did, since a head was trained on those features."""

    def __str__(self) -> str:
        return self.name

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @classmethod
    def from_folder(cls, folder: Path, name: str, identity: str) -> Self:
        present = [each for each in _FILES if (folder / each).exists()]
        files = {each: np.fromfile(folder / each, np.uint8) for each in present}
        return cls(name, identity, files).without_setting(_ORIGIN)

    def write(self, folder: Path) -> None:
        for name in self.files.keys() & _FILES:
            self.files[name].tofile(folder / name)

    def named_by_contents(self) -> Self:
        """Return it under a name such as ``resnet18-3f2a09c1``, to stand in place of a path."""
        config = json.loads(self.files["config.json"].tobytes())
        kind = config.get("model_type") or config["architecture"]
        return replace(self, name=f"{kind}-{self.identity[:_DIGITS_IN_NAME]}")

    def without_setting(self, unwanted: str) -> Self:
        """Return it with a key left out of its configuration files, at every depth."""

        def without(settings: dict[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in settings.items() if key != unwanted}

        files = dict(self.files)
        for name in files.keys() & _CONFIGS:
            config = json.loads(files[name].tobytes(), object_hook=without)
            files[name] = np.frombuffer(json.dumps(config).encode(), np.uint8)
        return replace(self, files=files)

    def read_as_format_2(self) -> Self:
        """Return it marked so, with an identity that keeps its features apart in the cache."""
        # Format 2 knew a model on the hub by its name alone, whatever the revision.
        checksum = zlib.crc32(self.files[_WEIGHTS].data)
        identity = digest_of("format 2", self.name, self.identity, checksum)
        return replace(self, identity=identity, as_format_2=True).without_setting(_ORIGIN)


def digest_of(*parts: object) -> str:
    """Return an identity that follows the `parts`, and shows none of them."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()
