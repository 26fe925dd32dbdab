"""Spreading a batch out: k-means++ draws, and farthest-first picks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skactive.strategies import to_device

MAX_PLAIN_PICKS = 1000
"""Past this, a pass over all the candidates for each pick would take too long."""

BLOCK_ROWS = 1024
ALL = slice(None)

SquaredDistances = Callable[[Any, Tensor], Tensor]
"""From the indices of some rows, or `ALL`, and those of some centres to (rows, centres)."""


def inner_products(points: Tensor, rows: Any, centres: Tensor) -> Tensor:
    """Return (rows, centres). A product with one vector is quicker than with a thin matrix."""
    others = points[centres]
    return (points[rows] @ others[0])[:, None] if len(others) == 1 else points[rows] @ others.T


def draw_apart(
    first: Tensor, n_picks: int, distances: SquaredDistances, rng: np.random.Generator
) -> Tensor | list[int]:
    """From `first` on, draw rows in proportion to their squared distance from the nearest pick."""
    picks = [first.view(1)]
    nearest = distances(ALL, picks[0])[:, 0]
    if n_picks > MAX_PLAIN_PICKS:
        return _draw_by_rejection(_Bounds(nearest, distances, [int(first)]), n_picks, rng)
    is_free = torch.ones_like(nearest, dtype=torch.long)
    for chance in to_device(rng.random(n_picks - 1), first.device):
        if len(picks) > 1:
            nearest = nearest.minimum(distances(ALL, picks[-1])[:, 0])
        # Rounding can leave a distance below zero, and a row's own above it.
        weights = nearest.index_fill_(0, picks[-1], 0).clamp(min=0).to(chance.dtype)
        # Whole numbers add up alike on every device. The 1 serves when only copies are left.
        shares = weights / weights.max().clamp(min=torch.finfo(weights.dtype).tiny)
        tickets = (shares * 2.0 ** (61 - len(shares).bit_length())).long() + 1
        ends = (tickets * is_free.index_fill_(0, picks[-1], 0)).cumsum(dim=0)
        drawn = (chance * ends[-1:]).long().minimum(ends[-1:] - 1)
        picks.append(torch.searchsorted(ends, drawn, right=True))
    return torch.cat(picks)


def farthest_first(
    nearest: Tensor, n_picks: int, distances: SquaredDistances
) -> Tensor | list[int]:
    """Keep taking the row farthest from every pick, and from whatever `nearest` is measured to."""
    if n_picks > MAX_PLAIN_PICKS:
        return _farthest_by_bounds(_Bounds(nearest, distances, []), n_picks)
    picks = []
    for _ in range(n_picks):
        pick = nearest.argmax(dim=0, keepdim=True)
        picks.append(pick)
        nearest = nearest.minimum(distances(ALL, pick)[:, 0]).index_fill_(0, pick, -torch.inf)
    return torch.cat(picks)


class _Bounds:
    """For each row, a bound on its squared distance from the picks, made exact only on demand."""

    def __init__(self, nearest: Tensor, distances: SquaredDistances, picks: list[int]) -> None:
        self.distances = distances
        self.device = nearest.device
        self.picks = picks
        self.values = nearest.cpu().numpy().astype(float).clip(min=0)
        self.values[picks] = 0

    def look_at(self, rows: np.ndarray) -> None:
        """Make the bounds of these rows exact, and keep them so while they are picked from."""
        self.rows = rows
        indices = to_device(rows, self.device)
        table = [self.distances(indices, indices)]
        for start in range(0, len(self.picks), BLOCK_ROWS):
            centres = to_device(self.picks[start : start + BLOCK_ROWS], self.device)
            table.append(self.distances(indices, centres).amin(dim=1, keepdim=True))
        distances = torch.cat(table, dim=1).cpu().numpy().clip(min=0)
        self.between, nearest = np.hsplit(distances, [len(rows)])
        self.values[rows] = np.minimum(self.values[rows], nearest.min(axis=1, initial=np.inf))

    def pick(self, place: int) -> None:
        """Take one of the rows last looked at."""
        row = int(self.rows[place])
        self.picks.append(row)
        self.values[self.rows] = np.minimum(self.values[self.rows], self.between[:, place])
        self.values[row] = 0

    def unpicked(self) -> np.ndarray:
        return np.delete(np.arange(len(self.values)), self.picks)


def _draw_by_rejection(bounds: _Bounds, n_picks: int, rng: np.random.Generator) -> list[int]:
    """Draw by the bounds, and keep a row with the chance that makes that a draw by its distance."""
    values = bounds.values
    while len(bounds.picks) < n_picks and values.any():
        rows = rng.choice(len(values), BLOCK_ROWS, p=values / values.sum())
        bars = rng.random(BLOCK_ROWS) * values[rows]
        bounds.look_at(rows)
        for place, (row, bar) in enumerate(zip(rows, bars, strict=True)):
            if values[row] > bar:
                bounds.pick(place)
    return [*bounds.picks, *rng.permutation(bounds.unpicked())[:n_picks]][:n_picks]


def _farthest_by_bounds(bounds: _Bounds, n_picks: int) -> list[int]:
    """Pick among the rows of highest bound, for as long as no other row can be farther."""
    values = bounds.values
    while len(bounds.picks) < n_picks and values.any():
        rows = np.argpartition(-values, min(BLOCK_ROWS, len(values)) - 1)[:BLOCK_ROWS]
        cutoff = max(values[rows].min(), np.finfo(float).tiny)
        bounds.look_at(rows)
        while values[rows].max() >= cutoff:
            bounds.pick(int(values[rows].argmax()))
    return [*bounds.picks, *bounds.unpicked()[:n_picks]][:n_picks]
