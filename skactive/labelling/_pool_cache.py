"""A folder's pool features, kept until its images change."""

import hashlib
import os
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from skactive._files import atomic_write
from skactive._version import __version__
from skactive.labelling._backbone import Backbone
from skactive.labelling._cache import folder_of
from skactive.models import PoolFeatures


def pool_features(blocks: dict[str, np.ndarray], folder: Path, backbone: Backbone) -> np.ndarray:
    """Return the folder's ``PoolFeatures``, which take longer than all the rest of a round."""
    if (cache := folder_of(backbone.cache)) is None:
        return PoolFeatures(device=backbone.device).fit_transform(blocks)
    file = cache / f"pool-{hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]}.npz"
    sums = {
        name: (rows.shape, zlib.crc32(np.ascontiguousarray(rows).data))
        for name, rows in blocks.items()
    }
    key = f"{__version__} {sums}"
    # A file that is missing, or fails its own checksum, is made again.
    with (
        suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
        np.load(file) as kept,
    ):
        if kept["key"] == key:
            return kept["features"]
    features = PoolFeatures(device=backbone.device).fit_transform(blocks)
    with suppress(OSError), atomic_write(file) as stream:
        np.savez(stream, key=key, features=features)
    return features
