"""Randomness that depends on a seed alone, and leaves the global generators as they were."""

import copy
import random
import secrets
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
import torch

# The global generators belong to the process, so its threads take turns with them.
_GLOBAL_GENERATORS = threading.RLock()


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
    """Seed the global generators of Python, NumPy and torch, and put them back afterwards."""
    on_accelerator = device is not None and device.type != "cpu"
    backend = torch.get_device_module(device) if on_accelerator else None
    with _GLOBAL_GENERATORS:
        states = random.getstate(), np.random.get_state(), torch.get_rng_state()
        device_state = backend.get_rng_state(device) if backend else None
        try:
            random.seed(seed)
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            if backend:
                backend.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
            torch.set_rng_state(states[2])
            if backend:
                backend.set_rng_state(device_state, device)
