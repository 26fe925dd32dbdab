"""A score's form for several labels a row: its mean over the classes, each a yes or a no."""

from collections.abc import Callable

import torch
from torch import Tensor

from skactive.strategies import Rows


def scored(score: Callable[[Tensor], Tensor], probs: Tensor, rows: Rows) -> Tensor:
    """Apply a score for one class a row to `probs`, which end in (rows, classes)."""
    if not rows.is_multi_label:
        return score(probs)
    no_and_yes = torch.stack([1 - probs, probs], dim=-1).flatten(-3, -2)
    return score(no_and_yes).unflatten(-1, probs.shape[-2:]).mean(dim=-1)
