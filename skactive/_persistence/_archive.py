"""The zip file that holds a saved learner."""

import io
import json
import os
import zipfile
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from skactive._files import atomic_write
from skactive._learner import ActiveLearner
from skactive._persistence._manifest import Store
from skactive._persistence._pickling import dumps, loads
from skactive._version import __version__

FORMAT = 2  # It only adds to format 1, so one reader serves both.


def save(learner: ActiveLearner, path: str | os.PathLike[str]) -> None:
    """Write a learner, with its weights, labelled set and strategy's state, to one file.

    The file is replaced in one step, so a save that is cut short leaves the old one whole.

    Parameters
    ----------
    learner : ActiveLearner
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
    if type(learner) is not ActiveLearner:
        raise ValueError(
            f"save takes an ActiveLearner and then a path, not a {type(learner).__name__}. To keep "
            "a pipeline's steps too, put the pipeline inside the learner."
        )
    store, tensors = Store(), list[torch.Tensor]()
    versions = {name: version(name) for name in ("numpy", "scikit-learn", "skorch", "torch")}
    manifest = {"format": FORMAT, "versions": {"skactive": __version__, **versions}}
    manifest |= store.describe(learner)
    pickled = dumps(store.pickled, store.arrays, tensors)
    manifest["n_arrays"] = len(store.arrays)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=1))
        archive.writestr("objects.pickle", pickled, zipfile.ZIP_DEFLATED)
        with archive.open("tensors.pt", "w", force_zip64=True) as member:
            torch.save(tensors, member)
        for index, array in enumerate(store.arrays):
            with archive.open(f"arrays/{index}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str], *, trusted: Iterable[str] = ()) -> ActiveLearner:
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
    ActiveLearner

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
        return Store(arrays, loads(pickled, arrays, tensors, names)).rebuild(manifest)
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
            archive = zipfile.ZipFile(file)
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] <= FORMAT:
                # `read` checks each member against its checksum.
                members = (archive.read(f"arrays/{i}.npy") for i in range(manifest["n_arrays"]))
                arrays = [np.load(io.BytesIO(data), allow_pickle=False) for data in members]
                weights = io.BytesIO(archive.read("tensors.pt"))
                tensors = torch.load(weights, map_location="cpu", weights_only=True)
                return manifest, arrays, tensors, archive.read("objects.pickle")
        except MemoryError:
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
