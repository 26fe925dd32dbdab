"""The zip file that holds a saved learner."""

import io
import json
import math
import os
import zipfile
from collections.abc import Iterable
from importlib.metadata import version
from typing import IO, Any

import numpy as np
import torch
from numpy.lib import format as npy
from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._persistence._manifest import Codec
from skactive._persistence._pickling import dumps, loads
from skactive._utils.files import atomic_write
from skactive._utils.limits import LimitError, parse_json
from skactive._version import __version__

FORMAT = 3  # Each only adds to the one before, so one reader serves all.
# Only the pickle is compressed, so a real file barely grows.
MAX_GROWTH = 20
FREE_BYTES = 2**27


def save(learner: ActiveLearner | Pipeline, path: str | os.PathLike[str]) -> None:
    """Write a learner, with its weights, labelled set and strategy's state, to one file.

    The file is replaced in one step, so a save that is cut short leaves the old one whole.

    Parameters
    ----------
    learner : ActiveLearner, or a Pipeline that ends in one
        At any point of the loop, between ``query`` and ``teach`` included.
    path : str or path
        Where to write.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.linear_model import LogisticRegression
    >>> learner = ActiveLearner(LogisticRegression()).fit([[0], [1]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(learner, f"{folder}/learner.skactive")
    ...     load(f"{folder}/learner.skactive").y_.tolist()
    ['no', 'yes']
    """
    steps = learner.steps if type(learner) is Pipeline else []
    learner = steps[-1][1] if steps else learner
    if type(learner) is not ActiveLearner:
        raise ValueError(
            "save takes an ActiveLearner, or a Pipeline that ends in one, and then a path; not a "
            f"{type(learner).__name__}."
        )
    codec = Codec()
    tensors = list[torch.Tensor]()
    versions = {name: version(name) for name in ("numpy", "scikit-learn", "skorch", "torch")}
    manifest = {"format": FORMAT, "versions": {"skactive": __version__, **versions}}
    manifest |= codec.describe(learner)
    if steps:
        manifest["pipeline"] = codec.encode([*steps[:-1], (steps[-1][0], None)])
    pickled = dumps(codec.pickled, codec.arrays, tensors)
    manifest["n_arrays"] = len(codec.arrays)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=1))
        archive.writestr("objects.pickle", pickled, zipfile.ZIP_DEFLATED)
        with archive.open("tensors.pt", "w", force_zip64=True) as member:
            torch.save(tensors, member)
        for index, array in enumerate(codec.arrays):
            with archive.open(f"arrays/{index}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str], *, trusted: Iterable[str] = ()) -> Any:
    """Read a learner that :func:`save` wrote. It goes on exactly as if it had never stopped.

    Parameters
    ----------
    path : str or path
        The file. One saved on a GPU opens on a CPU.
    trusted : list of str, default=()
        Dotted names of your own classes and functions, such as ``"my_nets.Net"``. Loading runs
        their code.

    Returns
    -------
    ActiveLearner or Pipeline
        What was saved. ``skactive train`` saves a pipeline, which predicts from paths or images.

    Raises
    ------
    ValueError
        If the file is damaged, is in a newer format, or names something untrusted.
    """
    names = {trusted} if isinstance(trusted, str) else set(trusted)
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f'trusted takes dotted names, such as "my_nets.Net", not {trusted!r}.')
    manifest, arrays, tensors, pickled = _read(path)
    try:
        codec = Codec(arrays, loads(pickled, arrays, tensors, names, manifest["format"]))
        learner = codec.rebuild(manifest)
        if "pipeline" not in manifest:
            return learner
        *steps, (name, _) = codec.decode(manifest["pipeline"])
        return Pipeline([*steps, (name, learner)])
    except ValueError as error:
        raise ValueError(f"Cannot load {path}. {error}") from error
    except Exception as error:
        raise ValueError(
            f"Cannot load {path}: it is damaged, or its estimator needs the libraries that saved "
            f"it, {manifest.get('versions')} ({error!r})."
        ) from error


def _read(path: Any) -> tuple[dict[str, Any], list[np.ndarray], list[torch.Tensor], bytes]:
    with open(path, "rb") as file:
        try:
            archive = _unzip(file, path)
            manifest = parse_json(archive.read("manifest.json").decode(), path)
            if manifest["format"] <= FORMAT:
                # `read` checks each member against its checksum.
                members = (archive.read(f"arrays/{i}.npy") for i in range(manifest["n_arrays"]))
                arrays = [*map(_array, members)]
                weights = io.BytesIO(archive.read("tensors.pt"))
                _unzip(weights, path)  # It is a zip file too, and has the same limit.
                weights.seek(0)
                tensors = torch.load(weights, map_location="cpu", weights_only=True)
                return manifest, arrays, tensors, archive.read("objects.pickle")
        except (LimitError, MemoryError):
            raise
        except Exception as error:  # Each of these readers has its own kinds of error.
            raise ValueError(
                f"{path} is truncated or damaged, or is not a file that skactive.save wrote "
                f"({error})."
            ) from error
    raise ValueError(
        f"{path} is in format {manifest['format']}, which is newer than the format {FORMAT} of "
        f"skactive {__version__}. Upgrade skactive."
    )


def _unzip(file: IO[bytes], path: Any) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file)
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > FREE_BYTES + MAX_GROWTH * file.seek(0, os.SEEK_END):
        raise LimitError(
            f"{path} unpacks to {unpacked:,} bytes, over the limit of {MAX_GROWTH} times its size."
        )
    return archive


def _array(data: bytes) -> np.ndarray:
    """Read an ``.npy`` file, for which NumPy would set aside whatever its header asks."""
    stream = io.BytesIO(data)
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if math.prod(shape) * dtype.itemsize > len(data):
        raise ValueError(f"an array of shape {shape} has only {len(data)} bytes")
    return np.load(io.BytesIO(data), allow_pickle=False)
