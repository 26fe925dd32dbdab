"""The k-means++ draws that spread a batch out."""

from collections.abc import Callable

import numpy as np
from torch import Tensor


def draw_apart(
    first: int, n_picks: int, squared_distances: Callable[[int], Tensor], rng: np.random.Generator
) -> list[int]:
    """From `first` on, draw rows in proportion to their squared distance from the nearest pick.

    `squared_distances` gives every row's squared distance from one row.
    """
    picks = [first]
    nearest = np.array(np.inf)
    while len(picks) < n_picks:
        # Rounding can leave a distance below zero, and a row's own above it.
        nearest = np.minimum(nearest, squared_distances(picks[-1]).cpu().numpy()).clip(min=0)
        nearest[picks[-1]] = 0
        weights = nearest.astype(float)
        if not weights.any():  # Every row left coincides with a pick.
            weights = np.ones(len(nearest))
            weights[picks] = 0
        picks.append(int(rng.choice(len(weights), p=weights / weights.sum())))
    return picks
