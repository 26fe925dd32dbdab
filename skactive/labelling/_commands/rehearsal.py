"""A folder of class folders as features, to rehearse a labelling job on."""

from itertools import chain
from pathlib import Path

import numpy as np

from skactive.datasets import DataSplit, LabelledFiles, as_split, find_class_folders
from skactive.labelling._backbones import Backbone, readable_blocks


def read_features(folder: Path, backbone: Backbone) -> DataSplit:
    """Return the blocks that ``skactive query`` gets of each readable image, and the labels."""
    if not folder.is_dir():
        raise ValueError(f"A backbone needs a folder of class folders, and {folder} is not one.")
    splits = find_class_folders(folder)
    backbone = backbone._suited_to([str(file) for file, _ in splits[0]])
    return as_split([_read_split(folder, files, backbone) for files in splits])


def _read_split(
    folder: Path, files: LabelledFiles, backbone: Backbone
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    labels = {file.relative_to(folder).as_posix(): label for file, label in files}
    paths, parts = zip(*readable_blocks(folder, list(labels), backbone), strict=True)
    blocks = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return blocks, np.array([labels[path] for path in chain.from_iterable(paths)])
