"""A batch for when there is no model: one that covers the regions with no label."""

import torch
from torch import Tensor

from skactive.strategies._similarity import CosineSpace, deal, greedy_cover, nearest_cosine

OWN_CREDIT = 1e-3  # For covering itself, which is all that an outlier does.


def cover_regions(points: Tensor, known: Tensor, n_picks: int) -> list[int]:
    """Return the `points` that best cover what the `known` ones don't, dense or sparse alike."""
    space = CosineSpace(points, shorten=False)
    points = space(points)
    known = space(known)
    picks: list[int] = []
    for block, share in deal(len(points), n_picks):
        likeness = space.overlap(points[block] @ points[block].T)
        nearest = nearest_cosine(points[block], torch.cat([known, points[picks]]))
        # A region counts by its extent and not by its rows, or the common classes would win.
        weights = 1 / likeness.sum(dim=1)
        credit = likeness.clone().fill_diagonal_(OWN_CREDIT)
        likeness.fill_diagonal_(1)
        chosen = greedy_cover(likeness, space.overlap(nearest), weights, share, credit)
        picks += block[chosen.numpy()].tolist()
    return picks
