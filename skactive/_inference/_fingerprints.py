"""Hashes of rows, by which exact copies are found."""

import hashlib

import numpy as np
import torch
from scipy import sparse

from skactive._inference._model import as_matrix
from skactive._pool import Batch, n_rows, rows_of


def fingerprints(rows: Batch, features: Batch) -> np.ndarray:
    """Return 64 bits a row, equal for equal rows whatever chunk they are in."""
    if sparse.issparse(rows):
        weights = np.random.default_rng(0).random(rows.shape[1])
        return (rows.astype(np.float32).sorted_indices() @ weights).view(np.int64)
    is_table = hasattr(rows, "select_dtypes") and rows.select_dtypes("number").shape != rows.shape
    matrix = None if is_table else as_matrix(rows)
    if matrix is None and features is not rows:  # Such as paths, which differ even for copies.
        return fingerprints(features, features)
    if matrix is None:
        texts = (
            repr(np.asarray(rows_of(rows, slice(i, i + 1))).tolist()) for i in range(n_rows(rows))
        )
        digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
        return np.frombuffer(b"".join(digests), np.int64).copy()
    # Integer arithmetic is exact, where a floating-point product depends on the chunk's shape.
    bits = torch.from_numpy(matrix).float().view(torch.int32).long()
    odd = np.random.default_rng(0).integers(-(2**62), 2**62, matrix.shape[1]) | 1
    return bits.mul_(torch.from_numpy(odd)).sum(dim=1).numpy()
