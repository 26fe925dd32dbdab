"""From a name or a path to four arrays."""

import os
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from skactive._utils.validation import check_count
from skactive._vision.rendering import PixelRange, Rendering
from skactive.datasets import _folders
from skactive.datasets._arrays import find_idx_files, read_idx_folder, read_npz
from skactive.datasets._split import DataSplit, hold_out
from skactive.datasets._torchvision import SOURCES, read_torchvision

_BY_HAND = {
    "tiny-imagenet": (
        "tiny-imagenet-200",
        "the contents of tiny-imagenet-200.zip (Stanford's CS231n): wnids.txt, train and val",
    ),
    "ham10000": (
        "ham10000",
        "HAM10000_metadata.csv and the unzipped images (Harvard Dataverse, doi:10.7910/DVN/DBW86T)",
    ),
}
NAMES = ("digits", *SOURCES, *_BY_HAND)
_DIGITS_WHITE = 16  # Each pixel counts the dots in a square of 4 by 4.
_DIGITS_TEST_SHARE = 0.3  # A fifth of so small a set would give noisy scores.


def load_dataset(
    source: str | os.PathLike[str],
    *,
    root: str | os.PathLike[str] = "~/.cache/skactive/datasets",
    image_size: int | None = None,
    pixel_range: PixelRange | None = None,
    channels: Sequence[int] | None = None,
    page: int | str | None = None,
) -> DataSplit:
    """Load a public dataset by name, or your own from a path.

    Parameters
    ----------
    source : str or path
        ``"digits"`` comes with scikit-learn. ``"mnist"``, ``"fashion-mnist"``, ``"emnist"``,
        ``"cifar10"``, ``"cifar100"``, ``"svhn"`` and ``"food101"`` are downloaded once.
        ``"tiny-imagenet"`` and ``"ham10000"`` are fetched by hand.

        A path is an ``.npz`` with ``x_train``, ``y_train``, ``x_test`` and ``y_test``, or a
        folder that holds IDX files, Tiny ImageNet or HAM10000 as published, or a folder of images
        for each class. Class folders may sit under ``train`` (or ``pool``) and ``test`` (or
        ``val``); otherwise a fifth of each is held out.
    root : str or path, default="~/.cache/skactive/datasets"
        Where the named datasets are kept.
    image_size : int, optional
        The side that image files are resized to. By default it is 75 for Food-101 and HAM10000;
        other images keep their size if they share one of at most 96 pixels, and become 64 by 64
        if not. Data that is stored as arrays is never resized.
    pixel_range, channels, page : optional
        How the images in class folders are seen, as on :class:`~skactive.labelling.Backbone`.

    Returns
    -------
    DataSplit
        ``X_train``, ``y_train``, ``X_test`` and ``y_test``. Images are ``uint8``, shaped
        ``(n, H, W)`` or ``(n, 3, H, W)``. Your own arrays are returned as they are.

    Examples
    --------
    >>> X_train, y_train, X_test, y_test = load_dataset("digits")
    >>> X_train.shape, X_test.shape
    ((1258, 8, 8), (539, 8, 8))
    """
    if image_size is not None:
        check_count(image_size, "image_size")
    rendering = Rendering.checked(pixel_range, channels, page)
    if isinstance(source, str) and source in NAMES:
        _refuse_choices(rendering, source)
        if Path(source).exists():
            warnings.warn(
                f"Using the public dataset {source}. For the folder here, write ./{source}.",
                stacklevel=2,
            )
        data = _load_named(source, Path(root).expanduser(), image_size)
    else:
        data = _load_path(Path(source).expanduser(), image_size, rendering)
    if image_size is not None and data.X_train.shape[-2:] != (image_size, image_size):
        raise ValueError(
            f"Only image files can be resized, and {source} is stored as arrays of shape "
            f"{data.X_train.shape[1:]}. Leave the image size out."
        )
    return data


def _load_named(name: str, root: Path, image_size: int | None) -> DataSplit:
    if name == "digits":
        digits = load_digits()
        images = np.round(digits.images * 255 / _DIGITS_WHITE).astype(np.uint8)
        return hold_out(images, digits.target, test_share=_DIGITS_TEST_SHARE)
    if name in SOURCES:
        return read_torchvision(name, root, image_size)
    folder, contents = _BY_HAND[name]
    if not (root / folder).is_dir():
        raise FileNotFoundError(
            f"{name} is not downloaded automatically. Put {contents} in {root / folder}, or give "
            "the path of the folder that holds them."
        )
    read = _folders.read_tiny_imagenet if name == "tiny-imagenet" else _folders.read_ham10000
    return read(root / folder, image_size)


def _load_path(path: Path, image_size: int | None, rendering: Rendering) -> DataSplit:
    if not path.exists():
        raise FileNotFoundError(
            f"{path} is neither a file, a folder nor one of the datasets {', '.join(NAMES)}."
        )
    if path.is_file():
        read = partial(read_npz, path)
    elif (path / "wnids.txt").exists():
        read = partial(_folders.read_tiny_imagenet, path, image_size)
    elif any(path.glob("HAM10000_metadata*")):
        read = partial(_folders.read_ham10000, path, image_size)
    elif find_idx_files(path):
        read = partial(read_idx_folder, path)
    else:
        return _folders.read_class_folders(path, image_size, rendering)
    _refuse_choices(rendering, path)
    return read()


def _refuse_choices(rendering: Rendering, source: str | Path) -> None:
    if rendering != Rendering():
        raise ValueError(
            f"A pixel range, channels or a page can be chosen only for class folders, not {source}."
        )
