"""The learner's labelled set: its classes, what may join it, and which rows are like it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skactive._inference import frozen_classes
from skactive._pool import Batch, Pool, check_same_rows, concatenate, to_host
from skactive._training import SelfPreparingNet, split_template
from skactive._validation import check_classes, check_labels, check_same_kind


@dataclass(frozen=True)
class LabelledSet:
    """Copies of the labelled rows, and their labels."""

    X: Batch
    y: np.ndarray

    def extended(self, new: "LabelledSet", estimator: Any) -> "LabelledSet":
        """Return these rows followed by the `new` ones, if `estimator` would read them alike."""
        check_same_kind(new.y, self.y, "the earlier labels")
        check_like(estimator, new.X, self.X, "X", joining=True)
        return LabelledSet(concatenate([self.X, new.X]), np.concatenate([self.y, new.y]))


def classes_of(estimator: Any, declared: Any, labels: np.ndarray) -> np.ndarray:
    """Return the sorted classes: those declared on the learner or our net, else those labelled."""
    final = split_template(estimator)[1]
    if declared is None and isinstance(final, SelfPreparingNet):
        declared = final.classes
    return check_classes(declared, labels)


def columns_of_frozen(
    trained: Any, declared: Any, labels: np.ndarray | None, pool: Pool
) -> np.ndarray:
    """Return a frozen model's own classes, followed by any others declared or labelled."""
    own = frozen_classes(trained, pool)
    others = [check_labels(list(each)) for each in (declared, labels) if each is not None]
    for each in others:
        check_same_kind(each, own, "the frozen model's classes")
    return np.concatenate([own, np.setdiff1d(np.concatenate([own, *others]), own)])


def check_like(estimator: Any, rows: Batch, labelled: Batch, name: str, *, joining: bool) -> None:
    """Refuse rows that a model trained on `labelled` would misread."""
    scales_bytes = isinstance(split_template(estimator)[1], SelfPreparingNet)
    if scales_bytes and not joining and min(np.ndim(rows), np.ndim(labelled)) > 2:
        return  # It converts between layouts and dtypes itself, and checks that it can.
    check_same_rows(rows, labelled, name, "ActiveLearner")
    if getattr(rows, "ndim", 0) < (2 if scales_bytes else 3):
        return
    as_bytes, other = sorted([to_host(rows), labelled], key=lambda array: _dtype(array) != np.uint8)
    if _dtype(as_bytes) != np.uint8 or _dtype(other) == np.uint8:
        return
    if (scales_bytes and joining) or (not scales_bytes and other.max() <= 1 < as_bytes.max()):
        raise ValueError(
            f"{name} is {rows.dtype} but the labelled images are {labelled.dtype}, so their pixels "
            "are on different scales. Use one dtype throughout."
        )


def _dtype(rows: Batch) -> Any:
    return getattr(rows, "dtype", None)
