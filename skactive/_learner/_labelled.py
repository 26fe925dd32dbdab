"""The learner's labelled set: what may join it, and which rows are like it."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skactive._inference import SelfPreparingNet, split_template
from skactive._pool import Batch, check_same_rows, concatenate, rows_of, to_host
from skactive._utils.label_matrix import check_matrix, has_both_answers, n_columns
from skactive._utils.validation import (
    check_labels,
    check_positions,
    check_same_kind,
    flat_labels,
    is_gap,
)

MIN_ROWS_TO_LOOK_ONE_HOT = 10  # Fewer may well have one class each by chance.


@dataclass(frozen=True)
class LabelledSet:
    """Copies of the labelled rows, their labels and, if any were given, their weights."""

    X: Batch
    y: np.ndarray
    weights: np.ndarray | None = None

    @property
    def counted(self) -> np.ndarray:
        """The labels of the rows that have some weight."""
        return self.y if self.weights is None else self.y[self.weights > 0]

    @property
    def is_varied(self) -> bool:
        """Whether there is anything to tell apart."""
        if self.y.ndim == 2:
            return bool(has_both_answers(self.counted).any())
        return len(np.unique(self.counted)) > 1

    def extended(self, new: Self, estimator: Any) -> Self:
        """Return these rows followed by the `new` ones, if `estimator` would read them alike."""
        if len(self.y) == 0 or len(new.y) == 0:
            return new if len(new.y) else replace(self)
        _check_same_form(new.y, self.y)
        check_like(estimator, new.X, self.X, "X", joining=True)
        weights = None
        if self.weights is not None or new.weights is not None:
            parts = (np.ones(len(s.y)) if s.weights is None else s.weights for s in (self, new))
            weights = np.concatenate(list(parts))
        return type(self)(concatenate([self.X, new.X]), np.concatenate([self.y, new.y]), weights)

    def without(self, positions: Any) -> Self:
        kept = np.delete(np.arange(len(self.y)), self._positions(positions))
        weights = None if self.weights is None else self.weights[kept]
        return type(self)(concatenate([rows_of(self.X, kept)]), self.y[kept], weights)

    def relabelled(self, positions: Any, y: Any, missing_label: Any) -> Self:
        """Return a set with new labels at `positions`, less the rows whose new one is missing."""
        positions = self._positions(positions)
        if self.y.ndim == 2:
            y = y if n_columns(y) else [y] * len(positions)
            y = check_matrix(y, missing_label=missing_label)
        else:
            y = flat_labels([y] * len(positions) if np.isscalar(y) or is_gap(y) else y)
        if len(y) != len(positions):
            raise ValueError(f"There are {len(positions)} positions but y has {len(y)} labels.")
        if len(np.unique(positions)) < len(positions):
            raise ValueError(f"Position {np.bincount(positions).argmax()} is given more than once.")
        rows, labels = known_labels(y, len(y), missing_label, y.ndim == 2)
        _check_same_form(labels, self.y)
        # A longer name must not be cut to the width of the earlier ones.
        changed = self.y.astype(np.result_type(self.y, labels if len(labels) else self.y))
        changed[positions[rows]] = labels
        return replace(self, y=changed).without(np.delete(positions, rows))

    def _positions(self, positions: Any) -> np.ndarray:
        return check_positions(positions, len(self.y), "positions", "the labelled set")


def _check_same_form(labels: np.ndarray, earlier: np.ndarray) -> None:
    def form(y: np.ndarray) -> str:
        return "one label a row" if y.ndim == 1 else f"a matrix of {y.shape[1]} classes"

    if form(labels) != form(earlier):
        raise ValueError(
            f"y is {form(labels)}, but the earlier labels are {form(earlier)}. Use one form "
            "throughout. To add a class to a matrix, fit again, with NaN for the earlier rows."
        )
    check_same_kind(labels, earlier, "the earlier labels")


def known_labels(
    y: Any, n_rows: int, missing_label: Any, is_multi_label: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and the labels of the rows whose label is not `missing_label`."""
    if is_multi_label:
        matrix = check_matrix(y, n_rows, missing_label)
        known = np.flatnonzero(~np.isnan(matrix).all(axis=1))
        return known, matrix[known]
    labels = flat_labels(y, n_rows)
    missing = are_missing(labels, missing_label)
    known = np.flatnonzero(~missing)
    if len(known) == 0:
        return known, labels[:0]
    # A stand-in for each missing one, so that an error names the row as the caller counts.
    labels = labels[np.where(missing, known[0], np.arange(n_rows))]
    return known, check_labels(labels)[known]


def are_missing(labels: np.ndarray, missing_label: Any) -> np.ndarray:
    if missing_label is None:
        return np.zeros(len(labels), dtype=bool)
    if not np.isscalar(missing_label) and not is_gap(missing_label):
        raise ValueError(f"missing_label must be one value, such as -1, not {missing_label!r}.")
    wants_gaps = is_gap(missing_label)
    as_text = str(missing_label)  # NumPy makes text of a -1 or NaN that stands among names.

    def is_missing(label: Any) -> bool:
        if is_gap(label):
            return wants_gaps
        return label == as_text or (not wants_gaps and label == missing_label)

    return np.fromiter(map(is_missing, labels.tolist()), bool, len(labels))


def warn_if_misread(labels: np.ndarray) -> None:
    """Warn of labels that may well mean something else than they are taken to."""
    if labels.ndim == 2:
        if len(labels) >= MIN_ROWS_TO_LOOK_ONE_HOT and (labels.sum(axis=1) == 1).all():
            warnings.warn(
                "Every row of y has exactly one 1, but a matrix means that a row may have any "
                "number of classes. If it has one, pass y.argmax(axis=1); if not, pass classes.",
                stacklevel=4,
            )
    elif 2 * are_missing(labels, -1).sum() > len(labels):
        warnings.warn(
            "Most rows have the label -1, which is trained on like any class. If it marks "
            "unlabelled rows, pass missing_label=-1; if it is a class, list it in classes.",
            stacklevel=4,  # The user's call to `fit` or `teach`.
        )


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
