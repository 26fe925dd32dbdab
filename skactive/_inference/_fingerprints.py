"""Hashes of rows, by which exact copies are found."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import joblib
import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from skactive._inference._model import as_matrix
from skactive._pool import Batch, is_table, n_rows, numeric_columns, rows_of, to_host
from skactive._utils.devices import is_on_gpu, to_device

MAX_NUMBERS = 2**24  # At once, on a GPU.


def fingerprints(rows: Batch, features: Batch) -> Any:
    """Return 64 bits a row, equal for equal rows whatever their chunk, dtype or device."""
    if is_on_gpu(rows) and rows.dtype in (torch.uint8, torch.float32, torch.float64):
        matrix = rows.reshape(len(rows), -1)
        return torch.cat([*map(_hashed, matrix.split(max(1, MAX_NUMBERS // matrix.shape[1])))])
    if isinstance(rows, Mapping):
        parts = [to_host(fingerprints(rows[name], rows[name])) for name in sorted(rows)]
        return np.column_stack(parts) @ _multipliers(len(parts))
    if sparse.issparse(rows):
        hashed = sparse.csr_array(rows, dtype=np.float64, copy=True)
        hashed.sum_duplicates()
        hashed.data = _bits(torch.from_numpy(hashed.data)).numpy()
        return hashed @ _multipliers(rows.shape[1])
    has_text = is_table(rows) and numeric_columns(rows).shape != rows.shape
    matrix = None if has_text else as_matrix(rows, exact=True)
    if matrix is not None:
        return _hashed(torch.from_numpy(matrix)).numpy()
    if features is not rows:  # Such as paths, which differ even for copies.
        return fingerprints(features, features)
    items = (
        np.asarray(to_host(rows_of(rows, slice(i, i + 1)))).tolist() for i in range(n_rows(rows))
    )
    return np.array([int(joblib.hash(item)[:15], 16) for item in items])


def _hashed(matrix: Tensor) -> Tensor:
    # Integer arithmetic is exact, where a floating-point product depends on the chunk's shape.
    return _bits(matrix).mul_(to_device(_multipliers(matrix.shape[1]), matrix.device)).sum(dim=1)


def _bits(exact: Tensor) -> Tensor:
    """Return an int64 for each float: its bits as a float32, plus those that the rounding lost."""
    bits = exact.float().view(torch.int32).long()
    if exact.dtype == torch.float64:
        lost = exact.view(torch.int64) ^ exact.float().double().view(torch.int64)
        bits += lost.mul_(0x1E3779B97F4A7C15)
    return bits


@lru_cache(maxsize=2)
def _multipliers(n: int) -> np.ndarray:
    return np.random.default_rng(0).integers(-(2**62), 2**62, n) | 1
