"""The public datasets that torchvision downloads and reads."""

from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
from torchvision import datasets

from skactive.datasets._folders import PAPER_IMAGE_SIZE, LabelledFiles, read_split
from skactive.datasets._split import DataSplit

_IDX_FILES = "the four *-ubyte.gz files from {}, unzipped,"

# What to fetch by hand, and the folder under the root where torchvision looks for it.
SOURCES = {
    "mnist": (_IDX_FILES.format(datasets.MNIST.mirrors[0]), "MNIST/raw"),
    "fashion-mnist": (_IDX_FILES.format(datasets.FashionMNIST.mirrors[0]), "FashionMNIST/raw"),
    "emnist": (f"the emnist-balanced files from {datasets.EMNIST.url}, unzipped,", "EMNIST/raw"),
    "cifar10": (datasets.CIFAR10.url, ""),
    "cifar100": (datasets.CIFAR100.url, ""),
    "svhn": (" and ".join(datasets.SVHN.split_list[part][0] for part in ("train", "test")), ""),
    "food101": ("http://data.vision.ee.ethz.ch/cvl/food-101.tar.gz", ""),
}


def read_torchvision(name: str, root: Path, image_size: int | None) -> DataSplit:
    """Read a dataset under `root`, downloading it first if it is not there."""
    try:
        train = _open(name, root, "train")
        test = _open(name, root, "test")
    except (OSError, RuntimeError, HTTPException) as error:
        reason = str(error).strip().splitlines() or [type(error).__name__]
        files, place = SOURCES[name]
        raise OSError(
            f"Could not download or read {name} ({reason[-1]}). Put {files} in {root / place} and "
            "try again."
        ) from error
    if name == "food101":
        return read_split(_files(train), _files(test), image_size or PAPER_IMAGE_SIZE)
    return DataSplit(*_arrays(train), *_arrays(test))


def _open(name: str, root: Path, split: str) -> Any:
    match name:
        case "svhn":
            return datasets.SVHN(root, split, download=True)
        case "food101":
            return datasets.Food101(root, split, download=True, loader=Path)
        case "emnist":  # "balanced" is the one split with 47 classes of equal size.
            return datasets.EMNIST(root, "balanced", train=split == "train", download=True)
    dataset = {
        "mnist": datasets.MNIST,
        "fashion-mnist": datasets.FashionMNIST,
        "cifar10": datasets.CIFAR10,
        "cifar100": datasets.CIFAR100,
    }[name]
    return dataset(root, train=split == "train", download=True)


def _arrays(dataset: Any) -> tuple[np.ndarray, np.ndarray]:
    images = np.asarray(dataset.data)
    if isinstance(dataset, datasets.EMNIST):
        images = images.transpose(0, 2, 1)  # The published images lie on their sides.
    elif isinstance(dataset, datasets.CIFAR10):
        images = images.transpose(0, 3, 1, 2)
    labels = dataset.labels if isinstance(dataset, datasets.SVHN) else dataset.targets
    return np.ascontiguousarray(images), np.asarray(labels)


def _files(dataset: datasets.Food101) -> LabelledFiles:
    return [(path, dataset.classes[label]) for path, label in dataset]
