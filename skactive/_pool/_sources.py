"""Pools whose rows are not in memory: lazy arrays and torch datasets."""

import io
import mmap
import time
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np
from PIL.Image import Image

from skactive._pool._batch import Batch, stack, to_host
from skactive._utils.seeds import seeded

_LABEL_KEYS = {"label", "labels", "target", "targets", "y"}
# Quicker items are mostly Python, which threads would only slow down.
_SLOW_ITEM_SECONDS = 4e-4
_N_TRIALS = 12  # Enough that an augmentation applied half the time shows itself.
_MAX_GAP_ROWS = 8  # Reading so few unwanted rows is quicker than a second request.


class LazyArray:
    """Anything with a shape that slices: a memory map, or a Zarr, HDF5 or Dask array."""

    def __init__(self, array: Any, in_worker: bool = False) -> None:
        self.array = array
        self.in_worker = in_worker
        chunks = getattr(array, "chunksize", None) or getattr(array, "chunks", None)
        self.stored_rows = chunks[0] if chunks and isinstance(chunks[0], int) else 1

    def __len__(self) -> int:
        return int(self.array.shape[0])

    def read(self, positions: np.ndarray) -> np.ndarray:
        if isinstance(self.array, np.ndarray):
            return np.asarray(self.array[positions])
        # Only slices are sure to work. Read each run of near rows, and each stored chunk, once.
        wanted, order = np.unique(positions, return_inverse=True)
        far = (np.diff(wanted) > _MAX_GAP_ROWS) & (np.diff(wanted // self.stored_rows) > 0)
        parts = [self._read_run(run) for run in np.split(wanted, np.flatnonzero(far) + 1)]
        rows = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return rows if np.array_equal(wanted, positions) else rows[order]

    def _read_run(self, run: np.ndarray) -> np.ndarray:
        start, stop = (int(run[0]), int(run[-1]) + 1) if len(run) else (0, 0)
        part = self.array[start:stop]
        if self.in_worker and hasattr(part, "dask"):
            part = part.compute(scheduler="synchronous")  # A task must not wait for other tasks.
        rows = np.asarray(part)
        return rows if len(rows) == len(run) else rows[run - start]

    def __reduce__(self) -> tuple[Any, ...]:
        """Send a worker the array's address and not its contents."""
        array = self.array
        if isinstance(array, np.memmap):
            whole = mapped_file(array)
            assert whole is not None
            # A slice inherits its parent's `offset`, so work out its own.
            offset = whole.offset + array.ctypes.data - whole.ctypes.data
            return _reopen_map, (whole.filename, offset, array.shape, array.dtype, array.strides)
        if type(array).__module__.startswith("h5py"):
            return _reopen_hdf5, (array.file.filename, array.name)
        return LazyArray, (array, True)


def mapped_file(array: Any) -> np.memmap | None:
    """Return the memory map that `array` views, if another process could open it too."""
    while isinstance(array, np.memmap) and not isinstance(array.base, mmap.mmap):
        array = array.base
    shared = isinstance(array, np.memmap) and array.filename and array.mode != "c"
    return array if shared else None


def _reopen_map(filename: str, offset: int, shape: Any, dtype: Any, strides: Any) -> LazyArray:
    return LazyArray(np.ndarray(shape, dtype, np.memmap(filename, mode="r"), offset, strides))


def _reopen_hdf5(filename: str, name: str) -> LazyArray:
    import h5py

    return LazyArray(h5py.File(filename, "r", locking=False)[name])


class Items:
    """A torch or Hugging Face ``Dataset``, whose items are read one by one."""

    stored_rows = 1

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self.is_random = self.is_slow = self.has_images = False
        self.ignored = _LABEL_KEYS | (_not_inputs(dataset) if is_hugging_face(dataset) else set())
        if len(dataset):
            self._try_out()

    def __len__(self) -> int:
        return len(self.dataset)

    def _try_out(self) -> None:
        readings = set()
        seconds = []
        for seed in range(_N_TRIALS):
            with seeded(seed):
                start = time.perf_counter()
                item = self._input(0)
                seconds.append(time.perf_counter() - start)
            readings.add(joblib.hash(self._collate([item])))
        self.is_random = len(readings) > 1
        self.is_slow = min(seconds) > _SLOW_ITEM_SECONDS
        parts = item.values() if isinstance(item, Mapping) else [item]
        self.has_images = any(isinstance(part, Image) for part in parts)
        if self.is_random:
            warnings.warn(
                f"The items of this {type(self.dataset).__name__} are random, but each is read "
                "with a fixed seed, and a labelled one only once, so its augmentation is frozen. "
                "Pass a Dataset without it, and augment in the module, under `if self.training:`.",
                stacklevel=2,
            )

    def read(self, positions: np.ndarray) -> Batch:
        indices = positions.tolist()
        if self.is_random:
            return self._collate([self._seeded_input(index) for index in indices])
        if self.is_slow and len(indices) > 1 and not _holds_open_file(self.dataset):
            with ThreadPoolExecutor(joblib.cpu_count()) as threads:
                return self._collate(list(threads.map(self._input, indices)))
        return self._collate([self._input(index) for index in indices])

    def _seeded_input(self, index: int) -> Any:
        with seeded(index):
            return self._input(index)

    def _input(self, index: int) -> Any:
        item = self.dataset[index]
        if isinstance(item, tuple) or (isinstance(item, list) and np.ndim(item[0]) > 0):
            return item[0]
        if isinstance(item, Mapping):
            inputs = {name: value for name, value in item.items() if name not in self.ignored}
            return next(iter(inputs.values())) if len(inputs) == 1 else inputs
        return item

    def _collate(self, items: list[Any]) -> Batch:
        if items and isinstance(items[0], Mapping):
            return {name: self._collate([item[name] for item in items]) for name in items[0]}
        return stack([to_host(item) for item in items])


def are_pairs(data: Any) -> bool:
    """Whether `data` is a list of (array or image, label)."""

    def is_pair(item: Any) -> bool:
        if not isinstance(item, list | tuple) or len(item) != 2:
            return False
        is_label = np.isscalar(item[1]) or getattr(item[1], "ndim", None) == 0
        return is_label and (isinstance(item[0], Image | list) or getattr(item[0], "ndim", 0) > 0)

    return isinstance(data, list | tuple) and len(data) > 0 and all(map(is_pair, data))


def is_hugging_face(data: Any) -> bool:
    return all(hasattr(data, name) for name in ("features", "with_format", "__len__"))


def _not_inputs(dataset: Any) -> set[str]:
    """Return a Hugging Face dataset's columns of classes, and of names or numbers by an image."""
    kinds = {name: type(feature).__name__ for name, feature in dataset.features.items()}
    ignored = ("ClassLabel", "Value") if "Image" in kinds.values() else ("ClassLabel",)
    return {name for name, kind in kinds.items() if kind in ignored}


def open_hugging_face(dataset: Any) -> Any:
    """Return a dataset of several plain columns as a DataFrame, and any other by its items."""
    inputs = [name for name in dataset.features if name not in _LABEL_KEYS | _not_inputs(dataset)]
    is_table = len(inputs) > 1 and all(
        type(dataset.features[n]).__name__ == "Value" for n in inputs
    )
    if is_table and dataset.format["type"] != "custom":
        return dataset.select_columns(inputs).to_pandas()
    return Items(dataset)


def _holds_open_file(dataset: Any) -> bool:
    """Threads that seek in one file would read each other's rows."""
    parts = getattr(dataset, "datasets", None) or [getattr(dataset, "dataset", None)]
    return any(_holds_open_file(part) for part in parts if part is not None) or any(
        isinstance(value, io.IOBase | mmap.mmap)
        or (hasattr(value, "close") and hasattr(value, "__exit__"))
        for value in getattr(dataset, "__dict__", {}).values()
    )
