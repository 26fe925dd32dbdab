"""A folder of class folders as features, to rehearse a labelling job on."""

from pathlib import Path

import numpy as np
from sklearn.base import clone

from skactive._utils.messages import warn
from skactive.datasets import DataSplit, as_split, find_class_folders
from skactive.labelling._backbones import Backbone


def read_features(folder: Path, backbone: Backbone) -> DataSplit:
    """Return the blocks that ``skactive query`` gets of each readable image, and the labels."""
    if not folder.is_dir():
        raise ValueError(f"A backbone needs a folder of class folders, and {folder} is not one.")
    parts, groups = find_class_folders(folder), []
    backbone = clone(backbone).set_params(blocks=True).fit([path for path, _ in parts[0]])
    for files in parts:
        with backbone._progress_bar(len(files)) as bar:
            blocks, problems = backbone._transform_readable([str(path) for path, _ in files], bar)
        for position, problem in problems.items():
            warn(f"Skipped {files[position][0]}: {problem}.")
        if len(problems) == len(files):
            raise ValueError(f"None of the {len(files)} images of a split could be read.")
        groups.append((blocks, np.delete([label for _, label in files], list(problems))))
    return as_split(groups)
