"""Finding the row that an estimator cannot take, so that the error can name it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import numpy as np
import torch
from scipy import sparse

from skactive._pool._batch import Batch, holds_images, holds_objects, is_table, numeric_columns
from skactive._utils.validation import NonFiniteRowError, TooFewLabelsError


def first_non_finite(batch: Batch, *, allow_nan: bool = False) -> int | None:
    """Return the index of the first row that holds NaN or infinity, if there is one."""
    if isinstance(batch, Mapping):
        found = [first_non_finite(values, allow_nan=allow_nan) for values in batch.values()]
        return min((row for row in found if row is not None), default=None)
    if isinstance(batch, torch.Tensor):
        bad = batch.isinf() if allow_nan else ~batch.isfinite()
        by_row = bad.reshape(len(bad), -1).any(dim=1)
        return int(by_row.int().argmax()) if by_row.any() else None
    is_bad = np.isinf if allow_nan else lambda values: ~np.isfinite(values)
    if sparse.issparse(batch):
        entries = batch.tocoo()
        rows = np.sort(entries.row[is_bad(entries.data)])
    else:
        values = numeric_columns(batch) if is_table(batch) else np.asarray(batch)
        if values.dtype == object and values.ndim == 2:
            with suppress(TypeError, ValueError):
                values = values.astype(float)  # None is a gap.
        if values.dtype.kind != "f":
            return None
        rows = np.flatnonzero(is_bad(values).any(axis=tuple(range(1, values.ndim))))
    return int(rows[0]) if len(rows) else None


@contextmanager
def naming_bad_rows(batch: Batch, positions: np.ndarray, source: str) -> Iterator[None]:
    """If an estimator fails on a batch with uneven rows, infinity or NaN, name such a row."""
    try:
        yield
    except (NonFiniteRowError, TooFewLabelsError):
        raise
    except (TypeError, ValueError) as error:
        check_even_rows(batch, positions, source)
        for allow_nan in (True, False):  # Infinity first, as many estimators take NaN.
            if (row := first_non_finite(batch, allow_nan=allow_nan)) is not None:
                raise NonFiniteRowError(int(positions[row]), source, error) from error
        raise


def check_even_rows(batch: Batch, positions: np.ndarray, source: str) -> None:
    """Refuse rows that cannot be stacked. Only a transformer or a custom dataset takes those."""
    if not holds_objects(batch) or holds_images(batch):
        return
    shapes: list[tuple[int, ...]] = []
    for position, row in zip(positions, batch, strict=True):
        try:
            array = np.asarray(list(row) if holds_objects(row) else row)
        except ValueError:
            raise ValueError(
                f"Row {position} of {source} has {len(row)} parts of different shapes. Give "
                "several inputs as a dict, or each row as an (input, label) pair."
            ) from None
        if array.dtype.kind not in "biuf":
            return  # Tokens and the like are meant to be uneven.
        shapes.append(array.shape)
        if shapes[-1] != shapes[0]:
            raise ValueError(
                f"Row {position} of {source} has shape {shapes[-1]}, but row {positions[0]} has "
                f"shape {shapes[0]}. Resize the rows to one shape. If {source} is a list of whole "
                "inputs, give them as a dict."
            )
