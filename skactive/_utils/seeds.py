"""Randomness that depends on a seed alone, and leaves the global generators as they were."""

import copy
import random
import secrets
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch.backends import cudnn

from skactive._utils.thread_generator import ThreadGenerator

# Marks the thread that is using the process's generators. Nothing ever waits for it.
_GLOBAL_GENERATORS = threading.RLock()
_has_own_generator = ContextVar("has_own_generator", default=False)


def draw_seed(random_state: Any) -> int:
    """Turn a ``random_state`` parameter into a seed, without advancing any generator."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(copy.deepcopy(random_state).bytes(4), "little")
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    raise ValueError(
        "random_state must be None, a non-negative integer or a NumPy generator, "
        f"not {random_state!r}."
    )


def derive(seed: int, *purpose: str | int) -> int:
    """Return an independent 32-bit seed for each purpose."""
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else int(part) for part in purpose]
    return int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1)[0])


def uniform_at(seed: int, positions: np.ndarray) -> np.ndarray:
    """One uniform draw in (0, 1) for each position, whatever chunk or machine asks for it."""
    # SplitMix64: unlike NumPy's generators, it can jump to scattered positions all at once.
    bits = (positions.astype(np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2**52


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the generators of Python, NumPy and torch for a block, and put them back afterwards.

    While one thread is in such a block, any other gets a torch generator of its own instead.
    """
    with ExitStack() as stack:
        if not _has_own_generator.get() and _GLOBAL_GENERATORS.acquire(blocking=False):
            stack.callback(_GLOBAL_GENERATORS.release)
            _seed_global_generators(seed, device, stack)
        else:
            stack.callback(_has_own_generator.reset, _has_own_generator.set(True))
            stack.enter_context(ThreadGenerator(seed))
        yield


def _seed_global_generators(seed: int, device: torch.device | None, undo: ExitStack) -> None:
    undo.callback(random.setstate, random.getstate())
    undo.callback(np.random.set_state, np.random.get_state())
    undo.callback(torch.set_rng_state, torch.get_rng_state())
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    for gpu in {device, torch.get_default_device()}:
        if gpu is None or gpu.type in ("cpu", "meta"):
            continue
        backend = torch.get_device_module(gpu)
        undo.callback(backend.set_rng_state, backend.get_rng_state(gpu), gpu)
        backend.set_rng_state(torch.Generator(gpu).manual_seed(seed).get_state(), gpu)
        # Else cuDNN chooses algorithms by timing them, and some add up in any order.
        for flag, value in {"deterministic": True, "benchmark": False}.items():
            undo.callback(setattr, cudnn, flag, getattr(cudnn, flag))
            setattr(cudnn, flag, value)
