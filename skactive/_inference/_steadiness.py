"""Refusing a net whose predictions are random, as they are when augmentation ignores ``eval()``."""

import copy
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from skactive._pool import Batch, rows_of, to_host
from skactive._utils.seeds import seeded
from skactive._utils.thread_generator import DROPOUTS, argument

PROBE_ROWS = 4
N_TRIALS = 32  # Enough to show an augmentation that is applied one time in ten.
ROUNDING = 1e-3  # Of each probability. Some GPU kernels add up in any order.


class _WithoutDropout(TorchFunctionMode):
    """Dropout that ignores ``eval()`` is no fault, as the learner turns it off when it predicts."""

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs = kwargs or {}
        return argument(args, kwargs, 0, "input") if func in DROPOUTS else func(*args, **kwargs)


def check_steady(predict_proba: Callable[[Batch], Any], X: Batch, device: torch.device) -> None:
    """Raise if chance decides what `predict_proba` gives for the first rows of `X`."""
    rows = rows_of(X, slice(PROBE_ROWS))

    def trial(seed: int) -> tuple[np.ndarray, list[float]]:
        with seeded(seed, device), torch.no_grad(), _WithoutDropout():
            return to_host(predict_proba(copy.deepcopy(rows))), _next_draws(device)

    first, draws_after = trial(0)
    with seeded(0, device):
        has_drawn = draws_after != _next_draws(device)
    # One more trial even so, for a transform that has a generator of its own.
    for seed in range(1, N_TRIALS if has_drawn else 2):
        if not np.allclose(trial(seed)[0], first, rtol=ROUNDING, atol=0, equal_nan=True):
            raise ValueError(
                "The net gives other probabilities each time it predicts the same rows, so "
                "augmentation, noise or attention's dropout is running at prediction. "
                "torchvision's transforms ignore eval(): call them under `if self.training:` in "
                "the module's forward. skorch's dataset serves predictions too: augment in "
                "iterator_train instead."
            )


def _next_draws(device: torch.device) -> list[float]:
    of_torch = [float(torch.rand(1, device=each)) for each in ("cpu", device)]
    return [random.random(), np.random.random(), *of_torch]
