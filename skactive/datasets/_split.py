"""The four arrays that every loader returns."""

from typing import Any, NamedTuple

import numpy as np

from skactive._pool import rows_of


class DataSplit(NamedTuple):
    """Labelled rows to pick from, and others to test on."""

    X_train: Any
    """The rows to pick from: images or feature vectors."""
    y_train: np.ndarray
    """Their labels."""
    X_test: Any
    """The rows to test on."""
    y_test: np.ndarray
    """Their labels."""


def hold_out(X: Any, y: np.ndarray, test_share: float) -> DataSplit:
    """Split data that has no test set of its own, class by class and the same way each time."""
    order = np.random.RandomState(0).permutation(len(y))  # Its stream never changes.
    test = stratified_head(y, order, round(test_share * len(y)))
    test = test[np.isin(y[test], np.delete(y, test))]  # A class of one row is needed for training.
    train = np.setdiff1d(order, test)
    return DataSplit(rows_of(X, train), y[train], rows_of(X, test), y[test])


def stratified_head(y: np.ndarray, order: np.ndarray, n_rows: int) -> np.ndarray:
    """The first `n_rows` of the positions in `order` that keep the classes' shares, sorted."""
    labels = y[order]
    classes, first_seen, counts = np.unique(labels, return_index=True, return_counts=True)
    sizes, remainders = np.divmod(counts * n_rows, len(order))
    # Ties go to the classes met first, so that a random order favours none.
    by_remainder = np.lexsort((first_seen, -remainders))
    n_left = n_rows - sizes.sum()
    sizes[by_remainder[:n_left]] += 1
    heads = [order[labels == label][:size] for label, size in zip(classes, sizes, strict=True)]
    return np.sort(np.concatenate(heads))
