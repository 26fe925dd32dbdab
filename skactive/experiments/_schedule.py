"""What every strategy shares for one seed: the pool, the first labels and the test rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skactive._pool import Pool
from skactive._utils.seeds import derive
from skactive._utils.validation import check_count, check_labels, check_same_kind
from skactive.datasets import DataSplit, long_tail_imbalance, step_imbalance, stratified_head


class Draw(NamedTuple):
    """One seed's rows, as positions in the training set (in the test set, for `test`)."""

    pool: np.ndarray
    initial: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Schedule:
    """The settings that all runs of a simulation share. `simulate` documents them."""

    n_initial: int
    batch_size: int
    n_rounds: int
    imbalance: str | None
    subsample: int | None
    n_pool: int | None
    n_validation: int
    n_test: int | None
    stratify_initial: bool
    query_initial: bool = False
    features: Any = None

    def __post_init__(self) -> None:
        for name in ("n_initial", "batch_size", "n_rounds"):
            check_count(getattr(self, name), name)
        for name in ("subsample", "n_pool", "n_test"):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), name)
        check_count(self.n_validation, "n_validation", minimum=0)

    def draw(self, data: DataSplit, seed: int) -> Draw:
        """Choose the rows for a seed. No strategy has a say in them."""
        y = data.y_train
        rows = np.arange(len(y))
        if self.imbalance is not None:
            imbalance = _parse_imbalance(self.imbalance)
            rows = imbalance(y, random_state=derive(seed, "imbalance"))
        validation = self._sample("n_validation", rows, y, seed)
        pool = self._sample("n_pool", np.setdiff1d(rows, validation), y, seed)
        self._check_budget(len(pool))
        initial = self._sample("n_initial", pool, y if self.stratify_initial else None, seed)
        test = self._sample("n_test", np.arange(len(data.y_test)), data.y_test, seed)
        return Draw(pool, initial, validation, test)

    def _sample(self, name: str, rows: np.ndarray, y: np.ndarray | None, seed: int) -> np.ndarray:
        """As many of `rows` as the setting `name` says; with `y`, keeping its classes' shares."""
        size = getattr(self, name)
        if size is None:
            return rows
        if size > len(rows):
            raise ValueError(f"{name}={size} is more than the {len(rows)} rows there are.")
        order = np.random.default_rng(derive(seed, name)).permutation(rows)
        return order[:size] if y is None else stratified_head(y, order, size)

    def _check_budget(self, n_pool: int) -> None:
        budget = self.n_initial + self.n_rounds * self.batch_size
        if budget > n_pool:
            raise ValueError(
                f"{self.n_initial} first labels and {self.n_rounds} rounds of {self.batch_size} "
                f"need {budget} rows, but the pool has {n_pool}. Use fewer or smaller rounds."
            )


def check_data(data: Any) -> DataSplit:
    """Return `data` with flat label arrays, if its four parts fit together."""
    if not isinstance(data, tuple | list) or len(data) != 4:
        raise ValueError(
            "data must be (X_train, y_train, X_test, y_test), as skactive.datasets.load_dataset "
            f"returns, not {type(data).__name__!r}."
        )
    X_train, y_train, X_test, y_test = data
    train = Pool(X_train, "X_train").check_not_empty()
    test = Pool(X_test, "X_test").check_not_empty()
    if len(train) != len(y_train) or len(test) != len(y_test):
        raise ValueError(
            "data must be X_train, y_train, X_test and y_test, in that order and with a label for "
            f"each row, but their lengths are {len(train)}, {len(y_train)}, {len(test)} and "
            f"{len(y_test)}."
        )
    shapes = [tuple(getattr(X, "shape", ())[1:]) for X in (X_train, X_test)]
    if all(shapes) and shapes[0] != shapes[1]:
        raise ValueError(f"The training rows have shape {shapes[0]}, the test rows {shapes[1]}.")
    y_train = check_labels(y_train, name="y_train")
    y_test = check_labels(y_test, name="y_test")
    check_same_kind(y_test, y_train, "the training labels")
    if unknown := np.setdiff1d(y_test, y_train).tolist():
        raise ValueError(f"The test classes {unknown} have no training rows.")
    if len(np.unique(y_train)) < 2:
        raise ValueError(f"Every training row has the label {y_train.item(0)!r}. Give two classes.")
    return DataSplit(X_train, y_train, X_test, y_test)


def _parse_imbalance(text: str) -> Callable[..., np.ndarray]:
    kind, *parts = str(text).split(":")
    try:
        numbers = [float(part) for part in parts]
    except ValueError:
        numbers = []
    match kind, numbers:
        case "step", [rho]:
            return partial(step_imbalance, rho=rho)
        case "step", [rho, mu]:
            return partial(step_imbalance, rho=rho, mu=mu)
        case "long-tail", [rho]:
            return partial(long_tail_imbalance, rho=rho)
    raise ValueError(
        f"The imbalance must be step:RHO, step:RHO:MU or long-tail:RHO, such as step:10, not "
        f"{text!r}."
    )
