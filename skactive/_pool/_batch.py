"""Rows held in memory: an array, a tensor, a table, a sparse matrix, or a dict of those."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from scipy import sparse

from skactive._utils.devices import to_device

Batch = Any


def n_rows(batch: Batch) -> int:
    if isinstance(batch, Mapping):
        lengths = {name: n_rows(values) for name, values in batch.items()}
        if len(set(lengths.values())) != 1:
            raise ValueError(f"The arrays in a dict must have equal lengths, not {lengths}.")
        return next(iter(lengths.values()))
    return batch.shape[0]


def rows_of(batch: Batch, which: np.ndarray | slice) -> Batch:
    if isinstance(batch, Mapping):
        return {name: rows_of(values, which) for name, values in batch.items()}
    if isinstance(batch, torch.Tensor) and isinstance(which, np.ndarray):
        return batch[to_device(which, batch.device)]
    return batch.iloc[which] if hasattr(batch, "iloc") else batch[which]


def to_host(batch: Batch) -> Batch:
    """Replace tensors by arrays."""
    if isinstance(batch, Mapping) and not sparse.issparse(batch):
        return {name: to_host(values) for name, values in batch.items()}
    if isinstance(batch, torch.Tensor):
        return (batch.float() if batch.dtype == torch.bfloat16 else batch).numpy(force=True)
    return batch


def holds_objects(batch: Batch) -> bool:
    return getattr(batch, "dtype", None) == np.dtype(object)


def holds_images(batch: Batch) -> bool:
    return holds_objects(batch) and batch.ndim == 1 and isinstance(next(iter(batch), None), Image)


def is_polars(data: Any) -> bool:
    return type(data).__module__.startswith("polars.") and hasattr(data, "shape")


def is_table(batch: Batch) -> bool:
    return hasattr(batch, "select_dtypes") or (is_polars(batch) and len(batch.shape) == 2)


def numeric_columns(table: Any) -> np.ndarray:
    """Return a table's numbers and booleans as floats, with NaN for its gaps."""
    if not is_polars(table):
        return table.select_dtypes(["number", "bool"]).to_numpy(float, na_value=np.nan)
    import polars.selectors as columns

    return table.select(columns.numeric() | columns.boolean()).cast(float).to_numpy()


def stack(items: Sequence[Any]) -> np.ndarray:
    """Make one array of a list's rows. Text, paths, Pillow images and ragged rows stay objects."""
    if len(items) and isinstance(items[0], list | tuple | str | int | float | np.generic):
        try:
            array = np.asarray(items)
            return array if array.dtype.kind in "biufc" else np.asarray(items, dtype=object)
        except ValueError:
            pass  # Ragged rows.
    elif len(items) and all(map(_is_array_like, items)) and not isinstance(items[0], Image):
        arrays = [np.asarray(to_host(item)) for item in items]
        if len({array.shape for array in arrays}) == 1:
            return np.stack(arrays)
    return np.fromiter(items, dtype=object, count=len(items))


def _is_array_like(item: Any) -> bool:
    return hasattr(type(item), "__array__") or hasattr(type(item), "__array_interface__")


def concatenate(batches: Sequence[Batch]) -> Batch:
    """Join batches into a new one of the first's kind."""
    first = batches[0]
    if isinstance(first, Mapping):
        return {name: concatenate([batch[name] for batch in batches]) for name in first}
    if isinstance(first, torch.Tensor):
        return torch.cat(list(batches))
    if sparse.issparse(first):
        return sparse.vstack([type(first)(batch) for batch in batches], format="csr")
    if hasattr(first, "iloc"):
        import pandas as pd

        names = {"columns": first.columns} if first.ndim == 2 else {}
        frames = [b if hasattr(b, "iloc") else type(first)(b, **names) for b in batches]
        return pd.concat(frames, ignore_index=True)
    if is_polars(first):
        import polars as pl

        tables = [
            b if is_polars(b) else pl.DataFrame(np.asarray(b), first.columns, orient="row")
            for b in batches
        ]
        return pl.concat(tables, how="vertical_relaxed")
    if any(map(holds_objects, batches)) and len({b.shape[1:] for b in batches}) > 1:
        # Ragged rows, of which one batch happened to be even.
        rows = (row for b in batches for row in (b.tolist() if holds_objects(b) else b))
        return np.fromiter(rows, dtype=object)
    return np.concatenate([b.toarray() if sparse.issparse(b) else b for b in batches])


def holds_paths(batch: Batch) -> bool:
    is_text = isinstance(batch, np.ndarray) and batch.ndim == 1 and batch.dtype.kind in "OUT"
    return is_text and isinstance(next(iter(batch), None), str | os.PathLike)
