"""Several labels a row: a matrix of 1 for yes, 0 for no, and NaN for not known."""

from typing import Any

import numpy as np
from scipy import sparse

from skactive._utils.validation import check_class_weight, check_labels, is_gap, off_the_gpu

EVEN_ODDS = 0.5
"""A class is predicted where its probability is above this."""


def n_columns(y: Any) -> int:
    """Return the width of labels that are a matrix, and 0 for any others."""
    shape = y.shape if hasattr(y, "shape") else np.asarray(off_the_gpu(y), object).shape
    return shape[1] if len(shape) == 2 else 0


def is_matrix(y: Any, classes: Any = None) -> bool:
    """The one rule: a single column is flat labels, unless `classes` names one class for it."""
    width = n_columns(y)
    return width > 1 or (width == 1 and classes is not None and len(classes) == 1)


def unmasked(y: Any) -> np.ndarray:
    """Return labels as an array. What a masked array hides is not known."""
    if np.ma.isMaskedArray(y):
        return np.ma.filled(y.astype(object), np.nan)
    return np.asarray(off_the_gpu(y))


def own_names(y: Any) -> list[str]:
    """Return the names of a table's columns, and none for any other matrix."""
    names = [*getattr(y, "columns", ())]
    return names if all(isinstance(name, str) for name in names) else []


def check_columns(y: Any, classes: Any) -> None:
    """A matrix is read by position, so a table's own names must be the classes, in order."""
    names = own_names(y)
    expected = [*classes]
    if names and isinstance(expected[0], str) and names != expected:
        raise ValueError(f"y has the columns {names}, but the classes are {[*map(str, expected)]}.")


def check_matrix(y: Any, n_rows: int | None = None, missing_label: Any = None) -> np.ndarray:
    """Return a copy of `y` as floats, with NaN for each gap and each `missing_label`."""
    given = y.toarray() if sparse.issparse(y) else unmasked(y)
    if n_rows is not None and len(given) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(given)}.")
    if given.dtype.kind not in "biuf":
        given = given.astype(object)
        given[np.frompyfunc(is_gap, 1, 1)(given).astype(bool)] = np.nan
    is_unknown = given != given
    if not is_gap(missing_label):
        is_unknown |= given == missing_label
    is_held = given == 1
    if len(bad := np.argwhere(~(is_held | (given == 0) | is_unknown))):
        row, column = bad[0]
        raise ValueError(
            f"y has several columns, so it must hold 1, 0, or NaN for not known, but row {row} has "
            f"{given.item(row, column)!r}. MultiLabelBinarizer makes such a matrix of lists."
        )
    return np.where(is_unknown, np.nan, is_held)


def column_names(classes: Any, width: int) -> np.ndarray:
    """Return what a matrix's columns stand for: `classes` in their order, or else numbers."""
    if classes is None:
        return np.arange(width)
    if isinstance(classes, set):
        raise ValueError("classes names the columns of y in order, so it cannot be a set.")
    names = check_labels(classes, name="classes")
    if not len(np.unique(names)) == len(names) == width:
        raise ValueError(f"classes must name each of {width} columns once, not {names.tolist()}.")
    return names


def with_columns(y: np.ndarray, names: list[Any], wanted: list[Any]) -> np.ndarray:
    """Lay out a matrix by the `wanted` classes, with NaN for those not among its `names`."""
    wider = np.full((len(y), len(wanted)), np.nan)
    wider[:, [*map(wanted.index, names)]] = y
    return wider


def known_rows(column: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~np.isnan(column))


def has_both_answers(y: np.ndarray) -> np.ndarray:
    """Return the mask of the classes that have a yes and a no."""
    return (y == 1).any(axis=0) & (y == 0).any(axis=0)


def by_known_rows(y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Group the classes that have both answers by where they are known, as (rows, columns)."""
    columns = np.flatnonzero(has_both_answers(y))
    masks, group_of = np.unique(~np.isnan(y[:, columns].T), axis=0, return_inverse=True)
    return [
        (np.flatnonzero(mask), columns[group_of.ravel() == group])
        for group, mask in enumerate(masks)
    ]


def class_shares(y: np.ndarray) -> np.ndarray:
    """Estimate how often each class is held, by Jeffreys' prior: never quite 0 or 1."""
    return (np.nansum(y, axis=0) + 0.5) / (np.sum(~np.isnan(y), axis=0) + 1)


def weights_of_yes(class_weight: Any, classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return what a ``class_weight`` multiplies each class's odds by."""
    check_class_weight(class_weight)
    if class_weight == "balanced":
        shares = class_shares(y)
        return np.where(has_both_answers(y), (1 - shares) / shares, 1)
    return np.array([(class_weight or {}).get(name, 1) for name in classes.tolist()], float)


def label_codes(y: np.ndarray) -> np.ndarray:
    """Return a number for each row, from 0, which it shares with those of the same classes."""
    return np.unique(y if y.ndim == 1 else y == 1, axis=0, return_inverse=True)[1].ravel()


def predicted_matrix(probs: np.ndarray) -> np.ndarray:
    return (probs > EVEN_ODDS).astype(int)


def are_right(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return the mask of the rows whose every known answer is as predicted."""
    if y.shape != predicted.shape:
        raise ValueError(f"y must be a matrix of shape {predicted.shape}, not {y.shape}.")
    return np.all((y == predicted) | np.isnan(y), axis=1)


def chances_of(answers: np.ndarray, probs: np.ndarray) -> np.ndarray:
    """Return the probability of each answer, and 1 where there is none."""
    return np.select([answers == 1, answers == 0], [probs, 1 - probs], 1.0)
