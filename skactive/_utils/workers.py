"""Running jobs through joblib, on every GPU, in workers that end with their parent."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from joblib import Parallel, delayed, effective_n_jobs

from skactive._utils.copying import OnHost
from skactive._utils.devices import autocast, autocast_dtype


def run_jobs(
    function: Callable[[Any], Any], jobs: Iterable[Any], n_jobs: int | None, device: torch.device
) -> Iterator[Any]:
    """Yield `function` of each job, in order. If `device` has no index, its GPUs take turns."""
    if (n_workers := effective_n_jobs(n_jobs)) == 1:
        return map(function, jobs)
    options = {"return_as": "generator", "batch_size": 1}
    watch = {"initializer": _end_with_parent, "initargs": (os.getpid(),)}
    try:
        parallel = Parallel(n_jobs, **options, **watch)
    except ValueError:  # The multiprocessing backend cannot stream, and CUDA breaks if it forks.
        parallel = Parallel(n_workers, backend="loky", **options, **watch)
    dtype = autocast_dtype(device)
    if device.type == "cpu" or device.index is not None:
        return parallel(delayed(_run)(function, job, device, dtype) for job in jobs)
    tasks = (
        delayed(_run_on_gpu)(function, OnHost(job), device, dtype, number)
        for number, job in enumerate(jobs)
    )
    return (result.to(device) for result in parallel(tasks))


def _run(function: Callable, job: Any, device: torch.device, dtype: torch.dtype | None) -> Any:
    with autocast(device, dtype):  # It is set for each thread.
        return function(job)


def _run_on_gpu(
    function: Callable, job: OnHost, device: torch.device, dtype: torch.dtype | None, number: int
) -> OnHost:
    backend = torch.get_device_module(device)
    if backend.device_count() < 2:
        return OnHost(_run(function, job.to(device), device, dtype))
    with backend.device(number % backend.device_count()):  # What a device with no index means.
        return OnHost(_run(function, job.to(device), device, dtype))


def _end_with_parent(parent: int) -> None:
    """A killed process cannot stop its workers, so each looks out for that itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # Only there does an orphan get a new parent.
        threading.Thread(target=watch, daemon=True).start()
