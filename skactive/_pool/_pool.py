"""One interface over every kind of pool."""

import copy
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from scipy import sparse

from skactive._pool._bad_rows import naming_bad_rows
from skactive._pool._batch import (
    Batch,
    holds_images,
    holds_objects,
    is_polars,
    is_table,
    n_rows,
    rows_of,
    stack,
    to_host,
)
from skactive._pool._pillow import common_shape, shape_like, to_pixels
from skactive._pool._sources import (
    Items,
    LazyArray,
    are_pairs,
    is_hugging_face,
    mapped_file,
    open_hugging_face,
)
from skactive._utils.parts import in_parts, prefetch
from skactive._utils.stopping import check_not_stopped
from skactive._utils.validation import check_positions

BLOCK_BYTES = 16 * 2**20
MAX_BLOCK_ROWS = 2**16
MAX_BLOCK_ITEMS = 1024  # Few, as nothing is scored until the first block of a dataset is read.
MAX_CHUNK_BLOCKS = 8  # A larger stored chunk is decoded again for each block, to save memory.
OBJECT_BYTES = 2**16  # For text or a path, which may stand for something large.
N_FIRST_ROWS = 8


class Pool:
    """Rows that can be counted and read by position, a block at a time."""

    def __init__(self, data: Any, name: str = "X", *, like: Batch = None) -> None:
        """Any Pillow images are read in the form of the rows `like`."""
        self.name = name
        self._data = _open(data, name)
        self._held: np.ndarray | None = None  # In a shard, the positions of the rows it holds.
        self.is_lazy = isinstance(self._data, LazyArray | Items | _Transformed)
        sized = self.is_lazy or isinstance(self._data, list | tuple)
        self._length = len(self._data) if sized else n_rows(self._data)
        self.first_positions = np.arange(min(N_FIRST_ROWS, self._length))
        """Rows to try things out on. A query moves these off the rows that it excludes."""
        self.block_bytes = BLOCK_BYTES
        self.image_shape = None
        """The shape of the arrays that Pillow images become, or ``None`` to leave them be."""
        if images := self._some_images():
            self.image_shape = shape_like(like, common_shape(images))

    def __len__(self) -> int:
        return self._length

    def check_not_empty(self) -> "Pool":
        if len(self) == 0:
            raise ValueError(f"{self.name} is empty: it has 0 rows, and at least 1 is required.")
        if 0 in (shape := getattr(self._data, "shape", ())):
            raise ValueError(
                f"{self.name} has 0 feature(s) (shape={(len(self), *shape[1:])}) while a minimum "
                "of 1 is required."
            )
        return self

    def read(self, positions: np.ndarray) -> Batch:
        """Return the rows at `positions`. The result may be a view of the pool."""
        rows = self.read_raw(positions)
        return rows if self.image_shape is None else to_pixels(rows, self.image_shape)

    def read_raw(self, positions: np.ndarray) -> Batch:
        """As :meth:`read`, but Pillow images stay as they are."""
        if self.is_lazy:
            return self._data.read(positions)
        indices = positions if self._held is None else np.searchsorted(self._held, positions)
        if isinstance(self._data, list | tuple):
            return stack([self._data[index] for index in indices.tolist()])
        is_run = len(indices) > 1 and bool((np.diff(indices) == 1).all())
        return rows_of(self._data, slice(indices[0], indices[-1] + 1) if is_run else indices)

    def read_all(self, positions: np.ndarray | None = None) -> Batch:
        """Return a copy, on the host, of every row or of those at `positions`."""
        positions = np.arange(len(self)) if positions is None else positions
        rows = self.read(positions) if len(positions) else rows_of(self.first_row, slice(0))
        return copy.deepcopy(to_host(rows))

    def _some_images(self) -> list[Image]:
        """Return a list's Pillow images, or a dataset's first few."""
        if isinstance(self._data, Items) and self._data.has_images:
            rows = self.read_raw(self.first_positions)
            parts = rows.values() if isinstance(rows, Mapping) else [rows]
            return list(next(filter(holds_images, parts)))
        if isinstance(self._data, list | tuple) and self._data and isinstance(self._data[0], Image):
            return [item for item in self._data if isinstance(item, Image)]
        return []

    @property
    def is_random(self) -> bool:
        """Whether reading a row draws random numbers."""
        return isinstance(self._data, Items | _Transformed) and self._data.is_random

    @cached_property
    def first_row(self) -> Batch:
        return self.read(self.first_positions[:1])

    @cached_property
    def block_rows(self) -> int:
        """How many rows to read at a time."""
        rows = max(1, self.block_bytes // _row_bytes(self.first_row))
        if isinstance(self._data, Items):
            return min(rows, MAX_BLOCK_ITEMS)
        if isinstance(self._data, _Transformed):
            return min(rows, self._data.source.in_blocks_of(self.block_bytes).block_rows)
        stored = self._data.stored_rows if self.is_lazy else 1
        if stored > MAX_CHUNK_BLOCKS * rows:
            return rows
        # A stored chunk is decoded whole, however little of it is asked for.
        return max(1, min(rows, MAX_BLOCK_ROWS) // stored) * stored

    def in_blocks_of(self, n_bytes: int) -> "Pool":
        """Return the same pool, to be read in blocks of about `n_bytes`."""
        if n_bytes == self.block_bytes:
            return self
        pool = copy.copy(self)
        pool.block_bytes = n_bytes
        vars(pool).pop("block_rows", None)
        return pool

    def blocks(self, positions: np.ndarray) -> list[np.ndarray]:
        return in_parts(positions, min(self.block_rows, MAX_BLOCK_ROWS))

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, Batch]]:
        """Yield each block's positions and rows, loading the next while this one is in use."""

        def load(positions: np.ndarray) -> tuple[np.ndarray, Batch]:
            check_not_stopped()
            return positions, self.read(positions)

        # Only one thread at a time can seed the generators of NumPy and Python.
        return prefetch(load, blocks) if self.is_lazy and not self.is_random else map(load, blocks)

    def through(self, transform: Callable[[Batch], Batch]) -> "_Transformed":
        """Return a lazy pool of the transformed rows."""
        return _Transformed(self, transform)

    def shard(self, positions: np.ndarray) -> "Pool":
        """Return a pool in memory that holds only the sorted `positions`, to send to a worker."""
        shard = copy.copy(self)
        shard.__dict__.update(block_rows=self.block_rows, first_row=None, is_lazy=False)
        shard._data = to_host(self.read(positions))
        shard._held = positions
        return shard


class _Transformed:
    def __init__(self, source: Pool, transform: Callable[[Batch], Batch]) -> None:
        self.source = source
        self.transform = transform
        self.is_random = source.is_random

    def __len__(self) -> int:
        return len(self.source)

    def read(self, positions: np.ndarray) -> Batch:
        rows = self.source.read(positions)
        with naming_bad_rows(rows, positions, self.source.name):
            return self.transform(rows)


def _open(data: Any, name: str) -> Any:
    if isinstance(data, _Transformed):
        return data
    if sparse.issparse(data):  # First, as one format is a dict.
        return data.tocsr()
    if isinstance(data, Mapping):
        return {key: _open_whole(values, name) for key, values in data.items()}
    if isinstance(data, str | bytes | os.PathLike | torch.utils.data.IterableDataset):
        pass
    elif are_pairs(data):
        return [pair[0] for pair in data]
    elif isinstance(data, list | tuple) or hasattr(data, "iloc") or is_table(data):
        return data
    elif is_polars(data):
        return data.to_numpy()
    elif is_hugging_face(data):
        return open_hugging_face(data)
    elif isinstance(data, np.ndarray | torch.Tensor | np.generic):
        if data.ndim and isinstance(data, torch.Tensor):
            return to_host(data) if data.is_cpu else data.detach()
        if data.ndim:
            return LazyArray(data) if mapped_file(data) is not None else _plain(data)
    elif hasattr(data, "__getitem__") and not isinstance(data, torch.utils.data.Dataset):
        if hasattr(data, "shape"):
            return LazyArray(data)
        if hasattr(data, "__len__"):
            return Items(data)
    elif hasattr(data, "__getitem__") and hasattr(data, "__len__"):
        return Items(data)
    elif hasattr(data, "__array__"):
        return np.asarray(data)
    raise ValueError(
        f"{name} must have rows that can be counted and read by position (an array, a tensor, a "
        f"list, a DataFrame or a torch Dataset), but it is {type(data).__name__!r}."
    )


def _open_whole(values: Any, name: str) -> Batch:
    """One input among several. A memory map still reads only the pages that are touched."""
    if isinstance(values, np.ndarray):
        return _plain(values)
    pool = Pool(values, name)
    return pool.read(np.arange(len(pool)))


def _plain(array: Any) -> np.ndarray:
    if np.ma.is_masked(array):  # np.asarray would expose whatever lies under the mask.
        return array.astype(np.result_type(array.dtype, np.float32)).filled(np.nan)
    return np.asarray(array)


def _row_bytes(row: Batch) -> int:
    if isinstance(row, Mapping):
        return sum(_row_bytes(values) for values in row.values())
    if len(row.shape) == 1 and holds_objects(row):
        return OBJECT_BYTES
    return max(1, math.prod(row.shape[1:])) * max(4, getattr(row, "itemsize", 8))


def check_same_rows(rows: Batch, labelled: Batch, name: str, owner: str) -> None:
    """Refuse rows that do not have the shape of the labelled ones."""
    if isinstance(rows, Mapping) or isinstance(labelled, Mapping):
        names = [sorted(b) if isinstance(b, Mapping) else "no names" for b in (rows, labelled)]
        if names[0] != names[1]:
            raise ValueError(f"{name} has {names[0]}, but the labelled rows have {names[1]}.")
        for key in rows:
            check_same_rows(rows[key], labelled[key], f"{name}[{key!r}]", owner)
        return
    if hasattr(rows, "columns") and hasattr(labelled, "columns"):
        if list(rows.columns) != list(labelled.columns):
            raise ValueError(
                f"The columns of {name} must be those of the labelled rows, in the same order: "
                f"{list(labelled.columns)}, not {list(rows.columns)}."
            )
        return
    shape = tuple(rows.shape[1:])
    expected = tuple(labelled.shape[1:])
    if shape == expected or holds_objects(rows) or holds_objects(labelled):
        return
    if len(shape) == len(expected) == 1:
        raise ValueError(
            f"X has {shape[0]} features, but {owner} is expecting {expected[0]} features as input."
        )
    hint = " For a single row, pass row[None]." if tuple(rows.shape[1:]) == expected[1:] else ""
    raise ValueError(
        f"The rows of {name} have shape {shape}, but the labelled rows have shape {expected}. "
        f"Reshape your data.{hint}"
    )


def take(pool: Any, positions: Any) -> Any:
    """Return the rows at `positions`, in that order, from any kind of pool.

    Parameters
    ----------
    pool : array, tensor, list, DataFrame, sparse matrix, Dataset or lazy array
        The pool that was queried.
    positions : array-like of int
        Positions, never index labels. A boolean mask works too.

    Returns
    -------
    rows
        A list, tensor, DataFrame or sparse matrix gives its own kind, and any other pool an
        array; but Pillow images of mixed sizes or from Hugging Face come as a list. A
        ``Dataset``'s labels are left out.

    Examples
    --------
    >>> take(["a.jpg", "b.jpg", "c.jpg"], [2, 0])
    ['c.jpg', 'a.jpg']
    """
    source = Pool(pool, "pool")
    indices = check_positions(positions, len(source), "positions")
    if isinstance(pool, list | tuple):
        return [pool[index] for index in indices]
    if isinstance(pool, torch.Tensor):
        return rows_of(pool, indices)
    images = source.read_raw(indices) if source.image_shape else ()
    if holds_images(images):
        sizes = {(image.size, image.mode) for image in [*images, *source._some_images()]}
        if len(sizes) > 1 or is_hugging_face(pool):
            return list(images)
    return copy.deepcopy(source.read(indices))
