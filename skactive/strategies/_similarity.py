"""Likeness of embeddings: who a row's neighbours are, and which rows stand for the others."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from skactive.strategies import to_device

# Angles suit wide embeddings best, but would flatten two features to a circle. So rows are lifted
# into one more dimension, by this over their own dimensions. The higher, the more length counts.
LIFT_DIMENSIONS = 6
MIN_LIFT = 0.5
MAX_DIMENSIONS = 1000
MIN_WIDTH = 1e-3  # For a sample whose rows are all alike.
# Whitening in full would blow up the noise, so only axes of this many mean variances lose much.
LONG_VARIANCE = 3

# These bound time and memory.
CPU_BLOCK_NUMBERS = 2**21
GPU_BLOCK_NUMBERS = 2**25
BLOCK_ROWS = 2000
PICKS_PER_BLOCK = 64
MAX_COVERED_ROWS = 1024
MAX_AXES = 64
MAX_ROWS_FOR_AXES = 1024
MAX_ROWS_FOR_DIMENSIONS = 256


class CosineSpace:
    """Maps embeddings to unit vectors, so that an inner product says how alike two rows are.

    The centre and the scale come from `sample`, so the features' units don't matter. With
    `shorten`, its longest axes count for less: they tell the common classes apart, and would drown
    what marks a rare one.
    """

    def __init__(self, sample: Tensor, *, shorten: bool = True) -> None:
        device = sample.device
        sample = sample.cpu()  # One wait, and MPS has no SVD.
        self.centre = sample.mean(dim=0)
        centred = sample - self.centre
        self.radius = _radius(centred)
        self.axes = centred[:0].float()
        self.cuts = centred[:0, 0].float()
        if shorten:
            self.axes, self.cuts = _long_axes((centred / self.radius).float())
        shortened = self._shortened(sample)
        self.radius *= _radius(shortened)
        self.lift = max(MIN_LIFT, LIFT_DIMENSIONS / _dimensions(shortened))
        mean_cosine = float(self(sample).mean(dim=0).square().sum())
        self.width = max(1 - mean_cosine, MIN_WIDTH)
        """One minus the cosine of two random rows."""
        self.centre = to_device(self.centre, device)
        self.axes = to_device(self.axes, device)
        self.cuts = to_device(self.cuts, device)

    def __call__(self, embeddings: Tensor) -> Tensor:
        return normalize(pad(self._shortened(embeddings), (0, 1), value=self.lift), dim=1)

    def _shortened(self, embeddings: Tensor) -> Tensor:
        centred = (embeddings - self.centre).div_(self.radius).float()
        return centred - (centred @ self.axes.T * self.cuts) @ self.axes

    def kernel(self, cosines: Tensor) -> Tensor:
        """1 for equal rows, and about 1/e for two random ones."""
        return ((cosines - 1) / self.width).exp()

    def overlap(self, cosines: Tensor) -> Tensor:
        """As :meth:`kernel`, but 0 for two random rows and for any that are farther apart."""
        return (1 + (cosines - 1) / self.width).clamp(min=0).square()

    def cover(self, points: Tensor, weights: Tensor, known: Tensor, n_picks: int) -> Tensor:
        """Return the `points` that best cover their `weights`, where the `known` ones don't.

        `points` are in order of preference.
        """
        # A large batch is dealt into blocks, as the work in one is cubic in its size.
        n_blocks = math.ceil(n_picks / PICKS_PER_BLOCK)
        picks = points.new_empty(0, dtype=torch.long)
        for block in range(n_blocks):
            rows = points[block::n_blocks]
            targets = rows[:MAX_COVERED_ROWS]
            worth = weights[block::n_blocks][:MAX_COVERED_ROWS]
            likeness = self.kernel(rows @ targets.T)
            covered = self.kernel(nearest_cosine(targets, torch.cat([known, points[picks]])))
            share = len(range(block, n_picks, n_blocks))
            chosen = greedy_cover(likeness, covered, worth, share)
            picks = torch.cat([picks, block + chosen * n_blocks])
        return picks


def greedy_cover(
    likeness: Tensor, covered: Tensor, weights: Tensor, n_picks: int, credit: Tensor | None = None
) -> Tensor:
    """Keep picking the row that most raises the targets' weighted likeness to their nearest pick.

    `likeness` is (rows, targets), and `covered` is what each target has already. A row's gain is
    reckoned by `credit`, if that is given.
    """
    credit = likeness if credit is None else credit
    picks = likeness.new_empty(0, dtype=torch.long)
    for _ in range(n_picks):
        gains = (credit - covered).clamp_(min=0) @ weights
        pick = gains.index_fill_(0, picks, -1).argmax(dim=0, keepdim=True)
        covered = covered.maximum(likeness[pick])
        picks = torch.cat([picks, pick])
    return picks


def deal(n_rows: int, n_picks: int) -> list[tuple[np.ndarray, int]]:
    """Deal rows and picks into blocks, as the work in one is quadratic in its size."""
    n_blocks = min(n_picks, math.ceil(n_rows / BLOCK_ROWS))
    return [
        (np.arange(first, n_rows, n_blocks)[:BLOCK_ROWS], len(range(first, n_picks, n_blocks)))
        for first in range(n_blocks)
    ]


def _dimensions(centred: Tensor) -> float:
    """Roughly how many dimensions the rows fill: a cosine's mean square is one over that."""
    directions = normalize(centred[:: 1 + len(centred) // MAX_ROWS_FOR_DIMENSIONS])
    return 1 / max(float((directions @ directions.T).square().mean()), 1 / MAX_DIMENSIONS)


def _radius(centred: Tensor) -> float:
    return float(centred.square().sum(dim=1).mean().sqrt()) or 1.0


def _long_axes(centred: Tensor) -> tuple[Tensor, Tensor]:
    """The main directions of the rows, as (axes, width), and the share to cut from each."""
    rows = normalize(centred[:: math.ceil(len(centred) / MAX_ROWS_FOR_AXES)])
    _, lengths, axes = torch.linalg.svd(rows, full_matrices=False)
    variances = lengths.square() / lengths.square().mean().clamp(min=1e-12)
    cuts = 1 - (1 + variances / LONG_VARIANCE).rsqrt()
    return axes[:MAX_AXES], cuts[:MAX_AXES]


def nearest_cosine(points: Tensor, others: Tensor) -> Tensor:
    """Each point's largest inner product with any of `others`; minus infinity if there is none."""
    if len(others) == 0:
        return points.new_full((len(points),), -torch.inf)
    return torch.cat([(block @ others.T).amax(dim=1) for block in _blocks(points, others)])


def near_copies(points: Tensor, known: Tensor, distance: float) -> np.ndarray:
    """Whether each point is within `distance` of a `known` one, or of an earlier distinct one."""
    found = []
    for block in points.split(MAX_COVERED_ROWS):
        cosines = torch.cat([nearest_cosine(block, known)[None], block @ block.T])
        near = (cosines > 1 - distance).cpu().numpy()
        is_copy = near[0]
        is_near = np.triu(near[1:], 1)
        for row in np.flatnonzero(is_near.any(axis=1)):
            if not is_copy[row]:
                is_copy |= is_near[row]
        found.append(is_copy)
        known = torch.cat([known, block[to_device(np.flatnonzero(~is_copy), block.device)]])
    return np.concatenate(found)


def one_hot_rows(labels: Tensor, n_classes: int) -> Tensor:
    """As torch's ``one_hot`` in float32, which on some devices waits to check the labels."""
    return (labels[:, None] == torch.arange(n_classes, device=labels.device)).float()


def neighbours_mean(points: Tensor, others: Tensor, values: Tensor, n_neighbours: int) -> Tensor:
    """For each point, the mean of the `values` of its nearest `others`."""
    nearest = ((block @ others.T).topk(n_neighbours).indices for block in _blocks(points, others))
    return torch.cat([values[indices].mean(dim=1) for indices in nearest])


def _blocks(points: Tensor, others: Tensor) -> tuple[Tensor, ...]:
    n_numbers = CPU_BLOCK_NUMBERS if points.is_cpu else GPU_BLOCK_NUMBERS
    return points.split(max(1, n_numbers // len(others)))
