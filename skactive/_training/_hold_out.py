"""A net's validation set: whether it needs one, and which rows and targets it gets."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from skorch import NeuralNet
from skorch.dataset import Dataset, ValidSplit
from torch.utils.data import Subset

from skactive._pool import Batch, Pool, rows_of
from skactive._utils.validation import TooFewLabelsError, check_labels, check_same_kind, encode


def has_default_hold_out(net: NeuralNet) -> bool:
    split = net.train_split
    return isinstance(split, ValidSplit) and split.cv == 5 and split.random_state is None


def reads_hold_out(name: str, callback: Any) -> bool:
    """Whether a callback's ``monitor`` or ``on_train`` says that it needs a validation set."""
    if name in ("valid_loss", "valid_acc"):
        return False  # skorch's defaults, which only report.
    monitor = getattr(callback, "monitor", None)
    monitors_it = callable(monitor) or "valid" in str(monitor).split("_")
    return monitors_it or not getattr(callback, "on_train", True)


def split_labels(
    net: NeuralNet,
    read_validation: Callable[[Any], Any],
    split: Callable[..., tuple[Any, Any]],
    X: Any,
    y: np.ndarray,
    **fit_params: Any,
) -> tuple[Any, Any]:
    """Call skorch's `split`, and see that every row is used and every class is trained on.

    A validation set of the user's own goes through `read_validation`.
    """
    try:
        train, valid = split(X, y, **fit_params)
    except ValueError as error:
        if not isinstance(net.train_split, ValidSplit):
            raise
        return _holding_out(net.get_dataset(X, y), _split_common_classes(net, y, error), y)
    if isinstance(train, Subset) and isinstance(valid, Subset) and train.dataset is valid.dataset:
        is_whole = len(train) + len(valid) >= len(y) and np.isin(y, y[train.indices]).all()
        return (train, valid) if is_whole else _holding_out(train.dataset, valid.indices, y)
    if (
        valid is None
        or not hasattr(train, "__len__")
        or train in (valid, getattr(valid, "dataset", None))
    ):
        return train, valid
    if len(train) + len(valid) < len(y):
        raise ValueError(
            f"The net's train_split uses {len(train) + len(valid)} of the {len(y)} labelled rows. "
            "Give it one that follows their number, such as skorch.dataset.ValidSplit."
        )
    return train, read_validation(valid) if len(train) == len(y) else valid


def _split_common_classes(net: NeuralNet, y: np.ndarray, error: ValueError) -> np.ndarray:
    """Return the rows to hold out, leaving aside each class of one row, which cannot be split."""
    _, codes, counts = np.unique(y.ravel(), return_inverse=True, return_counts=True)
    rows = np.flatnonzero(counts[codes] > 1)
    try:
        return rows[net.train_split(rows, y[rows])[1].indices]
    except ValueError:
        raise _too_few(y, error) from error


def _holding_out(dataset: Any, held: Any, y: np.ndarray) -> tuple[Subset, Subset]:
    """Train on all but `held`, and on one of those too where a class has no other row."""
    held = np.asarray(held)
    labels = y.ravel()
    classes, first = np.unique(labels[held], return_index=True)
    held = np.delete(held, first[~np.isin(classes, np.delete(labels, held))])
    if len(held) == 0:
        raise _too_few(y, "each would be the only one of its class")
    trained = np.delete(np.arange(len(y)), held)
    return Subset(dataset, trained.tolist()), Subset(dataset, held.tolist())


def _too_few(y: np.ndarray, reason: Any) -> TooFewLabelsError:
    return TooFewLabelsError(
        f"The net's train_split cannot hold rows out of these {len(y)} labels ({reason}). Pass "
        "train_split=None and have callbacks monitor train_loss, or label more rows."
    )


def labels_of(dataset: Any) -> np.ndarray:
    is_plain = type(dataset) is Dataset
    return check_labels(dataset.y if is_plain else [dataset[i][1] for i in range(len(dataset))])


def numbered_rows(
    dataset: Any, labels: np.ndarray, classes: np.ndarray, outputs: np.ndarray, width: int
) -> tuple[Batch, np.ndarray]:
    """Return a validation set's rows, and the net's output that stands for each one's label."""
    check_same_kind(labels, classes, "the classes of the labelled rows")
    if np.array_equal(classes, outputs):
        classes = outputs = np.arange(width)
    known = np.flatnonzero(np.isin(labels, classes))
    if len(known) < len(labels):
        message = (
            f"The validation set's labels {np.setdiff1d(labels, classes).tolist()} are not among "
            f"the classes {classes.tolist()}"
        )
        if len(known) == 0:
            raise ValueError(f"{message}.")
        warnings.warn(f"{message}, so their rows are left out of it.", stacklevel=2)
    rows = Pool(dataset.X if type(dataset) is Dataset else dataset).read_all()
    return rows_of(rows, known), outputs[encode(labels[known], classes)]
