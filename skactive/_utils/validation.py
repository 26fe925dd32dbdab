"""Checks on arguments and labels, with errors that name the cause."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data


def check_class_weight(class_weight: Any) -> None:
    if isinstance(class_weight, Mapping):
        for name, weight in class_weight.items():
            check_between(weight, f"The class_weight of {name!r}", 0)
    elif class_weight is not None and not (
        isinstance(class_weight, str) and class_weight == "balanced"
    ):
        raise ValueError(
            'class_weight must be None, "balanced" or a dict from classes to weights, not '
            f"{class_weight!r}."
        )


def check_count(value: Any, name: str, minimum: int = 1) -> int:
    """Return the parameter `name` as an int, or raise unless it is one of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, not {value!r}.")
    return int(value)


def check_between(
    value: Any, name: str, low: float, high: float = math.inf, *, allow_low: bool = False
) -> float:
    """Return the parameter `name` as a float, or raise unless it is between `low` and `high`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and (low < value < high or (allow_low and value == low))):
        bounds = f"{'at least' if allow_low else 'above'} {low}"
        bounds += f" and below {high}" if high < math.inf else ""
        raise ValueError(f"{name} must be a number {bounds}, not {value!r}.")
    return float(value)


def off_the_gpu(values: Any) -> Any:
    """Return a tensor, or a list's tensors, on the CPU, where NumPy can read them."""
    if isinstance(values, list | tuple):
        return [item.detach().cpu() if hasattr(item, "detach") else item for item in values]
    return values.detach().cpu() if hasattr(values, "detach") else values


def flat_labels(y: Any, n_rows: int | None = None, name: str = "y") -> np.ndarray:
    """Return `y` as an array with one entry a row, whatever the entries are."""
    if y is None:
        raise ValueError("Labels are missing: requires y to be passed, but the target y is None.")
    y = off_the_gpu(y)
    # As objects, since NumPy would turn ["cat", nan] or ["cat", 1] into text.
    dtype = object if isinstance(y, list | tuple) else None
    labels = y if sparse.issparse(y) else np.asarray(y, dtype)
    has_columns = math.prod(labels.shape[1:]) > 1
    if has_columns or (labels.dtype == object and any(map(_is_several, labels.flat))):
        raise ValueError(
            f"{name} has several labels for one row, where one is needed. A learner takes several "
            "as a matrix of 0 and 1, which MultiLabelBinarizer makes of lists."
        )
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    if n_rows is not None and len(labels) != n_rows:
        raise ValueError(f"X has {n_rows} rows but {name} has {len(labels)} labels.")
    return labels


def _is_several(label: Any) -> bool:
    return (
        isinstance(label, list | tuple | set | frozenset)
        or math.prod(getattr(label, "shape", ())) > 1
    )


def is_gap(value: Any) -> bool:
    """Whether a value is None, NaN or pandas' NA."""
    is_nan = isinstance(value, float | np.floating) and math.isnan(value)
    return is_nan or value is None or type(value).__name__ == "NAType"


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return a copy of the rows' weights as floats, if there are any."""
    if sample_weight is None:
        return None
    weights = np.asarray(off_the_gpu(sample_weight)).astype(np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"X has {n_rows} rows but sample_weight has shape {weights.shape}.")
    weights = np.broadcast_to(weights, n_rows).copy()
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise ValueError(
            f"The sample_weight of row {bad[0]} is {weights[bad[0]]}, not a finite number from 0."
        )
    return weights


def check_labels(y: Any, n_rows: int | None = None, name: str = "y") -> np.ndarray:
    """Return a copy of the class labels `y` as a flat array."""
    labels = flat_labels(y, n_rows, name)
    if labels.dtype.kind in "OTf":
        labels = _without_gaps(labels, name)
    if labels.dtype.kind not in "biuU" and len(labels):
        check_classification_targets(labels)
    return labels.copy()


def _without_gaps(labels: np.ndarray, name: str) -> np.ndarray:
    values = [label.item() if hasattr(label, "item") else label for label in labels]
    for row, value in enumerate(values):
        if is_gap(value) or value in (math.inf, -math.inf):
            raise ValueError(
                f"The label of row {row} in {name} is missing ({value}): labels cannot be NaN, "
                "infinity or None. Pass only the labelled rows, or set the learner's missing_label."
            )
    if len({isinstance(value, str) for value in values}) > 1:
        raise ValueError(f"{name} mixes text and numbers. Use one kind of label.")
    return np.array(values, dtype=labels.dtype if labels.dtype.kind == "f" else None)


def check_same_kind(labels: np.ndarray, others: np.ndarray, others_name: str) -> None:
    """Refuse text labels beside numbers, which NumPy would silently turn into text."""
    if (
        len(labels)
        and len(others)
        and isinstance(labels.item(0), str) != isinstance(others.item(0), str)
    ):
        raise ValueError(
            f"The label {labels.item(0)!r} is not of the same kind as {others_name}, such as "
            f"{others.item(0)!r}. Use either text or numbers throughout."
        )


def check_classes(classes: Any, y: np.ndarray) -> np.ndarray:
    """Return the sorted classes: those declared, which must cover `y`, or else those in `y`."""
    if classes is None:
        return np.unique(y)
    declared = check_labels(
        sorted(classes) if isinstance(classes, set) else classes, name="classes"
    )
    if len(declared) == 0 or len(np.unique(declared)) < len(declared):
        raise ValueError(f"classes must list each class once, not {declared.tolist()}.")
    check_same_kind(y, declared, "those in classes")
    if len(unknown := np.setdiff1d(y, declared)):
        raise ValueError(
            f"The labels {unknown.tolist()} are not in classes={declared.tolist()}. "
            "Correct them, or add them to classes."
        )
    return np.sort(declared)


def encode(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each label's position in `classes`, which holds them all, in any order."""
    order = np.argsort(classes)
    return order[np.searchsorted(classes, labels, sorter=order)]


def check_positions(positions: Any, n_rows: int, name: str, owner: str = "the pool") -> np.ndarray:
    """Return integer positions in a pool of `n_rows`, from positions or a boolean mask."""
    array = np.atleast_1d(
        off_the_gpu(list(positions) if isinstance(positions, set | frozenset) else positions)
    )
    if array.size == 0:
        return np.empty(0, dtype=np.int64)
    if array.ndim != 1 or array.dtype.kind not in "biu":
        raise ValueError(
            f"{name} must be a flat list of integer positions or a boolean mask, not "
            f"{array.dtype} of shape {array.shape}."
        )
    if array.dtype.kind == "b":
        if len(array) != n_rows:
            raise ValueError(f"The {name} mask has {len(array)} entries for {n_rows} rows.")
        return np.flatnonzero(array)
    if len(outside := array[(array < 0) | (array >= n_rows)]):
        raise ValueError(
            f"{name} has position {outside[0]}, but {owner}'s {n_rows} rows are numbered 0 to "
            f"{n_rows - 1}."
        )
    return array.astype(np.int64, copy=False)


def feature_attributes(X: Any) -> dict[str, Any]:
    """Return ``n_features_in_`` and ``feature_names_in_``, where `X` has such things."""
    holder = BaseEstimator()
    if len(getattr(X, "shape", ())) > 1:
        validate_data(holder, X, skip_check_array=True)
    return vars(holder)


def record_features(estimator: Any, X: Any) -> None:
    vars(estimator).pop("feature_names_in_", None)
    vars(estimator).update(feature_attributes(X))


class TooFewLabelsError(ValueError):
    """The estimator cannot be trained on these labels, but could be on more."""


class NonFiniteRowError(ValueError):
    """A row with NaN or infinity. The arguments are its position, its pool's name and any cause."""

    def __str__(self) -> str:
        row, source, *cause = self.args
        fault = "which the estimator cannot take"
        if cause:
            fault = f"and the estimator failed ({str(cause[0]).partition(chr(10))[0]})"
        return (
            f"Row {row} of {source} contains NaN or infinity, {fault}. Leave the row out, or put "
            "an imputer before the estimator in a Pipeline."
        )
