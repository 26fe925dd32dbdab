"""Making classes rare by leaving rows out."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skactive._utils.seeds import draw_seed
from skactive._utils.validation import check_between, check_labels

_ROUNDING = 1e-6  # 200 * 0.1 must not round down to 19.


def step_imbalance(
    y: ArrayLike, *, mu: float = 0.5, rho: float = 10, random_state: Any = None
) -> np.ndarray:
    """Choose rows so that the first classes are rare, and the others equally common.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        The labels.
    mu : float, default=0.5
        The share of the classes that become rare. They are the first in sorted order.
    rho : float, default=10
        The size of a common class over that of a rare one.
    random_state : int, optional
        Decides which rows of a class are kept.

    Returns
    -------
    ndarray of int
        The sorted positions of the rows to keep: as many as the two sizes allow.

    Examples
    --------
    >>> import numpy as np
    >>> y = np.repeat([0, 1, 2, 3], 100)
    >>> np.bincount(y[step_imbalance(y, rho=5)]).tolist()
    [20, 20, 100, 100]
    """
    labels = check_labels(y)
    n_classes = len(np.unique(labels))
    rare_share = check_between(mu, "mu", 0, 1)
    n_rare = int(rare_share * n_classes + 0.5)  # `round` would take a half to the even number.
    if not 0 < n_rare < n_classes:
        raise ValueError(
            f"mu={mu} makes {n_rare} of {n_classes} classes rare, but step imbalance needs both "
            "rare and common ones."
        )
    rho = check_between(rho, "rho", 1, allow_low=True)
    relative_sizes = np.where(np.arange(n_classes) < n_rare, 1 / rho, 1)
    return _keep(labels, relative_sizes, random_state)


def long_tail_imbalance(y: ArrayLike, *, rho: float = 100, random_state: Any = None) -> np.ndarray:
    """Choose rows so that class sizes fall geometrically from the first class to the last.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        The labels.
    rho : float, default=100
        The size of the first class, in sorted order, over that of the last.
    random_state : int, optional
        Decides which rows of a class are kept.

    Returns
    -------
    ndarray of int
        The sorted positions of the rows to keep: as many as the ratios allow.

    Examples
    --------
    >>> import numpy as np
    >>> y = np.repeat([0, 1, 2], 200)
    >>> np.bincount(y[long_tail_imbalance(y, rho=100)]).tolist()
    [200, 20, 2]
    """
    labels = check_labels(y)
    rho = check_between(rho, "rho", 1, allow_low=True)
    relative_sizes = rho ** -np.linspace(0, 1, len(np.unique(labels)))
    return _keep(labels, relative_sizes, random_state)


def _keep(labels: np.ndarray, relative_sizes: np.ndarray, random_state: Any) -> np.ndarray:
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        raise ValueError(f"Imbalance needs at least two classes, but y has {len(classes)}.")
    largest = (counts / relative_sizes).min()
    sizes = (largest * relative_sizes + _ROUNDING).astype(int)
    if sizes.min() == 0:
        raise ValueError(
            f"rho={1 / relative_sizes.min():g} leaves class {classes.item(sizes.argmin())!r} with "
            f"no rows, as the largest class can have only {sizes.max()}. Use a smaller rho."
        )
    generator = np.random.default_rng(draw_seed(random_state))
    kept = [
        generator.choice(np.flatnonzero(labels == label), size, replace=False)
        for label, size in zip(classes, sizes, strict=True)
    ]
    return np.sort(np.concatenate(kept))
