"""Data kept as image files: class folders, Tiny ImageNet and HAM10000."""

import csv
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm.auto import tqdm

from skactive._vision.folder import find_images
from skactive._vision.images import NO_CHOICES, open_image, quiet_pillow, resized
from skactive._vision.rendering import Rendering, UnreadableImageError
from skactive._vision.scale import with_scale
from skactive.datasets._split import DataSplit, hold_out

LabelledFiles = Sequence[tuple[Path, str]]

PAPER_IMAGE_SIZE = 75  # The LPDR paper's, for Food-101 and HAM10000.
_DEFAULT_SIZE = 64  # Small enough to train a net from scratch in every round.
_LARGEST_KEPT = 96  # Published sets of small images, such as STL-10, keep their size.
_TEST_SHARE = 0.2  # The usual fifth.
_HAM10000_TEST_SHARE = 1500 / 10015  # 1,500 images of the whole set.
_BAR_DELAY_SECONDS = 2  # No bar is shown for a small folder.
_TRAIN_FOLDERS = ("train", "training", "pool")
_TEST_FOLDERS = ("test", "testing", "val", "valid", "validation")


def read_class_folders(folder: Path, size: int | None, rendering: Rendering) -> DataSplit:
    """Read ``<class>/*``, or ``train/<class>/*`` and ``test/<class>/*``."""
    return as_split(_decode(find_class_folders(folder), size, rendering))


def find_class_folders(folder: Path) -> list[LabelledFiles]:
    """Return the files to pick from, followed by those to test on if they are kept apart."""
    inside = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    train = next((inside[name] for name in _TRAIN_FOLDERS if name in inside), None)
    test = next((inside[name] for name in _TEST_FOLDERS if name in inside), None)
    if train and test:
        return [_by_class_folder(train), _by_class_folder(test)]
    # "train" is a split if it holds class folders, and may well be a class if it holds images.
    if train and all("/" in path for path in find_images(train)):
        folder = train
    return [_by_class_folder(folder)]


def as_split(groups: list[tuple[Any, np.ndarray]]) -> DataSplit:
    """Make one or two groups of rows and labels into a split, holding out a fifth if need be."""
    if len(groups) == 1:
        return hold_out(*groups[0], test_share=_TEST_SHARE)
    train, test = groups
    return DataSplit(*train, *test)


def _by_class_folder(folder: Path) -> LabelledFiles:
    paths = find_images(folder)
    if loose := [path for path in paths if "/" not in path]:
        raise ValueError(
            f"{folder / loose[0]} has no class. Keep each class's images in a folder named for it, "
            f"such as {folder / 'cat'}."
        )
    return [(folder / path, path.partition("/")[0]) for path in paths]


def read_tiny_imagenet(folder: Path, size: int | None) -> DataSplit:
    """Read the published layout. Its test images have no labels, so ``val`` is the test set."""
    with (folder / "val" / "val_annotations.txt").open(encoding="utf-8") as file:
        rows = [line.split() for line in file if line.strip()]
    test = [(folder / "val" / "images" / name, label) for name, label, *_box in rows]
    if test and not test[0][0].exists():  # Many guides move the images into class folders.
        test = list(_by_class_folder(folder / "val"))
    return read_split(_by_class_folder(folder / "train"), test, size)


def read_ham10000(folder: Path, size: int | None) -> DataSplit:
    """Read the metadata and the images anywhere below it, and hold out 1,500 in 10,015."""
    metadata = min(folder.glob("HAM10000_metadata*"), default=folder / "HAM10000_metadata.csv")
    with metadata.open(encoding="utf-8-sig", newline="") as file:
        # Dataverse offers the same table as .csv and as .tab.
        reader = csv.DictReader(file, delimiter="\t" if metadata.suffix == ".tab" else ",")
        if not {"image_id", "dx"} <= set(reader.fieldnames or ()):
            raise ValueError(f"{metadata} needs the columns image_id and dx, as published.")
        labels = {row["image_id"]: row["dx"] for row in reader}
    paths = {Path(path).stem: folder / path for path in find_images(folder)}
    if missing := sorted(labels.keys() - paths.keys()):
        raise ValueError(
            f"{len(missing)} of the images in {metadata} are missing, such as {missing[0]}.jpg. "
            f"Unzip both parts into {folder}."
        )
    files = [(paths[name], labels[name]) for name in sorted(labels)]
    [(X, y)] = _decode([files], size or PAPER_IMAGE_SIZE)
    return hold_out(X, y, test_share=_HAM10000_TEST_SHARE)


def read_split(train: LabelledFiles, test: LabelledFiles, size: int | None) -> DataSplit:
    """Decode training and test files to one size."""
    return as_split(_decode([train, test], size))


def _decode(
    groups: list[LabelledFiles], size: int | None, given: Rendering = NO_CHOICES
) -> list[tuple[np.ndarray, np.ndarray]]:
    rendering = with_scale(given, [str(path) for path, _ in groups[0]])
    decoded = [_decode_group(files, size, rendering) for files in groups]
    if len({image.shape for images, _ in decoded for image in images}) > 1:
        for images, _ in decoded:
            images[:] = [
                resized(Image.fromarray(each), _DEFAULT_SIZE, _DEFAULT_SIZE) for each in images
            ]
    return [
        (np.array([image.transpose(2, 0, 1) for image in images]), np.array(labels))
        for images, labels in decoded
    ]


def _decode_group(
    files: LabelledFiles, size: int | None, rendering: Rendering
) -> tuple[list[np.ndarray], list[str]]:
    side = size or _DEFAULT_SIZE
    # A JPEG that is decoded at a smaller size must not pass for one that is small enough to keep.
    least_side = size or _LARGEST_KEPT + 1
    images = []
    labels = []
    bar = tqdm(files, "Reading images", delay=_BAR_DELAY_SECONDS, leave=False, disable=None)
    with quiet_pillow():
        for path, label in bar:
            try:
                image = open_image(path, least_side, rendering)
            except UnreadableImageError as error:
                warnings.warn(f"Skipped {path}: {error}.", stacklevel=2)
                continue
            is_kept = size is None and max(image.size) <= _LARGEST_KEPT
            images.append(np.asarray(image) if is_kept else resized(image, side, side))
            labels.append(label)
    if not images:
        raise ValueError(f"None of the {len(files)} images of a split could be read.")
    return images, labels
