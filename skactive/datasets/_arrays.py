"""Data kept as arrays: ``.npz`` archives and IDX files."""

import gzip
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from skactive.datasets._split import DataSplit

_NPZ_KEYS = ("x_train", "y_train", "x_test", "y_test")
_IDX_NAME = re.compile(
    r"(?!\.).*?(?P<split>train|t10k|test)-(?P<content>images|labels)[-.]idx\d-\w+(\.gz)?"
)
# An IDX file starts with 4 bytes: two zeros, its type and its number of axes. Their sizes follow.
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: "i2", 0x0C: "i4", 0x0D: "f4", 0x0E: "f8"}


def read_npz(path: Path) -> DataSplit:
    """Read the arrays ``x_train``, ``y_train``, ``x_test`` and ``y_test``, in any case."""
    if not zipfile.is_zipfile(path):
        raise ValueError(
            f"{path} is not an .npz archive. Give one made by numpy.savez, or a folder that holds "
            "IDX files or a folder of images for each class."
        )
    with np.load(path) as archive:
        keys = {key.lower(): key for key in archive.files}
        if missing := [key for key in _NPZ_KEYS if key not in keys]:
            raise ValueError(f"{path} lacks the arrays {missing}; it has {archive.files}.")
        try:
            return DataSplit(*(archive[keys[key]] for key in _NPZ_KEYS))
        except (ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(
                f"Cannot read {path}, whose arrays must hold numbers or text (for labels, use "
                f".astype(str)): {error}"
            ) from error


def find_idx_files(folder: Path) -> dict[tuple[str, str], list[Path]]:
    """The IDX files in a folder, by split and content, without packed copies of unpacked ones."""
    found: dict[tuple[str, str], list[Path]] = {}
    for path in sorted(folder.iterdir()):
        match = _IDX_NAME.fullmatch(path.name)
        is_packed_copy = path.suffix == ".gz" and path.with_suffix("").is_file()
        if match and path.is_file() and not is_packed_copy:
            split = "train" if match["split"] == "train" else "test"
            found.setdefault((split, match["content"]), []).append(path)
    return found


def read_idx_folder(folder: Path) -> DataSplit:
    """Read four files named as MNIST's are."""
    found = find_idx_files(folder)
    arrays = []
    for split in ("train", "test"):
        for content in ("images", "labels"):
            paths = found.get((split, content), [])
            if len(paths) != 1:
                raise ValueError(
                    f"{folder} must hold one IDX file of {split} {content}, but it has "
                    f"{[path.name for path in paths] or 'none'}."
                )
            arrays.append(_read_idx(paths[0]))
    return DataSplit(*arrays)


def _read_idx(path: Path) -> np.ndarray:
    # torchvision's reader takes neither gzip nor colour images.
    try:
        content = path.read_bytes()
        if path.suffix == ".gz":
            content = gzip.decompress(content)
        dtype = np.dtype(_IDX_TYPES[content[2]])
        n_axes = content[3]
        shape = np.frombuffer(content, ">u4", count=n_axes, offset=4)
        values = np.frombuffer(content, dtype.newbyteorder(">"), offset=4 + shape.nbytes)
        return values.reshape(shape).astype(dtype)
    except (ValueError, LookupError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is cut short, or is not an IDX file ({error}).") from error
